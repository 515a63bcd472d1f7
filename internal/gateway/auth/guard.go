package auth

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"sync"
	"sync/atomic"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/probe"
)

// recheckEvery is how long a decision is kept, and an open request left alone,
// when nothing tells of a change.
const recheckEvery = 10 * time.Second

// Guard authenticates and authorizes. Call Trust before it is first used.
type Guard struct {
	// Audiences, if any, are those that a token of one of the store's service accounts must be for.
	Audiences []string

	store          client.Client
	authenticators []Authenticator
	changes        probe.Echo
	// watching is whether changes to RBAC are heard of. No decision is kept otherwise.
	watching atomic.Bool

	mu sync.Mutex
	// answers holds the store's, until stale is closed.
	answers *lru.Cache
	stale   <-chan struct{}
}

// NewGuard returns one that asks the store, which must not be a cache.
func NewGuard(store client.Client) *Guard { return &Guard{store: store} }

// Trust adds a kind of bearer token.
func (g *Guard) Trust(a Authenticator) { g.authenticators = append(g.authenticators, a) }

// Recheck drops every kept decision, and has each open request authenticated
// and authorized again. It does not wait.
func (g *Guard) Recheck() { g.changes.Tell() }

// Watch rechecks whenever the store's RBAC changes, or a Cluster goes.
func (g *Guard) Watch(ctx context.Context, informers cache.Informers) error {
	for _, kind := range []string{"Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"} {
		informer, err := informers.GetInformer(ctx, &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: kind}})
		if err != nil {
			return err
		}
		// A new object takes no right away, and refusals are not kept.
		if _, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			UpdateFunc: func(_, _ any) { g.Recheck() }, DeleteFunc: func(any) { g.Recheck() },
		}); err != nil {
			return err
		}
	}
	clusters, err := informers.GetInformer(ctx, &v1.Cluster{})
	if err != nil {
		return err
	}
	_, err = clusters.AddEventHandler(toolscache.ResourceEventHandlerFuncs{DeleteFunc: func(any) { g.Recheck() }})
	g.watching.Store(err == nil)
	return err
}

// Allow returns nil if the user has a right on an object, or else a Refusal.
func (g *Guard) Allow(ctx context.Context, user User, right Right, namespace, name string) error {
	return g.AllowOn(ctx, user, authorizationv1.ResourceAttributes{
		Group: v1.GroupVersion.Group, Verb: right.Verb, Resource: right.Resource, Subresource: right.Subresource, Namespace: namespace, Name: name,
	})
}

// AllowOn is Allow for any of the store's resources. Selectors are not heeded.
func (g *Guard) AllowOn(ctx context.Context, user User, on authorizationv1.ResourceAttributes) error {
	on.FieldSelector, on.LabelSelector = nil, nil
	type question struct {
		who string
		on  authorizationv1.ResourceAttributes
	}
	_, err := g.ask(ctx, question{fmt.Sprintf("%q%q", user.Name, user.Groups), on}, func(ctx context.Context) (User, error) {
		review := authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user.Name, Groups: user.Groups, ResourceAttributes: &on}}
		if err := g.store.Create(ctx, &review); err != nil {
			return User{}, Refusal(http.StatusServiceUnavailable, "cannot check your rights: %v", err)
		} else if !review.Status.Allowed {
			return User{}, Refusal(http.StatusForbidden, "user %q may not %s %s", user.Name, on.Verb, path.Join(on.Resource, on.Subresource))
		}
		return user, nil
	})
	return err
}

const answersKept = 4096

type answer struct {
	asked time.Time
	get   func() (User, error)
}

// ask puts a question to the store once for all who have it, and keeps a yes.
// One that was asked before a change is not given to anyone who asks after it.
func (g *Guard) ask(ctx context.Context, question any, put func(context.Context) (User, error)) (User, error) {
	g.mu.Lock()
	if next := g.changes.Next(); next != g.stale || !g.watching.Load() {
		g.answers, g.stale = lru.New(answersKept), next
	}
	answers := g.answers
	kept, _ := answers.Get(question)
	a, ok := kept.(*answer)
	if !ok || time.Since(a.asked) >= recheckEvery {
		a = &answer{time.Now(), sync.OnceValues(func() (User, error) {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*recheckEvery)
			defer cancel()
			return put(ctx)
		})}
		answers.Add(question, a)
	}
	g.mu.Unlock()
	user, err := a.get()
	if err != nil {
		answers.Remove(question)
	}
	return user, err
}

// Refusal returns an error that is a Kubernetes Status.
func Refusal(code int32, format string, args ...any) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: code, Reason: reasons[code], Message: fmt.Sprintf(format, args...),
	}}
}

var reasons = map[int32]metav1.StatusReason{
	http.StatusBadRequest:            metav1.StatusReasonBadRequest,
	http.StatusUnauthorized:          metav1.StatusReasonUnauthorized,
	http.StatusForbidden:             metav1.StatusReasonForbidden,
	http.StatusNotFound:              metav1.StatusReasonNotFound,
	http.StatusConflict:              metav1.StatusReasonConflict,
	http.StatusRequestEntityTooLarge: metav1.StatusReasonRequestEntityTooLarge,
	http.StatusTooManyRequests:       metav1.StatusReasonTooManyRequests,
	http.StatusServiceUnavailable:    metav1.StatusReasonServiceUnavailable,
}
