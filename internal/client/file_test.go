package client

import (
	"net/netip"
	"strings"
	"testing"

	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/manifest"
	"stockman.dev/stockman/internal/testenv"
)

func TestAHostedClusterIsWarnedOfWhatItsAgentLacks(t *testing.T) {
	for agent, want := range map[string]string{
		"{image: registry.test/agent, serverURL: 'https://fleet.test'}": "",
		"{image: registry.test/agent}":                                  "spec.eks.agent.serverURL",
		"{serverURL: 'https://fleet.test'}":                             "spec.eks.agent.image",
	} {
		file, err := manifest.Read("shop.yaml", strings.NewReader("apiVersion: stockman.dev/v1\nkind: Cluster\nmetadata: {name: shop}\n"+
			"spec: {kubernetesVersion: v1.34, eks: {credentials: {secretRef: {name: aws}}, location: us-west-2, agent: "+agent+"}}"), manifest.Options{})
		testenv.Must(t, err)
		got := AgentWarnings(file, home.Settings{Listen: netip.MustParseAddrPort("127.0.0.1:7443")})
		if len(got) != min(len(want), 1) || !strings.HasSuffix(strings.Join(got, ""), want) {
			t.Errorf("%s: got %q, want only a warning that names %q", agent, got, want)
		}
	}
}
