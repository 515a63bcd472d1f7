// Package aksfake is Azure as far as AKS clusters need it: Entra ID, Resource Manager, managed
// clusters and their pools, role assignments, and the workspaces and rules of Container insights.
// Its rules come from the SDK's documentation, Microsoft's, and errors that users have reported.
package aksfake

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/optional"
	testcloud "stockman.dev/stockman/test/cloud"
)

// The account.
const (
	Tenant       = "7e4a47e4-0000-4000-8000-000000000001"
	Subscription = "50b5c219-0000-4000-8000-000000000002"
	ClientID     = "c11e4700-0000-4000-8000-000000000003"
	// Principal is the object ID of that client's service principal.
	Principal = "0b1ec700-0000-4000-8000-000000000004"
	Location  = "westeurope"

	clientSecret = "Zq8~made.up.for.the.fake.of.azure"
	groupsPath   = "/subscriptions/" + Subscription + "/resourceGroups/"
)

// hosts are those of one of Azure's clouds.
type hosts struct{ login, manager, audience string }

var clouds = map[v1.AzureEnvironment]hosts{
	v1.AzurePublic:     {"login.microsoftonline.com", "management.azure.com", "https://management.core.windows.net"},
	v1.AzureGovernment: {"login.microsoftonline.us", "management.usgovcloudapi.net", "https://management.core.usgovcloudapi.net"},
	v1.AzureChina:      {"login.chinacloudapi.cn", "management.chinacloudapi.cn", "https://management.core.chinacloudapi.cn"},
}

// Fake is one subscription.
type Fake struct {
	*testcloud.Server
	hosts
	// These are keyed by ID in lower case, since Azure ignores case.
	resources map[string]*resource
	clusters  map[string]*cluster
	// index is what a list of a group's resources shows. It trails the truth.
	index map[string]resource

	tokens      map[string]token
	credentials credentials
	serial      int
	// failure, if set, is how the next operation on a cluster or pool ends.
	failure *problem
}

// New returns an empty subscription in Azure's public cloud.
func New(t testing.TB) *Fake { return NewIn(t, v1.AzurePublic) }

// NewIn returns one in any of Azure's clouds. A request to another's hosts fails the test.
func NewIn(t testing.TB, environment v1.AzureEnvironment) *Fake {
	f := &Fake{
		hosts:     clouds[environment],
		resources: map[string]*resource{}, clusters: map[string]*cluster{}, index: map[string]resource{}, tokens: map[string]token{},
	}
	f.Server = testcloud.NewServer(t, testcloud.Config{Domains: []string{f.login, f.manager}, Refuse: f.refuse})
	f.Handle("GET "+f.login+"/{tenant}/v2.0/.well-known/openid-configuration", "OpenIDConfiguration", testcloud.SignIn, f.discover)
	f.Handle("POST "+f.login+"/{tenant}/oauth2/v2.0/token", "Token", testcloud.SignIn, f.signIn)
	f.Route(f.manager+"/subscriptions/", func(w http.ResponseWriter, r *http.Request) {
		name, kind, handler := f.route(r)
		if handler == nil {
			t.Errorf("the fake does not serve %s %s", r.Method, r.URL.Path)
			http.NotFound(w, r)
			return
		}
		f.Serve(w, r, name, kind, func(w http.ResponseWriter, r *http.Request) {
			result := f.admit(w, r)
			if result.status == 0 {
				result = handler(r)
			}
			if result.status == http.StatusAccepted {
				w.Header().Set("Location", "https://"+f.manager+"/subscriptions/"+Subscription+"/operationresults/1")
			}
			result.write(w)
		})
	})
	return f
}

// answer is a status and a body. The zero one, from a check, means that all is well.
type answer struct {
	status int
	body   any
}

type problem struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// armError is in Resource Manager's form.
func armError(status int, code, format string, args ...any) answer {
	return answer{status, map[string]problem{"error": {code, fmt.Sprintf(format, args...)}}}
}

// invalid is in the form of AKS, which does not wrap its errors.
func invalid(code, format string, args ...any) answer {
	return answer{http.StatusBadRequest, problem{code, fmt.Sprintf(format, args...)}}
}

func (a answer) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(a.status)
	if a.body != nil {
		_ = json.NewEncoder(w).Encode(a.body) // to a recorder
	}
}

func (f *Fake) refuse(w http.ResponseWriter, r *http.Request, fault testcloud.Fault) {
	result := armError(http.StatusForbidden, "AuthorizationFailed", "%s", fault.Words())
	switch fault {
	case testcloud.Throttled:
		w.Header().Set("Retry-After", "2")
		result = armError(http.StatusTooManyRequests, "TooManyRequests", "%s", fault.Words())
	case testcloud.OverQuota:
		result = invalid("QuotaExceeded", "%s", fault.Words())
	default:
	}
	if r.Host == f.login {
		result = signInError(result.status, "access_denied", fault.Words())
	}
	result.write(w)
}

