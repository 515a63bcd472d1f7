package aksfake

import (
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"stockman.dev/stockman/internal/optional"
)

const (
	// apiServers is the application that the API servers of all clusters share.
	apiServers = "6dae42f8-4368-4678-94ff-3960e28e3630"
	tokenLife  = time.Hour
)

type token struct {
	audience string
	expires  time.Time
}

// credentials are the client's, besides its secret.
type credentials struct {
	certificate *x509.Certificate
	federated   string
}

// TrustCertificate lets the client sign in with a certificate.
func (f *Fake) TrustCertificate(certificate *x509.Certificate) {
	f.Lock()
	defer f.Unlock()
	f.credentials.certificate = certificate
}

// TrustFederated lets the client sign in with another issuer's token, as a pod does.
func (f *Fake) TrustFederated(token string) {
	f.Lock()
	defer f.Unlock()
	f.credentials.federated = token
}

func signInError(status int, code, words string) answer {
	return answer{status, map[string]string{"error": code, "error_description": words + " Trace ID: " + rand.Text()}}
}

func (f *Fake) discover(w http.ResponseWriter, r *http.Request) {
	if r.PathValue("tenant") != Tenant {
		signInError(http.StatusBadRequest, "invalid_tenant", "AADSTS90002: Tenant not found.").write(w)
		return
	}
	base := "https://" + f.login + "/" + Tenant
	answer{http.StatusOK, map[string]string{
		"issuer": base + "/v2.0", "token_endpoint": base + "/oauth2/v2.0/token", "authorization_endpoint": base + "/oauth2/v2.0/authorize",
	}}.write(w)
}

func (f *Fake) signIn(w http.ResponseWriter, r *http.Request) {
	var audience string
	for scope := range strings.FieldsSeq(r.PostFormValue("scope")) {
		if resource, found := strings.CutSuffix(scope, "/.default"); found {
			audience = strings.TrimSuffix(resource, "/")
		}
	}
	switch {
	case r.PathValue("tenant") != Tenant || r.PostFormValue("client_id") != ClientID:
		signInError(http.StatusBadRequest, "unauthorized_client", "AADSTS700016: The application was not found in the directory.").write(w)
	case r.PostFormValue("grant_type") != "client_credentials":
		signInError(http.StatusBadRequest, "unsupported_grant_type", "AADSTS70003: The grant type is not supported.").write(w)
	case r.PostFormValue("client_secret") != clientSecret && !f.credentials.vouchFor(r.PostFormValue("client_assertion")):
		signInError(http.StatusUnauthorized, "invalid_client", "AADSTS7000215: Invalid client secret provided.").write(w)
	case audience != f.audience && audience != apiServers:
		signInError(http.StatusBadRequest, "invalid_resource", "AADSTS500011: The resource principal was not found in the tenant.").write(w)
	default:
		encode := base64.RawURLEncoding.EncodeToString
		text := encode([]byte(`{"typ":"JWT"}`)) + "." + encode(fmt.Appendf(nil, `{"aud":%q,"oid":%q,"tid":%q}`, audience, Principal, Tenant)) + "." + rand.Text()
		f.tokens[text] = token{audience, time.Now().Add(tokenLife)}
		answer{http.StatusOK, struct {
			Type    string `json:"token_type"`
			Token   string `json:"access_token"`
			Seconds int    `json:"expires_in"`
		}{"Bearer", text, int(tokenLife.Seconds()) - 1}}.write(w)
	}
}

func (c credentials) vouchFor(assertion string) bool {
	if c.certificate == nil {
		return assertion != "" && assertion == c.federated
	}
	_, err := jwt.Parse(assertion, func(*jwt.Token) (any, error) { return c.certificate.PublicKey, nil }, jwt.WithSubject(ClientID), jwt.WithExpirationRequired())
	return err == nil
}

func (f *Fake) valid(text, audience string) bool {
	t := f.tokens[text]
	return t.audience == audience && time.Now().Before(t.expires)
}

// Authenticate implements testcloud.Fake.
func (f *Fake) Authenticate(name, token string) (string, error) {
	f.Lock()
	defer f.Unlock()
	c := f.named(name)
	switch {
	case c == nil || !optional.Value(optional.Value(c.Properties.AADProfile).Managed):
		return "", errors.New("no cluster of that name takes tokens from Entra ID")
	case !f.valid(token, apiServers):
		return "", errors.New("the token is unknown, has expired, or is for another audience")
	case !optional.Value(c.Properties.AADProfile.EnableAzureRBAC) || !f.holds(Principal, clusterAdminRole, *c.ID):
		return "", errors.New("the user does not have access to the resource in Azure")
	}
	return Principal, nil
}
