package auth

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	authenticationv1 "k8s.io/api/authentication/v1"
	kubeuser "k8s.io/apiserver/pkg/authentication/user"
)

// Token returns a request's bearer token, if it has one.
func Token(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// Identify returns who sent a request, or else a Refusal. A bearer token comes
// before a certificate, which may be that of an ingress. No other header counts.
func (g *Guard) Identify(r *http.Request) (User, error) {
	user, err := g.prove(r)
	switch {
	case errors.Is(err, ErrUnavailable):
		return User{}, Refusal(http.StatusServiceUnavailable, "%v", err)
	case err != nil:
		return User{}, Refusal(http.StatusUnauthorized, "%v", err)
	case !user.Expires.IsZero() && !time.Now().Before(user.Expires): // a connection can outlast a certificate
		return User{}, Refusal(http.StatusUnauthorized, "your credential has expired")
	case garbled(user.Name):
		return User{}, Refusal(http.StatusUnauthorized, "%.80q cannot be a user's name: it is empty, has a control character, or begins or ends with a space", user.Name)
	}
	user.Groups = slices.DeleteFunc(slices.Clone(user.Groups), garbled)
	if !slices.Contains(user.Groups, kubeuser.AllAuthenticated) {
		user.Groups = append(user.Groups, kubeuser.AllAuthenticated)
	}
	return user, nil
}

// garbled reports whether a header would turn a name into another, or into none.
func garbled(name string) bool {
	return name == "" || name != strings.TrimSpace(name) || strings.ContainsFunc(name, unicode.IsControl)
}

func (g *Guard) prove(r *http.Request) (User, error) {
	if token := Token(r); token != "" {
		for _, a := range g.authenticators {
			if user, err := a.Authenticate(r.Context(), token); !errors.Is(err, ErrUnknownToken) {
				return user, err
			}
		}
		return g.serviceAccount(r.Context(), token)
	}
	if r.TLS == nil || len(r.TLS.VerifiedChains) == 0 {
		return User{}, errors.New(`this needs a token or a client certificate for Stockman's API: sign in with "stockman login"`)
	}
	cert := r.TLS.VerifiedChains[0][0]
	return User{Name: cert.Subject.CommonName, Groups: cert.Subject.Organization, Credential: "certificate", Expires: cert.NotAfter}, nil
}

// serviceAccount asks the store about what may be a token of its own.
func (g *Guard) serviceAccount(ctx context.Context, token string) (User, error) {
	if !strings.HasPrefix(token, "eyJ") || strings.Count(token, ".") != 2 { // not a JWT
		return User{}, ErrUnknownToken
	}
	return g.ask(ctx, sha256.Sum256([]byte(token)), func(ctx context.Context) (User, error) {
		review := authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: g.Audiences}}
		if err := g.store.Create(ctx, &review); err != nil {
			return User{}, fmt.Errorf("%w: the server's store does not answer", ErrUnavailable)
		} else if !review.Status.Authenticated {
			return User{}, ErrUnknownToken
		}
		return User{Name: review.Status.User.Username, Groups: review.Status.User.Groups, Credential: "serviceaccount"}, nil
	})
}
