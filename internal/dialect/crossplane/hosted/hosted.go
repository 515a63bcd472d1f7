// Package hosted translates a Crossplane Cluster's eksConfigV2, aksConfigV2, gkeConfigV2 and
// okeConfig, and a CloudCredential's keys. Terraform's one-item lists, its defaults and its
// empty lists end here. An imported cluster gets no default, since that would change it.
package hosted

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/dialect"
	"stockman.dev/stockman/internal/dialect/crossplane/block"
	"stockman.dev/stockman/internal/dialect/fate"
)

// Blocks are the four clouds'.
var Blocks = []block.Block{eks.block(), aks.block(), gke.block(), oke.block()}

// AnnotationUnlistedPools gives a Crossplane Cluster the native unlistedPools.
const AnnotationUnlistedPools = "stockman.dev/unlisted-pools"

// everywhere is what an empty list of ranges means.
const everywhere = "0.0.0.0/0"

// A path leads to a field of the input.
type path string

func (p path) to(key string) path { return p + "." + path(key) }
func (p path) item(i int) path    { return path(fmt.Sprintf("%s[%d]", p, i)) }

func annotation(key string) path { return path("metadata.annotations[" + key + "]") }

// A reader gathers findings, and what is read or waited for.
type reader struct {
	dialect.Translation
	namespace string
	world     dialect.World
}

func (r *reader) refuse(at path, format string, args ...any) {
	r.Errorf(fate.Value{Path: string(at)}, format, args...)
}

func (r *reader) waitf(reason, format string, args ...any) {
	r.Waits = append(r.Waits, dialect.Wait{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

// need refuses a field that is missing.
func (r *reader) need(at path, text, what string) string {
	if text == "" {
		r.refuse(at, "is missing; give %s", what)
	}
	return text
}

// unused warns of each key under at that is given, and has no effect for one reason.
func (r *reader) unused(at path, why string, given map[string]bool) {
	for _, key := range sortedKeys(given) {
		if given[key] {
			r.Warnf(fate.Value{Path: string(at.to(key))}, "has no effect: %s", why)
		}
	}
}

// count is nil for a number that is omitted or refused.
func (r *reader) count(at path, number *float64) *int32 {
	if number == nil {
		return nil
	} else if *number < 0 || *number > math.MaxInt32 || *number != math.Trunc(*number) {
		r.refuse(at, "%v cannot be a count or a size; give a whole number, from 0", *number)
		return nil
	}
	return new(int32(*number))
}

// size is count for a field in which 0 says nothing.
func (r *reader) size(at path, number *float64) int32 { return ptr.Deref(r.count(at, number), 0) }

// only returns the entry of a block that takes one, or an empty one, and its path.
func only[T any](r *reader, at path, entries []T) (T, path) {
	if len(entries) > 1 {
		r.refuse(at.item(1), "is a second entry of a block that takes one; merge it into the first")
	}
	return block.One(entries), at.item(0)
}

// choice returns the one of words that text is, in any case.
func (r *reader) choice(at path, text string, words ...string) string {
	if i := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, text) }); i >= 0 {
		return words[i]
	} else if text != "" {
		r.refuse(at, "%.80q is not known; use one of %s", text, strings.Join(words, ", "))
	}
	return ""
}

// A translation is that of one block.
type translation struct {
	reader
	in block.Input
	// at is the block's one entry.
	at      path
	cluster *v1.Cluster
	// stored is the spec of the Cluster as it is, or an empty one.
	stored *v1.ClusterSpec
	adopt  bool
}

func (c cloud) block() block.Block {
	return block.Block{Fields: []string{c.field}, Driver: c.driver, Fates: c.fates(), Observe: c.observeInto, Translate: func(in block.Input) dialect.Translation {
		t := &translation{
			reader: reader{namespace: in.Namespace, world: in.World}, in: in, at: c.path(), stored: &v1.ClusterSpec{},
			cluster: &v1.Cluster{
				TypeMeta:   metav1.TypeMeta{APIVersion: v1.GroupVersion.String(), Kind: "Cluster"},
				ObjectMeta: metav1.ObjectMeta{Namespace: in.Namespace, Name: in.Name},
			},
		}
		if in.Existing != nil {
			t.stored = &in.Existing.Spec
		}
		c.translate(t)
		t.warnOfDroppedPools()
		t.Objects = append(t.Objects, dialect.Made{Object: t.cluster, Origin: c.origin})
		return t.Translation
	}}
}

