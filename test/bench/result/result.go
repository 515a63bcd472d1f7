// Package result collects the benchmarks' figures, which come from several processes.
package result

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"testing"
	"text/tabwriter"
)

// Variable names the file that each Row is added to, as a line of JSON.
const Variable = "STOCKMAN_BENCH_ROWS"

// Row is one figure, with what it was measured beside in the same run.
type Row struct {
	What     string  `json:"what"`
	Stockman string  `json:"stockman"`
	Beside   string  `json:"beside,omitempty"`
	Result   float64 `json:"result"`
	Unit     string  `json:"unit"`
	Target   Target  `json:"target,omitzero"`
}

// Target bounds a result. The zero one is none.
type Target struct {
	AtLeast *float64 `json:"atLeast,omitempty"`
	AtMost  *float64 `json:"atMost,omitempty"`
}

// AtMost is a target that the limit itself meets.
func AtMost(limit float64) Target { return Target{AtMost: &limit} }

// AtLeast is likewise.
func AtLeast(limit float64) Target { return Target{AtLeast: &limit} }

// Missed reports whether the result is outside its target, as one that is no number is.
func (r Row) Missed() bool {
	return r.Target.AtMost != nil && !(r.Result <= *r.Target.AtMost) || r.Target.AtLeast != nil && !(r.Result >= *r.Target.AtLeast)
}

func (r Row) target() string {
	switch t := r.Target; {
	case t.AtMost != nil:
		return fmt.Sprintf("at most %g%s", *t.AtMost, r.Unit)
	case t.AtLeast != nil:
		return fmt.Sprintf("at least %g%s", *t.AtLeast, r.Unit)
	}
	return "none"
}

// Add records a figure. A miss fails the benchmark once it has ended, so that it measures the rest.
func Add(b *testing.B, what, stockman, beside string, result float64, unit string, target Target) {
	b.Helper()
	b.ReportMetric(0, "ns/op")
	row := Row{what, stockman, beside, result, unit, target}
	fmt.Printf("%s: %s | %s | %.2f%s\n", what, stockman, beside, result, unit)
	if row.Missed() {
		b.Cleanup(func() { b.Errorf("%s: %.2f%s misses the target of %s", what, result, unit, row.target()) })
	}
	if path := os.Getenv(Variable); path != "" {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
		if err == nil {
			err = errors.Join(json.NewEncoder(file).Encode(row), file.Close())
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}

// Print writes the table of the rows that Add has recorded.
func Print(out io.Writer, rows io.Reader) error {
	w := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(w, "WHAT\tSTOCKMAN\tBESIDE\tRESULT\tTARGET")
	for decoder := json.NewDecoder(rows); decoder.More(); {
		var r Row
		if err := decoder.Decode(&r); err != nil {
			return err
		}
		target := r.target()
		if r.Missed() {
			target += ": MISSED"
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%.2f%s\t%s\n", r.What, r.Stockman, r.Beside, r.Result, r.Unit, target)
	}
	return w.Flush()
}
