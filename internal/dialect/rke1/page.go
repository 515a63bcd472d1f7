package rke1

import (
	_ "embed"

	"stockman.dev/stockman/internal/dialect/fate"
)

//go:embed intro.md
var intro string

// Page returns the text of docs/compatibility/rke1.md.
func Page() string { return table(fate.Value{}).Page(intro) }
