// Package auth lets Kubernetes RBAC, on Stockman's own API, decide the
// gateway's requests.
package auth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"sync"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/probe"
)

// Right is what a route requires, on the object that its path names.
type Right struct{ Verb, Resource, Subresource string }

// Handler serves a request from a user who has the right.
type Handler func(w http.ResponseWriter, r *http.Request, user string)

// recheckEvery is how long a request can outlast its user's right.
const recheckEvery = 10 * time.Second

// Require wraps a handler. The user is the one whose certificate, from the
// store's CA, the connection has verified; no header counts. Nothing is cached.
// The request is freed from the server's time limits, and is cut off once the
// right is withdrawn or cannot be confirmed.
func Require(store client.Client, right Right, next Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if status, err := check(r, store, right); err != nil {
			http.Error(w, err.Error(), status)
			return
		}
		setDeadline(w, time.Time{})
		ctx, cancel := context.WithCancel(r.Context())
		var watcher sync.WaitGroup
		defer watcher.Wait()
		defer cancel()
		r = r.WithContext(ctx)
		watcher.Go(func() {
			for probe.Sleep(ctx, recheckEvery) {
				if _, err := check(r, store, right); err != nil && ctx.Err() == nil {
					setDeadline(w, time.Now()) // for a handler that is blocked on the connection
					cancel()
				}
			}
		})
		next(w, r, r.TLS.VerifiedChains[0][0].Subject.CommonName)
	}
}

func setDeadline(w http.ResponseWriter, at time.Time) {
	control := http.NewResponseController(w)
	_, _ = control.SetReadDeadline(at), control.SetWriteDeadline(at) // they fail only on a connection that has gone
}

// check returns why a request is refused, and the status that says so.
func check(r *http.Request, store client.Client, right Right) (status int, err error) {
	if r.TLS == nil || len(r.TLS.VerifiedChains) == 0 || r.TLS.VerifiedChains[0][0].Subject.CommonName == "" {
		return http.StatusUnauthorized, errors.New("this needs a client certificate for Stockman's API")
	}
	cert := r.TLS.VerifiedChains[0][0]
	if time.Now().After(cert.NotAfter) { // a connection can outlast it
		return http.StatusUnauthorized, errors.New("your client certificate has expired")
	}
	review := authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: cert.Subject.CommonName, Groups: slices.Concat(cert.Subject.Organization, []string{"system:authenticated"}),
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Group: v1.GroupVersion.Group, Verb: right.Verb, Resource: right.Resource, Subresource: right.Subresource,
			Namespace: r.PathValue("namespace"), Name: r.PathValue("name"),
		},
	}}
	ctx, cancel := context.WithTimeout(r.Context(), 2*recheckEvery)
	defer cancel()
	if err := store.Create(ctx, &review); err != nil {
		return http.StatusServiceUnavailable, fmt.Errorf("cannot check your rights: %w", err)
	}
	if !review.Status.Allowed {
		return http.StatusForbidden, fmt.Errorf("user %q may not %s %s", cert.Subject.CommonName, right.Verb, path.Join(right.Resource, right.Subresource))
	}
	return http.StatusOK, nil
}
