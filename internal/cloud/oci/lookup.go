package oci

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/oracle/oci-go-sdk/v65/core"
	"github.com/oracle/oci-go-sdk/v65/identity"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/optional"
)

// FaultDomains returns those that every availability domain has.
func FaultDomains() []string { return []string{"FAULT-DOMAIN-1", "FAULT-DOMAIN-2", "FAULT-DOMAIN-3"} }

// AvailabilityDomains returns the region's, sorted, by the names that they have in this tenancy.
func (c *Client) AvailabilityDomains(ctx context.Context, compartment string) ([]string, error) {
	answer, err := c.Identity.ListAvailabilityDomains(ctx, identity.ListAvailabilityDomainsRequest{CompartmentId: &compartment})
	if err != nil {
		return nil, Explain(err)
	}
	var names []string
	for _, domain := range answer.Items {
		names = append(names, optional.Value(domain.Name))
	}
	slices.Sort(names)
	return names, nil
}

// Home returns a client for the tenancy's home region, the only one in which IAM can be changed.
func (c *Client) Home(ctx context.Context) (*Client, error) {
	tenancy, err := c.Tenancy()
	if err != nil {
		return nil, err
	}
	answer, err := c.Identity.ListRegionSubscriptions(ctx, identity.ListRegionSubscriptionsRequest{TenancyId: &tenancy})
	if err != nil {
		return nil, Explain(err)
	}
	for _, region := range answer.Items {
		if optional.Value(region.IsHomeRegion) {
			return c.In(optional.Value(region.RegionName))
		}
	}
	return nil, fmt.Errorf("OCI names no home region for the tenancy %s", tenancy)
}

// Image returns the OCID of the newest image that fits a shape and has the given name, or
// with none given, of Oracle Linux 8. An OCID that is given is returned as it is.
func (c *Client) Image(ctx context.Context, compartment, shape string, want v1.OCIResource) (string, error) {
	if want.ID != "" {
		return want.ID, nil
	}
	request := core.ListImagesRequest{
		CompartmentId: &compartment, Shape: &shape, DisplayName: optional.Of(want.DisplayName), LifecycleState: core.ImageLifecycleStateAvailable,
		SortBy: core.ListImagesSortByTimecreated, SortOrder: core.ListImagesSortOrderDesc,
	}
	if want.DisplayName == "" {
		request.OperatingSystem, request.OperatingSystemVersion = new("Oracle Linux"), new("8")
	}
	images, err := List(func(page *string) ([]core.Image, *string, error) {
		request.Page = page
		answer, err := c.Compute.ListImages(ctx, request)
		return answer.Items, answer.OpcNextPage, err
	})
	if err != nil {
		return "", err
	}
	for _, image := range images {
		// A custom image has the system of its base, and must not become anyone's default.
		if want.DisplayName != "" || optional.Value(image.CompartmentId) == "" {
			return optional.Value(image.Id), nil
		}
	}
	return "", cloud.Invalid.Mark(fmt.Errorf("%s has no image %q for the shape %s: check both, or give the image's OCID",
		c.Region, cmp.Or(want.DisplayName, "Oracle Linux 8"), shape))
}
