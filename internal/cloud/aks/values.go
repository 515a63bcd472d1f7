package aks

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/optional"
)

func vals(list []*string) (all []string) {
	for _, p := range list {
		all = append(all, optional.Value(p))
	}
	return all
}

// ptrs never returns nil: an empty list is sent, and empties what the cloud has.
func ptrs(list []string) []*string {
	all := []*string{}
	for _, v := range list {
		all = append(all, &v)
	}
	return all
}

func valMap(m map[string]*string) map[string]string {
	all := map[string]string{}
	for key, p := range m {
		all[key] = optional.Value(p)
	}
	return all
}

func ptrMap(m map[string]string) map[string]*string {
	all := map[string]*string{}
	for key, v := range m {
		all[key] = &v
	}
	return all
}

// mapPatch is a diff as a merge patch, in which null removes a key.
func mapPatch(d cloud.MapDiff) map[string]*string {
	patch := ptrMap(d.Set)
	for _, key := range d.Remove {
		patch[key] = nil
	}
	return patch
}

// spelling returns a key as a map has it. Azure ignores the case of keys, and keeps the first that it was sent.
func spelling[V any](m map[string]V, key string) string {
	for has := range m {
		if strings.EqualFold(has, key) {
			return has
		}
	}
	return key
}

func spellTaints(taints []v1.Taint) []*string {
	var all []string
	for _, taint := range taints {
		all = append(all, taint.Key+"="+taint.Value+":"+string(taint.Effect))
	}
	return ptrs(all)
}

func parseTaints(list []*string) (taints []v1.Taint) {
	for _, text := range vals(list) {
		pair, effect, _ := strings.Cut(text, ":")
		key, value, _ := strings.Cut(pair, "=")
		taints = append(taints, v1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
	}
	return taints
}

// bare spells a version as AKS does.
func bare(version string) string { return strings.TrimPrefix(version, "v") }
