package local

import (
	"fmt"
	"net/netip"
	"os"
	"strings"
)

// resolverFiles are the host's own file, and then those in which
// systemd-resolved and NetworkManager list the servers behind their stubs.
var resolverFiles = []string{"/etc/resolv.conf", "/run/systemd/resolve/resolv.conf", "/run/NetworkManager/no-stub-resolv.conf"}

type resolvers struct {
	servers []netip.Addr
	search  []string
}

// findResolvers reads the first file that names a server which a machine can
// reach: one with an IPv4 address that is not the host's loopback.
func findResolvers(files []string) resolvers {
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			continue
		}
		var found resolvers
		for line := range strings.Lines(string(data)) {
			switch words := strings.Fields(line); {
			case len(words) < 2:
			case words[0] == "search":
				found.search = words[1:]
			case words[0] == "nameserver":
				if a, err := netip.ParseAddr(words[1]); err == nil && a.Is4() && !a.IsLoopback() && !a.IsUnspecified() {
					found.servers = append(found.servers, a)
				}
			}
		}
		if len(found.servers) > 0 {
			return found
		}
	}
	return resolvers{}
}

func (r resolvers) render() []byte {
	var text []byte
	for _, server := range r.servers {
		text = fmt.Appendf(text, "nameserver %s\n", server)
	}
	if len(r.search) > 0 {
		text = fmt.Appendf(text, "search %s\n", strings.Join(r.search, " "))
	}
	return text
}
