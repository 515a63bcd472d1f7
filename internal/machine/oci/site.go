// Package oci makes a self-managed cluster's hosts, and its API's load balancer, in
// Oracle's cloud. It remembers nothing: what it has made it finds again by its tags.
package oci

import (
	"context"
	"fmt"
	"maps"
	"slices"

	nlb "github.com/oracle/oci-go-sdk/v65/networkloadbalancer"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/cloud/oci"
	"stockman.dev/stockman/internal/optional"
)

// Site is one cluster's part of a compartment. No method waits for the work that it starts.
type Site struct {
	client    *oci.Client
	balancers nlb.NetworkLoadBalancerClient
	owner     oci.Owner
	spec      *v1.OCISite
	apiPort   int
}

// Open makes no call. Until the Cluster's status has an ID, the Site owns nothing and must only be read.
func Open(session *oci.Session, c *v1.Cluster) (*Site, error) {
	spec := c.Spec.SelfManaged
	client, err := session.In(spec.OCI.Location)
	if err != nil {
		return nil, err
	}
	return &Site{
		client: client, balancers: nlb.NetworkLoadBalancerClient{BaseClient: client.Base("network-load-balancer-api.%s.oci", "20200501")},
		owner: oci.Owner{ID: optional.Value(c.Status.OCI).ID, Name: c.Name, Extra: spec.OCI.Tags}, spec: spec.OCI, apiPort: spec.API.Port(),
	}, nil
}

func (s *Site) plan() oci.NetworkPlan {
	return oci.NetworkPlan{
		Owner: s.owner, CompartmentID: s.spec.CompartmentID, Spec: s.spec.Network, Roles: append(s.spec.SubnetRoles(), v1.OCISubnetServiceLB),
		PublicAPI: new(s.spec.LoadBalancer != v1.OCILoadBalancerPrivate),
	}
}

// Network reads the VCN and its subnets, and lists what they lack.
func (s *Site) Network(ctx context.Context) (*oci.Network, error) {
	return s.client.Network(ctx, s.plan())
}

// DeleteNetwork starts the next step in deleting one that was made, and names what is left.
func (s *Site) DeleteNetwork(ctx context.Context) (left []string, err error) {
	return s.client.DeleteNetwork(ctx, s.plan())
}

// Describe gives a network as a spec would, by its OCIDs.
func Describe(n *oci.Network) v1.OCINetwork {
	described := v1.OCINetwork{VCN: &v1.OCIResource{ID: n.VCNID}}
	for _, role := range slices.Sorted(maps.Keys(n.Subnets)) {
		for _, subnet := range n.Subnets[role] {
			described.Subnets = append(described.Subnets, v1.OCISubnet{Role: role, OCIResource: v1.OCIResource{ID: subnet.ID}})
		}
	}
	return described
}

func lostTag(what, id string, owner oci.Owner) error {
	return fmt.Errorf("%s %s has lost its tag %s=%s, and so is left alone: put the tag back", what, id, cloud.OwnerTag, owner.ID)
}
