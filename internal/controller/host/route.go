package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/controller"
	"stockman.dev/stockman/internal/machine/ssh"
)

func endpoint(e v1.SSHEndpoint) string {
	return net.JoinHostPort(e.Address, strconv.Itoa(int(cmp.Or(e.Port, 22))))
}

// dial signs in to a machine's host. m must be current.
func (r *reconciler) dial(ctx context.Context, m *v1.Machine) (*ssh.Host, error) {
	spec := m.Spec.SSH
	login, err := r.login(ctx, m.Namespace, spec.SSHLogin)
	if err != nil {
		return nil, fmt.Errorf("host %s cannot be signed in to: %w", spec.Address, err)
	}
	route := ssh.Route{
		Host:  ssh.Server{Address: endpoint(spec.SSHEndpoint), Login: login, HostKey: spec.HostKey, Memory: hostMemory{r, m}},
		Group: controller.ClusterOf(m).String(),
	}
	if b := spec.Bastion; b != nil {
		if login.User = b.User; b.KeySecretRef != nil || b.UseAgent {
			if login, err = r.login(ctx, m.Namespace, b.SSHLogin); err != nil {
				return nil, fmt.Errorf("bastion %s cannot be signed in to: %w", b.Address, err)
			}
		}
		route.Bastion = &ssh.Server{Address: endpoint(b.SSHEndpoint), Login: login, HostKey: b.HostKey, Memory: bastionMemory{r, m}}
	}
	return r.dialer.Dial(ctx, route)
}

func (r *reconciler) login(ctx context.Context, namespace string, spec v1.SSHLogin) (ssh.Login, error) {
	login := ssh.Login{User: spec.User}
	if spec.UseAgent {
		if login.Agent = r.Settings.SSHAgent; login.Agent == "" {
			return login, errors.New("useAgent is set, but the server has been given no SSH agent: start it with --ssh-agent SOCKET, or use keySecretRef")
		}
	}
	if spec.KeySecretRef == nil {
		return login, nil
	}
	var secret corev1.Secret
	err := r.store.Get(ctx, client.ObjectKey{Namespace: namespace, Name: spec.KeySecretRef.Name}, &secret)
	if apierrors.IsNotFound(err) {
		err = fmt.Errorf("there is no Secret %[1]s in namespace %[2]s: create it with \"stockman kubectl -- create secret generic %[1]s -n %[2]s --from-file=%[3]s=FILE\"",
			spec.KeySecretRef.Name, namespace, v1.SSHPrivateKey)
	}
	login.Secret, login.Data = secret.Name, secret.Data
	return login, err
}

// secretVersions changes when one of a machine's Secrets does. It reads a cache
// of Secrets' metadata, so it is cheap to ask often.
func (r *reconciler) secretVersions(ctx context.Context, m *v1.Machine) (versions string) {
	if m.Spec.SSH == nil {
		return ""
	}
	refs := []*v1.SecretRef{m.Spec.SSH.KeySecretRef}
	if b := m.Spec.SSH.Bastion; b != nil {
		refs = append(refs, b.KeySecretRef)
	}
	for _, ref := range refs {
		secret := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}}
		if ref != nil && r.cache.Get(ctx, client.ObjectKey{Namespace: m.Namespace, Name: ref.Name}, secret) == nil {
			versions += secret.ResourceVersion + " "
		}
	}
	return versions
}