// admit is what Resource Manager checks before any provider sees a request.
func (f *Fake) admit(w http.ResponseWriter, r *http.Request) answer {
	parts := strings.Split(r.URL.Path, "/")
	switch {
	case r.URL.Query().Get("api-version") == "":
		return armError(http.StatusBadRequest, "MissingApiVersionParameter", "The api-version query parameter is required.")
	case parts[2] != Subscription:
		return armError(http.StatusNotFound, "SubscriptionNotFound", "The subscription '%s' could not be found.", parts[2])
	case !f.valid(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), f.audience):
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer authorization_uri="https://%s/%s", error="invalid_token"`, f.login, Tenant))
		return armError(http.StatusUnauthorized, "InvalidAuthenticationToken", "The access token is missing or invalid.")
	case len(parts) <= 5:
		return answer{}
	}
	switch group := f.find(groupsPath + parts[4]); {
	case group == nil:
		return armError(http.StatusNotFound, "ResourceGroupNotFound", "Resource group '%s' could not be found.", parts[4])
	case group.Properties.ProvisioningState == deleting && r.Method == http.MethodPut:
		return armError(http.StatusConflict, "ResourceGroupBeingDeleted", "The resource group '%s' is being deleted.", parts[4])
	}
	return answer{}
}

type handler func(*http.Request) answer

// route goes by the types in a path, which alternate with names.
func (f *Fake) route(r *http.Request) (string, testcloud.Kind, handler) {
	parts := strings.Split(strings.ToLower(r.URL.Path), "/")[1:]
	last, isList := parts[len(parts)-2], len(parts)%2 == 1
	verb := r.Method
	if isList {
		last = parts[len(parts)-1]
		verb = map[string]string{http.MethodGet: "LIST", http.MethodPost: http.MethodPost}[verb]
	}
	kind := testcloud.Read
	if verb == http.MethodPut || verb == http.MethodDelete {
		kind = testcloud.Mutation
	}
	name := verb + " " + last
	return name, kind, map[string]handler{
		"GET subscriptions":                     func(*http.Request) answer { return answer{http.StatusOK, resource{Name: Subscription}} },
		"GET resourcegroups":                    f.get,
		"PUT resourcegroups":                    f.putGroup,
		"DELETE resourcegroups":                 f.deleteGroup,
		"LIST resources":                        f.listGroup,
		"GET managedclusters":                   f.getCluster,
		"GET upgradeprofiles":                   f.upgradeProfile,
		"PUT managedclusters":                   f.putCluster,
		"DELETE managedclusters":                f.deleteCluster,
		"POST listclusterusercredential":        f.userCredential,
		"LIST agentpools":                       f.listPools,
		"GET agentpools":                        f.getPool,
		"PUT agentpools":                        f.putPool,
		"DELETE agentpools":                     f.deletePool,
		"LIST roleassignments":                  f.listAssignments,
		"GET roleassignments":                   f.get,
		"PUT roleassignments":                   f.putAssignment,
		"DELETE roleassignments":                f.delete,
		"DELETE solutions":                      f.delete,
		"GET workspaces":                        f.get,
		"PUT workspaces":                        f.putWorkspace,
		"DELETE workspaces":                     f.delete,
		"GET datacollectionrules":               f.get,
		"PUT datacollectionrules":               f.putRule,
		"DELETE datacollectionrules":            f.delete,
		"GET datacollectionruleassociations":    f.get,
		"PUT datacollectionruleassociations":    f.putAssociation,
		"DELETE datacollectionruleassociations": f.delete,
	}[name]
}

// page answers with one page of a list.
func page[T any](r *http.Request, all []T) answer {
	query := r.URL.Query()
	items, next := testcloud.Page(all, query.Get("$skiptoken"))
	body := struct {
		Value    []T    `json:"value"`
		NextLink string `json:"nextLink,omitempty"`
	}{Value: items}
	if next != "" {
		query.Set("$skiptoken", next)
		body.NextLink = "https://" + r.Host + r.URL.EscapedPath() + "?" + query.Encode()
	}
	return answer{http.StatusOK, body}
}

func vals(list []*string) (all []string) {
	for _, p := range list {
		all = append(all, optional.Value(p))
	}
	return all
}

func valMap(m map[string]*string) map[string]string {
	all := map[string]string{}
	for key, p := range m {
		all[key] = optional.Value(p)
	}
	return all
}

// convert copies a value into any type that is like it on the wire.
func convert[T any](from any) (to T) {
	wire, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(wire, &to)
	}
	if err != nil {
		panic(err)
	}
	return to
}
