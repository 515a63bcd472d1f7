//go:build linux

package node

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/statefile"
)

// proxyMode is that of the config's kube-proxy, or "" if it has none.
func proxyMode(config protocol.NodeConfig) (mode string) {
	for _, p := range config.Processes {
		for _, arg := range p.Args {
			if value, given := strings.CutPrefix(arg, "--proxy-mode="); given && p.Name == protocol.Proxy {
				mode = value
			}
		}
	}
	return mode
}

// leaveProxyMode stops kube-proxy and removes its rules, if config has another mode or
// none. Left in place, they would go on sending Services' traffic to pods that have gone.
// It comes before config is saved as the running one, so that a crash repeats it.
func (n *Node) leaveProxyMode(ctx context.Context, config protocol.NodeConfig) error {
	last := n.started
	if !n.supervising {
		_ = statefile.Load(runningPath(n.dir), protocol.ConfigFormat, &last) // without it, nothing has run
	}
	// A halted machine runs no kube-proxy either, and its pods still need the rules.
	was := proxyMode(last)
	if was == "" || was == proxyMode(config) || !runsHistory(config) || config.Programs[protocol.Proxy] == "" {
		return nil
	}
	between := config
	between.Processes = slices.DeleteFunc(slices.Clone(config.Processes), func(p protocol.Process) bool { return p.Name == protocol.Proxy })
	between.Observe.System = nil // cluster DNS must answer anew
	if err := n.run(ctx, between); err != nil {
		return err
	}
	for {
		changed := n.Changed()
		if _, stopping := n.supervisor.Statuses()[protocol.Proxy]; !stopping {
			break
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	limited, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cleanup := exec.CommandContext(limited, n.programPath(config, protocol.Proxy), "--cleanup")
	cleanup.Env = []string{"PATH=" + hostPath}
	// It tries every mode, and fails if the host lacks what any needs. To hold up the next
	// mode for that would leave Services with none.
	if said, err := cleanup.CombinedOutput(); err != nil {
		n.log.Warn("kube-proxy may have left rules behind", "mode", was, "error", err, "output", string(bytes.TrimSpace(said)))
	}
	return ctx.Err()
}

var emptyEndpoint = regexp.MustCompile(`chain (endpoint-[\w./-]+) \{\s*\}`)

// dropEmptyEndpoints deletes the nftables chains that the last kube-proxy had emptied, and
// meant to delete later. Some versions, v1.33 and v1.34 among them, take a chain that exists
// for a whole one, so an endpoint that came back would never be reached again.
func (n *Node) dropEmptyEndpoints(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	nft := func(script string) ([]byte, error) {
		cmd := exec.CommandContext(ctx, "/usr/bin/env", "PATH="+hostPath, "nft", "-f", "-")
		cmd.Stdin = strings.NewReader(script)
		return cmd.CombinedOutput()
	}
	for _, table := range []string{"ip kube-proxy", "ip6 kube-proxy"} {
		rules, _ := nft("list table " + table + "\n") // at first there is none
		var script strings.Builder
		for _, chain := range emptyEndpoint.FindAllSubmatch(rules, -1) {
			fmt.Fprintf(&script, "delete chain %s %s\n", table, chain[1])
		}
		if script.Len() == 0 {
			continue
		}
		if said, err := nft(script.String()); err != nil { // no reason to leave Services with no kube-proxy
			n.log.Warn("cannot delete kube-proxy's empty chains", "error", err, "output", string(bytes.TrimSpace(said)))
		}
	}
}

const forwarding6 = "net/ipv6/conf/all/forwarding"

// keepRouters comes before IPv6 forwarding is turned on, which would have the kernel drop
// the default routes that routers have advertised, and ignore them from then on.
func keepRouters(config protocol.NodeConfig) error {
	is := func(path, value string) bool {
		text, _ := os.ReadFile(path) // a link may have gone
		return strings.TrimSpace(string(text)) == value
	}
	if config.Sysctls[forwarding6] != "1" || !is("/proc/sys/"+forwarding6, "0") {
		return nil
	}
	links, _ := filepath.Glob("/proc/sys/net/ipv6/conf/*") // fails only for a bad pattern
	for _, link := range links {
		if name := filepath.Base(link); name != "all" && name != "default" && name != "lo" && is(link+"/forwarding", "0") && is(link+"/accept_ra", "1") {
			if err := os.WriteFile(link+"/accept_ra", []byte("2"), 0o644); err != nil && !os.IsNotExist(err) {
				return fmt.Errorf("keep the IPv6 routers of %s: %w", name, err)
			}
		}
	}
	return nil
}
