package enrol

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/protocol"
)

// join enrols a host that knows its Node's name but no Machine.
func (r *Registrar) join(ctx context.Context, request protocol.Enrolment, key v1.Digest, now time.Time) (*v1.Machine, error) {
	token, err := r.token(ctx, request)
	if err != nil {
		return nil, err
	}
	cluster, node := token.Spec.ClusterName, request.NodeName
	if len(validation.IsDNS1123Subdomain(node)) > 0 || len(node) > validation.DNS1123LabelMaxLength {
		return nil, refuse("%.80q cannot be a node's name: give one of at most 63 lower-case letters, digits, '-' and '.' with --name", node)
	}
	name := cluster + "-" + node
	related, err := r.related(ctx, token, name, node, key)
	if err != nil {
		return nil, errStore
	}
	var named *v1.Machine
	for _, m := range related {
		switch wanted := m.Spec.ClusterName == cluster && m.NodeName() == node; {
		case holds(m, key) && wanted:
			return m, nil
		case holds(m, key):
			return nil, refuse("this host is machine %s of cluster %s already: run \"stockman machine remove %[1]s\" first", m.Name, m.Spec.ClusterName)
		case wanted:
			named = m
		}
	}
	if named == nil {
		if slices.ContainsFunc(related, func(m *v1.Machine) bool { return m.Name == name }) {
			return nil, refuse("there is a machine %s already: give this host another name with --name", name)
		}
		if named, err = r.create(ctx, token, name, request, key, now); err != nil {
			return nil, err
		}
	}
	return named, r.redeem(ctx, token, named, key, now)
}

// related reads from the store the Machines that may have the key, the Node or the name.
func (r *Registrar) related(ctx context.Context, token *v1.JoinToken, name, node string, key v1.Digest) (related []*v1.Machine, err error) {
	names := sets.New(name, node) // a Machine with no nodeName goes by its own
	for _, use := range token.Status.UsedBy {
		if use.PublicKeyDigest == key { // the cache may not know of this yet
			names.Insert(use.MachineName)
		}
	}
	var keyed, cached v1.MachineList
	here, cluster := client.InNamespace(token.Namespace), token.Spec.ClusterName
	if err := errors.Join(
		r.Cache.List(ctx, &keyed, here, client.MatchingFields{KeyField: string(key)}, client.UnsafeDisableDeepCopy),
		r.Cache.List(ctx, &cached, here, client.MatchingFields{v1.ClusterNameField: cluster}, client.UnsafeDisableDeepCopy),
	); err != nil {
		return nil, err
	}
	for i := range cached.Items {
		if m := &cached.Items[i]; m.NodeName() == node {
			names.Insert(m.Name)
		}
	}
	for i := range keyed.Items {
		names.Insert(keyed.Items[i].Name)
	}
	for _, name := range sets.List(names) {
		m := &v1.Machine{}
		if err := r.get(ctx, token.Namespace, name, m); err == nil {
			related = append(related, m)
		} else if !errors.Is(err, errUnknown) {
			return nil, err
		}
	}
	if slices.ContainsFunc(related, func(m *v1.Machine) bool { return m.Spec.ClusterName == cluster && m.NodeName() == node }) {
		return related, nil
	}
	// It may be too new for the cache. This comes last, since the store searches every Machine for it.
	var named v1.MachineList
	err = r.Client.List(ctx, &named, here, client.MatchingFields{v1.ClusterNameField: cluster, "spec.nodeName": node})
	for i := range named.Items {
		related = append(related, &named.Items[i])
	}
	return related, err
}

// create counts the use before it makes the Machine, so that neither a crash
// nor a race makes more Machines than the token allows. The use gains the
// Machine's UID, and so becomes final, when it is redeemed.
func (r *Registrar) create(ctx context.Context, token *v1.JoinToken, name string, request protocol.Enrolment, key v1.Digest, now time.Time) (*v1.Machine, error) {
	if token.Spec.MachineName != "" {
		return nil, errOtherMachine
	}
	m := &v1.Machine{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: token.Namespace, Name: name, Labels: map[string]string{v1.LabelCluster: token.Spec.ClusterName},
			Finalizers: []string{v1.FinalizerMember, v1.FinalizerHost},
		},
		Spec: v1.MachineSpec{ClusterName: token.Spec.ClusterName, NodeName: request.NodeName, Roles: token.Spec.Roles, Join: &v1.JoinSource{}},
	}
	if request.Roles != "" { // checkLimits holds them to the token's
		m.Spec.Roles = nil
		for role := range strings.SplitSeq(request.Roles, ",") {
			m.Spec.Roles = append(m.Spec.Roles, v1.Role(role))
		}
	}
	if err := r.fitToCluster(ctx, m, token.Spec.PoolName); err != nil {
		return nil, err
	}
	use := v1.TokenUse{MachineName: name, PublicKeyDigest: key}
	if err := checkLimits(token, m, use, now); err != nil {
		return nil, err
	}
	// A Machine that admission would refuse must not cost a use.
	if err := r.Client.Create(ctx, m.DeepCopy(), client.DryRunAll); apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) {
		return nil, Refusal(err.Error())
	} else if err != nil {
		return nil, err
	}
	if err := r.count(ctx, token, use); err != nil {
		return nil, err
	}
	return m, r.Client.Create(ctx, m)
}

// fitToCluster gives a new Machine its pool's settings, if it has a pool.
func (r *Registrar) fitToCluster(ctx context.Context, m *v1.Machine, poolName string) error {
	var cluster v1.Cluster
	if err := r.get(ctx, m.Namespace, m.Spec.ClusterName, &cluster); errors.Is(err, errUnknown) || cluster.DeletionTimestamp != nil {
		return refuse("cluster %s has been deleted", m.Spec.ClusterName)
	} else if err != nil || poolName == "" {
		return err
	}
	pool, err := Pool(&cluster, poolName)
	if err != nil {
		return err
	}
	m.Labels[v1.LabelPool] = pool.Name
	m.Spec.Roles, m.Spec.NodeMarks, m.Spec.Join = pool.Roles, pool.NodeMarks, pool.Join
	return nil
}

// Pool returns a cluster's pool of that name, if hosts may join it.
func Pool(cluster *v1.Cluster, name string) (*v1.Pool, error) {
	if spec := cluster.Spec.SelfManaged; spec != nil {
		if at := slices.IndexFunc(spec.Pools, func(p v1.Pool) bool { return p.Name == name && p.Join != nil }); at >= 0 {
			return &spec.Pools[at], nil
		}
	}
	return nil, refuse("cluster %s has no join pool %.40q: add one with \"join: {}\", or give --roles in place of --pool", cluster.Name, name)
}
