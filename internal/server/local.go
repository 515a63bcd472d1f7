//go:build linux

package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/hostpkg"
	"stockman.dev/stockman/internal/machine"
	"stockman.dev/stockman/internal/machine/local"
	"stockman.dev/stockman/internal/machine/local/boot"
)

// networkEvery is how often the machines' network is fitted again to the
// host's uplink and firewall.
const networkEvery = time.Minute

// localMachines touches the host only once a local Machine asks for it.
type localMachines struct {
	host     *local.Host
	settings home.Settings
	// serve puts the gateway on another listener.
	serve func(net.Listener)

	mu     sync.Mutex
	url    string
	fitted time.Time
}

// open readies the host, and returns the gateway's URL on the machines' bridge.
func (l *localMachines) open(ctx context.Context) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.url == "" {
		if l.settings.IsReplica() {
			return "", errors.New("this server makes no local machines, because it runs as replicas on an existing cluster; give the pool another source")
		} else if !l.settings.LocalMachines {
			return "", errors.New("this server makes no local machines, because it was started with --allow-local-machines=false")
		}
		if err := local.Check(); err != nil {
			return "", err
		}
		if missing := hostpkg.Missing(); len(missing) > 0 {
			return "", fmt.Errorf("the server's host lacks %v, which nodes need: \"stockman up\" installs that on Debian and Ubuntu", missing)
		}
	} else if time.Since(l.fitted) < networkEvery {
		return l.url, nil
	}
	bridge, err := l.host.Network(ctx)
	if err != nil {
		return "", err
	}
	address := netip.AddrPortFrom(bridge, l.settings.Listen.Port())
	if l.url == "" && !l.settings.Listen.Addr().IsUnspecified() {
		listener, err := listen(address)
		if err != nil {
			return "", err
		}
		l.serve(listener)
	}
	l.url, l.fitted = "https://"+address.String(), time.Now()
	return l.url, nil
}

func (l *localMachines) agentLog(m *v1.Machine) (string, error) {
	return l.host.Path(machine.LocalID(m), boot.LogPath)
}
