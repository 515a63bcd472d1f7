//go:build !linux

package boot

import "errors"

// Main fails: local machines are made of Linux namespaces.
func Main([]string) error { return errors.New("a local machine needs Linux") }
