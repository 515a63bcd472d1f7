package admission

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"stockman.dev/stockman/internal/spelling"
)

const nameForm = "lower-case letters, digits and '-', with no '-' at either end"

// typeNames says each OpenAPI type as the author of a YAML file would.
var typeNames = map[string]string{
	"object":  "a mapping; write it as key: value lines, or as {} if it is empty",
	"array":   "a list; write it as [a, b], or as lines that start with '- '",
	"string":  "a single value; remove the list or mapping, or put the text in quotes",
	"integer": "a whole number; write it in plain digits, such as 3",
	"number":  "a number; write it in plain digits, such as 0.5",
	"boolean": "true or false; write one of those",
}

// descend follows path through s as far as s knows it, and returns the schema
// that it reached and the rest of the path.
func descend(s *structural.Structural, path string) (reached *structural.Structural, rest string) {
	for path != "" {
		switch {
		case s.Items != nil && path[0] == '[':
			_, path, _ = strings.Cut(path, "]")
			s = s.Items
		case s.AdditionalProperties != nil && s.AdditionalProperties.Structural != nil:
			// A key may hold dots, so all that is left is taken as the key.
			return s.AdditionalProperties.Structural, ""
		default:
			path = strings.TrimPrefix(path, ".")
			end := strings.IndexAny(path+".", ".[")
			next, ok := s.Properties[path[:end]]
			if !ok {
				return s, path
			}
			s, path = &next, path[end:]
		}
	}
	return s, ""
}

// explainUnknown also returns the path that was probably meant, if any.
func explainUnknown(root *structural.Structural, path string) (finding Finding, meant string) {
	holder, name := descend(root, path)
	known := slices.Sorted(maps.Keys(holder.Properties))
	if nearest, ok := spelling.Nearest(name, known); ok {
		return Finding{path, fmt.Sprintf("unknown field; did you mean %q?", nearest)}, strings.TrimSuffix(path, name) + nearest
	}
	if len(known) == 0 {
		return Finding{path, "unknown field; remove it"}, ""
	}
	return Finding{path, "unknown field; remove it, or check its indentation: the fields here are " + strings.Join(known, ", ")}, ""
}

// explainSchema rewords an OpenAPI or list error so that it gives the fix. A
// value of the wrong type is never quoted, since it may be a Secret's.
func explainSchema(root *structural.Structural, err *field.Error) string {
	s, _ := descend(root, err.Field)
	limits := s.ValueValidation
	if limits == nil {
		limits = &structural.ValueValidation{}
	}
	switch {
	case err.Type == field.ErrorTypeRequired:
		return "is missing; add it"
	case err.Type == field.ErrorTypeTypeInvalid && limits.Format == "date-time":
		return "must be a time; write it as 2030-01-31T12:00:00Z"
	case err.Type == field.ErrorTypeTypeInvalid:
		return "must be " + typeNames[s.Type]
	case err.Type == field.ErrorTypeNotSupported:
		return explainEnum(err.BadValue, limits.Enum)
	case err.Type == field.ErrorTypeDuplicate:
		return fmt.Sprintf("repeats %s from an earlier entry; change or remove one of them", brief(err.BadValue))
	case err.Type == field.ErrorTypeTooLong && limits.MaxLength != nil:
		return fmt.Sprintf("is too long; use at most %d characters", *limits.MaxLength)
	case err.Type == field.ErrorTypeTooMany:
		return "has too many entries; it " + err.Detail
	case s.Type == "integer" && limits.Minimum != nil && limits.Maximum != nil:
		return fmt.Sprintf("%s is out of range; use a number from %.0f to %.0f", brief(err.BadValue), *limits.Minimum, *limits.Maximum)
	case s.Type == "array" && limits.MinItems != nil:
		return fmt.Sprintf("has too few entries; list at least %d", *limits.MinItems)
	case s.XIntOrString && limits.Pattern != "" && len(s.XValidations) > 0:
		// Its rule has the words. It cannot check text too, since Kubernetes v1.33 would find that too costly.
		return s.XValidations[0].Message
	case limits.Pattern != "":
		return fmt.Sprintf("%s has the wrong form; make it match %s", brief(err.BadValue), limits.Pattern)
	case limits.MinLength != nil && err.BadValue == "":
		return "is empty; give it a value"
	}
	return strings.TrimPrefix(err.Detail, err.Field+" in body ")
}

func explainEnum(value any, enum []structural.JSON) string {
	allowed := make([]string, len(enum))
	for i, entry := range enum {
		allowed[i] = fmt.Sprint(entry.Object)
	}
	if nearest, ok := spelling.Nearest(fmt.Sprint(value), allowed); ok {
		return fmt.Sprintf("%s is not supported; did you mean %q?", brief(value), nearest)
	}
	return fmt.Sprintf("%s is not supported; use one of %s", brief(value), strings.Join(allowed, ", "))
}

func explainMetadata(err *field.Error) string {
	isName := err.Field == "metadata.name" || err.Field == "metadata.namespace"
	switch {
	case err.Type == field.ErrorTypeRequired:
		return "is missing; add it"
	case err.Type == field.ErrorTypeInvalid && isName:
		return fmt.Sprintf("%s is not a valid name; use up to 63 %s", brief(err.BadValue), nameForm)
	case err.Type == field.ErrorTypeInvalid && err.Field == "metadata.labels":
		return fmt.Sprintf("%s cannot be in a label; %s", brief(err.BadValue), labelValueForm)
	case err.Type == field.ErrorTypeInvalid:
		return fmt.Sprintf("%s is not valid; %s", brief(err.BadValue), err.Detail)
	}
	return err.ErrorBody()
}

// brief shows a value on one short line.
func brief(value any) string {
	if s, ok := value.(string); ok {
		return fmt.Sprintf("%.80q", s)
	}
	text, err := json.Marshal(value)
	if err != nil {
		return "the value"
	}
	return fmt.Sprintf("%.80s", text)
}
