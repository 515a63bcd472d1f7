// Package release downloads the releases that clusters and users ask for.
package release

import (
	"sigs.k8s.io/controller-runtime/pkg/manager"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/blob"
)

// Options are what the controller needs of the server.
type Options struct {
	Blobs   blob.Dir
	BuiltIn *v1.Release
	// Mirror stands in for the official download site, if set.
	Mirror string
}

// Add registers the controller.
func Add(manager.Manager, Options) error { return nil }
