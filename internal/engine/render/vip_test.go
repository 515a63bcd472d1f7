package render_test

import (
	"slices"
	"testing"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/protocol"
)

func TestOnlyControlPlanesKeepTheVirtualIP(t *testing.T) {
	for _, roles := range roleMixes {
		s := newSite("v1.37.2", roles)
		s.spec.API.VirtualIP = "192.0.2.10"
		if runs := slices.ContainsFunc(s.config().Processes, func(p protocol.Process) bool { return p.Name == protocol.VirtualIP }); runs != roles.Has(v1.RoleControlPlane) {
			t.Errorf("on %s, that it runs is %t", roles, runs)
		}
	}
}

func TestAddressesAndQuotaRestartOnlyWhatUsesThem(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*site)
		want   []string
	}{
		"another virtual IP":    {func(s *site) { s.spec.API.VirtualIP = "192.0.2.11" }, []string{protocol.VirtualIP}},
		"no virtual IP":         {func(s *site) { s.spec.API.VirtualIP = "" }, nil},
		"an endpoint":           {func(s *site) { s.spec.API.Endpoint = "api.example.com" }, nil},
		"another API goes":      {func(s *site) { s.record.APIs = s.record.APIs[1:] }, nil},
		"a quota":               {func(s *site) { s.spec.Etcd.QuotaMiB = 16 }, []string{protocol.Etcd}},
		"the default, spelt":    {func(s *site) { s.spec.Etcd.QuotaMiB = v1.DefaultQuotaMiB }, nil},
		"the CNI plugins moved": {func(s *site) { s.machine.Report.Host.CNIDir = "/usr/lib/cni" }, nil},
	} {
		s := newSite("v1.37.2", allRoles)
		s.spec.API.VirtualIP = "192.0.2.10"
		before := s.config()
		c.change(s)
		if got := restarted(before, s.config()); !slices.Equal(got, c.want) {
			t.Errorf("%s restarts %v, want %v", name, got, c.want)
		}
	}
}

func TestTheAPICertificateNamesEveryAddress(t *testing.T) {
	s := newSite("v1.37.2", allRoles)
	s.spec.API, s.machine.PublicAddress = v1.API{VirtualIP: "192.0.2.10", Endpoint: "api.example.com:443"}, "a.example.com"
	certs := s.config().Certs
	hosts := certs[slices.IndexFunc(certs, func(c protocol.Cert) bool { return len(c.Request.Hosts) > 0 && c.Request.Name == protocol.APIServer })].Request.Hosts
	for _, want := range []string{"192.0.2.10", "api.example.com", "a.example.com"} {
		if !slices.Contains(hosts, want) {
			t.Errorf("%s is not among %q", want, hosts)
		}
	}
}
