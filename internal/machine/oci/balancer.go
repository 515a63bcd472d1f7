package oci

import (
	"context"
	"errors"
	"fmt"
	"slices"

	nlb "github.com/oracle/oci-go-sdk/v65/networkloadbalancer"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/cloud/oci"
	"stockman.dev/stockman/internal/optional"
)

// apiName is that of the listener and of the backend set.
const apiName = "kubernetes-api"

// The health check only connects, since a hardened API answers nobody anonymous.
const (
	checkEveryMillis = 5000
	checkRetries     = 2
)

// The states of a load balancer that mean something to Stockman.
const (
	Active   = string(nlb.LifecycleStateActive)
	Failed   = string(nlb.LifecycleStateFailed)
	Deleting = string(nlb.LifecycleStateDeleting)
)

// Balancer is the network load balancer of the cluster's API.
type Balancer struct {
	ID, State string
	// Details are OCI's words on its state.
	Details string
	// Address is empty until it has one.
	Address string
	// Backends holds the OCIDs of their instances.
	Backends []string
}

// Balancer returns the cluster's, or nil. known is the OCID of the last that was seen, if any.
func (s *Site) Balancer(ctx context.Context, known string) (*Balancer, error) {
	if known != "" {
		if found, err := s.balancer(ctx, known); found != nil || err != nil && oci.Code(err) != oci.NotFound {
			return found, err
		}
	}
	all, err := oci.List(func(page *string) ([]nlb.NetworkLoadBalancerSummary, *string, error) {
		answer, err := s.balancers.ListNetworkLoadBalancers(ctx, nlb.ListNetworkLoadBalancersRequest{CompartmentId: &s.spec.CompartmentID, Page: page})
		return answer.Items, answer.OpcNextPage, err
	})
	for _, b := range all {
		if s.owner.Owns(b.FreeformTags) && b.LifecycleState != nlb.LifecycleStateDeleted {
			return s.balancer(ctx, optional.Value(b.Id))
		}
	}
	return nil, err
}

func (s *Site) balancer(ctx context.Context, id string) (*Balancer, error) {
	b, err := s.balancers.GetNetworkLoadBalancer(ctx, nlb.GetNetworkLoadBalancerRequest{NetworkLoadBalancerId: &id})
	if err != nil || b.LifecycleState == nlb.LifecycleStateDeleted {
		return nil, oci.Explain(err)
	} else if !s.owner.Owns(b.FreeformTags) {
		return nil, lostTag("load balancer", id, s.owner)
	}
	found := &Balancer{ID: id, State: string(b.LifecycleState), Details: optional.Value(b.LifecycleDetails)}
	// A public one has a private address too.
	if at := slices.IndexFunc(b.IpAddresses, func(a nlb.IpAddress) bool { return optional.Value(a.IsPublic) != optional.Value(b.IsPrivate) }); at >= 0 {
		found.Address = optional.Value(b.IpAddresses[at].IpAddress)
	}
	for _, backend := range b.BackendSets[apiName].Backends {
		found.Backends = append(found.Backends, optional.Value(backend.TargetId))
	}
	return found, nil
}

// CreateBalancer asks for one with no backends. after is the OCID of the one that it replaces, if any.
func (s *Site) CreateBalancer(ctx context.Context, network *oci.Network, after string) error {
	subnets := network.Subnets[v1.OCISubnetEndpoint]
	if len(subnets) == 0 {
		return cloud.Invalid.Mark(fmt.Errorf("the network has no subnet with the role %s", v1.OCISubnetEndpoint))
	}
	details := nlb.CreateNetworkLoadBalancerDetails{
		CompartmentId: &s.spec.CompartmentID, DisplayName: new(s.owner.Name + "-api"), FreeformTags: s.owner.Tags(), SubnetId: &subnets[0].ID,
		IsPrivate: new(s.spec.LoadBalancer == v1.OCILoadBalancerPrivate || s.spec.LoadBalancer == "" && !subnets[0].Public),
		Listeners: map[string]nlb.ListenerDetails{apiName: {
			Name: new(apiName), DefaultBackendSetName: new(apiName), Port: new(v1.OCIBalancerPort), Protocol: nlb.ListenerProtocolsTcp,
		}},
		// With the source preserved, a control plane could not reach itself through it.
		BackendSets: map[string]nlb.BackendSetDetails{apiName: {
			Policy: nlb.NetworkLoadBalancingPolicyFiveTuple, IsPreserveSource: new(false),
			HealthChecker: &nlb.HealthChecker{Protocol: nlb.HealthCheckProtocolsTcp, Port: &s.apiPort, IntervalInMillis: new(checkEveryMillis), Retries: new(checkRetries)},
		}},
	}
	return s.owner.Create("load balancer "+after, func(token *string) error {
		return oci.Err(s.balancers.CreateNetworkLoadBalancer(ctx, nlb.CreateNetworkLoadBalancerRequest{CreateNetworkLoadBalancerDetails: details, OpcRetryToken: token}))
	})
}

// SetBackends makes some instances a balancer's only ones, and returns the OCID of the work request.
func (s *Site) SetBackends(ctx context.Context, balancer string, instances []string) (work string, err error) {
	details := nlb.UpdateBackendSetDetails{
		Policy: new(string(nlb.NetworkLoadBalancingPolicyFiveTuple)), IsPreserveSource: new(false), Backends: []nlb.BackendDetails{},
		HealthChecker: &nlb.HealthCheckerDetails{Protocol: nlb.HealthCheckProtocolsTcp, Port: &s.apiPort, IntervalInMillis: new(checkEveryMillis), Retries: new(checkRetries)},
	}
	for _, id := range instances {
		details.Backends = append(details.Backends, nlb.BackendDetails{TargetId: &id, Port: &s.apiPort})
	}
	answer, err := s.balancers.UpdateBackendSet(ctx, nlb.UpdateBackendSetRequest{NetworkLoadBalancerId: &balancer, BackendSetName: new(apiName), UpdateBackendSetDetails: details})
	return optional.Value(answer.OpcWorkRequestId), oci.Explain(err)
}

// Failure returns what a balancer's work request has failed with, if it has.
func (s *Site) Failure(ctx context.Context, work string) error {
	answer, err := s.balancers.ListWorkRequestErrors(ctx, nlb.ListWorkRequestErrorsRequest{WorkRequestId: &work, CompartmentId: &s.spec.CompartmentID})
	if err != nil || len(answer.Items) == 0 {
		return oci.Explain(err)
	}
	return errors.New(optional.Value(answer.Items[0].Code) + ": " + optional.Value(answer.Items[0].Message))
}

// DeleteBalancer deletes one that Balancer has returned.
func (s *Site) DeleteBalancer(ctx context.Context, id string) error {
	return oci.Err(s.balancers.DeleteNetworkLoadBalancer(ctx, nlb.DeleteNetworkLoadBalancerRequest{NetworkLoadBalancerId: &id}))
}
