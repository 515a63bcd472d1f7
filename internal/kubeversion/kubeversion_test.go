package kubeversion

import (
	"testing"

	"stockman.dev/stockman/internal/buildinfo"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{"v1.37.2": "v1.37.2", "1.37.0": "v1.37.0", "1.30": "v1.30"} {
		if got, err := Parse(text); err != nil || got.String() != want {
			t.Errorf("Parse(%q) = %v, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", "v1", "latest", "v1.37.", "v1.037", "v1.37.2-rc.1", "v1.37.2\n", "v1.99999999999999999999"} {
		if got, err := Parse(text); err == nil || Canonical(text) != text {
			t.Errorf("Parse(%q) = %v, and Canonical gives %q; want an error and no change", text, got, Canonical(text))
		}
	}
}

func TestSupported(t *testing.T) {
	for v, want := range map[Version]bool{
		{1, buildinfo.OldestMinor - 1, 9}:    false,
		{1, buildinfo.OldestMinor, 0}:        true,
		{1, buildinfo.NewestMinor, AnyPatch}: true,
		{1, buildinfo.NewestMinor + 1, 0}:    false,
		{2, buildinfo.NewestMinor, 0}:        false,
	} {
		if v.Supported() != want {
			t.Errorf("%v: Supported() = %v", v, !want)
		}
	}
}

func TestResolve(t *testing.T) {
	held := []string{"v1.30.9", "v1.30.10", "v1.30.2", "v1.31.0", "v1.32", "junk", buildinfo.Kubernetes}
	for want, resolved := range map[string]string{
		"":        buildinfo.Kubernetes,
		"v1.30":   "v1.30.10",
		"1.30.2":  "v1.30.2",
		"v1.31":   "v1.31.0",
		"v1.3":    "",
		"v1.30.3": "",
		"v1.32":   "",
		"junk":    "",
	} {
		if got, ok := Resolve(want, held); got != resolved || ok != (resolved != "") {
			t.Errorf("Resolve(%q) = %q, %v; want %q", want, got, ok, resolved)
		}
	}
}
