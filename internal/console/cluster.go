package console

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/console/web"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/operation"
	"stockman.dev/stockman/internal/gateway/auth"
	"stockman.dev/stockman/internal/shell"
	"stockman.dev/stockman/internal/window"
)

// tab is a page of a cluster, and the end of its path.
type tab string

const (
	overview      tab = "overview"
	machinesTab   tab = "machines"
	operationsTab tab = "operations"
	snapshotsTab  tab = "snapshots"
	addonsTab     tab = "addons"
	eventsTab     tab = "events"
	logsTab       tab = "logs"
	kubeconfigTab tab = "kubeconfig"
)

var tabs = []tab{overview, machinesTab, operationsTab, snapshotsTab, addonsTab, eventsTab, logsTab, kubeconfigTab}

func (t tab) Label() string {
	if t == addonsTab {
		return "Add-ons"
	}
	return sentence(string(t))
}

// mostItems is how many of a list its own tab shows.
const mostItems = 500

// clusterView is one drawing of a cluster's page. It holds only what the user may see.
type clusterView struct {
	visit   *web.Visit
	Tab     tab
	Cluster *v1.Cluster
	Row     *row
	// Machines that are not ready come first. The rest are the newest first.
	Machines   []v1.Machine
	Operations []v1.Operation
	Snapshots  []v1.Snapshot
	Events     []corev1.Event
}

// readCluster refuses alike whether or not there is such a cluster.
func readCluster(v *web.Visit) (*v1.Cluster, error) {
	key := v.Key()
	if !v.Sees("clusters", key.Namespace, key.Name) {
		return nil, v.Need("get", "clusters", key.Namespace, key.Name)
	}
	var cluster v1.Cluster
	err := v.Site.Cache.Get(v.Context(), key, &cluster)
	if apierrors.IsNotFound(err) {
		return nil, auth.Refusal(http.StatusNotFound, "there is no cluster %s in namespace %s: it may have been deleted", key.Name, key.Namespace)
	}
	return &cluster, err
}

func clusterPage(t tab) func(*web.Visit) (web.Page, error) {
	return func(v *web.Visit) (web.Page, error) {
		key := v.Key()
		page := web.Page{Title: key.Name, Live: true, Trail: []web.Link{
			{Label: "Clusters", URL: web.Root}, {Label: key.Namespace, URL: query{}.With("namespace", key.Namespace)},
		}}
		if t != overview {
			page.Title = t.Label() + " of " + key.Name
		}
		cluster, err := readCluster(v)
		if apierrors.IsNotFound(err) { // the cache may be a moment behind whoever has just made it
			missing := web.Problem(err)
			page.Status, page.Body = missing.Status, missing.Body
			return page, nil
		} else if err != nil {
			return page, err
		}
		c := &clusterView{visit: v, Tab: t, Cluster: cluster}
		if err := c.read(); err != nil {
			return page, err
		}
		page.Body = clusterBody(c)
		return page, nil
	}
}

// seen drops the items that are out of the user's sight.
func seen[Item any, Object interface {
	*Item
	kube.Object
}](c *clusterView, resource string, items []Item) []Item {
	sight := c.visit.Sight(resource, c.Cluster.Namespace)
	return slices.DeleteFunc(items, func(item Item) bool { return !sight.Has(Object(&item).GetName()) })
}

