package aksfake

import (
	"encoding/json"
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"stockman.dev/stockman/internal/optional"
)

const (
	succeeded, creating, deleting, failed = "Succeeded", "Creating", "Deleting", "Failed"

	groupType      = "Microsoft.Resources/resourceGroups"
	clusterType    = "Microsoft.ContainerService/managedClusters"
	assignmentType = "Microsoft.Authorization/roleAssignments"
	workspaceType  = "Microsoft.OperationalInsights/workspaces"
	ruleType       = "Microsoft.Insights/dataCollectionRules"
	linkType       = "Microsoft.Insights/dataCollectionRuleAssociations"
	networkType    = "Microsoft.Network/virtualNetworks"

	clusterAdminRole = "b1ff04bb-8a4e-4dc4-8eb5-8693973ce19b"
	networkRole      = "4d97b98b-1d4f-4787-a291-c67834d212e7"

	// indexLag is how far a list of a group's resources trails them.
	indexLag = 20 * time.Second
)

// resource is anything but a cluster's own fields.
type resource struct {
	ID         string            `json:"id"`
	Name       string            `json:"name"`
	Type       string            `json:"type"`
	Location   string            `json:"location,omitempty"`
	Tags       map[string]string `json:"tags,omitempty"`
	Properties properties        `json:"properties,omitzero"`
}

// properties are those of every type of resource, together.
type properties struct {
	ProvisioningState string `json:"provisioningState,omitempty"`

	RoleDefinitionID string `json:"roleDefinitionId,omitempty"`
	PrincipalID      string `json:"principalId,omitempty"`
	PrincipalType    string `json:"principalType,omitempty"`

	DataSources struct {
		Extensions []struct {
			ExtensionName string `json:"extensionName"`
		} `json:"extensions"`
	} `json:"dataSources,omitzero"`
	Destinations struct {
		LogAnalytics []struct {
			Name      string `json:"name"`
			Workspace string `json:"workspaceResourceId"`
		} `json:"logAnalytics"`
	} `json:"destinations,omitzero"`
	DataFlows []struct {
		Streams      []string `json:"streams"`
		Destinations []string `json:"destinations"`
	} `json:"dataFlows,omitempty"`
	RuleID string `json:"dataCollectionRuleId,omitempty"`
}

func (f *Fake) find(id string) *resource { return f.resources[strings.ToLower(id)] }

// within reports whether an ID is a scope, or lies under it.
func within(id, scope string) bool {
	return strings.HasPrefix(strings.ToLower(id)+"/", strings.ToLower(scope)+"/")
}

// scopeOf returns what an assignment or an association is attached to.
func scopeOf(id string) string { return id[:strings.LastIndex(strings.ToLower(id), "/providers/")] }

func (f *Fake) store(kind, id string, r resource) *resource {
	r.ID, r.Name, r.Type = id, path.Base(id), kind
	f.resources[strings.ToLower(id)] = &r
	// A group lists only what is of the top level.
	if strings.Count(id, "/") == 8 {
		entry := resource{ID: id, Name: r.Name, Type: kind, Location: r.Location, Tags: r.Tags}
		f.After(indexLag, func() { f.index[strings.ToLower(id)] = entry })
	}
	return &r
}

// remove takes all that lies under an ID too. With a cluster goes its node resource group.
func (f *Fake) remove(id string) {
	for key := range f.resources {
		if !within(key, id) {
			continue
		}
		delete(f.resources, key)
		f.After(indexLag, func() { delete(f.index, key) })
		if c := f.clusters[key]; c != nil {
			delete(f.clusters, key)
			f.remove(groupsPath + *c.Properties.NodeResourceGroup)
		}
	}
}

func notFound(id string) answer {
	return armError(http.StatusNotFound, "ResourceNotFound", "The resource '%s' was not found.", id)
}

func (f *Fake) get(r *http.Request) answer {
	if found := f.find(r.URL.Path); found != nil {
		return answer{http.StatusOK, found}
	}
	return notFound(r.URL.Path)
}

func (f *Fake) delete(r *http.Request) answer {
	if f.find(r.URL.Path) == nil {
		return answer{status: http.StatusNoContent}
	}
	f.remove(r.URL.Path)
	return answer{status: http.StatusOK}
}

// put makes or replaces a resource that passes a check, whoever it belonged to.
func (f *Fake) put(r *http.Request, kind string, check func(*resource) answer) answer {
	var sent resource
	if err := json.NewDecoder(r.Body).Decode(&sent); err != nil {
		return armError(http.StatusBadRequest, "InvalidRequestContent", "%v", err)
	}
	old, status := f.find(r.URL.Path), http.StatusCreated
	switch attached := kind == assignmentType || kind == linkType; {
	case attached && f.find(scopeOf(r.URL.Path)) == nil:
		return notFound(scopeOf(r.URL.Path))
	case !attached && sent.Location == "":
		return armError(http.StatusBadRequest, "LocationRequired", "The location property is required.")
	case old != nil && old.Location != sent.Location:
		return armError(http.StatusConflict, "InvalidResourceLocation", "The resource already exists in location '%s'.", old.Location)
	case old != nil:
		status = http.StatusOK
	}
	if refused := check(&sent); refused.status != 0 {
		return refused
	}
	return answer{status, f.store(kind, r.URL.Path, sent)}
}

