package admission

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine/waves"
	"stockman.dev/stockman/internal/kubeversion"
)

var wavesPath = specPath.Child("waves")

func (r *Report) checkFleetUpgrade(u *v1.FleetUpgrade) {
	r.checkNamespace(u)
	r.checkClusterChoice("", &u.Spec.ClusterSelector)
	version := u.Spec.KubernetesVersion
	if b, err := kubeversion.ParseBuild(version); err != nil || b.String() != "v"+strings.TrimPrefix(version, "v") || b.Number > 0 && b.Patch == kubeversion.AnyPatch {
		r.errorf(versionPath, "%s is not a version for a fleet; write a minor such as v1.37, a patch such as v1.37.2, or a build of k3s or RKE2 such as v1.37.2+k3s1", brief(version))
	}
	var names []string
	all := waves.Of(u.Spec)
	for i, wave := range all {
		names = append(names, wave.Name)
		if _, err := metav1.LabelSelectorAsSelector(wave.Selector); err != nil {
			r.errorf(wavesPath.Index(i).Child("selector"), "%.300s; write it as a Deployment's selector", err.Error())
		}
		if i < len(all)-1 && waves.TakesTheRest(wave) {
			r.errorf(wavesPath.Index(i), "takes every cluster, and leaves none for wave %s; give it a selector or a count", brief(all[i+1].Name))
		}
	}
	for i, name := range u.Spec.ApprovedWaveNames {
		if !slices.Contains(names, name) {
			r.errorf(specPath.Child("approvedWaveNames").Index(i), "there is no wave %s; name one of %.300s", brief(name), strings.Join(names, ", "))
		}
	}
	for i, name := range u.Spec.SkippedClusterNames {
		if len(validation.IsDNS1123Label(name)) > 0 {
			r.errorf(specPath.Child("skippedClusterNames").Index(i), "%s cannot be a cluster's name; use %s", brief(name), nameForm)
		}
	}
}

// checkFleetKept refuses a change to what the clusters were chosen by. No schema can, since a
// selector has no bound on its size.
func (r *Report) checkFleetKept(u, old *v1.FleetUpgrade) {
	const fixed = "cannot be changed, since the clusters were chosen by it; delete this FleetUpgrade, which harms no cluster, and make another"
	if u.Spec.KubernetesVersion != old.Spec.KubernetesVersion {
		r.errorf(versionPath, fixed)
	}
	if !equality.Semantic.DeepEqual(u.Spec.ClusterSelector, old.Spec.ClusterSelector) {
		r.errorf(specPath.Child("clusterSelector"), fixed)
	}
	if !slices.EqualFunc(waves.Of(u.Spec), waves.Of(old.Spec), func(a, b v1.Wave) bool {
		return a.Name == b.Name && equality.Semantic.DeepEqual(a.Selector, b.Selector) && equality.Semantic.DeepEqual(a.Count, b.Count)
	}) {
		r.errorf(wavesPath, "a wave's name, place, selector or count "+fixed)
	}
}

// fleetNeeds is for every write of a FleetUpgrade's spec, since any can set clusters going. The
// right is to all of the namespace's, as a label is not the writer's to vouch for.
func fleetNeeds() needs {
	return needs{{use{right: right{verb: "update", group: v1.GroupVersion.Group, resource: "clusters"}}, specPath.Child("clusterSelector")}}
}
