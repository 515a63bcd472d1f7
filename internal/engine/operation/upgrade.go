package operation

import (
	"cmp"
	"maps"

	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/kubeversion"
)

// upgrade moves one minor on, or to a later patch. Every API server goes before
// any kubelet, and every kubelet before the next minor.
var upgrade = []Step{
	{Name: "Distribute", Until: AllSupplied, Undo: nothing},
	{Name: "CheckAPIs", Chore: engine.FindRemovedAPIs, Undo: nothing},
	snapshot,
	{
		Name: "ControlPlane", Until: ServersSettled,
		Begin: begin(func(r *engine.Record) { r.Ahead = r.Operation.To }), Undo: func(r *engine.Record) { r.Ahead = nil },
	},
	{
		Name: "Nodes", Until: AllSettled, Binding: "kubelets may already run the new version",
		Begin: begin(func(r *engine.Record) { r.Pinned, r.Ahead = *r.Operation.To, nil }),
	},
}

// NextVersion returns the version, or only the minor, that a cluster moves to next
// on its way to the wanted one. It is empty if there is nowhere to go.
func NextVersion(pinned, wanted string) string {
	if wanted == "" || wanted == pinned {
		return ""
	}
	from, _ := kubeversion.Parse(pinned) // a record's version has been checked
	switch to, err := kubeversion.Parse(wanted); {
	case err != nil || to.Compare(from) <= 0:
		return ""
	case to.Minor > from.Minor+1:
		return kubeversion.Version{Major: from.Major, Minor: from.Minor + 1, Patch: kubeversion.AnyPatch}.String()
	default:
		return to.String()
	}
}

// Leads reports whether an upgrade is still on the way to the wanted version, for
// every architecture that the cluster has.
func Leads(to, pinned *engine.Pin, wanted string) bool {
	step, _ := kubeversion.Parse(to.Version)
	goal, err := kubeversion.Parse(wanted)
	return err == nil && goal.Compare(step) >= 0 && NextVersion(pinned.Version, wanted) != "" && len(to.Programs) == len(pinned.Programs)
}

// Moved is a pin with the Kubernetes of a release that has all its architectures.
// Its other programs stay as pinned.
func Moved(pinned, release engine.Pin) *engine.Pin {
	to := pinned
	to.Version, to.Born, to.Programs = release.Version, cmp.Or(pinned.Born, pinned.Version), map[string]engine.Programs{}
	for arch, programs := range pinned.Programs {
		to.Programs[arch] = maps.Clone(programs)
		for _, name := range kubeversion.Programs {
			to.Programs[arch][name] = release.Programs[arch][name]
		}
	}
	return &to
}
