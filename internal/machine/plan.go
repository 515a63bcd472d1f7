// Package machine says which Machines a cluster's pools ask for. Its
// subpackages are where hosts come from.
package machine

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
)

// Changes are the writes that would make a cluster's Machines match its pools.
type Changes struct {
	Create, Update, Delete []Change
	// Held are deletions that must wait, mostly for a replacement to be a Node.
	Held []Change
	// Pools names, in order, the pools that have a write to be made. The engine
	// holds work back for those, so nothing that may last puts a pool here.
	Pools []string
	// Problems say why pools cannot be satisfied, each with its remedy.
	Problems []string
	// Awaited names the deleted Machines that must be gone before a pool can make one.
	Awaited []string
	// Again is when the plan may change through time alone; zero if never.
	Again time.Time
}

// Change is a Machine as it is to be written, and why.
type Change struct {
	*v1.Machine
	Reason string
}

// Awaits reports whether a pool is waiting for a deleted Machine's name or host.
func (c Changes) Awaits(name string) bool { return slices.Contains(c.Awaited, name) }

// Surroundings are what a plan depends on outside its cluster.
type Surroundings struct {
	// Templates and Neighbours are the namespace's MachineTemplates, and the
	// Machines of its other clusters.
	Templates  []v1.MachineTemplate
	Neighbours []v1.Machine
	// Started is when the server started. No ill health before it counts.
	Now, Started time.Time
}

// Plan is that of a cluster with no templates, at no particular time.
func Plan(cluster *v1.Cluster, machines []v1.Machine) Changes {
	return Surroundings{}.Plan(cluster, machines)
}

// Plan compares a cluster's pools with its Machines, and changes neither. One
// that a user added belongs to no pool, and is left alone. A deleted one counts
// towards no pool, so a choice that has been acted on is never made again.
func (s Surroundings) Plan(cluster *v1.Cluster, machines []v1.Machine) Changes {
	if cluster.DeletionTimestamp != nil {
		return Changes{}
	}
	p := &planner{
		Surroundings: s, cluster: cluster, staying: map[string]*v1.Machine{}, holders: map[claim]*v1.Machine{},
		surplus: map[string]surplus{}, inTheWay: map[string]string{},
	}
	for i := range machines {
		p.machines = append(p.machines, &machines[i])
		p.hold(&machines[i])
	}
	missing := p.matchListed()
	groups := p.matchOthers()
	for _, g := range groups {
		p.shrink(g)
	}
	for _, want := range missing {
		p.addListed(want)
	}
	for _, g := range groups {
		p.grow(g)
	}
	p.update()
	p.remove()
	// A frozen cluster's spec is older than its machines, and so cannot say which it needs.
	if cluster.Spec.Paused || engine.AgentAhead.Holds(cluster) {
		return Changes{Problems: p.Problems, Awaited: p.Awaited}
	}
	for _, g := range groups {
		p.replaceUnhealthy(g)
	}
	pending := map[string]bool{}
	for _, change := range slices.Concat(p.Create, p.Update, p.Delete) {
		pending[poolOf(change.Machine)] = true
	}
	p.Pools = slices.Sorted(maps.Keys(pending))
	return p.Changes
}

type planner struct {
	Surroundings
	Changes
	cluster  *v1.Cluster
	machines []*v1.Machine
	// staying holds, by name, each Machine that is to remain or be made, as it is to be.
	staying map[string]*v1.Machine
	// holders includes Machines that are being deleted or are to be made.
	holders map[claim]*v1.Machine
	// surplus says why shrinking chose a Machine.
	surplus map[string]surplus
	// inTheWay says why a Machine must go before the one that follows it is made.
	inTheWay map[string]string
	// short are the pools that lack machines which they cannot make.
	short []*v1.Pool
}

func (p *planner) problem(pool, format string, args ...any) {
	p.Problems = append(p.Problems, "pool "+pool+": "+fmt.Sprintf(format, args...))
}

func (p *planner) hold(m *v1.Machine) {
	for _, c := range claimsOf(m) {
		p.holders[c] = m
	}
}

func (p *planner) create(m *v1.Machine, reason string) {
	p.Create, p.staying[m.Name] = append(p.Create, Change{m, reason}), m
	p.hold(m)
}

