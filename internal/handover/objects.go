// Package handover passes one self-managed cluster from one server to another: by an
// export, or by the state that its machines keep for a server that is behind them.
package handover

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/blob"
	"stockman.dev/stockman/internal/carry"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/hub"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/record"
)

// agentLimit bounds one request of an agent.
const agentLimit = 20 * time.Second

// Server is either end of a handover. Set its exported fields before use.
type Server struct {
	// Store must not read from a cache, and writes with the server's own rights.
	Store client.Client
	// Records is how the cluster controller reads them, so it sees at once one that is saved here.
	Records client.Writer
	Hub     *hub.Hub
	Blobs   blob.Dir
	// CA is the gateway's, and Home how agents reach that.
	CA   pki.Pair
	Home protocol.Home
	// Gap is what the server has missed, if it has been restored.
	Gap protocol.Gap
	Log *slog.Logger

	// writing admits one adoption or take-over at a time.
	writing sync.Mutex
}

func mac(key []byte, parts ...any) []byte {
	h := hmac.New(sha256.New, key)
	h.Write(protocol.JSON(parts))
	return h.Sum(nil)
}

// load returns a Cluster that is self-managed and has a record, and that record.
func (s *Server) load(ctx context.Context, key client.ObjectKey) (*v1.Cluster, *engine.Record, error) {
	var cluster v1.Cluster
	switch err := s.Store.Get(ctx, key, &cluster); {
	case err != nil:
		return nil, nil, err
	case cluster.Spec.SelfManaged == nil:
		return nil, nil, errors.New(cluster.NotSelfManaged())
	case cluster.DeletionTimestamp != nil:
		return nil, nil, errors.New("cluster " + key.Name + " is being deleted")
	}
	rec, err := record.Of(key).Load(ctx, s.Store)
	if err == nil && rec == nil {
		err = errors.New("cluster " + key.Name + " has no keys on this server; see: stockman status " + key.Name)
	}
	return &cluster, rec, err
}

func (s *Server) patchSpec(ctx context.Context, cluster *v1.Cluster, fields string) error {
	return s.Store.Patch(ctx, cluster, client.RawPatch(types.MergePatchType, []byte(`{"spec":`+fields+`}`)))
}

// lasting returns a copy of a Machine with only the status that cannot be found again.
func lasting(m *v1.Machine) *v1.Machine {
	kept := m.DeepCopy()
	kept.Status = v1.MachineStatus{Identity: kept.Status.Identity, SSH: kept.Status.SSH, OCI: kept.Status.OCI, Joined: kept.Status.Joined}
	return kept
}

// carried turns objects into ones to carry, without what changes whenever a status does.
func (s *Server) carried(objects ...client.Object) (all []*carry.Object, err error) {
	for _, typed := range objects {
		o, err := carry.Of(s.Store.Scheme(), typed)
		if err != nil {
			return nil, err
		}
		o.SetResourceVersion("")
		o.SetManagedFields(slices.DeleteFunc(o.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return e.Subresource != "" }))
		all = append(all, o)
	}
	return all, nil
}

// existing appends the object of a name, if there is one.
func (s *Server) existing(ctx context.Context, to []client.Object, key client.ObjectKey, empty client.Object) ([]client.Object, error) {
	if err := s.Store.Get(ctx, key, empty); err != nil {
		return to, client.IgnoreNotFound(err)
	}
	return append(to, empty), nil
}

func (s *Server) secrets(ctx context.Context, namespace string, names []string) (found []client.Object, err error) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if found, err = s.existing(ctx, found, client.ObjectKey{Namespace: namespace, Name: name}, &corev1.Secret{}); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// ofKind returns those of one of Stockman's kinds.
func ofKind[T any](objects []*carry.Object, kind string) (typed []T, err error) {
	for _, o := range objects {
		if o.GroupVersionKind() == v1.GroupVersion.WithKind(kind) {
			var one T
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &one); err != nil {
				return nil, err
			}
			typed = append(typed, one)
		}
	}
	return typed, nil
}
