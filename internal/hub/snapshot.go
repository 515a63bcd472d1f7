package hub

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/url"

	"stockman.dev/stockman/internal/protocol"
)

// Snapshots lists those on the machine. Their texts have not been tamed.
func (a *Agent) Snapshots(ctx context.Context) (list []protocol.StoredSnapshot, err error) {
	body, err := a.call(ctx, protocol.RouteSnapshots, nil, nil)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	// One at a time, since a short text can stand for a long list.
	items := json.NewDecoder(io.LimitReader(body, protocol.MaxMessage))
	opening, err := items.Token()
	for err == nil && items.More() && len(list) < protocol.MaxSnapshots {
		list = append(list, protocol.StoredSnapshot{})
		err = items.Decode(&list[len(list)-1])
	}
	if err == nil && opening != nil { // a list that was cut off must not look short
		_, err = items.Token()
	}
	if err != nil {
		return nil, fmt.Errorf("a bad list of snapshots: %w", err)
	}
	return list, nil
}

// SnapshotFile streams the machine's copy of a snapshot.
func (a *Agent) SnapshotFile(ctx context.Context, name string) (io.ReadCloser, error) {
	return a.call(ctx, protocol.RouteSnapshotFile, url.Values{"name": {name}}, nil)
}
