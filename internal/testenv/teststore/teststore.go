//go:build linux

// Package teststore gives a test a real store, and controllers on it. Its users' TestMain
// must be testenv.Isolated.
package teststore

import (
	"context"
	"log/slog"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/store"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/internal/testenv/kubebin"
)

// Store runs until its test ends. No kind of Stockman's has been installed in it.
type Store struct {
	*store.Store
	Dir home.Dir
	// Client is the administrator's.
	Client client.Client

	stop func()
}

// Start returns one whose client knows Kubernetes' kinds, the native ones, and any more that are given.
func Start(t testing.TB, more ...func(*runtime.Scheme) error) *Store {
	t.Helper()
	testenv.NeedRoot(t)
	ctrllog.SetLogger(logr.Discard())
	s, kinds := &Store{Dir: home.Dir(t.TempDir()), stop: func() {}}, runtime.NewScheme()
	for _, add := range append(more, scheme.AddToScheme, v1.AddToScheme, apiextensionsv1.AddToScheme) {
		testenv.Must(t, add(kinds))
	}
	var err error
	s.Store, err = store.Start(t.Context(), s.Dir, 7443, kubebin.Pin(t, s.Dir.Blobs()), slog.New(slog.DiscardHandler))
	testenv.Must(t, err)
	t.Cleanup(func() { s.Halt(); testenv.Must(t, s.Stop()) })
	s.Client, err = client.New(s.Config, client.Options{Scheme: kinds})
	testenv.Must(t, err)
	return s
}

// Run replaces the controllers that run by those that add registers, as a restart of a server
// does. They reach the store by the given config, and outlast a subtest.
func (s *Store) Run(t testing.TB, by *rest.Config, add func(context.Context, manager.Manager) error) manager.Manager {
	t.Helper()
	s.Halt()
	m, err := manager.New(by, manager.Options{
		Scheme: s.Client.Scheme(), Metrics: metricsserver.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
	})
	testenv.Must(t, err)
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	var running sync.WaitGroup
	s.stop = func() { cancel(); running.Wait() }
	testenv.Must(t, add(ctx, m))
	running.Go(func() { _ = m.Start(ctx) }) // its controllers' silence fails the test
	return m
}

// Halt cuts off all that the controllers do.
func (s *Store) Halt() { s.stop() }
