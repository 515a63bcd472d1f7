package admission

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	review "sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/dialect"
)

// Webhook answers the AdmissionReviews that Configuration asks for. The API
// server has run the schema by the time that it calls.
type Webhook struct {
	// Reader must not be cached, so that the Webhook can serve before caches
	// have synced and sees an object that was made a moment ago.
	Reader client.Reader
	// NodeNames, if set, spares the Reader a search of every Machine for each new one.
	NodeNames *NodeNames
	// Reviewer says whether a change's maker may use what it refers to.
	Reviewer Reviewer
	// Dialects are those that are switched on.
	Dialects []dialect.Dialect
	// OnExistingCluster is true if the store may be one of the Clusters that it holds.
	OnExistingCluster bool
}

// ServeHTTP answers one AdmissionReview.
func (w Webhook) ServeHTTP(rw http.ResponseWriter, req *http.Request) {
	(&review.Webhook{Handler: review.HandlerFunc(w.answer)}).ServeHTTP(rw, req)
}

func (w Webhook) answer(ctx context.Context, req review.Request) review.Response {
	var sides [2]*unstructured.Unstructured
	for i, text := range [][]byte{req.Object.Raw, req.OldObject.Raw} {
		if len(text) == 0 {
			continue
		}
		sides[i] = &unstructured.Unstructured{}
		if err := sides[i].UnmarshalJSON(text); err != nil {
			return review.Errored(http.StatusBadRequest, fmt.Errorf("reading the %s: %w", req.Kind.Kind, err))
		}
	}
	obj, old := sides[0], sides[1]
	if req.Kind.Kind == "CustomResourceDefinition" {
		return w.answerDefinitionDelete(ctx, req)
	}
	if answer := w.answerOwned(ctx, req, obj, old); !answer.Allowed {
		return answer
	}
	if req.Kind.Group != v1.GroupVersion.Group && req.Kind.Group != corev1.GroupName {
		return w.answerDialect(ctx, req, obj, old)
	}
	switch req.Kind.Kind {
	case "Namespace":
		return w.answerFamilyDelete(ctx, req.Name)
	case dialect.TemplatedKind:
		return w.answerDialect(ctx, req, obj, old)
	case "ClusterTemplate":
		return w.answerClusterTemplate(ctx, req, obj, old)
	case "Grant":
		return w.answerGrant(ctx, req)
	case "Addon":
		return w.answerAddon(ctx, req)
	case "Secret":
		return w.answerTokenSecret(ctx, req)
	}
	return w.answerNative(ctx, req, obj, old)
}

func (w Webhook) answerNative(ctx context.Context, req review.Request, written, stored *unstructured.Unstructured) review.Response {
	obj, err := decodeNative(written)
	old, oldErr := decodeNative(stored)
	err = errors.Join(err, oldErr)
	if err != nil {
		return review.Errored(http.StatusBadRequest, fmt.Errorf("reading the %s: %w", req.Kind.Kind, err))
	}
	if obj == nil {
		return w.answerStoredDelete(ctx, old)
	} else if takesOver(req) {
		return review.Allowed("")
	} else if answer := w.answerHostWrite(ctx, obj, old); !answer.Allowed {
		return answer
	}

	report, err := w.checkWrite(ctx, obj, old)
	if err != nil {
		return review.Errored(http.StatusInternalServerError, err)
	}
	if len(report.Errors) == 0 { // only then are the names that it refers to fit to be quoted
		refused, err := w.checkAccess(ctx, req.UserInfo, req.Namespace, obj, old)
		if err != nil {
			return review.Errored(http.StatusInternalServerError, err)
		} else if len(refused.Errors) > 0 {
			return forbid(req.Kind, obj.GetName(), refused)
		}
	}
	return respond(req.Kind, obj.GetName(), report)
}

// forbid answers with rights that are lacking.
func forbid(kind metav1.GroupVersionKind, name string, refused Report) review.Response {
	response := respond(kind, name, refused)
	response.Result.Code, response.Result.Reason = http.StatusForbidden, metav1.StatusReasonForbidden
	return response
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

// checkWrite runs every native rule that is not in a schema. old is nil for a new object.
func (w Webhook) checkWrite(ctx context.Context, obj, old metav1.Object) (Report, error) {
	if a, ok := obj.(*v1.Addon); ok {
		before, _ := old.(*v1.Addon)
		return checkAddonChange(a, before), nil
	} else if old == nil {
		return w.checkCreate(ctx, obj)
	}
	return w.checkUpdate(ctx, obj, old)
}

func (w Webhook) checkCreate(ctx context.Context, obj metav1.Object) (Report, error) {
	report := checkRules(obj)
	err := w.checkKindOfCluster(ctx, &report, obj)
	if err != nil {
		return report, err
	}
	switch obj := obj.(type) {
	case *v1.Cluster:
		if obj.Spec.AsImported() == nil {
			err = w.checkReleaseHeld(ctx, &report, obj.Spec.KubernetesVersion)
		}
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
	if m, isMachine := obj.(*v1.Machine); isMachine {
		report.checkInstanceKept(m, old.(*v1.Machine))
	}
	if u, isFleet := obj.(*v1.FleetUpgrade); isFleet {
		report.checkFleetKept(u, old.(*v1.FleetUpgrade))
	}
	cluster, isCluster := obj.(*v1.Cluster)
	oldCluster, wasCluster := old.(*v1.Cluster)
	switch {
	case !isCluster || !wasCluster:
		return report, nil
	case cluster.Spec.Imported != nil:
		report.checkImportedUpgrade(cluster.Spec.KubernetesVersion, oldCluster)
		return report, nil
	case cluster.Spec.Hosted() != nil:
		report.checkHostedChange(cluster, oldCluster)
		return report, nil
	}
	report.checkHostsKept(cluster, oldCluster)
	report.checkOCISiteKept(cluster, oldCluster)
	report.warnOfNewLaunches(cluster, oldCluster)
	err := w.checkVersionKept(ctx, &report, cluster.Spec.KubernetesVersion, oldCluster)
	return report, err
}

// notServed reports whether a list failed only because its kind is not installed.
func notServed(err error) bool { return apierrors.IsNotFound(err) || meta.IsNoMatchError(err) }
