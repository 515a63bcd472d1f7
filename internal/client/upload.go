package client

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/blob"
	"stockman.dev/stockman/internal/image/archive"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/release"
)

func (c *Client) upload(ctx context.Context, digest, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	body, err := c.call(ctx, strings.Replace(protocol.RouteUpload, "{digest}", digest, 1), file, func(r *http.Request) { r.ContentLength = info.Size() })
	if err != nil {
		return fmt.Errorf("upload %s: %w", path, err)
	}
	return body.Close()
}

// AddRelease uploads the programs in a folder, as the release of their version.
// It replaces one of that version; clusters keep what they were pinned to.
func (c *Client) AddRelease(ctx context.Context, dir string) (*v1.Release, error) {
	folder, err := release.ReadFolder(ctx, dir)
	if err != nil {
		return nil, err
	}
	store := func(writer kube.Client) error {
		r := &v1.Release{}
		err := c.store.Get(ctx, kube.ObjectKeyFromObject(folder.Release), r)
		if r.Spec = folder.Release.Spec; err == nil {
			err = writer.Update(ctx, r)
		} else if apierrors.IsNotFound(err) {
			err = writer.Create(ctx, folder.Release.DeepCopy())
		}
		return plain(err)
	}
	if err := store(kube.NewDryRunClient(c.store)); err != nil {
		return nil, err
	}
	for digest, path := range folder.Files {
		if err := c.upload(ctx, string(digest), path); err != nil {
			return nil, err
		}
	}
	return folder.Release, store(c.store)
}

// LoadImage uploads an image archive and adds it to a cluster's spec, so that
// every node gets it, those added later too. It returns the images' names.
func (c *Client) LoadImage(ctx context.Context, key Key, path string) ([]string, error) {
	cluster, err := c.Cluster(ctx, key)
	if err != nil {
		return nil, err
	}
	names, err := imageNames(path)
	if err != nil {
		return nil, err
	}
	digest, err := blob.FileDigest(path)
	if err != nil {
		return nil, err
	}
	if err := c.upload(ctx, digest, path); err != nil {
		return nil, err
	}
	// Each entry has an owner of its own, so that applying a file that does not
	// list it, or loading another image, leaves it be.
	for _, name := range names {
		entry := &unstructured.Unstructured{Object: map[string]any{
			"spec": map[string]any{"selfManaged": map[string]any{"images": []any{map[string]any{"name": name, "digest": digest}}}},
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

// imageNames reads an archive to its end, so that a cut one is refused here and
// not on every node.
func imageNames(path string) ([]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	names, err := archive.Names(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; make the archive with \"docker save NAME:TAG\" or the like", path, err)
	}
	return names, nil
}
