// Package ocifake is a stateful fake of one tenancy of Oracle Cloud. It holds its callers
// to the rules in the SDK and in Oracle's documentation.
package ocifake

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	cloud "stockman.dev/stockman/test/cloud"
)

// The account.
const (
	Region      = "us-ashburn-1"
	Tenancy     = "ocid1.tenancy.oc1..tenancy"
	User        = "ocid1.user.oc1..user"
	Compartment = "ocid1.compartment.oc1..clusters"
	// NetworkCompartment is another that the user may use.
	NetworkCompartment = "ocid1.compartment.oc1..networks"
)

// The roots of the APIs.
const (
	iaas         = "iaas." + Region + ".oraclecloud.com/20160918"
	identityHere = "identity." + Region + ".oci.oraclecloud.com/20160918"
	identityHome = "identity.us-phoenix-1.oci.oraclecloud.com/20160918"
	engine       = "containerengine." + Region + ".oci.oraclecloud.com/20180222"
)

// Fake is the tenancy.
type Fake struct {
	*cloud.Server
	t        testing.TB
	entities []*entity
	tokens   map[string]replay
	engineState
	computeState
}

// New returns an empty tenancy.
func New(t testing.TB) *Fake {
	f := &Fake{t: t, tokens: map[string]replay{}}
	f.Server = cloud.NewServer(t, cloud.Config{Domains: []string{"oraclecloud.com"}, Refuse: refuse})
	f.serveNetworks()
	f.serveIdentity()
	f.serveImages()
	f.serveCompute()
	f.serveBalancers()
	f.serveEngine()
	return f
}

