package fate

import (
	"fmt"
	"maps"
	"slices"
)

// Value is a part of an input, with the path that leads to it. Its methods are
// safe on a part that is absent or has another shape than they expect.
type Value struct {
	// Path is in the form nodes[2].address, and empty for the whole input.
	Path string
	// Data is what encoding/json would give, with int64 for whole numbers. It is
	// nil for a part that is absent.
	Data any
}

// Get returns what lies under the given keys, each inside the one before.
func (v Value) Get(keys ...string) Value {
	for _, key := range keys {
		fields, _ := v.Data.(map[string]any)
		if v.Path != "" {
			v.Path += "."
		}
		v = Value{v.Path + key, fields[key]}
	}
	return v
}

// Keys returns a mapping's keys in order, and false if v is present and is no mapping.
func (v Value) Keys() ([]string, bool) {
	fields, ok := v.Data.(map[string]any)
	return slices.Sorted(maps.Keys(fields)), ok || v.IsZero()
}

// Items returns a list's entries, and false if v is present and is no list.
func (v Value) Items() ([]Value, bool) {
	list, ok := v.Data.([]any)
	items := make([]Value, len(list))
	for i, data := range list {
		items[i] = Value{fmt.Sprintf("%s[%d]", v.Path, i), data}
	}
	return items, ok || v.IsZero()
}

// Text returns a single value as text, and false if v is a list or mapping that
// holds something.
func (v Value) Text() (string, bool) {
	switch v.Data.(type) {
	case nil, []any, map[string]any:
		return "", v.IsZero()
	}
	return fmt.Sprint(v.Data), true
}

// IsZero reports whether v says nothing: it is absent, empty, zero or false, or
// holds only such values. Tools write these out for keys that nobody set.
func (v Value) IsZero() bool { return isZero(v.Data) }

func isZero(data any) bool {
	switch data := data.(type) {
	case map[string]any:
		for _, field := range data {
			if !isZero(field) {
				return false
			}
		}
		return true
	case []any:
		// A tool writes false or 0 for a field, but only a person puts one in a list.
		return !slices.ContainsFunc(data, func(item any) bool { return !isZero(item) || item == false || item == int64(0) })
	}
	return data == nil || data == "" || data == false || data == int64(0) || data == float64(0)
}
