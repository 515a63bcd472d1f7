package manifest

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// WriteYAML writes the objects as one manifest, which reads back as the same
// objects. It holds the values of any Secrets that the file held.
func (f *File) WriteYAML(w io.Writer) error {
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	for _, obj := range f.Objects {
		document, err := toYAML(obj.Object)
		if err == nil {
			err = encoder.Encode(document)
		}
		if err != nil {
			return fmt.Errorf("writing %s %s: %w", obj.GetKind(), obj.GetName(), err)
		}
	}
	return encoder.Close()
}

// leadingKeys say what a mapping is about, so they are written before the rest.
var leadingKeys = map[string]int{"apiVersion": -6, "kind": -5, "metadata": -4, "name": -3, "roles": -2, "key": -1}

func toYAML(value any) (*yaml.Node, error) {
	y := &yaml.Node{}
	var content []any
	switch value := value.(type) {
	case map[string]any:
		y.Kind = yaml.MappingNode
		for _, key := range slices.SortedFunc(maps.Keys(value), func(a, b string) int {
			return cmp.Or(leadingKeys[a]-leadingKeys[b], strings.Compare(a, b))
		}) {
			content = append(content, key, value[key])
		}
	case []any:
		y.Kind, content = yaml.SequenceNode, value
	default:
		// Only double quotes keep every line break and control character as it is.
		if text, ok := value.(string); ok && strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
			return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text}, nil
		}
		return y, y.Encode(value)
	}
	for _, part := range content {
		child, err := toYAML(part)
		if err != nil {
			return nil, err
		}
		y.Content = append(y.Content, child)
	}
	return y, nil
}
