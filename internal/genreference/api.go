package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"stockman.dev/stockman/internal/protocol"
)

type (
	definition = apiextensionsv1.CustomResourceDefinition
	schema     = apiextensionsv1.JSONSchemaProps
)

func pageOf(crd *definition) string { return crd.Spec.Names.Singular + ".md" }

func schemaOf(crd *definition) *schema { return crd.Spec.Versions[0].Schema.OpenAPIV3Schema }

// cell puts text on one line of a table.
func cell(text string) string {
	return strings.NewReplacer("|", `\|`, "<", "&lt;", "*", `\*`).Replace(strings.Join(strings.Fields(text), " "))
}

func kinds(definitions []*definition) string {
	page := "# The API\n\nThese are the kinds of `stockman.dev/v1`. `kubectl explain` gives the same text. " +
		"Those of other systems are under [Dialects](../dialects.md).\n\n| Kind | Short name | Meaning |\n|---|---|---|\n"
	for _, crd := range definitions {
		page += fmt.Sprintf("| [%s](%s) | `%s` | %s |\n", crd.Spec.Names.Kind, pageOf(crd), crd.Spec.Names.ShortNames[0], cell(schemaOf(crd).Description))
	}
	return page
}

func fields(crd *definition) string {
	var page strings.Builder
	root := schemaOf(crd)
	fmt.Fprintf(&page, "# %s\n\n%s\n", crd.Spec.Names.Kind, cell(root.Description))
	// first holds the path at which each mapping has been described, by its fields.
	first := map[string]string{}
	var describe func(path string, s *schema)
	describe = func(path string, s *schema) {
		fmt.Fprintf(&page, "\n## `%s`\n\n| Field | Type | Meaning |\n|---|---|---|\n", path)
		var inner []func()
		for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
			field := s.Properties[name]
			kind, element := typeOf(&field)
			if len(element.Properties) > 0 {
				key, at := protocol.Hash(element.Properties), path+"."+name
				if first[key] == "" {
					first[key], inner = at, append(inner, func() { describe(at, element) })
				}
				kind = fmt.Sprintf("[%s](#%s)", kind, strings.ToLower(strings.ReplaceAll(first[key], ".", "")))
			}
			if slices.Contains(s.Required, name) {
				kind += ", required"
			} else if field.Default != nil {
				kind += ", default `" + string(field.Default.Raw) + "`"
			}
			fmt.Fprintf(&page, "| `%s` | %s | %s |\n", name, kind, cell(field.Description))
		}
		for _, next := range inner {
			next()
		}
	}
	for _, part := range []string{"spec", "status"} {
		if s := root.Properties[part]; len(s.Properties) > 0 {
			describe(part, &s)
		}
	}
	return page.String()
}

// typeOf also returns the schema of a list's or a map's elements, or else s.
func typeOf(s *schema) (string, *schema) {
	switch {
	case s.Items != nil:
		kind, element := typeOf(s.Items.Schema)
		return "list of " + kind, element
	case s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil:
		kind, element := typeOf(s.AdditionalProperties.Schema)
		return "map of " + kind, element
	case s.XIntOrString:
		return "integer or string", s
	case len(s.Enum) > 0:
		var values []string
		for _, value := range s.Enum {
			values = append(values, "`"+cmp.Or(strings.Trim(string(value.Raw), `"`), `""`)+"`")
		}
		return strings.Join(values, " or "), s
	case s.Format == "date-time":
		return "time", s
	}
	return cmp.Or(s.Type, "any"), s
}
