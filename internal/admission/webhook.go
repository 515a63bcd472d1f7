package admission

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	review "sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/buildinfo"
	"stockman.dev/stockman/internal/kubeversion"
)

// Webhook answers the AdmissionReviews that Configuration asks for. The API
// server has run the schema by the time that it calls.
type Webhook struct {
	// Reader must not be cached, so that the Webhook can serve before caches
	// have synced and sees an object that was made a moment ago.
	Reader client.Reader
}

// ServeHTTP answers one AdmissionReview.
func (w Webhook) ServeHTTP(rw http.ResponseWriter, req *http.Request) {
	(&review.Webhook{Handler: review.HandlerFunc(w.answer)}).ServeHTTP(rw, req)
}

func (w Webhook) answer(ctx context.Context, req review.Request) review.Response {
	if req.Kind.Kind == "Namespace" {
		return w.answerNamespaceDelete(ctx, req.Name)
	}
	var obj, old metav1.Object
	var err error
	if req.Operation != admissionv1.Delete {
		obj, err = decode(req.Kind.Kind, req.Object.Raw)
	}
	if req.Operation != admissionv1.Create && err == nil {
		old, err = decode(req.Kind.Kind, req.OldObject.Raw)
	}
	if err != nil {
		return review.Errored(http.StatusBadRequest, fmt.Errorf("reading the %s: %w", req.Kind.Kind, err))
	}
	if obj == nil {
		return answerDelete(old)
	}

	var report Report
	if old == nil {
		report, err = w.checkCreate(ctx, obj)
	} else {
		report, err = w.checkUpdate(ctx, obj, old)
	}
	if err != nil {
		return review.Errored(http.StatusInternalServerError, err)
	}
	return respond(req.Kind, obj.GetName(), report)
}

func respond(kind metav1.GroupVersionKind, name string, report Report) review.Response {
	response := review.Allowed("")
	if len(report.Errors) > 0 {
		details := &metav1.StatusDetails{Group: kind.Group, Kind: kind.Kind, Name: name}
		lines := make([]string, len(report.Errors))
		for i, f := range report.Errors {
			lines[i] = f.String()
			details.Causes = append(details.Causes, metav1.StatusCause{Type: metav1.CauseTypeFieldValueInvalid, Field: f.Field, Message: f.Message})
		}
		response.Allowed = false
		response.Result = &metav1.Status{
			Status:  metav1.StatusFailure,
			Code:    http.StatusUnprocessableEntity,
			Reason:  metav1.StatusReasonInvalid,
			Message: strings.Join(lines, "\n"),
			Details: details,
		}
	}
	for _, f := range report.Warnings {
		response.Warnings = append(response.Warnings, f.String())
	}
	return response
}

func (w Webhook) checkCreate(ctx context.Context, obj metav1.Object) (Report, error) {
	report := checkRules(obj)
	var err error
	switch obj := obj.(type) {
	case *v1.Cluster:
		err = w.checkReleaseHeld(ctx, &report, obj.Spec.KubernetesVersion)
	case *v1.Machine:
		err = w.checkNodeNameFree(ctx, &report, obj)
	}
	return report, err
}

// checkUpdate refuses only the errors that the update brings. A rule that is
// newer than an object must not stop its owner from changing it, least of all
// from lifting its protection to delete it.
func (w Webhook) checkUpdate(ctx context.Context, obj, old metav1.Object) (Report, error) {
	report := checkRules(obj)
	report.Errors = slices.DeleteFunc(report.Errors, sets.New(checkRules(old).Errors...).Has)
	cluster, isCluster := obj.(*v1.Cluster)
	oldCluster, wasCluster := old.(*v1.Cluster)
	if !isCluster || !wasCluster {
		return report, nil
	}
	report.checkHostsKept(cluster, oldCluster)
	err := w.checkVersionKept(ctx, &report, cluster.Spec.KubernetesVersion, oldCluster)
	return report, err
}

func (w Webhook) checkReleaseHeld(ctx context.Context, r *Report, want string) error {
	if slices.ContainsFunc(r.Errors, func(f Finding) bool { return f.Field == versionPath.String() }) {
		return nil
	}
	held, err := w.heldVersions(ctx)
	if err != nil {
		return err
	}
	if _, ok := kubeversion.Resolve(want, held); !ok {
		r.errorf(versionPath, "the server does not hold Kubernetes %s (it holds %s); add it with `stockman release add DIR`, or use a version that is held",
			cmp.Or(want, buildinfo.Kubernetes), cmp.Or(strings.Join(held, ", "), "none"))
	}
	return nil
}

func (w Webhook) checkVersionKept(ctx context.Context, r *Report, want string, old *v1.Cluster) error {
	before := old.Spec.KubernetesVersion
	if want == "" || kubeversion.Canonical(want) == kubeversion.Canonical(before) {
		return nil
	}
	pinned := old.Status.KubernetesVersion
	if pinned == "" {
		held, err := w.heldVersions(ctx)
		if err != nil {
			return err
		}
		resolved, _ := kubeversion.Resolve(before, held)
		pinned = cmp.Or(resolved, before, buildinfo.Kubernetes)
	}
	if _, same := kubeversion.Resolve(want, []string{pinned}); !same {
		r.errorf(versionPath, "the cluster is pinned to %s, and this version of Stockman cannot upgrade it; put %[1]s back, or create a new cluster", pinned)
	}
	return nil
}

func (w Webhook) heldVersions(ctx context.Context) ([]string, error) {
	var releases v1.ReleaseList
	if err := w.Reader.List(ctx, &releases); err != nil && !notServed(err) {
		return nil, fmt.Errorf("listing the server's releases: %w", err)
	}
	held := make([]string, len(releases.Items))
	for i := range releases.Items {
		held[i] = releases.Items[i].Name
	}
	slices.Sort(held)
	return held, nil
}

// checkNodeNameFree counts Machines that are being deleted, since their Nodes
// may still exist. Two creations at the same moment can both pass.
func (w Webhook) checkNodeNameFree(ctx context.Context, r *Report, m *v1.Machine) error {
	var machines v1.MachineList
	err := w.Reader.List(ctx, &machines, client.InNamespace(m.Namespace), client.MatchingFields{"spec.clusterName": m.Spec.ClusterName})
	if err != nil && !notServed(err) {
		return fmt.Errorf("listing the machines of cluster %s: %w", m.Spec.ClusterName, err)
	}
	for i := range machines.Items {
		// A Machine of the same name gets the store's own AlreadyExists.
		if other := &machines.Items[i]; other.Name != m.Name && other.NodeName() == m.NodeName() {
			r.Errors = append(r.Errors, NodeNameTaken(m, other.Name))
		}
	}
	return nil
}

// NodeNameTaken is the error for a Machine whose Node would have the same name
// as that of another Machine of its cluster.
func NodeNameTaken(m *v1.Machine, other string) Finding {
	return Finding{specPath.Child("nodeName").String(),
		fmt.Sprintf("machine %s of cluster %s already has the node name %s; set another nodeName", other, m.Spec.ClusterName, brief(m.NodeName()))}
}

// notServed reports whether a list failed only because its kind is not installed.
func notServed(err error) bool { return apierrors.IsNotFound(err) || meta.IsNoMatchError(err) }
