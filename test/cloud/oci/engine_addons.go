package ocifake

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	ce "github.com/oracle/oci-go-sdk/v65/containerengine"

	"stockman.dev/stockman/internal/optional"
	cloud "stockman.dev/stockman/test/cloud"
)

// autoscalerAddon is the only one that can be installed here.
const autoscalerAddon = "ClusterAutoscaler"

func (f *Fake) serveAddons() {
	url := engine + "/clusters/{id}/addons"
	f.op("GET "+url, "ListAddons", cloud.Read, func(c *call) (any, error) {
		addons, err := f.addonsOf(c)
		all := []ce.AddonSummary{{Name: new("CoreDNS"), LifecycleState: ce.AddonLifecycleStateActive}}
		for _, addon := range addons {
			all = append(all, ce.AddonSummary{Name: addon.Name, LifecycleState: addon.LifecycleState})
		}
		return paged(c, all), err
	})
	f.op("GET "+url+"/{name}", "GetAddon", cloud.Read, func(c *call) (any, error) {
		addons, err := f.addonsOf(c)
		if addons[c.PathValue("name")] == nil {
			return nil, cmp.Or(err, notFound())
		}
		return addons[c.PathValue("name")], nil
	})
	f.change("POST "+url, "InstallAddon", f.installAddon)
	f.change("PUT "+url+"/{name}", "UpdateAddon", func(c *call) error {
		d, err := decode[ce.UpdateAddonDetails](c)
		if err != nil {
			return err
		}
		return f.changeAddon(c, "UPDATE_ADDON", &ce.Addon{Name: new(c.PathValue("name")), Version: d.Version, Configurations: d.Configurations})
	})
	f.change("DELETE "+url+"/{name}", "DisableAddon", func(c *call) error {
		if !c.URL.Query().Has("isRemoveExistingAddOn") {
			return fail(http.StatusBadRequest, "MissingParameter", "isRemoveExistingAddOn is missing")
		}
		return f.changeAddon(c, "DISABLE_ADDON", &ce.Addon{Name: new(c.PathValue("name"))})
	})
}

func (f *Fake) addonsOf(c *call) (map[string]*ce.Addon, error) {
	switch e := f.find("cluster", c.PathValue("id")); {
	case e == nil || e.gone():
		return nil, notFound()
	case model[ce.Cluster](e).Type != ce.ClusterTypeEnhancedCluster:
		return nil, invalid("Add-ons can be managed only in an enhanced cluster")
	default:
		return f.clusters[e.id].addons, nil
	}
}

func (f *Fake) installAddon(c *call) error {
	d, err := decode[ce.InstallAddonDetails](c)
	if err != nil {
		return err
	}
	return f.changeAddon(c, "ENABLE_ADDON", &ce.Addon{Name: d.AddonName, Version: d.Version, Configurations: d.Configurations})
}

func (f *Fake) changeAddon(c *call, operation ce.WorkRequestOperationTypeEnum, addon *ce.Addon) error {
	e, busy := f.idleCluster(c)
	addons, err := f.addonsOf(c)
	installs, disables := operation == "ENABLE_ADDON", operation == "DISABLE_ADDON"
	switch err = cmp.Or(busy, err); {
	case err != nil:
		return err
	case *addon.Name != autoscalerAddon, !installs && addons[*addon.Name] == nil:
		return notFound()
	case installs && addons[*addon.Name] != nil:
		return fail(http.StatusConflict, "Conflict", "The add-on is installed already")
	}
	if !disables {
		if _, err := f.scalingBounds(e, addon); err != nil {
			return err
		}
	}
	if installs {
		addon.LifecycleState, addons[*addon.Name] = ce.AddonLifecycleStateCreating, addon
	}
	f.begin(c, e, operation, "ACTIVE", 10*time.Second, func() error {
		if addon.LifecycleState, addons[*addon.Name] = ce.AddonLifecycleStateActive, addon; disables {
			delete(addons, *addon.Name)
		}
		return nil
	})
	return nil
}

// scalingBounds reads the autoscaler's settings, and returns each pool's least and most by its OCID.
func (f *Fake) scalingBounds(cluster *entity, addon *ce.Addon) (map[string][2]int32, error) {
	bounds := map[string][2]int32{}
	for _, setting := range addon.Configurations {
		switch optional.Value(setting.Key) {
		case "authType":
			if auth := optional.Value(setting.Value); auth != "instance" && auth != "workload" {
				return nil, invalid("Invalid authType %q", auth)
			}
		case "nodes":
			for entry := range strings.SplitSeq(optional.Value(setting.Value), ",") {
				var least, most int32
				var id string
				_, err := fmt.Sscanf(strings.TrimSpace(entry), "%d:%d:%s", &least, &most, &id)
				if err != nil || least > most || !slices.ContainsFunc(f.live("nodepool", cluster.id), func(p *entity) bool { return p.id == id }) {
					return nil, invalid("Invalid nodes %q", entry)
				}
				bounds[id] = [2]int32{least, most}
			}
		}
	}
	if len(bounds) == 0 {
		return nil, invalid("nodes is required")
	}
	return bounds, nil
}
