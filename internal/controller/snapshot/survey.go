//go:build linux

package snapshot

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/backup"
	"stockman.dev/stockman/internal/controller"
	"stockman.dev/stockman/internal/hub"
	"stockman.dev/stockman/internal/protocol"
)

// A bucket is listed when a machine has changed it, and this often anyway.
const (
	relistEvery = 15 * time.Minute
	relistRetry = 30 * time.Second
)

// memory is what has been listed of one cluster. It is all found again after a restart.
type memory struct {
	// machines are by ID.
	machines map[string]listing
	bucket   listing
	headers  backup.Headers
	relist   time.Time
}

// listing is what one place held, or why that is unknown, as of a version of it.
type listing struct {
	version string
	list    []protocol.StoredSnapshot
	err     error
}

// survey is all that is known of one cluster's snapshots.
type survey struct {
	key *key
	// cluster is nil once it has been deleted.
	cluster *v1.Cluster
	members []member
	bucket  *protocol.Bucket
	// unheard names the members that could not be asked, and bucketErr says why the
	// bucket could not.
	unheard   []string
	bucketErr error
	found     map[string]*v1.Snapshot
}

// look asks the machines and the bucket for whatever m does not remember.
func (c *Controller) look(ctx context.Context, k *key, cluster *v1.Cluster, m *memory) (s *survey, err error) {
	s = &survey{key: k, cluster: cluster, found: map[string]*v1.Snapshot{}}
	s3 := k.S3
	if cluster != nil {
		s3 = cluster.Spec.SelfManaged.Backup.S3
		if s.members, err = c.members(ctx, cluster); err != nil {
			return nil, err
		}
	}
	if s.bucket, err = c.bucket(ctx, k.Namespace, k.ID, s3); err != nil {
		return nil, err
	}
	defer controller.Waiting(ctx)()
	machines, uploads := map[string]listing{}, []string{}
	for _, member := range s.members {
		l, known := m.machines[member.id]
		if member.agent != nil && (!known || l.version != member.report.List || l.err != nil) {
			limited, cancel := context.WithTimeout(ctx, agentLimit)
			l.version = member.report.List
			l.list, l.err = member.agent.Snapshots(limited)
			cancel()
		}
		if member.agent == nil || l.err != nil {
			s.unheard = append(s.unheard, member.name)
			continue
		}
		machines[member.id], uploads = l, append(uploads, member.report.Uploaded)
		s.add(l.list, func(name string) v1.SnapshotCopy {
			return v1.SnapshotCopy{MachineName: member.name, Path: hub.Tame(backup.Path(member.dir, name))}
		})
	}
	if m.machines = machines; s.bucket == nil {
		return s, nil
	}
	if version := protocol.Hash([]any{s.bucket, uploads}); version != m.bucket.version || !time.Now().Before(m.relist) {
		m.listBucket(ctx, s.bucket, k.ID)
		m.bucket.version = version
	}
	s.bucketErr = m.bucket.err
	s.add(m.bucket.list, func(name string) v1.SnapshotCopy { return v1.SnapshotCopy{URL: backup.URL(s.bucket, name)} })
	return s, nil
}

func (m *memory) listBucket(ctx context.Context, place *protocol.Bucket, cluster string) {
	m.bucket = listing{}
	bucket, err := backup.OpenBucket(*place)
	if err == nil {
		defer bucket.Close()
		m.bucket.list, m.headers, err = bucket.List(ctx, cluster, m.headers)
	}
	if m.bucket.err, m.relist = err, time.Now().Add(relistEvery); err != nil {
		m.relist = time.Now().Add(relistRetry)
	}
}

// add takes in one place's list, which is not trusted.
func (s *survey) add(list []protocol.StoredSnapshot, at func(name string) v1.SnapshotCopy) {
	seen := map[string]bool{}
	for _, stored := range list {
		taken, _, ok := backup.ParseName(stored.Name)
		if !ok || seen[stored.Name] {
			continue
		}
		seen[stored.Name] = true
		spec := v1.SnapshotSpec{
			ClusterName: s.key.Name, ClusterID: s.key.ID, CreationTime: metav1.NewTime(taken), Reason: hub.Tame(stored.Reason),
			KubernetesVersion: hub.Tame(stored.Version), Revision: stored.Revision, SizeBytes: stored.Size, Warning: hub.Tame(stored.Warning),
		}
		place := at(stored.Name)
		place.Problem = hub.Tame(stored.Problem)
		s.addCopy(stored.Name, spec, place)
	}
}

func (s *survey) addCopy(name string, spec v1.SnapshotSpec, place v1.SnapshotCopy) {
	snapshot := s.found[name]
	if snapshot == nil {
		snapshot = &v1.Snapshot{ObjectMeta: metav1.ObjectMeta{Namespace: s.key.Namespace, Name: name, Labels: map[string]string{v1.LabelCluster: s.key.Name}}}
		s.found[name] = snapshot
	}
	if snapshot.Spec.SizeBytes == 0 { // no header has been read yet
		snapshot.Spec = spec
	}
	copies := append(slices.Clone(snapshot.Status.Copies), place)
	slices.SortFunc(copies, func(a, b v1.SnapshotCopy) int {
		return strings.Compare(a.URL+" "+a.MachineName, b.URL+" "+b.MachineName)
	})
	var words []string
	for _, c := range copies {
		word := c.MachineName
		if c.URL != "" {
			word = "s3"
		}
		if c.Problem != "" {
			word += " (unusable)"
		}
		words = append(words, word)
	}
	snapshot.Status = v1.SnapshotStatus{Copies: copies, Summary: strings.Join(words, ", ")}
}

// assume keeps the copies that were last seen in places that cannot be asked now.
func (s *survey) assume(indexed []v1.Snapshot) {
	for _, old := range indexed {
		for _, place := range old.Status.Copies {
			if slices.Contains(s.unheard, place.MachineName) || s.bucketErr != nil && place.URL == backup.URL(s.bucket, old.Name) {
				s.addCopy(old.Name, old.Spec, place)
			}
		}
	}
}

// names lists those found, newest first.
func (s *survey) names() []string {
	return slices.SortedFunc(maps.Keys(s.found), func(a, b string) int { return backup.Compare(b, a) })
}

// doubts says which places could not be asked, as clauses to add to a sentence.
func (s *survey) doubts() (text string) {
	if s.bucketErr != nil {
		text = "; " + hub.Tame(s.bucketErr.Error())
	}
	for _, name := range s.unheard {
		text += fmt.Sprintf("; %s cannot be asked", v1.MachineObject(name))
	}
	return text
}
