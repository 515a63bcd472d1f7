//go:build linux

package preflight

import (
	"compress/gzip"
	"fmt"
	"io"
	"slices"
	"strings"

	"stockman.dev/stockman/internal/protocol"
)

func (h host) cgroups() []protocol.Finding {
	const root, remedy = "/sys/fs/cgroup/", `mount them, or enable them on the kernel's command line, as with "cgroup_enable=memory"`
	unified := h.has(root + "cgroup.controllers")
	missing := slices.DeleteFunc([]string{"cpu", "cpuset", "memory", "pids"}, func(name string) bool {
		return slices.Contains(strings.Fields(h.read(root+"cgroup.controllers")), name) || !unified && h.has(root+name+"/cgroup.procs")
	})
	switch {
	case len(missing) > 0:
		return problem("cgroups", "it lacks the cgroup controllers %s: %s", strings.Join(missing, ", "), remedy)
	case !unified:
		return warning("cgroups", `it uses cgroup v1, which Kubernetes has deprecated: boot it with "systemd.unified_cgroup_hierarchy=1"`)
	}
	return nil
}

// feature is a kernel module, and its option in the kernel's configuration.
type feature struct {
	module, option string
	// shown is true if the kernel always shows that it has this one.
	shown bool
}

var features = []feature{
	{"overlay", "OVERLAY_FS", true}, {"br_netfilter", "BRIDGE_NETFILTER", true}, {"bridge", "BRIDGE", false}, {"veth", "VETH", false},
	{"nf_conntrack", "NF_CONNTRACK", false}, {"nf_nat", "NF_NAT", false}, {"nf_tables", "NF_TABLES", false},
}

// kernel looks for each feature as loaded, built in or ready to load. It loads none.
func (h host) kernel(ports []protocol.Port) (found []protocol.Finding) {
	needed := slices.Clone(features)
	if slices.ContainsFunc(ports, func(p protocol.Port) bool { return p.UDP }) {
		needed = append(needed, feature{"vxlan", "VXLAN", false})
	}
	release := h.read("/proc/sys/kernel/osrelease")
	modules := h.read("/lib/modules/"+release+"/modules.builtin") + h.read("/lib/modules/"+release+"/modules.dep")
	config := h.kernelConfig(release)
	var missing []string
	for _, f := range needed {
		switch {
		case h.has("/sys/module/" + f.module), strings.Contains(modules, "/"+f.module+".ko"), strings.Contains(config, "CONFIG_"+f.option+"=y"):
		case f.module == "br_netfilter" && h.has("/proc/sys/net/bridge"):
		case f.shown || modules != "" || config != "":
			missing = append(missing, f.module)
		}
	}
	if len(missing) > 0 {
		found = problem("kernel", "its kernel, %s, lacks the modules %s: install that kernel's modules, or boot one that has them", release, strings.Join(missing, ", "))
	}
	var major, minor int
	if _, err := fmt.Sscanf(release, "%d.%d", &major, &minor); err == nil && slices.Compare([]int{major, minor}, []int{5, 13}) < 0 {
		found = append(found, warning("kernel", "its kernel, %s, is older than 5.13, which Services need from Kubernetes v1.33 on: upgrade it", release)...)
	}
	return found
}

func (h host) kernelConfig(release string) string {
	if unpacked, err := gzip.NewReader(strings.NewReader(h.read("/proc/config.gz"))); err == nil {
		text, _ := io.ReadAll(unpacked) // as much as there is
		return string(text)
	}
	return h.read("/boot/config-" + release)
}
