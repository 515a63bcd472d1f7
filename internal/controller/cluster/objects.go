package cluster

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/hub"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/reach"
)

// through runs f with a client for the managed cluster, by way of a machine.
func through[C any](w *world, via string, connect func(*rest.Config) (C, error), f func(C) error) error {
	if _, err := w.agent(via); err != nil {
		return err
	}
	config, done, err := reach.Config(w.record, hub.Dialer{Hub: w.Hub, ID: w.machine(via).ID()})
	if err != nil {
		return err
	}
	defer done()
	c, err := connect(config)
	if err != nil {
		return err
	}
	return f(c)
}

func (w *world) inCluster(via string, f func(client.Client) error) error {
	return through(w, via, func(config *rest.Config) (client.Client, error) { return client.New(config, client.Options{}) }, f)
}

// withAPI is inCluster for work that needs no discovery, and is repeated often.
func (w *world) withAPI(via string, f func(kubernetes.Interface) error) error {
	return through(w, via, func(config *rest.Config) (kubernetes.Interface, error) { return kubernetes.NewForConfig(config) }, f)
}

// deleteNode names it by its UID too, since a request that lands late must not meet a successor.
func deleteNode(ctx context.Context, c client.Client, name string) error {
	var node corev1.Node
	err := c.Get(ctx, client.ObjectKey{Name: name}, &node)
	if err == nil {
		err = c.Delete(ctx, &node, client.Preconditions{UID: &node.UID})
	}
	return client.IgnoreNotFound(err)
}

// marksAnnotation holds the marks last set, so that one which is no longer
// wanted can be told from one that somebody else added.
const marksAnnotation = "stockman.dev/marks"

func markNode(ctx context.Context, c client.Client, name string, marks v1.NodeMarks) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var node corev1.Node
		if err := c.Get(ctx, client.ObjectKey{Name: name}, &node); err != nil {
			return err
		}
		before := node.DeepCopy()
		setMarks(&node, marks)
		return c.Patch(ctx, &node, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	})
}

func setMarks(node *corev1.Node, marks v1.NodeMarks) {
	var old v1.NodeMarks
	_ = json.Unmarshal([]byte(node.Annotations[marksAnnotation]), &old) // absent or mangled, it claims nothing

	maps.DeleteFunc(node.Labels, func(key, _ string) bool { _, ours := old.Labels[key]; return ours })
	for key, value := range marks.Labels {
		metav1.SetMetaDataLabel(&node.ObjectMeta, key, value)
	}
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return slices.ContainsFunc(slices.Concat(old.Taints, marks.Taints), v1.Taint{Key: t.Key, Effect: t.Effect}.Matches)
	})
	for _, t := range marks.Taints {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect})
	}
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, marksAnnotation, string(protocol.JSON(marks)))
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, protocol.AppliedAnnotation, protocol.Hash(marks))
}
