// Package auth lets Kubernetes RBAC, on Stockman's own API, decide the
// gateway's requests.
package auth

import (
	"fmt"
	"net/http"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
)

// Right is what a route requires, on the object that its path names.
type Right struct{ Verb, Resource, Subresource string }

// Handler serves a request from a user who has the right.
type Handler func(w http.ResponseWriter, r *http.Request, user string)

// Require wraps a handler. The user is the one whose certificate, from the
// store's CA, the connection has verified; no header counts. Nothing is cached.
func Require(store client.Client, right Right, next Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.TLS == nil || len(r.TLS.VerifiedChains) == 0 {
			http.Error(w, "this needs a client certificate for Stockman's API", http.StatusUnauthorized)
			return
		}
		subject := r.TLS.VerifiedChains[0][0].Subject
		review := authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: subject.CommonName, Groups: slices.Concat(subject.Organization, []string{"system:authenticated"}),
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Group: v1.GroupVersion.Group, Verb: right.Verb, Resource: right.Resource, Subresource: right.Subresource,
				Namespace: r.PathValue("namespace"), Name: r.PathValue("name"),
			},
		}}
		switch err := store.Create(r.Context(), &review); {
		case err != nil:
			http.Error(w, "cannot check your rights: "+err.Error(), http.StatusServiceUnavailable)
		case !review.Status.Allowed:
			http.Error(w, fmt.Sprintf("user %q may not %s %s %s", subject.CommonName, right.Verb, right.Resource, right.Subresource), http.StatusForbidden)
		default:
			next(w, r, subject.CommonName)
		}
	}
}
