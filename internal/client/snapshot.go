package client

import (
	"bytes"
	"context"
	"encoding/json"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/protocol"
)

// callAbout makes a request about a cluster that may have been deleted.
func (c *Client) callAbout(ctx context.Context, route string, cluster Key, content io.Reader) ([]byte, error) {
	if len(validation.IsDNS1123Label(cluster.Namespace))+len(validation.IsDNS1123Label(cluster.Name)) > 0 {
		return nil, NotFoundError{"cluster", cluster}
	}
	body, err := c.call(ctx, route, content, about(&v1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: cluster.Name}}))
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}

// VerifySnapshot has the server try each stored copy of a snapshot.
func (c *Client) VerifySnapshot(ctx context.Context, cluster Key, request protocol.VerifyRequest) (verified protocol.Verified, err error) {
	answer, err := c.callAbout(ctx, protocol.RouteVerify, cluster, bytes.NewReader(protocol.JSON(request)))
	if err == nil {
		err = json.Unmarshal(answer, &verified)
	}
	return verified, err
}

// ExportRecoveryKey gives a cluster's recovery key to save, as an age identity file.
// It counts as exported only if that succeeds.
func (c *Client) ExportRecoveryKey(ctx context.Context, cluster Key, save func([]byte) error) error {
	key, err := c.callAbout(ctx, protocol.RouteRecoveryKey, cluster, nil)
	if err != nil {
		return err
	}
	if err := save(key); err != nil {
		return err
	}
	_, err = c.callAbout(ctx, protocol.RouteRecoveryKeySaved, cluster, nil)
	return err
}
