package signin

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/oauth2"

	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/textfile"
)

const (
	// providerLimit bounds one call of a provider, and maxAnswer what it sends.
	providerLimit = 8 * time.Second
	maxAnswer     = 1 << 20
	// rediscoverEvery is how long a provider's endpoints and keys are trusted.
	rediscoverEvery = 10 * time.Minute
)

// provider is called only when somebody signs in, so one that is down stops nothing else.
type provider struct {
	home.Provider

	mu    sync.Mutex
	known *discovered
}

// discovered is a provider that has answered, with its files as they were then.
type discovered struct {
	home.Provider
	at       time.Time
	oauth    oauth2.Config
	verifier *oidc.IDTokenVerifier
	client   *http.Client
}

func (p *provider) open(ctx context.Context) (*discovered, error) {
	p.mu.Lock()
	known := p.known
	p.mu.Unlock()
	if known != nil && time.Since(known.at) < rediscoverEvery {
		return known, nil
	}
	known, err := discover(ctx, p.Provider)
	if err != nil {
		return nil, providerError{p.Name, err}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.known = known
	return known, nil
}

func discover(ctx context.Context, p home.Provider) (*discovered, error) {
	d := &discovered{Provider: p, at: time.Now(), oauth: oauth2.Config{ClientID: p.ClientID, Scopes: strings.Fields(p.Scopes)}}
	var err error
	if d.oauth.ClientSecret, err = clientSecret(p); err != nil {
		return nil, err
	}
	if d.client, err = httpClient(p); err != nil {
		return nil, err
	}
	found, err := oidc.NewProvider(d.context(ctx), p.Issuer)
	if err != nil {
		return nil, err
	}
	var offers struct {
		Scopes      []string `json:"scopes_supported"`
		AuthMethods []string `json:"token_endpoint_auth_methods_supported"`
	}
	if err := found.Claims(&offers); err != nil {
		return nil, err
	}
	d.verifier, d.oauth.Endpoint = found.Verifier(&oidc.Config{ClientID: p.ClientID}), found.Endpoint()
	// Left to guess, the library would send each refused request twice.
	d.oauth.Endpoint.AuthStyle = oauth2.AuthStyleInHeader
	if d.oauth.ClientSecret == "" || slices.Contains(offers.AuthMethods, "client_secret_post") {
		d.oauth.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	if p.Scopes == "" {
		d.oauth.Scopes = []string{oidc.ScopeOpenID, "email", "profile"}
		for _, scope := range []string{"groups", oidc.ScopeOfflineAccess} {
			if slices.Contains(offers.Scopes, scope) {
				d.oauth.Scopes = append(d.oauth.Scopes, scope)
			}
		}
	}
	return d, nil
}

func (d *discovered) context(ctx context.Context) context.Context {
	return oidc.ClientContext(ctx, d.client)
}

func clientSecret(p home.Provider) (string, error) {
	if p.ClientSecretFile == "" {
		return "", nil
	}
	secret, err := textfile.Read(p.ClientSecretFile)
	if err != nil {
		return "", fmt.Errorf("cannot read its client-secret-file: %w", err)
	} else if len(secret) == 0 {
		return "", errors.New("its client-secret-file is empty")
	}
	return string(secret), nil
}

// httpClient follows no redirect, which could take the client's secret elsewhere.
func httpClient(p home.Provider) (*http.Client, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{MinVersion: tls.VersionTLS12}
	if p.CAFile != "" {
		text, err := textfile.Read(p.CAFile)
		if err == nil {
			transport.TLSClientConfig.RootCAs, err = pki.Pool(text)
		}
		if err != nil {
			return nil, fmt.Errorf("its ca-file %s: %w", p.CAFile, err)
		}
	}
	return &http.Client{
		Timeout: providerLimit, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: promhttp.RoundTripperFunc(func(r *http.Request) (*http.Response, error) {
			if !home.PrivateURL(r.URL.String()) {
				return nil, errors.New("it is not an https URL")
			}
			response, err := transport.RoundTrip(r)
			if err == nil {
				response.Body = http.MaxBytesReader(nil, response.Body, maxAnswer)
			}
			return response, err
		}),
	}, nil
}

// deviceAuth authenticates the client, which the library does only for tokens.
func (d *discovered) deviceAuth(ctx context.Context) (*oauth2.DeviceAuthResponse, error) {
	if d.oauth.Endpoint.DeviceAuthURL == "" {
		return nil, refuse("provider %s has no device codes: sign in with a browser, by leaving out --device", d.Name)
	}
	client, secret := *d.client, d.oauth.ClientSecret
	var options []oauth2.AuthCodeOption
	if d.oauth.Endpoint.AuthStyle == oauth2.AuthStyleInHeader {
		client.Transport = promhttp.RoundTripperFunc(func(r *http.Request) (*http.Response, error) {
			r = r.Clone(r.Context())
			r.SetBasicAuth(url.QueryEscape(d.ClientID), url.QueryEscape(secret))
			return d.client.Transport.RoundTrip(r)
		})
	} else if secret != "" {
		options = append(options, oauth2.SetAuthURLParam("client_secret", secret))
	}
	code, err := d.oauth.DeviceAuth(oidc.ClientContext(ctx, &client), options...)
	return code, d.explain(err)
}

// providerError is a provider's failure. Its cause is for the log alone.
type providerError struct {
	name  string
	cause error
}

func (e providerError) Error() string { return fmt.Sprintf("provider %s: %.300v", e.name, e.cause) }

var errorCode = regexp.MustCompile(`^[a-z_]{1,40}$`)

// explain keeps only the code of a provider's refusal, since the rest may quote
// the request and its secrets.
func (d *discovered) explain(err error) error {
	refused, ok := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case err == nil:
		return nil
	case !ok:
		return providerError{d.Name, err}
	case refused.ErrorCode == "invalid_client":
		return providerError{d.Name, errors.New("it refuses the client-id or the client's secret")}
	case refused.Response.StatusCode >= http.StatusTooManyRequests || !errorCode.MatchString(refused.ErrorCode):
		return providerError{d.Name, fmt.Errorf("it answered with status %d", refused.Response.StatusCode)}
	}
	return refuse("provider %s refused the login (%s)", d.Name, refused.ErrorCode)
}