func (c *clusterView) read() error {
	ctx, cache := c.visit.Context(), c.visit.Site.Cache
	var machines v1.MachineList
	var operations v1.OperationList
	var snapshots v1.SnapshotList
	if err := errors.Join(listOf(ctx, cache, c.Cluster, &machines), listOf(ctx, cache, c.Cluster, &operations), listOf(ctx, cache, c.Cluster, &snapshots)); err != nil {
		return err
	}
	c.Machines, c.Operations, c.Snapshots = seen(c, "machines", machines.Items), seen(c, "operations", operations.Items), seen(c, "snapshots", snapshots.Items)
	c.Row = rowOf(c.Cluster, c.Machines, c.Snapshots)
	c.Row.BacksUp = c.Row.BacksUp && c.Sees("snapshots")

	unready := func(m v1.Machine) bool { return !meta.IsStatusConditionTrue(m.Status.Conditions, v1.ConditionReady) }
	slices.SortFunc(c.Machines, func(a, b v1.Machine) int {
		return cmp.Or(trueFirst(unready(a), unready(b)), strings.Compare(a.Name, b.Name))
	})
	slices.SortFunc(c.Operations, func(a, b v1.Operation) int {
		return cmp.Or(trueFirst(a.Status.Phase == v1.PhaseRunning, b.Status.Phase == v1.PhaseRunning),
			b.CreationTimestamp.Compare(a.CreationTimestamp.Time), strings.Compare(a.Name, b.Name))
	})
	slices.SortFunc(c.Snapshots, func(a, b v1.Snapshot) int {
		return cmp.Or(b.Spec.CreationTime.Compare(a.Spec.CreationTime.Time), strings.Compare(a.Name, b.Name))
	})
	if c.Tab != overview && c.Tab != eventsTab {
		return nil
	}
	errs := []error{c.readEvents("Cluster", c.Cluster)}
	for i := range c.Machines {
		errs = append(errs, c.readEvents("Machine", &c.Machines[i]))
	}
	slices.SortFunc(c.Events, func(a, b corev1.Event) int {
		return cmp.Or(lastSeen(&b).Compare(lastSeen(&a)), strings.Compare(b.Name, a.Name))
	})
	return errors.Join(errs...)
}

// readEvents leaves out those of an earlier object of the same name.
func (c *clusterView) readEvents(kind string, about kube.Object) error {
	var events corev1.EventList
	err := c.visit.Site.Cache.List(c.visit.Context(), &events,
		kube.InNamespace(about.GetNamespace()), kube.MatchingFields{subjectField: kind + "/" + about.GetName()}, kube.UnsafeDisableDeepCopy)
	for _, event := range seen(c, "events", events.Items) {
		if event.InvolvedObject.UID == about.GetUID() {
			c.Events = append(c.Events, event)
		}
	}
	return err
}

// lastSeen reads whichever of its times an Event's writer has set.
func lastSeen(e *corev1.Event) time.Time {
	switch {
	case e.Series != nil:
		return e.Series.LastObservedTime.Time
	case !e.LastTimestamp.IsZero():
		return e.LastTimestamp.Time
	case !e.EventTime.IsZero():
		return e.EventTime.Time
	}
	return e.CreationTimestamp.Time
}

func timesSeen(e *corev1.Event) int32 {
	if e.Series != nil {
		return e.Series.Count
	}
	return e.Count
}

// Sees reports whether the user may see all of a resource in the cluster's namespace.
func (c *clusterView) Sees(resource string) bool {
	return c.visit.May("list", resource, c.Cluster.Namespace, "")
}

// May reports whether the user has a right on the cluster.
func (c *clusterView) May(verb, resource string) bool {
	return c.visit.May(verb, resource, c.Cluster.Namespace, c.Cluster.Name)
}

// MayReadLog is of one machine.
func (c *clusterView) MayReadLog(m *v1.Machine) bool {
	return c.visit.May("get", "machines/log", m.Namespace, m.Name)
}

// Has reports whether a tab applies to the cluster, and to the user.
func (c *clusterView) Has(t tab) bool {
	own := c.Cluster.Spec.SelfManaged != nil
	switch t {
	case machinesTab, operationsTab, snapshotsTab:
		return own && c.Sees(string(t))
	case eventsTab:
		return c.Sees("events")
	case logsTab:
		return slices.ContainsFunc(c.Machines, func(m v1.Machine) bool { return c.MayReadLog(&m) })
	case kubeconfigTab:
		return c.May(auth.UseCluster.Verb, useResource) || c.May("create", directResource)
	case overview, addonsTab:
	}
	return true
}

