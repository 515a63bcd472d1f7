package admission

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	review "sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/record"
)

// ItsOwnHost is in each refusal to harm the cluster that is the store.
const ItsOwnHost = "Stockman itself runs on"

// isHost reports whether a Cluster is the store. One with an agent is known by its
// kube-system namespace, and any other by its CA, which a rotation has in both places.
func (w Webhook) isHost(ctx context.Context, c *v1.Cluster) (bool, error) {
	if !w.OnExistingCluster {
		return false, nil
	}
	if c.Spec.SelfManaged == nil {
		var system corev1.Namespace
		err := w.Reader.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system)
		return err == nil && c.Status.Imported != nil && c.Status.Imported.UID == string(system.UID), err
	}
	var published corev1.ConfigMap
	if err := w.Reader.Get(ctx, client.ObjectKey{Namespace: v1.SystemNamespace, Name: "kube-root-ca.crt"}, &published); err != nil {
		return false, client.IgnoreNotFound(err) // every cluster that Stockman makes has one
	}
	rec, err := record.Of(client.ObjectKeyFromObject(c)).Load(ctx, w.Reader)
	if lost := errors.Is(err, record.ErrUnusable) || err == nil && rec == nil && c.Status.ID != ""; lost && c.Annotations[v1.AnnotationForce] == "true" {
		return false, nil
	} else if lost {
		return false, errors.New(`its record is lost or damaged; if you are sure that it is not, "stockman delete cluster --force" deletes it`)
	} else if rec == nil {
		return false, err
	}
	for block, rest := pem.Decode([]byte(published.Data[corev1.ServiceAccountRootCAKey])); block != nil; block, rest = pem.Decode(rest) {
		digest := pki.KeyDigest(pem.EncodeToMemory(block))
		if slices.ContainsFunc(rec.Keys[engine.ClusterCA], func(k engine.Key) bool { return pki.KeyDigest(k.Cert) == digest }) {
			return true, nil
		}
	}
	return false, nil
}

// destroyedByDeletion is false for a cluster that runs on once its Cluster has gone.
func destroyedByDeletion(c *v1.Cluster) bool {
	if c.Spec.Hosted() != nil {
		return !c.Outlives()
	}
	return c.Spec.SelfManaged != nil && c.Spec.DeletionPolicy != v1.DeletionPolicyOrphan
}

// answerHostDelete refuses to destroy the store with the work half done, and with every
// other cluster's keys.
func (w Webhook) answerHostDelete(ctx context.Context, c *v1.Cluster) review.Response {
	if !destroyedByDeletion(c) {
		return review.Allowed("")
	}
	return w.refuseForHost(ctx, c, "deleted; move the server elsewhere first, or to let the cluster run on unmanaged, set its spec.deletionPolicy to Orphan")
}

// answerHostWrite refuses to take the store back in time, or to turn an orphaning into a deletion.
func (w Webhook) answerHostWrite(ctx context.Context, obj, old metav1.Object) review.Response {
	switch obj := obj.(type) {
	case *v1.Cluster:
		if before, ok := old.(*v1.Cluster); ok && obj.DeletionTimestamp != nil && !destroyedByDeletion(before) {
			return w.answerHostDelete(ctx, obj)
		}
	case *v1.Operation:
		if old != nil || !w.OnExistingCluster || obj.Spec.Type != v1.OperationRestore && obj.Spec.Type != v1.OperationRecover {
			break
		}
		var c v1.Cluster
		if err := w.Reader.Get(ctx, client.ObjectKey{Namespace: obj.Namespace, Name: obj.Spec.ClusterName}, &c); err == nil {
			return w.refuseForHost(ctx, &c, "restored or recovered from here; restore a backup of the server on another host, and do it from there")
		} else if client.IgnoreNotFound(err) != nil {
			return review.Errored(http.StatusInternalServerError, err)
		}
	}
	return review.Allowed("")
}

func (w Webhook) refuseForHost(ctx context.Context, c *v1.Cluster, what string) review.Response {
	switch host, err := w.isHost(ctx, c); {
	case err != nil:
		return review.Errored(http.StatusInternalServerError, fmt.Errorf("cannot tell whether cluster %s is the server's own store: %w", c.Name, err))
	case host:
		return review.Denied(fmt.Sprintf("%s cluster %s, so it cannot be %s", ItsOwnHost, c.Name, what))
	}
	return review.Allowed("")
}
