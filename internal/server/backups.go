//go:build linux

package server

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"stockman.dev/stockman/internal/backup"
	"stockman.dev/stockman/internal/gateway"
	"stockman.dev/stockman/internal/gateway/auth"
	"stockman.dev/stockman/internal/handover"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/reach"
	"stockman.dev/stockman/internal/serverbackup"
	"stockman.dev/stockman/internal/store"
)

// addBackups adds the server's own.
func (s *server) addBackups(_ context.Context, m manager.Manager, gw *gateway.Gateway, _ *reach.Fleet) error {
	newest := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "stockman_server_backup_timestamp_seconds", Help: "When the server's newest backup was taken, in Unix time, or 0 if none is known.",
	})
	s.backups = &serverbackup.Taker{
		Store: gw.Store, Installer: store.FieldOwner, Settings: s.settings, Blobs: s.shared.Blobs(), Scratch: s.dir.Store(),
		CA: gw.CA.Cert, Life: s.life, Stored: func(at time.Time) { newest.Set(float64(at.Unix())) }, Log: s.log,
	}
	gw.Handle(protocol.RouteServerBackup, auth.Right{Verb: "create", Resource: "backups"}, func(w http.ResponseWriter, r *http.Request, _ auth.User) {
		if where, err := s.backups.Take(r.Context(), backup.Ordered); err != nil {
			http.Error(w, "cannot back the server up: "+err.Error(), http.StatusConflict)
		} else {
			_, _ = w.Write(protocol.JSON(where)) // the caller may have left
		}
	})
	if s.settings.Backup.To == "" {
		return nil
	}
	return errors.Join(metrics.Registry.Register(newest), m.Add(s.backups))
}

// addHandover adds the routes by which clusters come and go. No role of Stockman's has their rights.
func (s *server) addHandover(m manager.Manager, gw *gateway.Gateway, records client.Writer) (*handover.Server, error) {
	direct, err := client.New(m.GetConfig(), client.Options{HTTPClient: m.GetHTTPClient(), Scheme: m.GetScheme(), Mapper: m.GetRESTMapper()})
	if err != nil {
		return nil, err
	}
	h := &handover.Server{Store: direct, Records: records, Hub: gw.Hub, Blobs: s.shared.Blobs(), CA: gw.CA, Home: gw.Home(), Gap: s.life.Gap, Log: s.log}
	gw.Handle(protocol.RouteTakeOver, auth.Right{Verb: "create", Resource: "clusters", Subresource: "take-over"}, h.ServeTakeOver)
	gw.Handle(protocol.RouteExport, auth.Right{Verb: "create", Resource: "clusters", Subresource: "export"}, h.ServeExport)
	gw.Handle(protocol.RouteAdopt, auth.Right{Verb: "create", Resource: "adoptions"}, h.ServeAdopt)
	gw.Public(protocol.RouteSummons, h.ServeSummons)
	return h, nil
}
