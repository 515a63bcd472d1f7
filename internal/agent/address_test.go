//go:build linux

package agent

import (
	"os/exec"
	"testing"

	"stockman.dev/stockman/internal/testenv"
)

func TestTheIPv6AddressIsALastingOneAndStays(t *testing.T) {
	testenv.NeedRoot(t)
	dir := t.TempDir()
	for _, step := range []struct{ script, want string }{
		{"ip link add lan type veth peer other; ip link set lan up; ip link set other up; ip address add 198.51.100.9/24 dev lan", ""},
		{"ip address add 2001:db8:1::1/64 dev other nodad; ip address add 2001:db8::1/64 dev lan nodad preferred_lft 0", ""},
		{"ip address add 2001:db8::2/64 dev lan nodad valid_lft 900 preferred_lft 900; ip address add 2001:db8::9/64 dev lan nodad", "2001:db8::9"},
		{"ip address add 2001:db8::3/64 dev lan nodad", "2001:db8::9"},
		{"ip address delete 2001:db8::9/64 dev lan", "2001:db8::3"},
		{"ip link delete lan", ""},
	} {
		testenv.Must(t, exec.Command("sh", "-ec", step.script).Run())
		if got := findAddress6(dir, "198.51.100.9"); got != step.want {
			t.Errorf("after %q: got %q, want %q", step.script, got, step.want)
		}
	}
}
