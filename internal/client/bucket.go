package client

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"filippo.io/age"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/backup"
	"stockman.dev/stockman/internal/backup/state"
	"stockman.dev/stockman/internal/protocol"
)

// Search looks for a snapshot in a bucket, with no server.
type Search struct {
	S3 v1.S3
	// ClusterID and Snapshot narrow it, if they are set.
	ClusterID, Snapshot string
	// Credentials are the data of a Secret for the bucket.
	Credentials map[string][]byte
	Keys        []age.Identity
}

// ParseSearch reads s3://BUCKET[/FOLDER][/CLUSTER-ID[/SNAPSHOT.tar]]. Its error does
// not repeat the text, which may hold a password.
func ParseSearch(url string) (*Search, error) {
	rest, ok := strings.CutPrefix(url, "s3://")
	bucket, rest, _ := strings.Cut(rest, "/")
	s := &Search{S3: v1.S3{Bucket: bucket}}
	parts := strings.Split(strings.Trim(rest, "/"), "/")
	if name, isFile := strings.CutSuffix(parts[len(parts)-1], ".tar"); isFile {
		s.Snapshot, parts = name, parts[:len(parts)-1]
	}
	if last := len(parts) - 1; last >= 0 && backup.IsClusterID(parts[last]) {
		s.ClusterID, parts = parts[last], parts[:last]
	}
	if !ok || bucket == "" || strings.ContainsAny(bucket, ":@") || s.Snapshot != "" && s.ClusterID == "" {
		return nil, errors.New("is not a place in a bucket; write s3://BUCKET[/FOLDER][/CLUSTER-ID[/SNAPSHOT.tar]], and give the service with --s3-endpoint")
	}
	s.S3.Folder = strings.Join(parts, "/")
	return s, nil
}

// Found is a snapshot that the keys open, and that is whole.
type Found struct {
	Header protocol.SnapshotHeader
	*state.State
	// Skipped says what is wrong with each newer one.
	Skipped []string
}

func (s *Search) url(id string) string { return "s3://" + path.Join(s.S3.Bucket, s.S3.Folder, id) }

// Find returns the newest good snapshot of the one cluster whose snapshots the keys
// open. If they open those of several, it takes the one that had the given name.
func (s *Search) Find(ctx context.Context, name string) (*Found, error) {
	ids, err := s.clusters(ctx)
	if err != nil {
		return nil, err
	}
	if len(ids) > 1 {
		if ids, err = s.opened(ctx, ids, name); err != nil {
			return nil, err
		}
	}
	return s.newest(ctx, ids[0], true)
}

func (s *Search) clusters(ctx context.Context) ([]string, error) {
	if s.ClusterID != "" {
		return []string{s.ClusterID}, nil
	}
	bucket, err := backup.OpenBucket(*state.Bucket(&s.S3, "", s.Credentials))
	if err != nil {
		return nil, err
	}
	defer bucket.Close()
	ids, err := bucket.Clusters(ctx)
	if err == nil && len(ids) == 0 {
		err = fmt.Errorf("%s holds no cluster's snapshots; add the folder that backup.s3 named, as in s3://%s/FOLDER", s.url(""), s.S3.Bucket)
	}
	return ids, err
}

// opened narrows several clusters down to one.
func (s *Search) opened(ctx context.Context, ids []string, name string) ([]string, error) {
	var open, named, choices []string
	var causes []error
	for _, id := range ids {
		found, err := s.newest(ctx, id, false)
		if _, ok := errors.AsType[unusable](err); ok {
			causes = append(causes, err)
			continue
		} else if err != nil {
			return nil, err
		}
		if open = append(open, id); found.Name == name {
			named = append(named, id)
		}
		choices = append(choices, fmt.Sprintf("\n  %s, whose newest is %s", s.url(id), found.Header.Name))
	}
	switch {
	case len(open) == 1:
		return open, nil
	case len(named) == 1:
		return named, nil
	case len(open) == 0:
		return nil, fmt.Errorf("none of the %d clusters in %s can be restored:\n%w", len(ids), s.url(""), errors.Join(causes[:min(len(causes), 5)]...))
	}
	return nil, fmt.Errorf("the key opens the snapshots of %d clusters; give --from one of these:%s", len(open), strings.Join(choices, ""))
}

// unusable is a fault of a snapshot or of the key, and not of the way to the bucket.
type unusable struct{ error }

func (u unusable) Unwrap() error { return u.error }

// newest passes over a snapshot only for a fault of its own, so that a bad connection
// never leads to older data.
func (s *Search) newest(ctx context.Context, id string, whole bool) (*Found, error) {
	bucket, err := backup.OpenBucket(*state.Bucket(&s.S3, id, s.Credentials))
	if err != nil {
		return nil, err
	}
	defer bucket.Close()
	list := []protocol.StoredSnapshot{{SnapshotHeader: protocol.SnapshotHeader{Name: s.Snapshot}}}
	if s.Snapshot == "" {
		if list, _, err = bucket.List(ctx, id, nil); err != nil {
			return nil, err
		}
	}
	var faults []error
	shut := map[string]bool{} // by recovery key
	for _, stored := range slices.Backward(list) {
		if shut[stored.Recipient] {
			continue
		}
		found, err := s.read(ctx, bucket, id, stored.Name, whole)
		if err == nil {
			for _, fault := range faults {
				found.Skipped = append(found.Skipped, fault.Error())
			}
			return found, nil
		}
		err = fmt.Errorf("snapshot %s in %s: %w", stored.Name, s.url(id), err)
		if stored.Problem == "" && !slices.ContainsFunc(ownFaults, func(fault error) bool { return errors.Is(err, fault) }) {
			return nil, err
		}
		faults, shut[stored.Recipient] = append(faults, err), errors.Is(err, backup.ErrWrongKey)
	}
	if len(faults) == 0 {
		return nil, unusable{fmt.Errorf("a snapshot in %s: %w", s.url(id), backup.ErrMissing)}
	}
	return nil, unusable{errors.Join(faults[:min(len(faults), 5)]...)}
}

var ownFaults = []error{backup.ErrMissing, backup.ErrTruncated, backup.ErrDamaged, backup.ErrForeign, backup.ErrWrongKey}

func (s *Search) read(ctx context.Context, bucket *backup.Bucket, id, name string, whole bool) (*Found, error) {
	stored, err := backup.Source(bucket.Get).Download(ctx, name)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	r, err := backup.NewReader(stored, id, name)
	if err != nil {
		return nil, err
	}
	text, err := r.State(s.Keys)
	if err != nil {
		return nil, err
	}
	found := &Found{Header: r.Header}
	if found.State, err = state.Decode(text, id); err == nil && whole {
		err = r.Drain(s.Keys)
	}
	return found, err
}
