package crds

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

type schema = apiextensionsv1.JSONSchemaProps

// A field is one property of a kind, at any depth.
type field struct {
	schema
	path, name string
}

func (f field) inSpec() bool { return strings.Contains(f.path, ".spec.") }

// element is the schema of a list's entries, or the field's own.
func (f field) element() schema {
	if f.Items != nil {
		return *f.Items.Schema
	}
	return f.schema
}

// borrowed are the fields whose insides are Kubernetes' own types.
var borrowed = []string{"metadata", "conditions", "tolerations", "resources", "selector", "clusterSelector", "capacity", "allocatable"}

func definitions(t *testing.T) []*apiextensionsv1.CustomResourceDefinition {
	all, err := All()
	if err != nil || len(all) == 0 {
		t.Fatal(len(all), err)
	}
	return all
}

func fields(t *testing.T) (all []field) {
	var walk func(path string, s schema)
	walk = func(path string, s schema) {
		for name, property := range s.Properties {
			f := field{property, path + "." + name, name}
			if name != "metadata" {
				all = append(all, f)
			}
			if !slices.Contains(borrowed, name) {
				walk(f.path, f.element())
			}
		}
	}
	for _, crd := range definitions(t) {
		walk(crd.Spec.Names.Kind, *crd.Spec.Versions[0].Schema.OpenAPIV3Schema)
	}
	return all
}

var (
	lowerCamel = regexp.MustCompile(`^[a-z][a-zA-Z0-9]*$`)
	upperCamel = regexp.MustCompile(`^[A-Z][a-zA-Z0-9]*$`)
	withUnit   = regexp.MustCompile(`(Seconds|Minutes|Hours)$`)
	ofDuration = regexp.MustCompile(`(?i)(timeout|interval|period|lifetime|ttl)$`)
)

// namedElsewhere are the enums whose values are names: of roles, programs, protocols and
// the like. They are spelt as their owners spell them.
var namedElsewhere = []string{
	"roles", "role", "services", "service", "restarts", "ignoreChecks", "arch", "architectures", "name",
	"backend", "kubeProxyMode", "encapsulation", "enforce", "audit", "warn", "format", "hardening",
	"networkPlugin", "networkPluginMode", "networkPolicy", "loadBalancerSKU", "outboundType",
}

func TestFieldsFollowTheConventions(t *testing.T) {
	for _, f := range fields(t) {
		want := func(holds bool, what string) {
			if !holds {
				t.Errorf("%s %s", f.path, what)
			}
		}
		element := f.element()
		want(lowerCamel.MatchString(f.name), "is not in lower camel case")
		want(f.Description != "", "has no description")
		want(f.Type != "array" || f.XListType != nil, "has no listType")
		want(f.Type != "number", "is a float: use a whole number or a quantity")

		isTime := f.Format == "date-time"
		want(isTime == strings.HasSuffix(f.name, "Time") || isTime && f.name == "since", "must end in Time if it is one, and only then")
		isDuration := slices.ContainsFunc(f.XValidations, func(r apiextensionsv1.ValidationRule) bool { return strings.HasPrefix(r.Message, "is not a duration") })
		want(!withUnit.MatchString(f.name) && (isDuration || !ofDuration.MatchString(f.name)), "is a length of time: make it a Duration, with no unit in its name")

		name := strings.ToLower(strings.TrimSuffix(f.name, "s"))
		switch {
		case strings.HasSuffix(name, "secretkeyref"):
			want(slices.Equal(element.Required, []string{"key", "name"}), "is not a SecretKeyRef")
		case strings.HasSuffix(name, "ref"):
			want(slices.Equal(element.Required, []string{"name"}), "is not a reference: give it a name, and nothing else that is required")
		case len(element.Properties) > 0:
			want(!strings.Contains(element.Properties["name"].Description, "Secret's name"), "names a Secret: end it in SecretRef or SecretKeyRef")
		case element.Type == "string":
			want(!slices.Contains([]string{"cluster", "machine", "pool", "snapshot", "secret"}, name), "names an object: end it in Name or Names")
			want(!strings.Contains(f.Description, "PEM") || f.name == "caBundle", "holds certificates: call it caBundle")
		}

		for _, raw := range element.Enum {
			var value string
			err := json.Unmarshal(raw.Raw, &value)
			want(err == nil && (upperCamel.MatchString(value) || slices.Contains(namedElsewhere, f.name)), "has a value that is not in upper camel case: "+value)
		}
	}
}

// Only the server writes the specs of these.
var serverMade = []string{"Snapshot.", "AccessToken."}

func TestWhatAUserWritesIsBounded(t *testing.T) {
	for _, f := range fields(t) {
		if !f.inSpec() || slices.ContainsFunc(serverMade, func(kind string) bool { return strings.HasPrefix(f.path, kind) }) {
			continue
		}
		s := f.element()
		fixed := len(s.Enum) > 0 || s.Format == "date-time" || strings.HasSuffix(s.Pattern, "{64}$")
		switch {
		case f.Type == "array" && f.MaxItems == nil:
			t.Errorf("%s has no MaxItems", f.path)
		case s.AdditionalProperties != nil && s.MaxProperties == nil:
			t.Errorf("%s has no MaxProperties", f.path)
		case s.Type == "string" && s.MaxLength == nil && !fixed:
			t.Errorf("%s has no MaxLength", f.path)
		case s.Type == "integer" && s.Minimum == nil:
			t.Errorf("%s has no Minimum", f.path)
		}
	}
}

func TestKindsFollowTheConventions(t *testing.T) {
	known, shortNames := map[string]field{}, map[string]bool{}
	for _, f := range fields(t) {
		known[f.path] = f
	}
	for _, crd := range definitions(t) {
		names, version := crd.Spec.Names, crd.Spec.Versions[0]
		if len(names.ShortNames) != 1 || !strings.HasPrefix(names.ShortNames[0], "sm") || shortNames[names.ShortNames[0]] {
			t.Fatalf("%s needs one short name of its own that starts with sm, and has %q", names.Kind, names.ShortNames)
		}
		shortNames[names.ShortNames[0]] = true
		if !slices.Contains(names.Categories, "stockman") {
			t.Errorf("%s is not in the category stockman", names.Kind)
		}
		if conditions, has := known[names.Kind+".status.conditions"]; has && (!slices.Equal(conditions.XListMapKeys, []string{"type"}) || version.Subresources.Status == nil) {
			t.Errorf("%s needs its conditions keyed by type, and a status subresource", names.Kind)
		}
		// Flux takes an object with no status for a healthy one. A Release is of use without any.
		if _, has := known[names.Kind+".status.observedGeneration"]; has && names.Kind != "Release" {
			if unseen := known[names.Kind+".status"].Default; unseen == nil || string(unseen.Raw) != `{"observedGeneration":-1}` {
				t.Errorf("%s's status does not start with an observedGeneration of -1", names.Kind)
			}
		}

		columns := version.AdditionalPrinterColumns
		if len(columns) == 0 || columns[len(columns)-1].Name != "Age" {
			t.Errorf("%s's last column is not Age", names.Kind)
		}
		for _, column := range columns {
			path, _, _ := strings.Cut(column.JSONPath, "[")
			if _, exists := known[names.Kind+path]; !exists && !strings.HasPrefix(path, ".metadata.") {
				t.Errorf("%s's column %s shows %s, which is no field", names.Kind, column.Name, path)
			}
		}
	}
}
