package spelling

import "testing"

func TestNearest(t *testing.T) {
	known := []string{"name", "roles", "podCIDR", "extraArgs", "control-plane", "ssh", "port", "pools"}
	for word, want := range map[string]string{
		"role":         "roles",
		"naem":         "name",
		"pod_cidr":     "podCIDR",
		"extra_arg":    "extraArgs",
		"controlplane": "control-plane",
		"pool":         "pools",
		"replicas":     "",
		"s":            "",
		"":             "",
	} {
		if got, ok := Nearest(word, known); got != want || ok != (want != "") {
			t.Errorf("Nearest(%q) = %q, %v; want %q", word, got, ok, want)
		}
	}
}
