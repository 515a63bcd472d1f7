package aksfake

import (
	"cmp"
	"encoding/json"
	"net/http"
	"path"
	"slices"
	"time"

	sdk "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v6"

	"stockman.dev/stockman/internal/optional"
)

type poolProperties = sdk.ManagedClusterAgentPoolProfileProperties

type pool struct {
	poolProperties
	extras
	name  string
	rolls int
}

func (p *pool) whole(r *http.Request, c *cluster) map[string]json.RawMessage {
	return p.render(r, sdk.AgentPool{ID: new(*c.ID + "/agentPools/" + p.name), Name: &p.name, Properties: &p.poolProperties})
}

func (c *cluster) hasSystemPool(besides *pool) bool {
	return slices.ContainsFunc(c.sortedPools(), func(p *pool) bool {
		return p != besides && *p.Mode == sdk.AgentPoolModeSystem && optional.Value(p.ProvisioningState) != deleting
	})
}

func (f *Fake) listPools(r *http.Request) answer {
	c := f.clusterAt(r)
	if c == nil {
		return notFound(r.URL.Path)
	}
	var all []map[string]json.RawMessage
	for _, p := range c.sortedPools() {
		all = append(all, p.whole(r, c))
	}
	return page(r, all)
}

func (f *Fake) getPool(r *http.Request) answer {
	c := f.clusterAt(r)
	if p := optional.Value(c).pools[path.Base(r.URL.Path)]; p != nil {
		return answer{http.StatusOK, p.whole(r, c)}
	}
	return notFound(r.URL.Path)
}

func (f *Fake) putPool(r *http.Request) answer {
	c, name := f.clusterAt(r), path.Base(r.URL.Path)
	if c == nil {
		return notFound(r.URL.Path)
	}
	sent, rest, refused := decode[sdk.AgentPool](r)
	old := c.pools[name]
	if refused = first(refused, precondition(r, optional.Value(old).ETag), c.idle(old)); refused.status != 0 {
		return refused
	}
	p := &pool{poolProperties: *sent.Properties, extras: rest, name: name}
	status, phase, end := http.StatusCreated, creating, func() {}
	if old == nil {
		refused = f.checkNewPool(c, p)
	} else {
		status, phase, p.rolls = http.StatusOK, "Updating", old.rolls
		p.OrchestratorVersion, p.CurrentOrchestratorVersion = cmp.Or(p.OrchestratorVersion, old.OrchestratorVersion), old.CurrentOrchestratorVersion
		defaultPool(p)
		version := move(*old.CurrentOrchestratorVersion, *p.OrchestratorVersion)
		refused = first(checkPool(p), checkPoolChange(c, old, p, version))
		if version != *old.CurrentOrchestratorVersion {
			phase, end = "Upgrading", func() { p.CurrentOrchestratorVersion, p.rolls = &version, p.rolls+1 }
		}
		// New bounds take a pool with them.
		if optional.Value(p.EnableAutoScaling) && refused.status == 0 {
			p.Count = new(min(max(*p.Count, *p.MinCount), *p.MaxCount))
		}
	}
	if refused.status != 0 {
		return refused
	}
	c.pools[name], p.ETag, c.ETag = p, f.etag(), f.etag()
	f.operate(&p.ProvisioningState, &p.extras, phase, 3*time.Minute, end)
	return answer{status, p.whole(r, c)}
}

func (f *Fake) deletePool(r *http.Request) answer {
	c := f.clusterAt(r)
	p := optional.Value(c).pools[path.Base(r.URL.Path)]
	if p == nil {
		return answer{status: http.StatusNoContent}
	}
	if refused := first(c.idle(p), rule(c.hasSystemPool(p), "OperationNotAllowed", "There has to be at least one system agent pool.")); refused.status != 0 {
		return refused
	}
	f.operate(&p.ProvisioningState, &p.extras, deleting, 2*time.Minute, func() { delete(c.pools, p.name) })
	return answer{status: http.StatusAccepted}
}
