package oci

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/cloud/account"
	cloudoci "stockman.dev/stockman/internal/cloud/oci"
	"stockman.dev/stockman/internal/controller"
	"stockman.dev/stockman/internal/machine/oci"
	"stockman.dev/stockman/internal/optional"
	"stockman.dev/stockman/internal/protocol"
)

// pass is one round of reads of one cluster, and the calls that follow from it. What the
// cloud refuses goes into status; only the store's errors are returned.
type pass struct {
	*reconciler
	*memory
	cluster *v1.Cluster
	// spec is nil if the cluster does not exist, or has no place in OCI.
	spec     *v1.OCISite
	machines []*v1.Machine
	// elsewhere names a control plane of another source, if there is one.
	elsewhere string

	// status is the Cluster's, as it is to be written.
	status  v1.OCIStatus
	account cloud.Account
	site    *oci.Site
	// instances are the cluster's. unread says why they are not known.
	instances []oci.Instance
	unread    error
	// doubts say why some Machines' instances, which the list lacks, are not known either.
	doubts map[types.UID]error
	// ready is the network, if instances can be launched in it.
	ready    *cloudoci.Network
	launches int
	// busy asks for another pass soon, and failing for not too soon.
	busy, failing bool
}

func (p *pass) run(ctx context.Context) error {
	if held := p.cluster.Status.OCI; held != nil {
		p.status = *held.DeepCopy()
		p.status.Pending, p.status.Problem = "", ""
	}
	switch {
	case p.spec == nil:
		return p.withoutSite(ctx, "there is no cluster with selfManaged.oci to say where its instance is made: add that to its Cluster")
	case p.cluster.Orphaned():
		return p.orphan(ctx)
	case p.deleting() && p.status.ID == "":
		return p.withoutSite(ctx, "")
	case !p.deleting() && !slices.Contains(p.cluster.Finalizers, v1.FinalizerCluster):
		return nil // until it is held, it could vanish and leave its network behind
	}

	calls, cancel := context.WithTimeout(ctx, passLimit)
	defer cancel()
	if p.unread = p.open(calls); p.unread == nil {
		p.instances, p.unread = p.site.Instances(calls)
	}
	switch {
	case p.unread != nil:
		p.note("reading its compartment", p.unread)
	case p.status.ID == "":
		return p.begin(ctx, calls)
	case !p.deleting():
		p.keepNetwork(calls)
	}
	var errs []error
	for _, m := range p.machines {
		errs = append(errs, p.observe(ctx, calls, m))
	}
	if p.unread == nil && !p.deleting() {
		p.keepBalancer(calls)
		p.noteStrays()
	}
	for _, m := range p.machines {
		errs = append(errs, p.keepMachine(ctx, calls, m))
	}
	if p.deleting() {
		errs = append(errs, p.deleteSite(ctx, calls))
	}
	return errors.Join(append(errs, p.writeStatus(ctx))...)
}

func (p *pass) deleting() bool { return p.cluster.DeletionTimestamp != nil }

func (p *pass) open(ctx context.Context) (err error) {
	var version string
	if p.account, version, err = p.accounts(ctx, p.cluster.Namespace, p.spec.Credentials); err != nil {
		return err
	}
	if key := protocol.Hash([]any{p.spec.Credentials, version}); key != p.sessionFor {
		session, err := cloudoci.Open(p.account)
		if err != nil {
			return err
		}
		p.session, p.sessionFor = session, key
	}
	p.site, err = oci.Open(p.session, p.cluster)
	return err
}

// begin gives the cluster its ID, once all that its spec names has been found. Until then a
// slip can be mended, and the Cluster deleted, with no word from the cloud.
func (p *pass) begin(ctx, calls context.Context) error {
	if _, err := p.site.Network(calls); err != nil {
		p.note("reading its network", err)
		return p.writeStatus(ctx)
	}
	before := p.cluster.DeepCopy()
	p.status.ID = "c-" + strings.ToLower(rand.Text()[:16])
	p.note("making its network", nil)
	p.cluster.Status.OCI = p.status.DeepCopy()
	// The lock keeps an ID from a Cluster whose deletion has been judged without one.
	return p.cache.Status().Patch(ctx, p.cluster, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

// passing reports whether an error should end by itself.
func passing(err error) bool {
	return cloud.ClassOf(err) == cloud.Busy || cloud.ClassOf(err) == cloud.Throttled
}

func (p *pass) words(doing string, err error) string {
	p.busy, p.failing = true, true
	return account.Redact(p.account, doing+": "+err.Error())
}

// note records what the cluster waits for, and how that fails if it does. The first of each stands.
func (p *pass) note(doing string, err error) {
	switch p.busy = true; {
	case err == nil:
		p.status.Pending = cmp.Or(p.status.Pending, doing)
	case passing(err):
		p.status.Pending = cmp.Or(p.status.Pending, p.words(doing, err))
	default:
		p.status.Problem = cmp.Or(p.status.Problem, p.words(doing, err))
	}
}

// paused reports whether a change must wait for the cluster to be resumed, and then says so.
func (p *pass) paused(doing string) bool {
	if !p.cluster.Spec.Paused || p.deleting() {
		return false
	}
	p.status.Pending = cmp.Or(p.status.Pending, "paused at: "+doing)
	return true
}

// do makes a call, unless the cluster is paused.
func (p *pass) do(doing string, call func() error) {
	if !p.paused(doing) {
		p.note(doing, call())
	}
}

func (p *pass) writeStatus(ctx context.Context) error {
	before := p.cluster.DeepCopy()
	if p.cluster.Status.OCI = &p.status; equality.Semantic.DeepEqual(p.status, optional.Value(before.Status.OCI)) {
		return nil
	}
	return client.IgnoreNotFound(p.cache.Status().Patch(ctx, p.cluster, client.MergeFrom(before)))
}

// withoutSite serves Machines for which nothing can be made.
func (p *pass) withoutSite(ctx context.Context, problem string) error {
	var errs []error
	for _, m := range p.machines {
		if m.Released() {
			errs = append(errs, p.abandon(ctx, m, "Its Cluster, which had the credentials, is gone."))
		} else {
			errs = append(errs, p.tell(ctx, m, problem))
		}
	}
	return errors.Join(errs...)
}

func (p *pass) orphan(ctx context.Context) error {
	const why = "The cluster's deletionPolicy is Orphan."
	for _, m := range p.machines {
		if m.Released() {
			if err := p.abandon(ctx, m, why); err != nil {
				return err
			}
		}
	}
	return p.abandonSite(ctx, why)
}

// forced reports whether a deletion is to go ahead despite an error. One that should pass is given a while to.
func (p *pass) forced(o client.Object, err error) bool {
	return (o.GetAnnotations()[v1.AnnotationForce] == "true" || p.deleting() && p.cluster.Annotations[v1.AnnotationForce] == "true") &&
		(!passing(err) || time.Since(o.GetDeletionTimestamp().Time) > 5*lag)
}

func (p *pass) abandonSite(ctx context.Context, why string) error {
	if p.status.ID != "" {
		if err := controller.TellLeftBehind(ctx, p.cache, p.cluster, fmt.Sprintf("all that has the tag %s=%s in compartment %s of %s is left there. %s",
			cloud.OwnerTag, p.status.ID, p.spec.CompartmentID, p.spec.Location, why)); err != nil {
			return err
		}
	}
	p.status = v1.OCIStatus{}
	return p.writeStatus(ctx)
}
