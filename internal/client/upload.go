package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/containerd/containerd/v2/pkg/archive/compression"
	"github.com/opencontainers/go-digest"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/image/archive"
	"stockman.dev/stockman/internal/protocol"
)

// upload sends content that has the given digest. Its size lets the server
// refuse too much before any is sent.
func (c *Client) upload(ctx context.Context, sum string, size int64, content io.Reader) error {
	body, err := c.call(ctx, strings.Replace(protocol.RouteUpload, "{digest}", sum, 1), content, func(r *http.Request) { r.ContentLength = size })
	if err != nil {
		return fmt.Errorf("upload: %w", err)
	}
	return body.Close()
}

func (c *Client) uploadFile(ctx context.Context, sum v1.Digest, path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return c.upload(ctx, string(sum), info.Size(), file) // the request closes it
}

// LoadImage uploads an image archive and adds it to a cluster's spec, so that
// every node gets it, those added later too. It returns the images' names.
func (c *Client) LoadImage(ctx context.Context, key Key, path string) ([]string, error) {
	cluster, err := c.Cluster(ctx, key)
	if err != nil {
		return nil, err
	}
	// The first reading refuses a cut archive here, and not on every node.
	var names []string
	var size int64
	digester := digest.Canonical.Digester()
	if err := readPlain(path, func(r io.Reader) (err error) {
		left := &io.LimitedReader{R: r, N: protocol.MaxUpload + 1}
		names, err = archive.Names(io.TeeReader(left, digester.Hash()))
		if size = protocol.MaxUpload + 1 - left.N; size > protocol.MaxUpload {
			return protocol.ErrTooLarge
		} else if err != nil {
			return fmt.Errorf("%w; make the archive with \"docker save NAME:TAG\" or the like", err)
		}
		return nil
	}); err != nil {
		return nil, err
	}
	sum := digester.Digest().String()
	if err := readPlain(path, func(r io.Reader) error { return c.upload(ctx, sum, size, io.NopCloser(r)) }); err != nil {
		return nil, err
	}
	// Each entry has an owner of its own, so that applying a file that does not
	// list it, or loading another image, leaves it be.
	for _, name := range names {
		entry := &unstructured.Unstructured{Object: map[string]any{
			"spec": map[string]any{"selfManaged": map[string]any{"images": []any{map[string]any{"name": name, "digest": sum}}}},
		}}
		entry.SetGroupVersionKind(v1.GroupVersion.WithKind("Cluster"))
		entry.SetNamespace(key.Namespace)
		entry.SetName(key.Name)
		entry.SetUID(cluster.UID) // never create one
		owner := kube.FieldOwner("stockman-image-" + protocol.Hash(name))
		if err := c.store.Apply(ctx, kube.ApplyConfigurationFromUnstructured(entry), owner, kube.ForceOwnership); err != nil {
			return nil, plain(err)
		}
	}
	return names, nil
}

// readPlain reads a file with any compression undone, since nodes import only
// plain archives.
func readPlain(path string, read func(io.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	plain, err := compression.DecompressStream(file)
	if err == nil {
		defer plain.Close()
		err = read(plain)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
