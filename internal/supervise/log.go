//go:build linux

package supervise

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
)

// maxLog is the size at which a log is rotated. One older file is kept.
const maxLog = 20 << 20

// rotate copies and truncates, since the writer keeps its descriptor.
func (c *child) rotate() error {
	path := c.log
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil || info.Size() < maxLog {
		return err
	}
	from, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(path+".1", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	c.logStart = 0
	// On a full disk the copy fails, and truncating matters all the more.
	return errors.Join(err, to.Close(), from.Truncate(0))
}

// cause says why the process exited, from what this run logged.
func (c *child) cause() string {
	const window = 256 << 10
	file, err := os.Open(c.log)
	if err != nil {
		return c.ending
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd)
	text, _ := io.ReadAll(io.NewSectionReader(file, max(c.logStart, size-window), window))
	return explain(c.ending, string(text))
}

var (
	// How Kubernetes, etcd, containerd and Go itself announce their last words.
	fatal = regexp.MustCompile(`^(Error: |error: |F\d{4} |panic: |fatal error: |flag provided but not defined|invalid (boolean )?value )` +
		`|"command failed"|"level":"(fatal|panic)"|level=fatal`)
	// What varies from one run to the next, or says nothing.
	noise = regexp.MustCompile(`^[IWEF]\d{4} [\d:.]+ +\d+ \S+\] |"ts":"[^"]*",|"caller":"[^"]*",|,"stacktrace":".*"|^time="[^"]*" `)
)

// explain picks the line of a log that says why its writer gave up: the last
// that looks fatal. Without one it gives the ending, and the last line as a hint.
func explain(ending, log string) string {
	// klog puts a value that has several lines below its key, indented.
	log = strings.NewReplacer("=<\n\t", "=< ", "\n\t", " ", "\n >", " >").Replace(log)
	lines := strings.Split(strings.TrimSpace(log), "\n")
	if lines[0] == "" || ending == "signal: killed" {
		return ending
	}
	for _, line := range slices.Backward(lines) {
		if fatal.MatchString(line) {
			return tidy(line)
		}
	}
	return ending + " after logging: " + tidy(lines[len(lines)-1])
}

func tidy(line string) string {
	line = strings.TrimSpace(noise.ReplaceAllString(line, ""))
	return strings.ToValidUTF8(line[:min(len(line), 600)], "")
}
