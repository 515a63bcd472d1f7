package eks

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/optional"
)

// A plan gathers Changes. One that is not first may refer to what does not exist yet, but only in its call.
type plan struct {
	cloud.Target
	*survey
	spec   *v1.EKS
	driver *driver

	changes, refusals []cloud.Change
	// next is the first of changes, if that is an update.
	next update
	// setback is why a deletion has failed before, if it has.
	setback error
}

// An update is a change of which EKS keeps a record, on a pool or else on the cluster.
type update struct {
	kind types.UpdateType
	pool string
}

type call func(context.Context, *session) error

// Changes lists what stands between a State and the spec.
func (d *driver) Changes(t cloud.Target, state *cloud.State) []cloud.Change {
	v, _ := state.Detail.(*survey)
	p := d.plan(t, v)
	return append(p.changes, p.refusals...)
}

// plan puts what is quick first, so that an upgrade which cannot finish does not hold up a resize.
func (d *driver) plan(t cloud.Target, v *survey) *plan {
	p := &plan{Target: t, survey: v, spec: t.Spec.EKS, driver: d}
	if v.cluster != nil && v.cluster.Status == types.ClusterStatusFailed {
		p.refuse("cluster", "repair", "EKS has given it up; delete this Cluster, and make it again")
		return p
	}
	p.planNetwork()
	p.planRole(v.clusterRole)
	p.planRole(v.nodeRole)

	version := cloud.Minor(t.Spec.KubernetesVersion)
	if v.cluster == nil {
		p.createCluster()
	} else {
		version = cloud.Minor(aws.ToString(v.cluster.Version))
		p.configureCluster()
	}
	missing, both, unlisted := cloud.DiffPools(t, p.spec.Pools, v.groups, func(g *group) string { return g.name })
	pools := p.configurePools(both)

	// EKS wants the pools level with the control plane before each step of its own.
	for _, step := range cloud.Steps(version, cloud.Minor(t.Spec.KubernetesVersion)) {
		missing = p.addPools(missing, version, false)
		for _, pool := range pools {
			p.catchUp(pool, version)
		}
		p.upgradeCluster(version, step)
		version = step
	}
	missing = p.addPools(missing, version, true)
	p.removePools(unlisted, missing)
	for _, pool := range pools {
		p.roll(pool, version)
	}
	p.removeTemplates()
	return p
}

// add returns the Change, which is valid until the next is added.
func (p *plan) add(object, action string, run call) *cloud.Change {
	// Names and tags keep a create from happening twice. A token that lasted longer than its
	// Change would make EKS ignore an edit that is undone and made again.
	token := rand.Text()
	p.changes = append(p.changes, cloud.Change{Object: object, Action: action, Call: func(ctx context.Context) error {
		s, err := p.driver.connect(ctx, p.Target)
		if err != nil {
			return err
		}
		s.token = &token
		return run(ctx, s)
	}})
	return &p.changes[len(p.changes)-1]
}

func (p *plan) update(u update, action string, run call) *cloud.Change {
	if len(p.changes) == 0 {
		p.next = u
	}
	if u.pool == "" {
		return p.add("cluster", action, run)
	}
	return p.add("pool "+u.pool, action, run)
}

// refuse holds up nothing else.
func (p *plan) refuse(object, action, why string) {
	p.refusals = append(p.refusals, cloud.Change{Object: object, Action: action, Refusal: why})
}

func isAmazons(key string) bool { return strings.HasPrefix(key, "aws:") }

func (p *plan) retag(object string, arn *string, diff cloud.MapDiff) {
	// Removals go first, since there may be only fifty.
	if len(diff.Remove) > 0 {
		p.add(object, "tags: "+cloud.MapDiff{Remove: diff.Remove}.String(), func(ctx context.Context, s *session) error {
			return second(s.eks.UntagResource(ctx, &eks.UntagResourceInput{ResourceArn: arn, TagKeys: diff.Remove}))
		})
	}
	if len(diff.Set) > 0 {
		p.add(object, "tags: "+cloud.MapDiff{Set: diff.Set}.String(), func(ctx context.Context, s *session) error {
			return second(s.eks.TagResource(ctx, &eks.TagResourceInput{ResourceArn: arn, Tags: diff.Set}))
		})
	}
}

// wireVersion turns any spelling into EKS's, such as 1.33.
func wireVersion(version string) *string {
	return optional.Of(strings.TrimPrefix(cloud.Minor(version), "v"))
}

func list(values []string) string { return cmp.Or(strings.Join(values, ", "), "none") }
