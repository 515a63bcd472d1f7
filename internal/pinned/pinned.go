// Package pinned keeps a requirement in go.mod that no other package makes. No program links it.
package pinned

// Kubernetes requires this at v0.0.0, which does not exist. Unless a real
// version is required here, "go list -m all" and editors fail.
import _ "k8s.io/sample-apiserver/pkg/apis/wardle"
