package cluster

import (
	"errors"
	goruntime "runtime"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/buildinfo"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/release"
)

// heldRelease has one program for each architecture, whose digest says whose it is.
func heldRelease(version, program string, archs ...string) *v1.Release {
	r := &v1.Release{}
	r.Name = version
	for _, arch := range archs {
		r.Spec.Programs = append(r.Spec.Programs, v1.Program{Name: program, Arch: arch, Digest: v1.Digest(version + "/" + arch)})
	}
	return r
}

func TestObserveRelease(t *testing.T) {
	own, other := goruntime.GOARCH, map[string]string{"amd64": "arm64", "arm64": "amd64"}[goruntime.GOARCH]
	asked := func(r *v1.Release, status v1.ReleaseStatus, arch string) *v1.Release {
		release.Want(r, arch)
		r.Status = status
		return r
	}
	pending := func(arch, progress, problem string) v1.ReleaseStatus {
		return v1.ReleaseStatus{Pending: []v1.PendingPrograms{{Arch: arch, Progress: progress, Problem: problem}}}
	}
	old := func(archs ...string) *v1.Release { return heldRelease("v1.34.3", "kubelet", archs...) }
	for name, c := range map[string]struct {
		// The cluster names version or, if that is empty, is pinned to v1.34.3 for the server's architecture.
		version, machine string
		onlyOwnBuilt     bool
		held             *v1.Release
		// asks is the Release and the architecture whose download must have been asked for.
		seed, more, fetching, problem, asks string
	}{
		"held":               {version: "v1.34", held: old(own), seed: "v1.34.3"},
		"not held":           {version: "1.34.3", fetching: "v1.34.3 for " + own, asks: "v1.34.3 " + own},
		"machine's first":    {version: "v1.34.3", machine: other, fetching: other, asks: "v1.34.3 " + other},
		"half fetched":       {version: "v1.34.3", held: asked(old(), pending(own, "kubelet", ""), own), fetching: ": kubelet", asks: "v1.34.3 " + own},
		"failing":            {version: "v1.34.3", held: asked(old(), pending(own, "kubelet", "404"), own), problem: ": 404", asks: "v1.34.3 " + own},
		"minor not held":     {version: "v1.34", fetching: "v1.34 for", asks: "v1.34 " + own},
		"minor resolved":     {version: "v1.34", held: asked(heldRelease("v1.34", ""), v1.ReleaseStatus{Version: "v1.34.3"}, own), fetching: "v1.34.3 for", asks: "v1.34 " + own + "v1.34.3 " + own},
		"held but unusable":  {version: "v1.34.3", held: old(other), onlyOwnBuilt: true, fetching: own, asks: "v1.34.3 " + own},
		"nothing lacking":    {machine: own},
		"other is held":      {machine: other, held: old(own, other), more: "v1.34.3/" + other},
		"other is not":       {machine: other, held: old(own), fetching: other, asks: "v1.34.3 " + other},
		"other patch is":     {machine: other, held: heldRelease("v1.34.4", "kubelet", other), fetching: "v1.34.3", asks: "v1.34.3 " + other},
		"other fails":        {machine: other, held: asked(old(own), pending(other, "", "404"), other), problem: ": 404", asks: "v1.34.3 " + other},
		"other is not built": {machine: other, held: old(own), onlyOwnBuilt: true, problem: "make build-" + other},
		"unknown":            {machine: "s390x", problem: "runs on amd64 and arm64"},
	} {
		t.Run(name, func(t *testing.T) {
			scheme := runtime.NewScheme()
			if err := v1.AddToScheme(scheme); err != nil {
				t.Fatal(err)
			}
			builder := fake.NewClientBuilder().WithScheme(scheme)
			if c.held != nil {
				builder.WithObjects(c.held)
			}
			store := builder.Build()
			w := &world{
				Controller: &Controller{BuiltIn: heldRelease(buildinfo.Kubernetes, "etcd", own, other), cache: store, store: store},
				cluster:    &v1.Cluster{Spec: v1.ClusterSpec{KubernetesVersion: c.version}},
			}
			if c.onlyOwnBuilt {
				w.BuiltIn = heldRelease(buildinfo.Kubernetes, "etcd", own)
			}
			s := engine.State{Machines: []engine.Machine{{Link: engine.LinkDown}}}
			if c.machine != "" {
				s.Machines = append(s.Machines, engine.Machine{Link: engine.LinkUp, Report: &protocol.Report{Host: protocol.Host{Arch: c.machine}}})
			}
			if c.version == "" {
				s.Record = &engine.Record{Pinned: release.Pin(old(own), w.BuiltIn)}
			}
			var list v1.ReleaseList
			if err := errors.Join(w.observeRelease(t.Context(), &s), store.List(t.Context(), &list)); err != nil {
				t.Fatal(err)
			}
			var seed, asks string
			if s.Seed != nil {
				seed = s.Seed.Pinned.Version
			}
			for _, r := range list.Items {
				if r.Spec.Download != nil {
					asks += r.Name + " " + strings.Join(r.Spec.Download.Architectures, ",")
				}
			}
			says := func(got, want string) bool { return strings.Contains(got, want) && (got == "") == (want == "") }
			if seed != c.seed || asks != c.asks || s.MorePrograms[other]["kubelet"] != c.more || !says(s.Fetching, c.fetching) || !says(s.SeedProblem+s.ArchProblem, c.problem) {
				t.Errorf("seed %q, asks %q, more %v, fetching %q, problems %q and %q", seed, asks, s.MorePrograms, s.Fetching, s.SeedProblem, s.ArchProblem)
			}
		})
	}
}
