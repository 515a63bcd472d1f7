// Package admission decides whether an object may be stored.
//
// A Checker does that offline: it runs the CRD schemas through the API server's
// own libraries, and then the rules that a schema cannot state. The Webhook runs
// those same rules for the API server, and the few that need the store.
package admission

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Finding is one thing that is wrong with an object, or worth a warning.
type Finding struct {
	// Field is a path such as spec.selfManaged.pools[0].name.
	Field string
	// Message says what is wrong and then, after a semicolon, the fix.
	Message string
}

// String gives the finding on one line.
func (f Finding) String() string { return f.Field + ": " + f.Message }

// Report holds all the findings about one object. An object with no Errors may
// be stored.
type Report struct {
	Errors   []Finding
	Warnings []Finding
}

func (r *Report) errorf(at *field.Path, format string, args ...any) {
	r.Errors = append(r.Errors, Finding{at.String(), fmt.Sprintf(format, args...)})
}

func (r *Report) warnf(at *field.Path, format string, args ...any) {
	r.Warnings = append(r.Warnings, Finding{at.String(), fmt.Sprintf(format, args...)})
}
