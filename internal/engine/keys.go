package engine

import (
	"cmp"
	"slices"

	"stockman.dev/stockman/internal/pki"
)

// KeyUse is the purpose of a ring of keys.
type KeyUse string

// The rings of a cluster.
const (
	// ClusterCA signs the API's certificate and those of its clients.
	ClusterCA KeyUse = "cluster-ca"
	// KubeletCA signs kubelets' serving certificates. A machine names its own
	// address, so under ClusterCA a worker could pose as the API.
	KubeletCA KeyUse = "kubelet-ca"
	// EtcdCA signs etcd's members and clients.
	EtcdCA KeyUse = "etcd-ca"
	// FrontProxyCA lets aggregated APIs recognise kube-apiserver.
	FrontProxyCA KeyUse = "front-proxy-ca"
	// ServiceAccountKey signs tokens. Its Cert is the bare public key.
	ServiceAccountKey KeyUse = "service-account"
	// EncryptionKey seals Secrets in etcd. Its Key is 32 raw bytes, unless it is Clear.
	EncryptionKey KeyUse = "encryption"
)

// Authorities are the rings that are CAs.
var Authorities = []KeyUse{ClusterCA, KubeletCA, EtcdCA, FrontProxyCA}

// Ring is a set of keys that are all trusted. The first is the active one.
type Ring []Key

// Key is one key of a ring.
type Key struct {
	Name string `json:"name"`
	pki.Pair
}

// Active is the key that signs or seals.
func (r Ring) Active() Key { return r[0] }

// Bundle is every trusted certificate. It is the same whichever is active, so that
// a switch restarts nothing that only trusts.
func (r Ring) Bundle() []byte {
	if len(r) == 1 {
		return slices.Clone(r[0].Cert)
	}
	var bundle []byte
	for _, key := range slices.SortedStableFunc(slices.Values(r), func(a, b Key) int { return cmp.Compare(a.Name, b.Name) }) {
		bundle = append(bundle, key.Cert...)
	}
	return bundle
}
