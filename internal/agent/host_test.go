//go:build linux

package agent

import "testing"

func TestAResolverFileIsRememberedUntilAnotherIsFound(t *testing.T) {
	dir := t.TempDir()
	for i, c := range []struct{ found, want string }{{"", ""}, {"/a", "/a"}, {"", "/a"}, {"/b", "/b"}, {"", "/b"}} {
		if got := rememberResolver(dir, c.found); got != c.want {
			t.Errorf("connection %d: got %q, want %q", i, got, c.want)
		}
	}
}
