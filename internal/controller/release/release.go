// Package release downloads the releases that clusters and users ask for.
package release

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/blob"
	"stockman.dev/stockman/internal/controller"
	"stockman.dev/stockman/internal/kubeversion"
	"stockman.dev/stockman/internal/release"
)

const (
	// A failed try is followed by a pause some times as long as it took, so that a
	// quick refusal is soon tried again and a bad program is not fetched without rest.
	pauseFactor           = 5
	leastPause, mostPause = 5 * time.Second, 2 * time.Minute

	progressEvery = time.Second
)

// Options are what the controller needs of the server.
type Options struct {
	Blobs   blob.Dir
	BuiltIn *v1.Release
	// Mirror stands in for the official download site, if set.
	Mirror string
}

type reconciler struct {
	Options
	site   *release.Site
	store  client.Reader
	writer client.Client
}

// Add registers the controller.
func Add(m manager.Manager, options Options) error {
	site, err := release.NewSite(options.Mirror)
	if err != nil {
		return err
	}
	return builder.ControllerManagedBy(m).Named("release").WithOptions(controller.Options()).
		For(&v1.Release{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Complete(&reconciler{Options: options, site: site, store: m.GetAPIReader(), writer: m.GetClient()})
}

// try is one go at getting all that a Release asks for.
type try struct {
	*reconciler
	// release has the spec that the try began with, and the status so far.
	release *v1.Release
	// abandon ends the try when the Release has been deleted.
	abandon context.CancelCauseFunc
}

var errDeleted = errors.New("the release has been deleted")

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	t := &try{reconciler: r, release: &v1.Release{}, abandon: abandon}
	if err := r.store.Get(ctx, request.NamespacedName, t.release); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	status := &t.release.Status
	if status.ObservedGeneration != t.release.Generation {
		*status = v1.ReleaseStatus{ObservedGeneration: t.release.Generation, Conditions: status.Conditions}
	}
	version, err := kubeversion.Parse(t.release.Name)
	if err != nil {
		return reconcile.Result{}, reconcile.TerminalError(err)
	}

	began := time.Now()
	if version.Patch == kubeversion.AnyPatch {
		err = t.resolve(ctx, version)
	} else {
		err = t.fetchAll(ctx)
	}
	if err == nil {
		err = t.publish(ctx)
	}
	switch {
	case errors.Is(context.Cause(ctx), errDeleted):
	case err != nil:
		return controller.Result(err)
	case len(status.Pending) > 0:
		return reconcile.Result{RequeueAfter: min(max(pauseFactor*time.Since(began), leastPause), mostPause)}, nil
	}
	return reconcile.Result{}, nil
}

// resolve asks for the newest patch of a minor, once for each spec.
func (t *try) resolve(ctx context.Context, minor kubeversion.Version) error {
	status, download := &t.release.Status, t.release.Spec.Download
	if status.Version != "" || download == nil {
		return nil
	}
	newest, err := t.site.Newest(ctx, minor)
	if status.Pending = nil; err != nil {
		for _, arch := range download.Architectures {
			status.Pending = append(status.Pending, v1.PendingPrograms{Arch: arch, Problem: err.Error()})
		}
		return ctx.Err()
	}
	status.Version = newest
	_, err = release.Change(ctx, t.store, t.writer, newest, func(r *v1.Release) { release.Want(r, download.Architectures...) })
	return err
}

// fetchAll gives each architecture its turn, so that one's failure does not hold up another.
func (t *try) fetchAll(ctx context.Context) error {
	status := &t.release.Status
	var pending []v1.PendingPrograms
	for _, arch := range release.Architectures {
		programs := t.release.ProgramsFor(arch)
		switch missing := release.Missing(t.Blobs, programs); {
		case t.release.Downloads(arch) && (missing != nil || len(programs) == 0):
			pending = append(pending, *cmp.Or(status.PendingFor(arch), &v1.PendingPrograms{Arch: arch}))
		case missing != nil:
			pending = append(pending, v1.PendingPrograms{Arch: arch, Problem: missing.Error()})
		}
	}
	status.Pending = slices.Clone(pending)
	for _, p := range pending {
		if !t.release.Downloads(p.Arch) {
			continue
		}
		if err := t.publish(ctx); err != nil {
			return err
		}
		if err := t.fetch(ctx, p.Arch); err != nil {
			return err
		}
	}
	return nil
}

// fetch leaves a failure to download in the status. Its error is the store's.
func (t *try) fetch(ctx context.Context, arch string) error {
	status := &t.release.Status
	pending, recorded, published := status.PendingFor(arch), t.release.ProgramsFor(arch), time.Now()
	programs, err := t.site.Fetch(ctx, t.Blobs, t.release.Name, arch, recorded, func(p release.Progress) {
		if p.Stored {
			pending.Problem = ""
		}
		if time.Since(published) >= progressEvery {
			pending.Progress = p.String()
			_ = t.publish(ctx) // the last one is checked
			published = time.Now()
		}
	})
	if err == nil {
		err = release.Missing(t.Blobs, recorded) // the site has only Kubernetes' own
	}
	if err != nil {
		pending.Progress, pending.Problem = "", err.Error()
		return ctx.Err()
	}
	status.Pending = slices.DeleteFunc(status.Pending, func(p v1.PendingPrograms) bool { return p.Arch == arch })
	if len(recorded) > 0 {
		return nil
	}
	t.release.Spec.Programs = append(t.release.Spec.Programs, programs...)
	return t.update(ctx, func(live *v1.Release) error {
		if !live.Downloads(arch) || len(live.ProgramsFor(arch)) > 0 { // the user has since chosen otherwise
			return nil
		}
		live.Spec.Programs = append(live.Spec.Programs, programs...)
		return t.writer.Update(ctx, live)
	})
}

// update calls write on the Release as it now is, until that wins.
func (t *try) update(ctx context.Context, write func(live *v1.Release) error) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var live v1.Release
		if err := t.store.Get(ctx, client.ObjectKeyFromObject(t.release), &live); client.IgnoreNotFound(err) != nil {
			return err
		} else if err != nil || live.UID != t.release.UID {
			t.abandon(errDeleted)
			return errDeleted
		}
		return write(&live)
	})
}

