//go:build !linux

package testenv

import (
	"errors"
	"testing"
)

// Isolated runs the tests as they are: there are no namespaces on this system.
func Isolated(m *testing.M) int { return m.Run() }

func readHostState() (HostState, error) {
	return HostState{}, errors.New("that needs Linux: call NeedRoot first")
}
