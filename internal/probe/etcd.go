package probe

import (
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"stockman.dev/stockman/internal/protocol"
)

// DialEtcd returns a client for one member, which the caller closes.
func DialEtcd(e protocol.Endpoint) (*clientv3.Client, error) {
	config, err := TLS(e)
	if err != nil {
		return nil, err
	}
	return clientv3.New(clientv3.Config{Endpoints: []string{e.URL}, TLS: config, Logger: zap.NewNop()})
}
