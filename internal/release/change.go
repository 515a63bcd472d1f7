package release

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
)

// Change edits a Release, starting from an empty one if there is none, and
// returns it. It writes only a difference, and edits again if it loses a race.
func Change(ctx context.Context, store client.Reader, writer client.Writer, name string, edit func(*v1.Release)) (r *v1.Release, err error) {
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err = retry.OnError(retry.DefaultBackoff, raced, func() error {
		r = &v1.Release{ObjectMeta: metav1.ObjectMeta{Name: name}}
		if err := store.Get(ctx, client.ObjectKeyFromObject(r), r); client.IgnoreNotFound(err) != nil {
			return err
		}
		before := r.Spec.DeepCopy()
		switch edit(r); {
		case equality.Semantic.DeepEqual(before, &r.Spec):
			return nil
		case r.ResourceVersion == "":
			return writer.Create(ctx, r)
		}
		return writer.Update(ctx, r)
	})
	return r, err
}

// Want asks for the download of those architectures that r has no programs for.
func Want(r *v1.Release, archs ...string) {
	if r.Spec.Source == "" {
		r.Spec.Source = v1.SourceDownload
	}
	for _, arch := range archs {
		if r.Downloads(arch) || len(r.ProgramsFor(arch)) > 0 {
			continue
		}
		if r.Spec.Download == nil {
			r.Spec.Download = &v1.ReleaseDownload{}
		}
		r.Spec.Download.Architectures = append(r.Spec.Download.Architectures, arch)
	}
}

// Merge gives r the programs of added, and keeps r's for other architectures.
// It returns the architectures for which r had different ones.
func Merge(r, added *v1.Release) (replaced []string) {
	if len(r.Spec.Programs) == 0 {
		r.Spec.Source = added.Spec.Source
	}
	for _, arch := range added.Architectures() {
		old, programs := r.ProgramsFor(arch), added.ProgramsFor(arch)
		if sets.New(old...).Equal(sets.New(programs...)) {
			continue
		}
		if len(old) > 0 {
			replaced, r.Spec.Source = append(replaced, arch), added.Spec.Source
		}
		r.Spec.Programs = append(slices.DeleteFunc(r.Spec.Programs, func(p v1.Program) bool { return p.Arch == arch }), programs...)
		if download := r.Spec.Download; download != nil {
			download.Architectures = slices.DeleteFunc(download.Architectures, func(a string) bool { return a == arch })
			if len(download.Architectures) == 0 {
				r.Spec.Download = nil
			}
		}
	}
	return replaced
}