// URL is that of a tab.
func (c *clusterView) URL(t tab) string {
	page := web.ClusterURL(c.Cluster.Namespace, c.Cluster.Name)
	if t == overview {
		return page
	}
	return page + "/" + string(t)
}

// Command is one of the command line's, on this cluster.
func (c *clusterView) Command(verb string) string {
	command := "stockman " + verb + " " + c.Cluster.Name
	if c.Cluster.Namespace != "default" {
		command += " -n " + c.Cluster.Namespace
	}
	return command
}

func grantCommand(v *web.Visit) string {
	return "stockman access grant CLUSTER --role view --user " + shell.Word(v.User.Name)
}

// Window describes the cluster's maintenance windows, if it has any.
func (c *clusterView) Window() (schedule, now string) {
	if c.Cluster.Spec.Maintenance == nil {
		return "", ""
	}
	windows, err := window.Of(c.Cluster)
	if err != nil {
		return err.Error(), ""
	}
	switch moment := windows.At(time.Now()); {
	case moment.Until.IsZero():
	case moment.Open:
		now = "Open now; it closes " + web.Relative(moment.Until)
	default:
		now = "The next opens " + web.Relative(moment.Until)
	}
	return windows.String(), now
}

// Kubelets counts an imported or hosted cluster's nodes by version.
func (c *clusterView) Kubelets() (bars []bar, most int) {
	if found := c.Cluster.Status.Imported; found != nil {
		for _, version := range slices.Backward(slices.Sorted(maps.Keys(found.KubeletVersions))) {
			bars = append(bars, bar{version, int(found.KubeletVersions[version])})
			most = max(most, int(found.KubeletVersions[version]))
		}
	}
	return bars, most
}

// Components are all of a machine's, but on the overview only those that are not ready.
func (c *clusterView) Components(m *v1.Machine) []v1.ComponentStatus {
	return slices.DeleteFunc(slices.Clone(m.Status.Components), func(component v1.ComponentStatus) bool {
		return c.Tab == overview && toneOf(component.State) == web.Good
	})
}

// first is as much of a list as a tab shows. The overview shows a few.
func first[Item any](c *clusterView, items []Item, few int) []Item {
	if c.Tab != overview {
		few = mostItems
	}
	return items[:min(len(items), few)]
}

// step is one of a timeline.
type step struct {
	Name string
	// State is done, running, failed, cancelled or ahead.
	State string
	// Took is empty where that is not known.
	Took string
}

// stepsOf gives the steps that have begun and, until it ends, those to come.
func stepsOf(op *v1.Operation) (steps []step) {
	begun, phase := op.Status.Steps, op.Status.Phase
	for i, s := range begun {
		next := step{Name: s.Name, State: "done"}
		if s.EndTime != nil {
			next.Took = web.Span(s.EndTime.Sub(s.StartTime.Time))
		}
		switch last := i == len(begun)-1; {
		case last && (phase == v1.PhaseFailed || phase == v1.PhaseCancelled):
			next.State = strings.ToLower(string(phase))
		case s.EndTime == nil && !phase.Ended():
			next.State = "running"
		}
		steps = append(steps, next)
	}
	if all := operation.Steps(op.Spec.Type); !phase.Ended() {
		for _, s := range all[min(len(begun), len(all)):] {
			steps = append(steps, step{Name: s.Name, State: "ahead"})
		}
	}
	return steps
}

// upgradeSteps are for an upgrade, which has no Operation.
func upgradeSteps(upgrade *v1.UpgradeStatus) (steps []step) {
	all := operation.Steps(engine.Upgrade)
	at := slices.IndexFunc(all, func(s operation.Step) bool { return s.Name == upgrade.Step })
	for i, s := range all {
		steps = append(steps, step{Name: s.Name, State: [...]string{"done", "running", "ahead"}[cmp.Compare(i, at)+1]})
	}
	return steps
}

func size(bytes int64) string {
	if bytes >= 1<<30 {
		return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30))
	}
	return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
}
