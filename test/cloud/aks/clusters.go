package aksfake

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	sdk "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v6"
	"github.com/google/uuid"

	"stockman.dev/stockman/internal/optional"
)

// cluster keeps its pools apart from its ManagedCluster.
type cluster struct {
	sdk.ManagedCluster
	extras
	pools    map[string]*pool
	endpoint string
	ca       []byte
}

// extras is what a cluster or a pool has that the SDK's types lack.
type extras struct {
	// unknown holds properties that are newer than the SDK. Like any other, one that a PUT omits is lost.
	unknown map[string]json.RawMessage
	failure *problem
}

type envelope struct {
	Properties map[string]json.RawMessage `json:"properties"`
}

// decode reads a PUT.
func decode[T any](r *http.Request) (sent T, rest extras, refused answer) {
	body, err := io.ReadAll(r.Body)
	var all envelope
	if err = cmp.Or(err, json.Unmarshal(body, &sent), json.Unmarshal(body, &all)); err != nil || all.Properties == nil {
		return sent, rest, invalid("UnmarshalError", "The request has no valid properties: %v", err)
	}
	known := convert[envelope](sent).Properties
	maps.DeleteFunc(all.Properties, func(key string, value json.RawMessage) bool { return known[key] != nil || string(value) == "null" })
	return sent, extras{unknown: all.Properties}, answer{}
}

// render adds the extras to an object. Only later versions of the API say why it failed.
func (e extras) render(r *http.Request, object any) map[string]json.RawMessage {
	whole, inner := convert[map[string]json.RawMessage](object), convert[envelope](object).Properties
	maps.Copy(inner, e.unknown)
	if e.failure != nil && r.URL.Query().Get("api-version") >= "2025-04-01" {
		inner["status"] = convert[json.RawMessage](map[string]*problem{"provisioningError": e.failure})
	}
	whole["properties"] = convert[json.RawMessage](inner)
	return whole
}

func (f *Fake) etag() *string {
	f.serial++
	return new(fmt.Sprint("etag-", f.serial))
}

// precondition checks a request's ETags. etag is nil for what does not exist.
func precondition(r *http.Request, etag *string) answer {
	if match := r.Header.Get("If-Match"); match != "" && match != optional.Value(etag) || r.Header.Get("If-None-Match") == "*" && etag != nil {
		return answer{http.StatusPreconditionFailed, problem{"PreconditionFailed", "The ETag does not match the resource's."}}
	}
	return answer{}
}

func atRest(state *string) bool { return *state == succeeded || *state == failed }

// idle refuses an operation while there is one on the cluster, or on any of the given pools.
func (c *cluster) idle(pools ...*pool) answer {
	if !atRest(c.Properties.ProvisioningState) || slices.ContainsFunc(pools, func(p *pool) bool { return p != nil && !atRest(p.ProvisioningState) }) {
		return answer{http.StatusConflict, problem{"OperationNotAllowed", "Operation is not allowed: Another operation is in progress, please wait for it to finish."}}
	}
	if *c.Properties.PowerState.Code == sdk.CodeStopped {
		return invalid("OperationNotAllowed", "Operations are not allowed on a stopped cluster.")
	}
	return answer{}
}

// operate sets a provisioning state for a while. The end does not come if a deletion has overtaken it.
func (f *Fake) operate(state **string, e *extras, phase string, takes time.Duration, end func()) {
	mine, failure := &phase, f.failure
	*state, e.failure, f.failure = mine, nil, nil
	f.After(takes, func() {
		if *state != mine {
			return
		}
		if *state, e.failure = new(failed), failure; failure == nil {
			*state = new(succeeded)
			end()
		}
	})
}

func (c *cluster) sortedPools() []*pool {
	return slices.SortedFunc(maps.Values(c.pools), func(a, b *pool) int { return strings.Compare(a.name, b.name) })
}

func (c *cluster) whole() sdk.ManagedCluster {
	whole := convert[sdk.ManagedCluster](c.ManagedCluster)
	for _, p := range c.sortedPools() {
		profile := convert[*sdk.ManagedClusterAgentPoolProfile](p.poolProperties)
		profile.Name = &p.name
		whole.Properties.AgentPoolProfiles = append(whole.Properties.AgentPoolProfiles, profile)
	}
	return whole
}

