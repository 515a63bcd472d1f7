//go:build linux

package server

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"stockman.dev/stockman/internal/backup"
	"stockman.dev/stockman/internal/controller/cluster"
	"stockman.dev/stockman/internal/controller/snapshot"
	"stockman.dev/stockman/internal/gateway"
	"stockman.dev/stockman/internal/gateway/auth"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/protocol"
)

// addSnapshots adds the snapshot controller, and its routes.
func (s *server) addSnapshots(ctx context.Context, m manager.Manager, gw *gateway.Gateway, clusters *cluster.Controller) error {
	// Never a cluster's own programs, which a user may have uploaded.
	builtIn, err := home.Program("stockman-kube")
	if err != nil {
		return err
	}
	handover, err := s.addHandover(m, gw, clusters.Records)
	if err != nil {
		return err
	}
	snapshots := &snapshot.Controller{
		Hub: gw.Hub, Secrets: clusters.Records, Programs: backup.Programs{Etcd: builtIn, Etcdutl: builtIn}, Scratch: s.dir.Store(),
		Handover: handover.State, Server: s.life.Name(gw.CA.Cert), Gap: s.life.Gap, Log: s.log,
	}
	clusters.Fetch, clusters.KeepKey = snapshots.Fetch, snapshots.KeepOrphansKey
	others := gw.Changed
	gw.Changed = func(cluster client.ObjectKey) { others(cluster); snapshots.Changed(cluster) }
	// A right to read everything does not give the key.
	export := auth.Right{Verb: "create", Resource: "clusters", Subresource: "recovery-key"}
	gw.Handle(protocol.RouteRecoveryKey, export, snapshots.ServeKey)
	gw.Handle(protocol.RouteRecoveryKeySaved, export, snapshots.ServeKeySaved)
	gw.Handle(protocol.RouteVerify, auth.Right{Verb: "create", Resource: "clusters", Subresource: "verify"}, snapshots.ServeVerify)
	return snapshots.Add(ctx, m)
}
