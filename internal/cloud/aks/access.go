package aks

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	sdk "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v6"
	"github.com/google/uuid"

	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/optional"
)

// These IDs are the same in every tenant of every one of Azure's clouds.
const (
	// apiServerScope is that of the application that all AKS API servers share.
	apiServerScope = "6dae42f8-4368-4678-94ff-3960e28e3630/.default"
	// clusterAdminRole is Azure Kubernetes Service RBAC Cluster Admin.
	clusterAdminRole = "b1ff04bb-8a4e-4dc4-8eb5-8693973ce19b"
	// networkRole is Network Contributor.
	networkRole = "4d97b98b-1d4f-4787-a291-c67834d212e7"
)

const assignmentsPath = "/providers/Microsoft.Authorization/roleAssignments"

// Token implements cloud.Driver. It never falls back on a cluster's static credentials.
func (d *driver) Token(ctx context.Context, t cloud.Target, state *cloud.State) (string, time.Time, error) {
	if o, _ := state.Detail.(*observed); o != nil && o.cluster != nil && !optional.Value(o.entra().Managed) {
		return "", time.Time{}, cloud.Invalid.Mark(errors.New("the cluster has no managed Entra ID integration, so it takes no short-lived token; " +
			"set spec.aks.aadProfile to {} to turn that on, which cannot be undone, or install its agent with stockman import"))
	}
	s, err := d.session(ctx, t.Spec.AKS)
	if err != nil {
		return "", time.Time{}, err
	}
	token, err := s.credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{apiServerScope}})
	return token.Token, token.ExpiresOn, explain(err)
}

func (o *observed) entra() sdk.ManagedClusterAADProfile {
	return optional.Value(o.cluster.Properties.AADProfile)
}

// managesEntra is false for an adopted cluster, unless its spec asks.
func (s site) managesEntra() bool { return !s.spec.Adopt || s.spec.AADProfile != nil }

// caller returns the credentials' object ID, which their own token holds.
func (s *session) caller(ctx context.Context) (string, error) {
	// These options are the clients', so the token is one that is cached already.
	token, err := s.credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{s.audience + "/.default"}, EnableCAE: true})
	if err != nil {
		return "", err
	}
	var claims struct{ OID string }
	if parts := strings.Split(token.Token, "."); len(parts) == 3 {
		if body, err := base64.RawURLEncoding.DecodeString(parts[1]); err == nil && json.Unmarshal(body, &claims) == nil && uuid.Validate(claims.OID) == nil {
			return claims.OID, nil
		}
	}
	return "", errors.New("the token from Entra ID does not say whose it is")
}

// grant is a role that someone needs.
type grant struct {
	object, action  string
	at              ref
	role, principal string
}

type assignment struct {
	RoleDefinitionID string `json:"roleDefinitionId"`
	PrincipalID      string `json:"principalId"`
	PrincipalType    string `json:"principalType"`
	Description      string `json:"description"`
}

// assignmentRef is named from the Target's ID, since an assignment can have no tags.
func (s site) assignmentRef(scope string, parts ...string) ref {
	return ref{id: scope + assignmentsPath + "/" + uuid.MustParse(s.target.Token(parts...)).String(), api: roleAPI}
}

func (s site) subnetAssignment() ref { return s.assignmentRef(s.subnetID(), networkRole) }

// inSubnet reports whether the spec names a subnet that the cluster really uses.
func (o *observed) inSubnet() bool {
	return o.spec.Subnet != nil && slices.ContainsFunc(o.nodes, func(p pool) bool { return strings.EqualFold(optional.Value(p.VnetSubnetID), o.subnetID()) })
}

// readGrants finds those that are lacking. One that is inherited, or held through a group, will do.
func (o *observed) readGrants(ctx context.Context) error {
	var needed []grant
	if own := optional.Value(optional.Value(o.cluster.Identity).PrincipalID); own != "" && o.inSubnet() && !o.spec.Adopt {
		needed = append(needed, grant{"subnet " + o.spec.Subnet.Name, "make the cluster a Network Contributor", o.subnetAssignment(), networkRole, own})
	}
	if o.managesEntra() && optional.Value(o.entra().EnableAzureRBAC) {
		caller, err := o.caller(ctx)
		if err != nil {
			return err
		}
		needed = append(needed, grant{"cluster", "make the credentials its RBAC Cluster Admin", o.assignmentRef(o.clusterID(), clusterAdminRole, caller), clusterAdminRole, caller})
	}
	for _, g := range needed {
		all := ref{g.at.id[:strings.LastIndex(g.at.id, "/")], roleAPI, "atScope() and assignedTo('" + g.principal + "')"}
		held, err := list[assignment](ctx, o.session, all)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(held, func(a resource[assignment]) bool { return strings.HasSuffix(a.Properties.RoleDefinitionID, g.role) }) {
			o.grants = append(o.grants, g)
		}
	}
	return nil
}

func (p *plan) access() {
	for _, g := range p.grants {
		p.add(g.object, g.action, func(ctx context.Context) error {
			// With its type given, Azure takes a principal that is too new to be found.
			return p.put(ctx, g.at, resource[assignment]{Properties: assignment{
				"/subscriptions/" + p.subscription + "/providers/Microsoft.Authorization/roleDefinitions/" + g.role,
				g.principal, "ServicePrincipal", cloud.OwnerTag + "=" + p.target.ID,
			}})
		})
	}

	have, groups := p.entra(), optional.Value(p.spec.AADProfile).AdminGroupObjectIDs
	// An adopted cluster that has Entra ID keeps its way of authorising.
	if p.managesEntra() && (!optional.Value(have.Managed) || !p.spec.Adopt && !optional.Value(have.EnableAzureRBAC)) {
		gone := azcore.NullValue[*string]()
		p.set("turn on Entra ID and Azure RBAC", sdk.ManagedClusterProperties{AADProfile: &sdk.ManagedClusterAADProfile{
			Managed: new(true), EnableAzureRBAC: new(true), ClientAppID: gone, ServerAppID: gone, ServerAppSecret: gone,
		}})
	}
	lower := func(ids []string) []string { return strings.Fields(strings.ToLower(strings.Join(ids, " "))) }
	if (groups != nil || !p.spec.Adopt) && !cloud.SameSet(lower(groups), lower(vals(have.AdminGroupObjectIDs))) {
		p.set("set its admin groups to "+cmp.Or(strings.Join(groups, ", "), "none"),
			sdk.ManagedClusterProperties{AADProfile: &sdk.ManagedClusterAADProfile{AdminGroupObjectIDs: ptrs(groups)}})
	}
	if want := p.spec.DisableLocalAccounts; want != nil && *want != optional.Value(p.cluster.Properties.DisableLocalAccounts) {
		p.set(fmt.Sprintf("turn %s local accounts", onOff(!*want)), sdk.ManagedClusterProperties{DisableLocalAccounts: want})
	}
}
