//go:build linux

package netpolicy

import (
	"net/netip"
	"reflect"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"stockman.dev/stockman/internal/testenv"
)

// passes reads a ruleset as the table does.
func (r ruleset) passes(c connection) bool {
	lets := func(s *side, subject, peer netip.Addr) bool {
		if s == nil || !ownRanges[0].Contains(subject) && !ownRanges[1].Contains(subject) || slices.Contains(gateway[:], subject) {
			return true
		}
		return s.open.has(subject) || slices.ContainsFunc(s.grants, func(g grant) bool {
			return g.subjects.has(subject) && g.peers.has(peer) && (g.protocol == "" || g.protocol == c.protocol && g.ports.has(port(c.port)))
		})
	}
	return slices.Contains(gateway[:], c.from) || lets(r.egress, c.from, c.to) && lets(r.ingress, c.to, c.from)
}

func policy(t testing.TB, name, spec string) *networkingv1.NetworkPolicy {
	t.Helper()
	p := &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: name}}
	testenv.Must(t, yaml.UnmarshalStrict([]byte(spec), &p.Spec))
	return p
}

func TestRulesAgreeWithTheReference(t *testing.T) {
	all := connections()
	rapid.Check(t, func(t *rapid.T) {
		for _, w := range rapid.SliceOfN(worlds(), 3, 3).Draw(t, "worlds") {
			rules := w.compile(netip.Addr{})
			for _, c := range all {
				if got, want := rules.passes(c), w.allows(c); got != want {
					t.Fatalf("%v passes: %t, want %t, under %v", c, got, want, w.Policies)
				}
			}
			slices.Reverse(w.Pods)
			slices.Reverse(w.Policies)
			if !reflect.DeepEqual(rules, w.compile(netip.Addr{})) {
				t.Fatal("the same cluster in another order has other rules, so they would be rewritten for nothing")
			}
		}
	})
}

func TestBlocksOfOlderAPIServers(t *testing.T) {
	for want, b := range map[string]networkingv1.IPBlock{
		"10.0.0.0-10.0.0.255":     {CIDR: "010.0.0.7/24"},
		"192.0.2.128-192.0.2.255": {CIDR: "::ffff:192.0.2.0/120", Except: []string{"192.0.2.0/25"}},
		"":                        {CIDR: "10.0.0.0/8", Except: []string{"} accept"}},
	} {
		if got := block(&b).String(); got != want {
			t.Errorf("%v is %q, want %q", b, got, want)
		}
	}
}

func TestWhoHasAnAddress(t *testing.T) {
	older, newer := podOn("there", "a", "z-older", remote[0], nil), podOn("there", "a", "newer", remote[0], nil)
	newer.CreationTimestamp = metav1.Now()
	static := podOn(thisNode, "a", "static", local[1], nil)
	static.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "hash"}
	first, second := podOn(thisNode, "a", "first", local[0], nil), podOn(thisNode, "a", "second", local[1], nil)
	address := local[0][0]
	for name, c := range map[string]struct {
		pods    []*corev1.Pod
		leased  leases
		address netip.Addr
		want    string
	}{
		"the newer of two":                      {[]*corev1.Pod{older, newer}, nil, remote[0][0], "newer"},
		"the lease's, as after a reboot":        {[]*corev1.Pod{first, second}, leases{address: {"a", "second", "uid"}}, address, "second"},
		"a static pod":                          {[]*corev1.Pod{static}, leases{address: {"a", "static", "hash"}}, address, "static"},
		"the status's, if none is on record":    {[]*corev1.Pod{first}, leases{address: {}}, address, "first"},
		"nobody, for a namesake's lease":        {[]*corev1.Pod{first}, leases{address: {"a", "first", "other"}}, address, ""},
		"nobody, with no lease":                 {[]*corev1.Pod{first}, nil, address, ""},
		"nobody, if another node's pod says so": {[]*corev1.Pod{podOn("there", "a", "far", local[0], nil)}, leases{address: {}}, address, ""},
	} {
		var pods []*pod
		for _, p := range c.pods {
			pods = append(pods, slimPod(p, thisNode))
		}
		var got string
		for _, e := range locate(pods, c.leased) {
			if e.address == c.address {
				got += e.Name
			}
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestARuleForClusterDNSCoversOnlyTheCachesDNSPort(t *testing.T) {
	cache := netip.MustParseAddr("169.254.20.10")
	for egress, want := range map[string][2]bool{
		`{to: [{namespaceSelector: {}}]}`: {true, true},
		`{to: [{namespaceSelector: {}, podSelector: {matchLabels: {k8s-app: kube-dns}}}], ports: [{protocol: UDP, port: 53}]}`: {false, true},
		`{to: [{namespaceSelector: {}}], ports: [{port: dns-tcp}]}`:                                                            {true, false},
		`{to: [{namespaceSelector: {}}], ports: [{port: 80}]}`:                                                                 {},
		`{to: [{podSelector: {}}]}`: {},
	} {
		rules := world{
			[]*metav1.ObjectMeta{{Name: "a"}, {Name: metav1.NamespaceSystem}}, []*corev1.Pod{podOn(thisNode, "a", "client", local[0], nil)},
			[]*networkingv1.NetworkPolicy{policy(t, "dns", `{policyTypes: [Egress], egress: [`+egress+`]}`)},
		}.compile(cache)
		for i, protocol := range protocols[:2] {
			if got := rules.passes(connection{local[0][0], cache, protocol, 53}); got != want[i] {
				t.Errorf("%s: %s passes: %t", egress, protocol, got)
			}
			if rules.passes(connection{local[0][0], cache, protocol, 80}) {
				t.Errorf("%s opens another port of the node", egress)
			}
		}
	}
}
