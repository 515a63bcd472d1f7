package render

import (
	"maps"
	"path"

	"k8s.io/apimachinery/pkg/util/version"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
)

// StorePorts are the loopback ports of the embedded store.
type StorePorts struct{ API, Etcd, EtcdPeer int }

// Store renders the server's own store: a one-machine control plane with no
// nodes, in dir. The server and the command line use its etc/admin.kubeconfig.
func Store(record *engine.Record, dir, arch string, ports StorePorts, quotaMiB int32) protocol.NodeConfig {
	b := newBuilder(record, dir, arch)
	b.signs = engine.Authorities

	peerURL := https(loopback, ports.EtcdPeer)
	process, ours := b.etcdMember("store", loopback, ports.Etcd, peerURL, quotaMiB)
	process.FirstArgs = []string{"--initial-cluster=store=" + peerURL}
	b.run(process, ours, v1.Component{})

	process, ours = b.apiServer(ports.API, ports.Etcd, nil, v1.DefaultServiceDomain)
	maps.Copy(ours, flags{
		"bind-address":              loopback,
		"advertise-address":         loopback,
		"endpoint-reconciler-type":  "none",
		"authorization-mode":        "RBAC",
		"service-cluster-ip-range":  "10.0.0.0/24", // required, though nothing routes to it
		"disable-admission-plugins": "ServiceAccount",
	})
	// From this minor, a check of the cache decodes every object each five minutes.
	if version.MustParseGeneric(record.Pinned.Version).Minor() >= 34 {
		ours["feature-gates"] = "DetectCacheInconsistency=false"
	}
	b.run(process, ours, v1.Component{})

	admin := b.cert("admin", engine.ClusterCA, pki.Request{Name: "stockman:admin", Groups: []string{"system:masters"}, Client: true})
	b.run(protocol.Process{Name: "kube-controller-manager", After: process.Probe}, flags{
		"kubeconfig":                       b.kubeconfig("admin", https(loopback, ports.API), admin),
		"controllers":                      "garbagecollector,namespace,serviceaccount,serviceaccount-token,clusterrole-aggregation",
		"root-ca-file":                     b.trust(engine.ClusterCA),
		"service-account-private-key-file": b.serviceAccountKey(),
		"flex-volume-plugin-dir":           path.Join(dir, "unused"),
		"leader-elect":                     "false",
		"secure-port":                      "0",
	}, v1.Component{})
	return b.config
}
