// Package oke drives clusters in Oracle's Kubernetes Engine.
package oke

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"time"

	ce "github.com/oracle/oci-go-sdk/v65/containerengine"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/cloud/oci"
	"stockman.dev/stockman/internal/optional"
)

type driver struct{ session *oci.Session }

// Open returns the driver for an account.
func Open(account cloud.Account) (cloud.Driver, error) {
	session, err := oci.Open(account)
	if err != nil {
		return nil, err
	}
	return driver{session}, nil
}

// site is one cluster's place in OCI, and the clients that reach it.
type site struct {
	cloud.Target
	spec   *v1.OKE
	owner  oci.Owner
	oci    *oci.Client
	engine ce.ContainerEngineClient
}

func (d driver) site(t cloud.Target) (site, error) {
	client, err := d.session.In(t.Spec.OKE.Location)
	if err != nil {
		return site{}, err
	}
	return site{
		Target: t, spec: t.Spec.OKE, oci: client,
		owner:  oci.Owner{ID: t.ID, Name: t.CloudName(), Extra: t.Spec.OKE.Tags},
		engine: ce.ContainerEngineClient{BaseClient: client.Base("containerengine.%s.oci", "20180222")},
	}, nil
}

func (s site) networkPlan() oci.NetworkPlan {
	return oci.NetworkPlan{
		Owner: s.owner, CompartmentID: s.spec.CompartmentID, Spec: s.spec.Network, Roles: s.spec.SubnetRoles(),
		PublicAPI: s.spec.EndpointAccess.Public, APICIDRs: s.spec.EndpointAccess.PublicCIDRs,
	}
}

func (driver) Make(ctx context.Context, change cloud.Change) error {
	if change.Refusal != "" {
		return cloud.Invalid.Mark(errors.New(change.Refusal))
	}
	return change.Call(ctx)
}

func (d driver) Delete(ctx context.Context, t cloud.Target) ([]string, error) {
	s, err := d.site(t)
	if err != nil {
		return nil, err
	}
	clusters, err := s.clusters(ctx)
	if err != nil {
		return nil, err
	}
	for _, c := range clusters {
		if s.owner.Owns(c.FreeformTags) {
			return []string{"cluster " + optional.Value(c.Name)}, s.deleteCluster(ctx, c)
		} else if err := t.CheckUntagged(optional.Value(c.Id), c.FreeformTags[cloud.OwnerTag]); err != nil {
			return nil, err
		}
	}
	return s.oci.DeleteNetwork(ctx, s.networkPlan())
}

// deleteCluster leaves the pools to OKE, which deletes them with it. Policies go first,
// since it is the cluster's autoscaler that tells whether there may be any.
func (s site) deleteCluster(ctx context.Context, c ce.ClusterSummary) error {
	if c.LifecycleState == ce.ClusterLifecycleStateDeleting {
		return nil
	}
	if c.Type == ce.ClusterTypeEnhancedCluster && c.LifecycleState != ce.ClusterLifecycleStateCreating && c.LifecycleState != ce.ClusterLifecycleStateFailed {
		scaler, err := s.readAutoscaler(ctx, c.Id)
		if err != nil {
			return err
		}
		if len(scaler.policies) > 0 {
			return scaler.deletePolicy(ctx, scaler.policies[0])
		}
	}
	err := oci.Err(s.engine.DeleteCluster(ctx, ce.DeleteClusterRequest{ClusterId: c.Id}))
	if cause := optional.Value(c.LifecycleDetails); err == nil && c.LifecycleState == ce.ClusterLifecycleStateFailed && cause != "" {
		return cloud.Setback{Cause: cause}
	}
	return err
}

// tokenLife is within the five minutes for which OCI takes a signature.
const tokenLife = 4 * time.Minute

// Token is a signed URL, which the cluster has OCI check. Making it calls nothing.
func (d driver) Token(ctx context.Context, t cloud.Target, state *cloud.State) (string, time.Time, error) {
	s, err := d.site(t)
	if err != nil {
		return "", time.Time{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.oci.Host("containerengine.%s")+"/cluster_request/"+url.PathEscape(state.CloudID), nil)
	if err != nil {
		return "", time.Time{}, err
	}
	now := time.Now()
	request.Header.Set("Date", now.UTC().Format(http.TimeFormat))
	if err := d.session.Sign(request); err != nil {
		return "", time.Time{}, err
	}
	request.URL.RawQuery = url.Values{"authorization": request.Header["Authorization"], "date": request.Header["Date"]}.Encode()
	return base64.URLEncoding.EncodeToString([]byte(request.URL.String())), now.Add(tokenLife), nil
}