// clusterAt returns the cluster that a path lies under.
func (f *Fake) clusterAt(r *http.Request) *cluster {
	return f.clusters[strings.ToLower(strings.Join(strings.Split(r.URL.Path, "/")[:9], "/"))]
}

func (f *Fake) getCluster(r *http.Request) answer {
	if c := f.clusterAt(r); c != nil {
		return answer{http.StatusOK, c.render(r, c.whole())}
	}
	return notFound(r.URL.Path)
}

// upgradeProfile offers the later patches of a cluster's minor, and those of the next.
func (f *Fake) upgradeProfile(r *http.Request) answer {
	c := f.clusterAt(r)
	if c == nil {
		return notFound(r.URL.Path)
	}
	profile := &sdk.ManagedClusterPoolUpgradeProfile{KubernetesVersion: c.Properties.CurrentKubernetesVersion}
	for _, version := range offered {
		if have := *profile.KubernetesVersion; older(have, version) && minor(version) <= minor(have)+1 {
			profile.Upgrades = append(profile.Upgrades, &sdk.ManagedClusterPoolUpgradeProfileUpgradesItem{KubernetesVersion: &version})
		}
	}
	return answer{http.StatusOK, sdk.ManagedClusterUpgradeProfile{Properties: &sdk.ManagedClusterUpgradeProfileProperties{ControlPlaneProfile: profile}}}
}

func (f *Fake) putCluster(r *http.Request) answer {
	sent, rest, refused := decode[sdk.ManagedCluster](r)
	c, status := f.clusterAt(r), http.StatusOK
	if refused = first(refused, precondition(r, optional.Value(c).ETag)); refused.status != 0 {
		return refused
	}
	if c == nil {
		status, refused = http.StatusCreated, f.createCluster(r.URL.Path, sent)
	} else if refused = c.idle(c.sortedPools()...); refused.status == 0 {
		refused = f.updateCluster(c, sent)
	}
	if refused.status != 0 {
		return refused
	}
	c = f.clusterAt(r)
	c.unknown = rest.unknown
	return answer{status, c.render(r, c.whole())}
}

func (f *Fake) createCluster(id string, sent sdk.ManagedCluster) answer {
	p, name := sent.Properties, path.Base(id)
	p.KubernetesVersion = cmp.Or(p.KubernetesVersion, new(defaultVersion))
	p.CurrentKubernetesVersion = new(resolve(*p.KubernetesVersion))
	p.NodeResourceGroup = cmp.Or(p.NodeResourceGroup, new("MC_"+strings.Split(id, "/")[4]+"_"+name+"_"+optional.Value(sent.Location)))
	defaultCluster(&sent)
	if refused := first(f.checkNewCluster(name, sent), f.checkCluster(sent)); refused.status != 0 {
		return refused
	}

	c := &cluster{ManagedCluster: sent, pools: map[string]*pool{}}
	for _, profile := range p.AgentPoolProfiles {
		made := &pool{name: optional.Value(profile.Name), poolProperties: convert[poolProperties](profile)}
		if refused := f.checkNewPool(c, made); refused.status != 0 {
			return refused
		}
		c.pools[made.name] = made
	}
	if !c.hasSystemPool(nil) {
		return invalid("MustDefineAtLeastOneSystemPool", "Must define at least one system pool.")
	}

	c.ID, c.Name, c.Type, c.ETag = &id, &name, new(clusterType), f.etag()
	p.AgentPoolProfiles, p.PowerState = nil, &sdk.PowerState{Code: new(sdk.CodeRunning)}
	if *c.Identity.Type == sdk.ResourceIdentityTypeSystemAssigned {
		c.Identity.PrincipalID = new(uuid.NewSHA1(uuid.Nil, []byte(id)).String())
	}
	c.endpoint, c.ca = f.Endpoint()
	f.clusters[strings.ToLower(id)] = c
	f.store(clusterType, id, resource{Location: *c.Location, Tags: valMap(c.Tags)})
	nodes := groupsPath + *p.NodeResourceGroup
	f.store(groupType, nodes, resource{Location: *c.Location, Tags: valMap(c.Tags), Properties: properties{ProvisioningState: succeeded}})
	if c.sortedPools()[0].VnetSubnetID == nil {
		f.store(networkType, nodes+"/providers/"+networkType+"/aks-vnet", resource{Location: *c.Location})
	}
	f.operate(&p.ProvisioningState, &c.extras, creating, 5*time.Minute, func() {})
	for _, made := range c.pools {
		made.ETag = f.etag()
		f.operate(&made.ProvisioningState, &made.extras, creating, 5*time.Minute, func() {})
	}
	return answer{}
}

