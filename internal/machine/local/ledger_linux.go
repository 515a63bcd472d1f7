package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"stockman.dev/stockman/internal/machine/local/cgroup"
)

// ledgerDir is shared by every Host, and a reboot clears it together with the
// settings that it describes.
const ledgerDir = "/run/stockman-local"

// ledger records the host's settings that we have changed, before we change
// them. The last Host to need a change undoes it, whichever made it.
type ledger struct {
	path string

	// Forwarding names, by bridge, the host's links on which IPv4 forwarding was
	// off and which that bridge's firewall now fences in.
	Forwarding map[string][]string `json:"forwarding,omitempty"`
	// WasRouter is whether net.ipv4.ip_forward was on when Forwarding last grew.
	WasRouter bool `json:"wasRouter,omitempty"`
	// Controllers are those that the root of cgroup v2 did not hand down.
	Controllers []string `json:"controllers,omitempty"`
}

// withLedger runs do while no Host in any process changes the host's network.
func withLedger(ctx context.Context, do func(*ledger) error) error {
	held, err := lockFolder(ctx, ledgerDir, unix.LOCK_EX)
	if err != nil {
		return err
	}
	defer held.releaseAndTidy()
	var namespace unix.Stat_t
	if err := unix.Stat("/proc/thread-self/ns/net", &namespace); err != nil {
		return fmt.Errorf("identify the network namespace: %w", err)
	}
	l := &ledger{
		path:       filepath.Join(ledgerDir, fmt.Sprintf("changes-%d.json", namespace.Ino)),
		Forwarding: map[string][]string{},
	}
	if _, err := load(l.path, l); err != nil {
		return err
	}
	return do(l)
}

func (l *ledger) save() error {
	if len(l.Forwarding)+len(l.Controllers) == 0 {
		return removeFile(l.path)
	}
	return save(l.path, l)
}

const ipForward = "/proc/sys/net/ipv4/ip_forward"

func forwardingSetting(link string) string { return "/proc/sys/net/ipv4/conf/" + link + "/forwarding" }

// claimForwarding records that a bridge needs forwarding on these links, and
// changes nothing yet.
func (l *ledger) claimForwarding(bridge string, links []string) error {
	router, err := l.yieldToRouter()
	if err != nil {
		return err
	}
	for _, link := range links {
		on, err := readSwitch(forwardingSetting(link))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		if !on {
			l.WasRouter = router
		}
		if !on || l.claimedByAnother(bridge, link) {
			l.Forwarding[bridge] = including(l.Forwarding[bridge], link)
		}
	}
	return l.save()
}

func (l *ledger) claimedByAnother(bridge, link string) bool {
	for other, links := range l.Forwarding {
		if other != bridge && slices.Contains(links, link) {
			return true
		}
	}
	return false
}

// releaseForwarding restores those of the host's links that no other bridge needs.
func (l *ledger) releaseForwarding(bridge string) error {
	if _, err := l.yieldToRouter(); err != nil {
		return err
	}
	for _, link := range l.Forwarding[bridge] {
		if l.claimedByAnother(bridge, link) {
			continue
		}
		if err := writeSwitch(forwardingSetting(link), false); err != nil {
			return err
		}
	}
	delete(l.Forwarding, bridge)
	return l.save()
}

// yieldToRouter reports whether the whole host forwards. If someone else has
// made it so since our change, as Docker does when it starts, the links'
// settings have become theirs: we neither fence them in nor restore them.
func (l *ledger) yieldToRouter() (bool, error) {
	router, err := readSwitch(ipForward)
	if router && !l.WasRouter {
		clear(l.Forwarding)
	}
	return router, err
}

// createCgroup makes a child of base that has all of base's controllers.
func (l *ledger) createCgroup(base, group cgroup.Group) error {
	withheld, err := base.Withheld()
	if err != nil {
		return err
	}
	if len(withheld) > 0 {
		l.Controllers = including(l.Controllers, withheld...)
		if err := l.save(); err != nil {
			return err
		}
		if err := base.Delegate(); err != nil {
			return err
		}
	}
	return group.Create()
}

// restoreControllers undoes createCgroup's change once no Host has a machine.
func (l *ledger) restoreControllers() error {
	if len(l.Controllers) == 0 {
		return nil
	}
	base, err := cgroup.Base()
	if err != nil {
		return err
	}
	if machines, err := base.Children(cgroupPrefix); err != nil || len(machines) > 0 {
		return err
	}
	if err := base.Withdraw(l.Controllers); err != nil {
		return err
	}
	l.Controllers = nil
	return l.save()
}

// including returns the sorted union.
func including(set []string, more ...string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(set, more))))
}

func readSwitch(path string) (bool, error) {
	value, err := os.ReadFile(path)
	return err == nil && strings.TrimSpace(string(value)) != "0", err
}

// writeSwitch ignores a setting that does not exist: its link has gone, or the
// kernel lacks its protocol.
func writeSwitch(path string, on bool) error {
	if now, err := readSwitch(path); errors.Is(err, fs.ErrNotExist) || (err == nil && now == on) {
		return nil
	}
	value := "0"
	if on {
		value = "1"
	}
	return os.WriteFile(path, []byte(value), 0o644)
}
