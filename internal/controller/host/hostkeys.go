package host

import (
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh/knownhosts"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/controller"
)

// changeSSHStatus writes status.ssh, which only the machine's errand does.
func (r *reconciler) changeSSHStatus(ctx context.Context, m *v1.Machine, change func(*v1.SSHStatus)) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		before, err := r.current(ctx, m)
		if err != nil {
			return err
		}
		after := before.DeepCopy()
		if after.Status.SSH == nil {
			after.Status.SSH = &v1.SSHStatus{}
		}
		if change(after.Status.SSH); before.Status.SSH != nil && *before.Status.SSH == *after.Status.SSH {
			return nil
		}
		return r.cache.Status().Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	})
}

// hostMemory keeps a host's key in its Machine's status.
type hostMemory struct {
	r *reconciler
	m *v1.Machine
}

// Recall takes a new address for another host until the machine has enrolled, so
// that a slip can be corrected. After that it is the same host, moved.
func (h hostMemory) Recall(context.Context) (string, error) {
	if s := h.m.Status.SSH; s != nil && (h.m.ID() != "" || s.Endpoint == endpoint(h.m.Spec.SSH.SSHEndpoint)) {
		return s.HostKey, nil
	}
	return "", nil
}

func (h hostMemory) Record(ctx context.Context, _, key string) error {
	return h.r.changeSSHStatus(ctx, h.m, func(s *v1.SSHStatus) { s.HostKey, s.Endpoint = key, endpoint(h.m.Spec.SSH.SSHEndpoint) })
}

// knownHosts is the ConfigMap's key. It holds OpenSSH's file of that name.
const knownHosts = "known_hosts"

// bastionMemory keeps a bastion's key in a ConfigMap that the Cluster owns, so
// that all its machines share the key and none takes it along when it goes.
type bastionMemory struct {
	r *reconciler
	m *v1.Machine
}

func (b bastionMemory) prefix() string {
	return knownhosts.Normalize(strings.ToLower(endpoint(b.m.Spec.SSH.Bastion.SSHEndpoint))) + " "
}

// read returns the ConfigMap, which may not exist yet, and the bastion's key.
func (b bastionMemory) read(ctx context.Context) (*corev1.ConfigMap, string, error) {
	keys := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: b.m.Namespace, Name: v1.BastionKeysName(b.m.Spec.ClusterName)}}
	err := client.IgnoreNotFound(b.r.store.Get(ctx, client.ObjectKeyFromObject(keys), keys))
	for line := range strings.Lines(keys.Data[knownHosts]) {
		if key, ok := strings.CutPrefix(line, b.prefix()); ok {
			return keys, strings.TrimSpace(key), err
		}
	}
	return keys, "", err
}

func (b bastionMemory) Recall(ctx context.Context) (string, error) {
	_, key, err := b.read(ctx)
	return key, err
}

func (b bastionMemory) Record(ctx context.Context, old, key string) error {
	lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return retry.OnError(retry.DefaultBackoff, lostRace, func() error {
		keys, held, err := b.read(ctx)
		if err != nil || held == key {
			return err
		}
		if held != old {
			return errors.New("another has just been recorded")
		}
		if keys.ResourceVersion == "" {
			return b.create(ctx, keys, key)
		}
		others := slices.DeleteFunc(slices.Collect(strings.Lines(keys.Data[knownHosts])), func(line string) bool { return strings.HasPrefix(line, b.prefix()) })
		keys.Data = map[string]string{knownHosts: b.prefix() + key + "\n" + strings.Join(others, "")}
		return b.r.cache.Update(ctx, keys)
	})
}

func (b bastionMemory) create(ctx context.Context, keys *corev1.ConfigMap, key string) error {
	var owner client.Object = &v1.Cluster{}
	if err := b.r.store.Get(ctx, controller.ClusterOf(b.m), owner); apierrors.IsNotFound(err) {
		owner = b.m
	} else if err != nil {
		return err
	}
	if err := controllerutil.SetOwnerReference(owner, keys, b.r.cache.Scheme()); err != nil {
		return err
	}
	keys.Labels, keys.Data = map[string]string{v1.LabelCluster: b.m.Spec.ClusterName}, map[string]string{knownHosts: b.prefix() + key + "\n"}
	return b.r.cache.Create(ctx, keys)
}