// keep gives have the pool and spec of want, but for what is the user's or is fixed.
func (p *planner) keep(have, want *v1.Machine) {
	next := *have
	next.Labels = maps.Clone(have.Labels)
	next.Labels[v1.LabelPool], next.Spec = poolOf(want), *want.Spec.DeepCopy()
	next.Spec.NodeName, next.Spec.Drained = have.Spec.NodeName, have.Spec.Drained
	if have.Spec.Local != nil {
		next.Spec.Local.Stopped = have.Spec.Local.Stopped
	}
	p.staying[have.Name] = &next
}

// unclaimed reports whether a Machine is a pool's, and has no place so far.
func (p *planner) unclaimed(m *v1.Machine) bool {
	return m != nil && poolOf(m) != "" && m.DeletionTimestamp == nil && p.staying[m.Name] == nil
}

// matchListed finds the Machine of each listed host, and returns those that have none.
func (p *planner) matchListed() (missing []*v1.Machine) {
	wanted := listed(p.cluster)
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		want, found := wanted[name], false
		for _, c := range claimsOf(want) {
			if have := p.holders[c]; !found && p.unclaimed(have) && sameHost(want, have) {
				p.keep(have, want)
				found = true
			}
		}
		if !found {
			missing = append(missing, want)
		}
	}
	return missing
}

// matchOthers places the Machines of join pools, of counted pools and of no pool.
func (p *planner) matchOthers() []*group {
	var groups []*group
	for i := range p.cluster.Spec.SelfManaged.Pools {
		switch pool := &p.cluster.Spec.SelfManaged.Pools[i]; {
		case pool.Counted():
			groups = append(groups, p.gather(pool))
		case pool.Join != nil:
			want := ofHost(p.cluster, pool, v1.Host{})
			want.Spec.Join = pool.Join
			for _, m := range p.machines {
				if p.unclaimed(m) && poolOf(m) == pool.Name && m.Spec.Join != nil {
					p.keep(m, want)
				}
			}
		}
	}
	for _, m := range p.machines {
		if poolOf(m) == "" && m.DeletionTimestamp == nil {
			p.staying[m.Name] = m
		}
	}
	return groups
}

// addListed makes a listed host's Machine, once no other has its name or host.
func (p *planner) addListed(want *v1.Machine) {
	free := true
	for _, c := range claimsOf(want) {
		holder := p.holders[c]
		switch {
		case holder == nil:
			continue
		case holder.DeletionTimestamp != nil:
			if !p.Awaits(holder.Name) {
				p.Awaited = append(p.Awaited, holder.Name)
			}
		case p.staying[holder.Name] == nil:
			p.inTheWay[holder.Name] = fmt.Sprintf("pool %s gives its %s to another machine", poolOf(want), c.kind)
		case slices.Contains(claimsOf(p.staying[holder.Name]), c):
			p.problem(poolOf(want), "machine %s already has the %s %s; remove that machine, or change the pool's host", holder.Name, c.kind, c.value)
			p.short = append(p.short, p.pool(poolOf(want)))
			return
		}
		free = false
	}
	if free {
		p.create(want, "pool "+poolOf(want)+" lists it")
	}
}

// pool returns nil if the cluster has none of that name.
func (p *planner) pool(name string) *v1.Pool {
	pools := p.cluster.Spec.SelfManaged.Pools
	if at := slices.IndexFunc(pools, func(pool v1.Pool) bool { return pool.Name == name }); at >= 0 {
		return &pools[at]
	}
	return nil
}

func (p *planner) update() {
	for _, have := range p.machines {
		switch next := p.staying[have.Name]; {
		case next == nil:
		case poolOf(next) != poolOf(have):
			p.Update = append(p.Update, Change{next.DeepCopy(), "it moves to pool " + poolOf(next)})
		case !slices.Equal(next.Spec.Roles, have.Spec.Roles):
			p.Update = append(p.Update, Change{next.DeepCopy(), "its roles become " + next.Spec.Roles.String()})
		case !equality.Semantic.DeepEqual(next.Spec, have.Spec):
			p.Update = append(p.Update, Change{next.DeepCopy(), "pool " + poolOf(next) + " has other settings for it"})
		}
	}
}
