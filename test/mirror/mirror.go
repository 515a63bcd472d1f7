// Package mirror serves tests a stand-in for Kubernetes' download site, on loopback.
package mirror

import (
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Programs are those of a release, in the order in which they are fetched.
var Programs = []string{"kube-apiserver", "kube-controller-manager", "kube-proxy", "kube-scheduler", "kubelet"}

// Mirror is a running one. A path that it has not been given is not found.
type Mirror struct {
	*httptest.Server

	mu       sync.Mutex
	handlers map[string]http.HandlerFunc
	requests map[string]int
}

// Start runs a mirror until the test ends.
func Start(t testing.TB) *Mirror {
	m := &Mirror{handlers: map[string]http.HandlerFunc{}, requests: map[string]int{}}
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.mu.Lock()
		m.requests[r.URL.Path]++
		handler := m.handlers[r.URL.Path]
		m.mu.Unlock()
		if handler == nil {
			handler = http.NotFound
		}
		handler(w, r)
	}))
	t.Cleanup(m.Close)
	return m
}

// Path is where a program is.
func Path(version, arch, name string) string {
	return strings.Join([]string{"/release", version, "bin/linux", arch, name}, "/")
}

// Handle sets how a path is answered.
func (m *Mirror) Handle(path string, handler http.HandlerFunc) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.handlers[path] = handler
}

// File serves content at a path.
func (m *Mirror) File(path string, content []byte) {
	m.Handle(path, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(len(content)))
		_, _ = w.Write(content) // the client may have left
	})
}

// Program serves content at a path, with its checksum beside it.
func (m *Mirror) Program(path string, content []byte) {
	sum := sha256.Sum256(content)
	m.File(path, content)
	m.File(path+".sha256", []byte(hex.EncodeToString(sum[:])))
}

// Fake serves a release whose programs each hold only their own path.
func (m *Mirror) Fake(version, arch string) {
	for _, name := range Programs {
		m.Program(Path(version, arch, name), []byte(Path(version, arch, name)))
	}
}

// Requests counts those for a path so far.
func (m *Mirror) Requests(path string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.requests[path]
}