// common sets the version, and returns what all the native blocks have.
func (t *translation) common(name string, imported *bool, kubernetesVersion string) v1.Hosted {
	t.adopt, t.cluster.Spec.KubernetesVersion = ptr.Deref(imported, false), version(kubernetesVersion)
	// forProvider.name may be changed, and the name in the cloud may not.
	if name == "" && t.stored.Hosted() != nil {
		name = t.in.Existing.CloudName()
	}
	unlisted := t.choice(annotation(AnnotationUnlistedPools), t.in.Annotations[AnnotationUnlistedPools], string(v1.UnlistedPoolsKeep), string(v1.UnlistedPoolsDelete))
	return v1.Hosted{Name: cmp.Or(name, t.in.Parameters.Name), Adopt: t.adopt, UnlistedPools: v1.UnlistedPools(unlisted)}
}

func (t *translation) warnOfDroppedPools() {
	if !t.adopt || t.cluster.Spec.Hosted().UnlistedPools != "" {
		return
	}
	for _, was := range t.stored.HostedPools() {
		if !slices.ContainsFunc(t.cluster.Spec.HostedPools(), func(p v1.HostedPool) bool { return p.Name == was.Name }) {
			t.Warnf(fate.Value{Path: string(t.at)}, "no longer lists pool %s, which an imported cluster keeps; to delete every pool that is not listed, set the annotation %s to Delete", was.Name, AnnotationUnlistedPools)
		}
	}
}

// orDefault is given, or else Terraform's default for a cluster that is not imported.
func orDefault[T comparable](t *translation, given, terraforms T) T {
	if t.adopt {
		return given
	}
	return cmp.Or(given, terraforms)
}

// firstOnly drops the size of a pool that exists if only initProvider gave it, so that others may change it.
func (t *translation) firstOnly(pool string, size *int32, merged, declared *float64) *int32 {
	if merged == nil || declared != nil || t.in.Existing == nil || t.in.Existing.Status.Hosted == nil {
		return size
	} else if slices.ContainsFunc(t.in.Existing.Status.Hosted.Pools, func(p v1.HostedPoolStatus) bool { return p.Name == pool }) {
		return nil
	}
	return size
}

// autoscaling reads a switch and its bounds, whose keys are given in that order.
func (t *translation) autoscaling(at path, keys [3]string, on *bool, least, most *float64) *v1.PoolAutoscaling {
	if !ptr.Deref(on, false) {
		t.unused(at, "autoscaling is off; set "+keys[0]+", or remove this", map[string]bool{keys[1]: ptr.Deref(least, 0) != 0, keys[2]: ptr.Deref(most, 0) != 0})
		return nil
	} else if ptr.Deref(most, 0) == 0 {
		t.refuse(at.to(keys[2]), "is needed by %s; give the most machines that the pool may have", keys[0])
	}
	return &v1.PoolAutoscaling{Min: t.size(at.to(keys[1]), least), Max: t.size(at.to(keys[2]), most)}
}

// keep makes the Secret that the native Cluster calls its cloud with. It is a copy even of one in
// the same namespace, so that the cluster can still be deleted once that has gone.
func (t *translation) keep(from path, data secretData) v1.CloudCredentials {
	name := t.in.Name + "-cloud-credential"
	if len(data) > 0 {
		t.Objects = append(t.Objects, dialect.Made{Origin: fate.Origins{"": string(from)}.Of, Object: &corev1.Secret{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
			ObjectMeta: metav1.ObjectMeta{Namespace: t.namespace, Name: name}, Type: corev1.SecretTypeOpaque, Data: data,
		}})
	}
	return v1.CloudCredentials{SecretRef: &v1.SecretRef{Name: name}}
}

// version is the native spelling of Rancher's.
func version(text string) string {
	if text == "" {
		return ""
	}
	return "v" + strings.TrimPrefix(text, "v")
}

// entry returns a list's ith, or an empty one.
func entry[T any](list []T, i int) T { return block.One(list[min(i, len(list)):]) }

// emptied reports whether forProvider has a list or map with nothing in it, which asks for none.
// Merged parameters no longer tell that from one that is omitted.
func emptied[T any](declared []T) bool { return declared != nil && len(declared) == 0 }

// listOr is merged, or an empty list if that was declared.
func listOr[T, D any](merged []T, declared []D) []T {
	if emptied(declared) {
		return []T{}
	}
	return merged
}

func labelsOr(merged, declared map[string]string) map[string]string {
	if merged == nil && declared != nil {
		return map[string]string{}
	}
	return merged
}

func ranges(merged, declared []string) []string {
	if emptied(declared) {
		return []string{everywhere}
	}
	return merged
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
