package admission

import (
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
)

// openAPIValidator is the API server's OpenAPI validator, with the errors of
// each field and entry gathered in one list. Left to itself the library compares
// every error with every other, which takes minutes on a file with very many.
type openAPIValidator struct{ schema *spec.Schema }

func (v openAPIValidator) Validate(value any, _ ...validation.ValidationOption) *validate.Result {
	all := &validate.Result{}
	var gather validate.Option
	part := func(s *spec.Schema, root any, path string, formats strfmt.Registry) validate.ValueValidator {
		return gatherer{validate.NewSchemaValidator(s, root, path, formats, gather), all}
	}
	gather = func(o *validate.SchemaValidatorOptions) {
		o.NewValidatorForField = func(_ string, s *spec.Schema, root any, path string, formats strfmt.Registry, _ ...validate.Option) validate.ValueValidator {
			return part(s, root, path, formats)
		}
		o.NewValidatorForIndex = func(_ int, s *spec.Schema, root any, path string, formats strfmt.Registry, _ ...validate.Option) validate.ValueValidator {
			return part(s, root, path, formats)
		}
	}
	part(v.schema, nil, "", strfmt.Default).Validate(value)
	return all
}

// gatherer adds its errors to all, in place of handing them to its parent.
type gatherer struct {
	validate.ValueValidator
	all *validate.Result
}

func (g gatherer) Validate(value any) *validate.Result {
	own := g.ValueValidator.Validate(value).Errors
	g.all.Errors = append(g.all.Errors, own...)
	return &validate.Result{}
}
