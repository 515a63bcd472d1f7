// Package optional reads and makes the pointers by which clouds' SDKs mark a field as given.
package optional

import "k8s.io/utils/ptr"

// Value is what a field holds, or else the zero value. Unlike ptr.Deref it can be chained
// without naming each of an SDK's types.
func Value[T any](field *T) T { return ptr.Deref(field, *new(T)) }

// Of is nil for the zero value, which is then not sent.
func Of[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}
