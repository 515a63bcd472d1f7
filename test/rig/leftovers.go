//go:build linux

package rig

import (
	"path"
	"slices"
	"strings"
	"testing"
)

// inventoryScript prints a line for each thing that a program could leave. It
// leaves out what sshd, sudo, systemd and the script itself come and go with.
const inventoryScript = `
each() { sed -e 's/^[[:space:]]*//' -e '/^}\?$/d' -e "s/^/$1 /"; }
ps -e -o comm= | grep -vxE 'sh|ps|grep|sed|sshd.*|systemd.*|dbus-daemon' | each process
cut -d' ' -f5 /proc/1/mountinfo | grep -v '^/run/credentials' | each mount
ls /sys/class/net | each link
ip -4 -o address | awk '{print $4, $2}' | each address
ip -4 route | each route
nft --stateless list ruleset | each rule
! grep -qs . /proc/net/ip_tables_names || iptables-legacy-save | grep -E '^-|^:[^ ]* -' | each rule
find /sys/fs/cgroup -maxdepth 3 -type d \( -name '*kube*' -o -name '*stockman*' \) -prune -print | each cgroup
[ ! -d /run/systemd/system ] || systemctl list-units --all --plain --no-legend '*stockman*' '*kube*' '*containerd*' | cut -d' ' -f1 | each unit
find /etc /home /opt /root /run /srv /tmp /usr/local/bin /usr/local/sbin /usr/libexec /var \
	\( -path /run/stockman-kernel -o -path /run/systemd -o -path /run/log -o -path /run/credentials -o -path /run/dbus -o -path /run/mount \
	-o -path '/run/sshd*' -o -path /run/sudo -o -path /var/lib/sudo -o -path /var/lib/systemd -o -path /run/xtables.lock \) -prune -o -print | each file
`

func (h *Host) inventory(t testing.TB) []string {
	t.Helper()
	return strings.Split(strings.TrimSpace(h.Run(t, inventoryScript)), "\n")
}

// Leftovers lists what the host has that it lacked when it was installed: each
// process, mount, link, address, route, rule, cgroup, unit and file, as in
// "file /etc/cni". A new folder stands for all that is in it.
func (h *Host) Leftovers(t testing.TB) []string {
	t.Helper()
	left := slices.DeleteFunc(h.inventory(t), func(thing string) bool {
		return h.fresh[thing] || (strings.HasPrefix(thing, "file ") && !h.fresh[path.Dir(thing)])
	})
	slices.Sort(left)
	return slices.Compact(left)
}
