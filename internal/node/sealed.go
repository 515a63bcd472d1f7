//go:build linux

package node

import (
	"bytes"
	"context"
	"fmt"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// checkSealed reads every value under a prefix, a page at a time, and names the
// first that kube-apiserver has not sealed with the named key.
func checkSealed(ctx context.Context, client *clientv3.Client, prefix, key string) error {
	mark := []byte("k8s:enc:secretbox:v1:" + key + ":")
	for from, more := prefix, true; more; {
		page, err := client.Get(ctx, from, clientv3.WithRange(clientv3.GetPrefixRangeEnd(prefix)), clientv3.WithLimit(20))
		if err != nil {
			return err
		}
		for _, stored := range page.Kvs {
			if from = string(stored.Key) + "\x00"; !bytes.HasPrefix(stored.Value, mark) {
				return fmt.Errorf("%s is not under the new key", stored.Key)
			}
		}
		more = page.More
	}
	return nil
}
