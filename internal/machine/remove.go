package machine

import (
	"cmp"
	"slices"

	v1 "stockman.dev/stockman/api/v1"
)

// vitalRoles are those that a cluster cannot be without.
var vitalRoles = []v1.Role{v1.RoleEtcd, v1.RoleControlPlane}

// remove deletes the pools' Machines that have no place. A deletion cannot be
// taken back, so one in service is held while its replacement may be on its way.
// A dead etcd member is not, since none can join until it has left.
func (p *planner) remove() {
	arriving := false
	for _, m := range p.staying {
		arriving = arriving || poolOf(m) != "" && !inService(m)
	}
	// Those that must go before their successors come, go one at a time.
	swapping := len(p.Awaited) > 0
	for _, m := range p.machines {
		if !p.unclaimed(m) {
			continue
		}
		swap := p.inTheWay[m.Name] != ""
		change := Change{m.DeepCopy(), cmp.Or(p.inTheWay[m.Name], p.surplus[m.Name].reason, p.whyUnwanted(m))}
		role, last := p.lastOfRole(m, swap)
		short := slices.IndexFunc(p.short, func(pool *v1.Pool) bool { return slices.ContainsFunc(pool.Roles, m.Spec.Roles.Has) })
		switch {
		case !inService(m):
			p.Delete = append(p.Delete, change)
			continue
		case last && swap && swapping: // the one before it is on its way
		case last:
			p.problem(poolOf(m), "machine %s is kept, since no other has the %s role; add one that has, under a new name", m.Name, role)
		case deadMember(m), !p.surplus[m.Name].doubtful && !arriving && short < 0 && (!swap || !swapping):
			p.Delete, swapping = append(p.Delete, change), swapping || swap
			continue
		case short >= 0 && !arriving:
			p.problem(poolOf(m), "machine %s is kept until pool %s has its machines; to go ahead, run: stockman machine remove %[1]s", m.Name, p.short[short].Name)
		}
		p.Held = append(p.Held, change)
	}
}

func (p *planner) whyUnwanted(m *v1.Machine) string {
	if p.pool(poolOf(m)) == nil {
		return "pool " + poolOf(m) + " has been removed"
	}
	return "pool " + poolOf(m) + " no longer lists it"
}

// lastOfRole returns a role that no machine would be left with. During a swap
// those that await their own turn still count.
func (p *planner) lastOfRole(m *v1.Machine, swap bool) (v1.Role, bool) {
	for _, role := range vitalRoles {
		covered := !m.Spec.Roles.Has(role) || swap && slices.ContainsFunc(p.machines, func(other *v1.Machine) bool {
			return other != m && other.DeletionTimestamp == nil && other.Spec.Roles.Has(role) &&
				!slices.ContainsFunc(p.Delete, func(c Change) bool { return c.Name == other.Name })
		})
		for _, other := range p.staying {
			if covered = covered || other.Spec.Roles.Has(role); covered {
				break
			}
		}
		if !covered {
			return role, true
		}
	}
	return "", false
}
