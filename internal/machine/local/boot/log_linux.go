package boot

import "os"

const logLimit = 4 << 20

// boundedLog keeps the latest output in two files of about limit bytes each.
type boundedLog struct {
	path  string
	limit int64
}

func openLog(path string, limit int64) (boundedLog, error) {
	log := boundedLog{path, limit}
	return log, log.add(nil)
}

// Write never fails: on a full disk it is better to lose output than to block
// or kill the agent.
func (l boundedLog) Write(data []byte) (int, error) {
	if info, err := os.Stat(l.path); err == nil && info.Size()+int64(len(data)) > l.limit {
		_ = os.Rename(l.path, l.path+".1")
	}
	_ = l.add(data)
	return len(data), nil
}

// add opens the file each time, so that it may be deleted or truncated.
func (l boundedLog) add(data []byte) error {
	f, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if _, err := f.Write(data); err != nil {
		_ = f.Close()
		return err
	}
	return f.Close()
}
