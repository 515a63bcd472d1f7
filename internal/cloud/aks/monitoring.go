package aks

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	sdk "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v6"

	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/optional"
)

// Container insights is an add-on, which sends to a workspace whatever the data collection
// rule that is associated with its cluster asks for. Without the rule it sends nothing.
const (
	monitoringAddon = "omsagent"
	workspaceKey    = "logAnalyticsWorkspaceResourceID"
	workspaceType   = "Microsoft.OperationalInsights/workspaces"
	solutionType    = "Microsoft.OperationsManagement/solutions"
	ruleType        = "Microsoft.Insights/dataCollectionRules"
)

// logs is what there is of those. It is read only where the spec may need it changed.
type logs struct {
	read        bool
	workspace   *resource[progress]
	rule        *resource[rule]
	association *resource[association]
}

type association struct {
	RuleID string `json:"dataCollectionRuleId"`
}

type rule struct {
	DataSources struct {
		Extensions []extension `json:"extensions"`
	} `json:"dataSources"`
	Destinations struct {
		LogAnalytics []destination `json:"logAnalytics"`
	} `json:"destinations"`
	DataFlows []flow `json:"dataFlows"`
}

type extension struct {
	Name          string   `json:"name"`
	ExtensionName string   `json:"extensionName"`
	Streams       []string `json:"streams"`
	Settings      struct {
		Collection struct {
			ContainerLogV2 bool `json:"enableContainerLogV2"`
		} `json:"dataCollectionSettings"`
	} `json:"extensionSettings"`
}

type destination struct {
	Name        string `json:"name"`
	WorkspaceID string `json:"workspaceResourceId"`
}

type flow struct {
	Streams      []string `json:"streams"`
	Destinations []string `json:"destinations"`
}

func newRule(workspaceID string) (r rule) {
	streams := []string{"Microsoft-ContainerInsights-Group-Default"}
	source := extension{Name: "ContainerInsightsExtension", ExtensionName: "ContainerInsights", Streams: streams}
	source.Settings.Collection.ContainerLogV2 = true
	r.DataSources.Extensions = []extension{source}
	r.Destinations.LogAnalytics = []destination{{"workspace", workspaceID}}
	r.DataFlows = []flow{{streams, []string{"workspace"}}}
	return r
}

func (s site) ownWorkspaceID() string {
	return s.groupID("") + "/providers/" + workspaceType + "/stockman-" + s.target.ID
}

// ruleRef is named for a location, since a rule must lie in its workspace's and cannot move.
func (s site) ruleRef(location string) ref {
	return ref{id: s.groupID("") + "/providers/" + ruleType + "/stockman-" + s.target.ID + "-" + location, api: ruleAPI}
}

// associationRef has the name that Azure's own tools look for, so that there is only ever one.
func (s site) associationRef() ref {
	return ref{id: s.clusterID() + "/providers/Microsoft.Insights/dataCollectionRuleAssociations/ContainerInsightsExtension", api: ruleAPI}
}

// sendsTo returns the add-on's workspace, or nothing if it is off.
func (o *observed) sendsTo() string {
	if addon := o.addon(monitoringAddon); optional.Value(addon.Enabled) {
		return optional.Value(addon.Config[spelling(addon.Config, workspaceKey)])
	}
	return ""
}

func (o *observed) workspaceID() string {
	if want := o.spec.Monitoring; want.WorkspaceName != "" {
		return o.groupID(want.WorkspaceResourceGroup) + "/providers/" + workspaceType + "/" + want.WorkspaceName
	}
	return cmp.Or(o.sendsTo(), o.ownWorkspaceID())
}

func (o *observed) readLogs(ctx context.Context) (err error) {
	want := o.spec.Monitoring
	switch {
	case want == nil, !want.Enabled && o.sendsTo() == "":
		return nil
	case want.Enabled && o.spec.Adopt && strings.EqualFold(o.sendsTo(), o.workspaceID()):
		return nil // its owner's rules stay as they are
	}
	o.logs.read = true
	if o.logs.association, err = get[association](ctx, o.session, o.associationRef()); err != nil || !want.Enabled {
		return err
	}
	if o.logs.workspace, err = get[progress](ctx, o.session, ref{id: o.workspaceID(), api: workspaceAPI}); o.logs.workspace == nil {
		return err
	}
	o.logs.rule, err = get[rule](ctx, o.session, o.ruleRef(o.logs.workspace.Location))
	return err
}

// monitoring switches the add-on last, so that its state shows whether the rest was done.
func (p *plan) monitoring() {
	switch {
	case !p.logs.read:
	case p.spec.Monitoring.Enabled:
		p.monitoringOn()
	default:
		if p.logs.association != nil {
			p.add("cluster", "drop its data collection rule", func(ctx context.Context) error { return p.delete(ctx, p.associationRef()) })
		}
		p.setAddon("turn off monitoring", monitoringAddon, sdk.ManagedClusterAddonProfile{Enabled: new(false)})
	}
}

func (p *plan) monitoringOn() {
	id, location := p.workspaceID(), cmp.Or(optional.Value(p.logs.workspace).Location, p.spec.Location)
	workspace := "workspace " + path.Base(id)
	switch {
	case p.logs.workspace != nil:
	case strings.EqualFold(id, p.ownWorkspaceID()):
		p.add(workspace, "create", func(ctx context.Context) error {
			var body resource[struct {
				SKU struct {
					Name string `json:"name"`
				} `json:"sku"`
			}]
			body.Location, body.Tags, body.Properties.SKU.Name = location, p.target.Tags(), "PerGB2018"
			return p.put(ctx, ref{id: id, api: workspaceAPI}, body)
		})
	default:
		p.refuse("cluster", "send logs to "+workspace, fmt.Sprintf("%s does not exist; make it, or change monitoring.workspaceName", id))
		return
	}

	at := p.ruleRef(location)
	if to := optional.Value(p.logs.rule).Properties.Destinations.LogAnalytics; len(to) == 0 || !strings.EqualFold(to[0].WorkspaceID, id) {
		p.add("data collection rule "+path.Base(at.id), "send to "+workspace, func(ctx context.Context) error {
			if found := p.logs.workspace; found != nil && working(found.Properties.ProvisioningState) {
				return cloud.Busy.Mark(fmt.Errorf("%s is %s", workspace, found.Properties.ProvisioningState))
			}
			return p.put(ctx, at, resource[rule]{Kind: "Linux", Location: location, Tags: p.target.Tags(), Properties: newRule(id)})
		})
	}
	if !strings.EqualFold(optional.Value(p.logs.association).Properties.RuleID, at.id) {
		p.add("cluster", "follow that data collection rule", func(ctx context.Context) error {
			return p.put(ctx, p.associationRef(), resource[association]{Properties: association{at.id}})
		})
	}
	if config := p.addon(monitoringAddon).Config; !strings.EqualFold(p.sendsTo(), id) {
		p.setAddon("send logs to "+workspace, monitoringAddon, sdk.ManagedClusterAddonProfile{
			Enabled: new(true),
			Config:  map[string]*string{spelling(config, workspaceKey): &id, spelling(config, "useAADAuth"): new("true")},
		})
	}
}