// failure is an error as OCI gives it.
type failure struct {
	status  int
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (e *failure) Error() string { return e.Code + ": " + e.Message }

func fail(status int, code, format string, args ...any) error {
	return &failure{status, code, fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error {
	return fail(http.StatusBadRequest, "InvalidParameter", format, args...)
}

func conflict(format string, args ...any) error {
	return fail(http.StatusConflict, "IncorrectState", format, args...)
}

func notFound() error {
	return fail(http.StatusNotFound, "NotAuthorizedOrNotFound", "Authorization failed or requested resource not found.")
}

func refuse(w http.ResponseWriter, _ *http.Request, fault cloud.Fault) {
	switch fault {
	case cloud.Throttled:
		writeError(w, fail(http.StatusTooManyRequests, "TooManyRequests", "%s", fault.Words()))
	case cloud.OverQuota:
		writeError(w, fail(http.StatusBadRequest, "LimitExceeded", "%s", fault.Words()))
	default:
		// OCI does not tell what is forbidden from what does not exist.
		writeError(w, fail(http.StatusNotFound, "NotAuthorizedOrNotFound", "%s", fault.Words()))
	}
}

func writeError(w http.ResponseWriter, err error) {
	e, is := errors.AsType[*failure](err)
	if !is {
		e = &failure{http.StatusInternalServerError, "InternalServerError", err.Error()}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(e.status)
	_, _ = w.Write(must(json.Marshal(e))) // It writes to memory.
}

// call is a request whose signature is good, and its answer so far.
type call struct {
	*http.Request
	body []byte
	// header and status are the answer's.
	header http.Header
	status int
}

// replay is what a retry token stands for.
type replay struct {
	*call
	answer []byte
	made   *entity
}

// op serves an operation. The handler's result is sent as JSON, or as it is if it is bytes.
// Signatures, compartments in queries and retry tokens are dealt with here.
func (f *Fake) op(pattern, name string, kind cloud.Kind, handler func(*call) (any, error)) {
	f.Handle(pattern, name, kind, func(w http.ResponseWriter, r *http.Request) {
		c := &call{Request: r, body: must(io.ReadAll(r.Body)), header: http.Header{"Content-Type": {"application/json"}}, status: http.StatusOK}
		done, err := f.run(c, handler)
		if err != nil {
			writeError(w, err)
			return
		}
		maps.Copy(w.Header(), done.header)
		w.WriteHeader(done.status)
		_, _ = w.Write(done.answer) // It writes to memory.
	})
}

func (f *Fake) run(c *call, handler func(*call) (any, error)) (replay, error) {
	if err := verify(c.Request, c.body); err != nil {
		return replay{}, fail(http.StatusUnauthorized, "NotAuthenticated", "The required information to complete authentication was not provided or was incorrect: %v", err)
	}
	if in := c.URL.Query().Get("compartmentId"); in != "" && !isCompartment(in) {
		return replay{}, notFound()
	}
	token := c.Header.Get("Opc-Retry-Token")
	if first, seen := f.tokens[token]; seen {
		if first.URL.Path != c.URL.Path || !bytes.Equal(first.body, c.body) || first.made != nil && first.made.gone() {
			return replay{}, fail(http.StatusConflict, "InvalidatedRetryToken", "The retry token was used in another request, or its resource was deleted.")
		}
		return first, nil
	} else if len(token) > 64 {
		return replay{}, invalid("opc-retry-token is longer than 64 characters")
	}
	before := len(f.entities)
	result, err := handler(c)
	if err != nil {
		return replay{}, err
	}
	done := replay{call: c}
	if raw, is := result.([]byte); is {
		done.answer = raw
	} else if result != nil {
		done.answer = must(json.Marshal(result))
	}
	if len(f.entities) > before {
		done.made = f.entities[before]
	}
	if token != "" {
		f.tokens[token] = done
		f.After(24*time.Hour, func() { delete(f.tokens, token) })
	}
	return done, nil
}

func isCompartment(id string) bool {
	return id == Compartment || id == NetworkCompartment || id == Tenancy
}

// decode reads a body as one of the SDK's types, and checks what that marks as mandatory.
func decode[T any](c *call) (*T, error) {
	details := new(T)
	if err := json.Unmarshal(c.body, details); err != nil {
		return nil, fail(http.StatusBadRequest, "CannotParseRequest", "%v", err)
	}
	dropUnsent(reflect.ValueOf(details), c.body)
	return details, checkFields(reflect.ValueOf(details))
}

// dropUnsent undoes the SDK's making an empty list of one that was not sent, which means another thing.
func dropUnsent(v reflect.Value, text []byte) {
	var sent map[string]json.RawMessage
	if v = reflect.Indirect(v); v.Kind() != reflect.Struct || json.Unmarshal(text, &sent) != nil {
		return
	}
	for declared, given := range v.Fields() {
		if raw, has := sent[declared.Tag.Get("json")]; has {
			dropUnsent(given, raw)
		} else if given.Kind() == reflect.Slice && given.Len() == 0 {
			given.SetZero()
		}
	}
}

func checkFields(v reflect.Value) error {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return checkFields(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			if err := checkFields(v.Index(i)); err != nil {
				return err
			}
		}
	case reflect.Struct:
		for declared, given := range v.Fields() {
			var err error
			switch name := declared.Tag.Get("json"); {
			case name == "":
			case declared.Tag.Get("mandatory") == "true" && given.IsZero():
				err = fail(http.StatusBadRequest, "MissingParameter", "%s is missing", name)
			case name == "compartmentId" && !given.IsZero() && !isCompartment(given.Elem().String()):
				err = notFound()
			case name == "freeformTags":
				tags, _ := reflect.TypeAssert[map[string]string](given)
				err = checkTags(tags)
			default:
				err = checkFields(given)
			}
			if err != nil {
				return err
			}
		}
	default:
	}
	return nil
}

func checkTags(tags map[string]string) error {
	for key, text := range tags {
		if len(tags) > 10 || key == "" || len(key) > 100 || len(text) > 256 || strings.ContainsAny(key, ". ") {
			return invalid("Invalid tags")
		}
	}
	return nil
}

// paged returns the page of items that a call asks for.
func paged[T any](c *call, items []T) []T {
	page, next := cloud.Page(items, c.URL.Query().Get("page"))
	if next != "" {
		c.header.Set("Opc-Next-Page", next)
	}
	return append([]T{}, page...)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
