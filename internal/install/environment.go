//go:build linux

package install

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"stockman.dev/stockman/internal/statefile"
	"stockman.dev/stockman/internal/tunnel"
)

// environmentFile keeps the variables by which the installer reached the server.
// They are not in the unit, which anyone can read: a proxy's URL may hold a password.
const (
	environmentFile   = "environment.json"
	environmentFormat = 1
)

var keptVariables = []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR"}

type environment struct {
	Format    int               `json:"format"`
	Variables map[string]string `json:"variables"`
}

func savedEnvironment(dir string) (map[string]string, error) {
	var saved environment
	if err := statefile.Load(filepath.Join(dir, environmentFile), environmentFormat, &saved); !errors.Is(err, fs.ErrNotExist) {
		return saved.Variables, err
	}
	return nil, nil
}

// LoadEnvironment sets the variables kept in an agent's folder, except those that
// are set already.
func LoadEnvironment(dir string) error {
	if os.Geteuid() != 0 { // only root installs, or can read the folder
		return nil
	}
	saved, err := savedEnvironment(dir)
	for name, value := range saved {
		if _, set := os.LookupEnv(name); !set {
			err = errors.Join(err, os.Setenv(name, value))
		}
	}
	return err
}

// reach tries the installer's own environment first, so that a proxy that has been
// retired is forgotten, and adds the kept one only if that has none and fails.
func reach(try func() error) error {
	err := try()
	if _, unreachable := errors.AsType[*tunnel.UnreachableError](err); !unreachable || tunnel.HasProxy() {
		return err
	}
	if failure := LoadEnvironment(dir); failure != nil || !tunnel.HasProxy() {
		return errors.Join(err, failure)
	}
	return try()
}

func saveEnvironment() (changed bool, err error) {
	now := map[string]string{}
	for _, name := range keptVariables {
		if value := os.Getenv(name); value != "" {
			now[name] = value
		}
	}
	if saved, err := savedEnvironment(dir); err != nil || maps.Equal(saved, now) {
		return false, err
	}
	return true, statefile.Save(filepath.Join(dir, environmentFile), environment{environmentFormat, now})
}
