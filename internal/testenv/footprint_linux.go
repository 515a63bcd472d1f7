package testenv

import (
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/sys/mountinfo"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"stockman.dev/stockman/internal/machine/local/cgroup"
)

func readHostState() (HostState, error) {
	var state HostState
	for kind, list := range map[string]func() ([]string, error){
		"link": links, "address": addresses, "route": routes, "mount": mounts,
		"cgroup": cgroups, "process": processes, "firewall line": firewallLines,
	} {
		items, err := list()
		if err != nil {
			return state, fmt.Errorf("list each %s: %w", kind, err)
		}
		for _, item := range items {
			state.things = append(state.things, kind+" "+item)
		}
	}
	var err error
	state.sysctls, err = sysctls()
	return state, err
}

func links() ([]string, error) {
	all, err := net.Interfaces()
	var lines []string
	for _, link := range all {
		lines = append(lines, fmt.Sprintf("%s mtu %d up %t", link.Name, link.MTU, link.Flags&net.FlagUp != 0))
	}
	return lines, err
}

// automatic is true of the IPv6 addresses that the kernel adds in its own time.
func automatic(ip net.IP) bool {
	return ip.To4() == nil && (ip.IsLinkLocalUnicast() || ip.IsMulticast())
}

func addresses() ([]string, error) {
	all, err := netlink.AddrList(nil, netlink.FAMILY_ALL)
	var lines []string
	for _, address := range all {
		if !automatic(address.IP) {
			lines = append(lines, address.String())
		}
	}
	return lines, err
}

func routes() ([]string, error) {
	all, err := netlink.RouteListFiltered(netlink.FAMILY_ALL, &netlink.Route{Table: unix.RT_TABLE_UNSPEC}, netlink.RT_FILTER_TABLE)
	var lines []string
	for _, route := range all {
		if route.Dst == nil || !automatic(route.Dst.IP) {
			lines = append(lines, fmt.Sprintf("%s via %s link %d table %d", route.Dst, route.Gw, route.LinkIndex, route.Table))
		}
	}
	return lines, err
}

func mounts() ([]string, error) {
	all, err := mountinfo.GetMounts(nil)
	var lines []string
	for _, m := range all {
		lines = append(lines, fmt.Sprintf("%s (%s, %s)", m.Mountpoint, m.FSType, m.Options))
	}
	return lines, err
}

func cgroups() ([]string, error) {
	var lines []string
	err := filepath.WalkDir(cgroup.Root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			controllers, _ := os.ReadFile(filepath.Join(path, "cgroup.subtree_control")) // v2 only
			lines = append(lines, strings.TrimSpace(path+" "+string(controllers)))
		}
		return err
	})
	return lines, err
}

// processes includes zombies. Outside Isolated it lists none, as nearly all
// would be strangers.
func processes() ([]string, error) {
	if os.Getenv(stageVariable) != stageTests {
		return nil, nil
	}
	entries, err := os.ReadDir("/proc")
	var lines []string
	for _, entry := range entries {
		if _, err := strconv.Atoi(entry.Name()); err != nil {
			continue
		}
		if name, err := os.ReadFile(filepath.Join("/proc", entry.Name(), "comm")); err == nil {
			lines = append(lines, entry.Name()+" "+strings.TrimSpace(string(name)))
		}
	}
	return lines, err
}

// firewallLines takes iptables-nft's rules from nft, which lists them too.
func firewallLines() ([]string, error) {
	commands := [][]string{{"nft", "--stateless", "list", "ruleset"}}
	tables, _ := os.ReadFile("/proc/thread-self/net/ip_tables_names") // absent if it is not loaded
	for table := range strings.FieldsSeq(string(tables)) {
		commands = append(commands, []string{"iptables-legacy", "-w", "-t", table, "-S"})
	}
	var lines []string
	for _, argv := range commands {
		output, err := exec.Command(argv[0], argv[1:]...).Output()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", strings.Join(argv, " "), err)
		}
		for line := range strings.Lines(string(output)) {
			if line = strings.TrimSpace(line); line != "" && line != "}" {
				lines = append(lines, line)
			}
		}
	}
	return lines, nil
}

// volatile holds the writable sysctls that the kernel changes by itself, or
// that do something when read.
var volatile = []string{
	"fs/binfmt_misc", "kernel/hung_task_warnings", "kernel/ns_last_pid", "kernel/perf_event_max_sample_rate",
	"kernel/tainted", "net/ipv4/tcp_fastopen_key", "net/netfilter/nf_log", "vm/stat_refresh",
}

func sysctls() (map[string]string, error) {
	values := map[string]string{}
	settings := os.DirFS("/proc/sys")
	err := fs.WalkDir(settings, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if slices.Contains(volatile, name) {
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		// Counters are read-only and triggers write-only: a setting is both.
		if info, err := entry.Info(); err == nil && !entry.IsDir() && info.Mode()&0o600 == 0o600 {
			if value, err := fs.ReadFile(settings, name); err == nil {
				values[name] = strings.TrimSpace(string(value))
			}
		}
		return nil
	})
	return values, err
}