func (f *Fake) putGroup(r *http.Request) answer {
	return f.put(r, groupType, func(sent *resource) answer {
		if optional.Value(f.find(r.URL.Path)).Properties.ProvisioningState == deleting {
			return armError(http.StatusConflict, "ResourceGroupBeingDeleted", "The resource group is being deleted.")
		}
		sent.Properties.ProvisioningState = succeeded
		return answer{}
	})
}

// deleteGroup takes all that the group holds, whoever made it.
func (f *Fake) deleteGroup(r *http.Request) answer {
	group := f.find(r.URL.Path)
	if group == nil {
		return armError(http.StatusNotFound, "ResourceGroupNotFound", "The resource group could not be found.")
	}
	if group.Properties.ProvisioningState != deleting {
		group.Properties.ProvisioningState = deleting
		f.After(time.Minute, func() { f.remove(group.ID) })
	}
	return answer{status: http.StatusAccepted}
}

func (f *Fake) listGroup(r *http.Request) answer {
	var held []resource
	for _, key := range slices.Sorted(maps.Keys(f.index)) {
		if within(key, path.Dir(r.URL.Path)) {
			held = append(held, f.index[key])
		}
	}
	return page(r, held)
}

// assignments returns a principal's that bear on a scope.
func (f *Fake) assignments(principal, scope string) (all []*resource) {
	for _, key := range slices.Sorted(maps.Keys(f.resources)) {
		if r := f.resources[key]; r.Type == assignmentType && r.Properties.PrincipalID == principal && within(scope, scopeOf(r.ID)) {
			all = append(all, r)
		}
	}
	return all
}

func (f *Fake) holds(principal, role, scope string) bool {
	return slices.ContainsFunc(f.assignments(principal, scope), func(r *resource) bool { return path.Base(r.Properties.RoleDefinitionID) == role })
}

var assignedTo = regexp.MustCompile(`^atScope\(\) and assignedTo\('([^']+)'\)$`)

func (f *Fake) listAssignments(r *http.Request) answer {
	filter := assignedTo.FindStringSubmatch(r.URL.Query().Get("$filter"))
	if filter == nil {
		return armError(http.StatusBadRequest, "UnsupportedQuery", "The filter is not supported.")
	}
	return page(r, f.assignments(filter[1], scopeOf(r.URL.Path)))
}

func (f *Fake) putAssignment(r *http.Request) answer {
	return f.put(r, assignmentType, func(sent *resource) answer {
		p, old := sent.Properties, f.find(r.URL.Path)
		switch role := path.Base(p.RoleDefinitionID); {
		case uuid.Validate(path.Base(r.URL.Path)) != nil:
			return armError(http.StatusBadRequest, "InvalidRoleAssignmentId", "The role assignment ID must be a GUID.")
		case role != clusterAdminRole && role != networkRole:
			return armError(http.StatusBadRequest, "RoleDefinitionDoesNotExist", "The role definition '%s' does not exist.", role)
		case p.PrincipalID != Principal && p.PrincipalType == "":
			return armError(http.StatusBadRequest, "PrincipalNotFound", "The principal does not exist in the directory. If it is new, set principalType.")
		case old != nil && (old.Properties.PrincipalID != p.PrincipalID || old.Properties.RoleDefinitionID != p.RoleDefinitionID):
			return armError(http.StatusBadRequest, "RoleAssignmentUpdateNotPermitted", "The principal and role cannot be updated.")
		case old == nil && f.holds(p.PrincipalID, role, scopeOf(r.URL.Path)):
			return armError(http.StatusConflict, "RoleAssignmentExists", "The role assignment already exists.")
		}
		return answer{}
	})
}

var workspaceName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9-]{2,61}[A-Za-z0-9]$`)

func (f *Fake) putWorkspace(r *http.Request) answer {
	return f.put(r, workspaceType, func(sent *resource) answer {
		if !workspaceName.MatchString(path.Base(r.URL.Path)) {
			return armError(http.StatusBadRequest, "InvalidParameter", "The workspace name is not valid.")
		}
		sent.Properties.ProvisioningState = creating
		f.After(30*time.Second, func() {
			if made := f.find(r.URL.Path); made != nil {
				made.Properties.ProvisioningState = succeeded
			}
		})
		return answer{}
	})
}

func (f *Fake) putRule(r *http.Request) answer {
	return f.put(r, ruleType, func(sent *resource) answer {
		to, flows := sent.Properties.Destinations.LogAnalytics, sent.Properties.DataFlows
		switch {
		case len(path.Base(r.URL.Path)) > 64:
			return armError(http.StatusBadRequest, "InvalidResourceName", "The name is longer than 64 characters.")
		case len(to) != 1 || len(flows) != 1 || len(flows[0].Streams) == 0 || !slices.Equal(flows[0].Destinations, []string{to[0].Name}):
			return armError(http.StatusBadRequest, "InvalidPayload", "Each data flow needs streams and a known destination.")
		}
		if workspace := optional.Value(f.find(to[0].Workspace)); workspace.Properties.ProvisioningState != succeeded || workspace.Location != sent.Location {
			return armError(http.StatusBadRequest, "InvalidPayload", "The workspace is not active in the rule's location.")
		}
		return answer{}
	})
}

func (f *Fake) putAssociation(r *http.Request) answer {
	return f.put(r, linkType, func(sent *resource) answer {
		if f.find(sent.Properties.RuleID) == nil {
			return armError(http.StatusBadRequest, "InvalidAssociation", "The data collection rule does not exist.")
		}
		return answer{}
	})
}