func (f *Fake) updateCluster(c *cluster, sent sdk.ManagedCluster) answer {
	p, old := sent.Properties, c.Properties
	p.KubernetesVersion = cmp.Or(p.KubernetesVersion, old.KubernetesVersion)
	version := move(*old.CurrentKubernetesVersion, *p.KubernetesVersion)
	p.CurrentKubernetesVersion, p.PowerState = &version, old.PowerState
	defaultCluster(&sent)
	if refused := first(f.checkCluster(sent), checkClusterChange(c, sent)); refused.status != 0 {
		return refused
	}
	phase, rolled := "Updating", []*pool{}
	if version != *old.CurrentKubernetesVersion {
		phase = "Upgrading"
	}
	for _, has := range c.sortedPools() {
		// A pool goes along with the control plane unless it is sent with the version that it has.
		asked := version
		for _, profile := range p.AgentPoolProfiles {
			if optional.Value(profile.Name) == has.name && profile.OrchestratorVersion != nil {
				asked = move(*has.CurrentOrchestratorVersion, *profile.OrchestratorVersion)
			}
		}
		switch refused := checkSkew(asked, version); {
		case asked != *has.CurrentOrchestratorVersion && asked != version:
			return invalid("NotAllAgentPoolOrchestratorVersionSpecifiedAndUnchanged", "Pools' versions must be unchanged, or the control plane's.")
		case refused.status != 0:
			return refused
		case asked != *has.CurrentOrchestratorVersion:
			rolled = append(rolled, has)
		}
	}

	c.Tags, c.SKU, c.Properties, c.ETag, p.AgentPoolProfiles = sent.Tags, sent.SKU, p, f.etag(), nil
	f.store(clusterType, *c.ID, resource{Location: *c.Location, Tags: valMap(c.Tags)})
	f.operate(&p.ProvisioningState, &c.extras, phase, 3*time.Minute, func() {
		for _, has := range rolled {
			has.OrchestratorVersion, has.CurrentOrchestratorVersion = &version, &version
			has.rolls++
		}
	})
	return answer{}
}

// deleteCluster overtakes any other operation.
func (f *Fake) deleteCluster(r *http.Request) answer {
	c := f.clusterAt(r)
	if c == nil {
		return answer{status: http.StatusNoContent}
	}
	if *c.Properties.ProvisioningState != deleting {
		f.operate(&c.Properties.ProvisioningState, &c.extras, deleting, 4*time.Minute, func() { f.remove(*c.ID) })
	}
	return answer{status: http.StatusAccepted}
}

// StaticToken is in the kubeconfig of a cluster that has no Entra ID, and never expires.
const StaticToken = "a-static-token-of-the-cluster"

func (f *Fake) userCredential(r *http.Request) answer {
	c := f.clusterAt(r)
	if c == nil {
		return notFound(r.URL.Path)
	} else if *c.Properties.ProvisioningState == creating {
		return invalid("ControlPlaneNotFound", "The control plane could not be found.")
	}
	user := "{token: " + StaticToken + "}"
	if c.Properties.AADProfile != nil {
		user = "{exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: kubelogin, args: [get-token, --server-id, " + apiServers + "]}}"
	}
	file := fmt.Appendf(nil, "apiVersion: v1\nkind: Config\nclusters: [{name: %q, cluster: {server: %q, certificate-authority-data: %q}}]\nusers: [{name: clusterUser, user: %s}]\n",
		*c.Name, c.endpoint, base64.StdEncoding.EncodeToString(c.ca), user)
	return answer{http.StatusOK, sdk.CredentialResults{Kubeconfigs: []*sdk.CredentialResult{{Name: new("clusterUser"), Value: file}}}}
}
