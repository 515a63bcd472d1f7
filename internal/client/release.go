package client

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/release"
)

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
	for sum, path := range folder.Files {
		if err := c.uploadFile(ctx, sum, path); err != nil {
			return nil, err
		}
	}
	return folder.Release, store(c.store)
}
