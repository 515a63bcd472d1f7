//go:build linux

package snapshot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"filippo.io/age"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/backup"
	"stockman.dev/stockman/internal/backup/state"
	"stockman.dev/stockman/internal/hub"
	"stockman.dev/stockman/internal/probe"
	"stockman.dev/stockman/internal/protocol"
)

// awayLimit is twice an agent's longest pause between tries to connect.
const awayLimit, awayEvery = time.Minute, 250 * time.Millisecond

var errAway = errors.New("it cannot be asked")

// holder may have a copy of a snapshot. It is a bucket, or else a member.
type holder struct {
	bucket *protocol.Bucket
	member member
}

func (h holder) String() string {
	if h.bucket != nil {
		return "s3://" + h.bucket.Name + "/" + h.bucket.Folder
	}
	return v1.MachineObject(h.member.name)
}

// openAny fails with each distinct cause, and the holders that had it. A machine that is away,
// or goes away midway, is given time to come back: the server or its agent may be restarting.
func (c *Controller) openAny(ctx context.Context, holders []holder, id, name string, keys []age.Identity) (*backup.Opened, *state.State, error) {
	failures := make([]error, len(holders))
	var until time.Time
	for {
		for i, h := range holders {
			if failures[i] != nil && !errors.Is(failures[i], errAway) {
				continue
			} else if h.bucket == nil {
				h.member.agent, _ = c.Hub.Agent(h.member.id) // one that is no member at present still has its files
			}
			opened, sealed, err := c.open(ctx, h, id, name, keys)
			if failures[i] = err; err == nil {
				return opened, sealed, nil
			} else if h.member.agent != nil && h.member.agent.Lost() {
				failures[i] = errAway
			} else if !errors.Is(err, errAway) && !isMissing(err) {
				c.Log.Warn("cannot use a copy of a snapshot", "snapshot", name, "place", h.String(), "error", hub.Tame(err.Error()))
			}
		}
		if until.IsZero() {
			until = time.Now().Add(c.patience)
		}
		if !slices.Contains(failures, errAway) || !time.Now().Before(until) || !probe.Sleep(ctx, awayEvery) {
			return nil, nil, noCopy(holders, failures)
		}
	}
}

// isMissing goes by the text, which is all that an agent's error is.
func isMissing(err error) bool { return strings.HasSuffix(err.Error(), backup.ErrMissing.Error()) }

func noCopy(holders []holder, failures []error) error {
	var causes []string
	having := map[string][]string{}
	for i, h := range holders {
		if isMissing(failures[i]) {
			continue
		}
		cause := fmt.Sprintf("%.300s", failures[i])
		if having[cause] = append(having[cause], h.String()); !slices.Contains(causes, cause) {
			causes = append(causes, cause)
		}
	}
	if len(causes) == 0 {
		return errNowhere
	}
	for i, cause := range causes {
		causes[i] = strings.Join(having[cause], ", ") + ": " + cause
	}
	return fmt.Errorf("no copy can be used: %s", strings.Join(causes, "; "))
}

// open tries one copy. The caller must remove what it returns.
func (c *Controller) open(ctx context.Context, h holder, id, name string, keys []age.Identity) (*backup.Opened, *state.State, error) {
	var source backup.Source
	switch {
	case h.bucket != nil:
		bucket, err := backup.OpenBucket(*h.bucket)
		if err != nil {
			return nil, nil, err
		}
		defer bucket.Close()
		source = bucket.Get
	case h.member.agent != nil:
		source = h.member.agent.SnapshotFile
	default:
		return nil, nil, errAway
	}
	select {
	case c.trials <- struct{}{}:
		defer func() { <-c.trials }()
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	stored, err := source.Download(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	defer stored.Close()
	opened, err := c.Programs.Open(ctx, c.Scratch, stored, id, name, keys)
	if err != nil {
		return nil, nil, err
	}
	sealed, err := state.Decode(opened.State, id)
	if err != nil {
		opened.Remove()
		return nil, nil, err
	}
	return opened, sealed, nil
}
