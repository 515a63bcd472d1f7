package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"stockman.dev/stockman/internal/machine/local/boot"
)

// systemFolders are the host's folders of which a machine sees an overlay.
var systemFolders = []string{"/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/opt/cni/bin"}

var hostnamePattern = regexp.MustCompile(`^[[:alnum:]][[:alnum:]._-]{0,63}$`)

// describe checks a spec against this host, and turns it into the part of a
// boot config that needs no network.
func (m machine) describe(spec Spec) (boot.Config, error) {
	config := boot.Config{
		Format:   boot.Format,
		Hostname: spec.Hostname,
		Disk:     m.disk(),
		Args:     spec.Args,
		Init:     spec.Init,
		Private:  spec.Files,
		ReadOnly: map[string]string{},
	}
	if !hostnamePattern.MatchString(spec.Hostname) {
		return config, fmt.Errorf("%q is not a host name: use 1 to 64 letters, digits, dots and hyphens", spec.Hostname)
	}
	var err error
	if config.Program, err = hostPath(spec.Program, false); err != nil {
		return config, fmt.Errorf("find its program: %w", err)
	}
	for inside := range spec.Files {
		if err := checkInside(inside); err != nil {
			return config, err
		}
	}
	for inside, folder := range spec.ReadOnly {
		if err := checkInside(inside); err != nil {
			return config, err
		}
		if config.ReadOnly[inside], err = hostPath(folder, true); err != nil {
			return config, fmt.Errorf("find the folder to show at %s: %w", inside, err)
		}
	}
	if config.Overlays, config.Links, err = systemLayout(); err != nil {
		return config, err
	}
	return config, m.host.checkPlace(config.Overlays)
}

func checkInside(path string) error {
	if !filepath.IsAbs(path) || path != filepath.Clean(path) || path == "/" {
		return fmt.Errorf("%q is not a clean absolute path below the machine's root", path)
	}
	return nil
}

// hostPath resolves the path of an existing folder or file.
func hostPath(path string, folder bool) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case folder && !info.IsDir():
		return "", fmt.Errorf("%s is not a folder", path)
	case !folder && !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a file", path)
	}
	return resolve(path)
}

// systemLayout returns the overlays and links that mirror the host's system.
func systemLayout() (overlays, links map[string]string, err error) {
	overlays, links = map[string]string{}, map[string]string{}
	for _, path := range systemFolders {
		resolved, err := filepath.EvalSymlinks(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, nil, err
		case filepath.Dir(path) == "/" && strings.HasPrefix(resolved, "/usr/"):
			links[path] = resolved[1:]
		default:
			overlays[path] = resolved
		}
	}
	// An overlay does not show the mounts under its lower folder.
	if mounted, err := mountinfo.Mounted("/usr/local"); err == nil && mounted {
		if overlays["/usr/local"], err = filepath.EvalSymlinks("/usr/local"); err != nil {
			return nil, nil, err
		}
	}
	return overlays, links, nil
}

// checkPlace refuses a state folder in which machines cannot work.
func (h *Host) checkPlace(overlays map[string]string) error {
	for _, folder := range overlays {
		if strings.HasPrefix(h.dir+"/", folder+"/") {
			return fmt.Errorf("the state folder %s is under %s, which every machine can read: set STOCKMAN_HOME to a folder elsewhere, such as /var/lib/stockman", h.dir, folder)
		}
	}
	var stat unix.Statfs_t
	if err := unix.Statfs(h.dir, &stat); err != nil {
		return fmt.Errorf("inspect %s: %w", h.dir, err)
	}
	if stat.Flags&unix.ST_NOEXEC != 0 {
		return fmt.Errorf("the state folder %s is on a file system mounted noexec, where no program can run: set STOCKMAN_HOME to a folder elsewhere", h.dir)
	}
	return nil
}

// systemFiles returns the files that tell a machine who and where it is.
func (h *Host) systemFiles(hostname string, self identity) map[string][]byte {
	var resolvConf []byte
	if h.opts.NAT {
		resolvConf = findResolvers(resolverFiles).render()
	}
	return map[string][]byte{
		"/etc/hostname":    []byte(hostname + "\n"),
		"/etc/hosts":       fmt.Appendf(nil, "127.0.0.1 localhost\n::1 localhost\n%s %s\n", self.Address, hostname),
		"/etc/machine-id":  []byte(self.MachineID + "\n"),
		"/etc/resolv.conf": resolvConf,
	}
}