func (t *try) publish(ctx context.Context) error {
	status := &t.release.Status
	meta.SetStatusCondition(&status.Conditions, t.ready())
	return t.update(ctx, func(live *v1.Release) error {
		if equality.Semantic.DeepEqual(&live.Status, status) {
			return nil
		}
		status.DeepCopyInto(&live.Status)
		return t.writer.Status().Update(ctx, live)
	})
}

func (t *try) ready() metav1.Condition {
	status := &t.release.Status
	c := metav1.Condition{Type: v1.ConditionReady, Status: metav1.ConditionFalse, ObservedGeneration: status.ObservedGeneration}
	switch failing := slices.IndexFunc(status.Pending, func(p v1.PendingPrograms) bool { return p.Problem != "" }); {
	case failing >= 0:
		c.Reason, c.Message = "Failing", status.Pending[failing].Problem
	case len(status.Pending) > 0:
		c.Reason, c.Message = "Downloading", status.Pending[0].Arch+": "+cmp.Or(status.Pending[0].Progress, "starting")
	case status.Version != "":
		c.Status, c.Reason, c.Message = metav1.ConditionTrue, "Resolved", "means "+status.Version
	default:
		archs := t.release.Architectures()
		c.Status, c.Reason, c.Message = metav1.ConditionTrue, "Held", "held for "+strings.Join(archs, " and ")
		usable := release.Pin(t.release, t.BuiltIn).Programs
		for _, arch := range archs {
			if usable[arch] == nil {
				c.Message += "; " + release.Lacking(t.BuiltIn, arch)
			}
		}
	}
	return c
}
