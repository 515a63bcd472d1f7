package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/controller"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/converge"
	"stockman.dev/stockman/internal/engine/model"
	"stockman.dev/stockman/internal/gateway/auth"
	"stockman.dev/stockman/internal/kubeversion"
	"stockman.dev/stockman/internal/plan"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/window"
)

// previewLimit bounds the work for one plan.
const previewLimit = 20 * time.Second

// ServePlan answers plan.Route by running the engine on a model of the cluster.
func (c *Controller) ServePlan(w http.ResponseWriter, r *http.Request, user auth.User) {
	var request plan.Request
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, protocol.MaxMessage)).Decode(&request)
	var result plan.Result
	if err == nil {
		result, err = c.plan(r.Context(), user, client.ObjectKey{Namespace: r.PathValue("namespace"), Name: r.PathValue("name")}, request)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	_, _ = w.Write(protocol.JSON(result))
}

func (c *Controller) plan(ctx context.Context, user auth.User, key client.ObjectKey, request plan.Request) (plan.Result, error) {
	w := &world{Controller: c, cluster: &v1.Cluster{}, previewing: true}
	if err := c.store.Get(ctx, key, w.cluster); apierrors.IsNotFound(err) && request.Cluster != nil {
		w.cluster.Namespace, w.cluster.Name, w.cluster.Spec = key.Namespace, key.Name, request.Cluster.Spec
	} else if err != nil {
		return plan.Result{}, err
	}
	proposed := w.cluster.DeepCopy()
	if request.Cluster != nil {
		proposed.Spec = request.Cluster.Spec
	}
	if err := c.admit(ctx, proposed); err != nil {
		return plan.Result{}, err
	}
	if request.Cluster != nil { // the one annotation that bears on what is done, and when
		metav1.SetMetaDataAnnotation(&proposed.ObjectMeta, v1.AnnotationWindowOpenUntil, request.Cluster.Annotations[v1.AnnotationWindowOpenUntil])
	}
	if proposed.Spec.SelfManaged == nil {
		if len(request.Machines)+len(request.Operations) > 0 {
			return plan.Result{}, errors.New(proposed.NotSelfManaged())
		} else if proposed.Spec.Hosted() != nil {
			return c.PlanHosted(ctx, user, w.cluster, proposed)
		}
		steps, upgrades := importedSteps(w.cluster, proposed)
		result := plan.Result{Imported: steps, Paused: proposed.Spec.Paused}
		if upgrades {
			result.Window, result.BeforeWindow = window.Check(proposed, time.Now()).Notice, len(steps)-1
		}
		return result, nil
	}
	twin, err := w.twin(ctx)
	if err != nil {
		return plan.Result{}, err
	}
	around, err := controller.Surroundings(ctx, c.store, proposed, time.Now())
	if err != nil {
		return plan.Result{}, err
	}
	around.Templates = slices.Concat(request.Templates, slices.DeleteFunc(around.Templates, func(held v1.MachineTemplate) bool {
		return slices.ContainsFunc(request.Templates, func(t v1.MachineTemplate) bool { return t.Name == held.Name })
	}))
	result := plan.Result{Paused: proposed.Spec.Paused}
	proposed.Spec.Paused = false
	twin.Edit(func(spec *v1.SelfManaged) { *spec = *proposed.InEffect() })
	secrets, err := c.secretsOf(ctx, proposed)
	if err != nil {
		return plan.Result{}, err
	}
	twin.SetSecrets(secrets)
	twin.SetVersion(proposed.Spec.KubernetesVersion)
	for _, o := range request.Operations {
		if twin.Request(o.Name, o.Spec); o.Spec.Restore != nil {
			twin.Suppose(o.Spec.Restore.SnapshotName)
		}
	}
	r := rehearsal{World: twin, machines: w.machines}
	for i := range request.Machines {
		r.put(&request.Machines[i])
	}
	ctx, cancel := context.WithTimeout(ctx, previewLimit)
	defer cancel()
	rehearse := func(during engine.Window) {
		twin.SetWindow(during)
		// A pool may delete a machine only once another has arrived, so they take turns.
		for changes, first := around.Plan(proposed, r.machines), true; ctx.Err() == nil && (first || len(changes.Pools) > 0); first = false {
			result.Steps = append(result.Steps, r.run(ctx, changes)...)
			changes = around.Plan(proposed, r.machines)
			result.Waits = changes.Problems
		}
	}
	if patch, err := c.newerPatch(ctx, proposed, twin.Record().Pinned); err != nil {
		return plan.Result{}, err
	} else if patch != nil && w.record != nil {
		twin.OfferPatch(patch.Version)
	}
	gate := window.Check(proposed, time.Now())
	if rehearse(windowOf(proposed, gate)); !gate.Open {
		result.BeforeWindow = len(result.Steps)
		rehearse(model.OpenWindow)
	}
	if len(result.Steps) > result.BeforeWindow && w.record != nil {
		result.Window = gate.Notice
	}
	for _, wait := range twin.Waits() {
		if _, cause := wait.Patience(); cause {
			result.Waits = append(result.Waits, waitObject(proposed, wait)+": "+wait.Message)
		}
	}
	if result.Cut = ctx.Err() != nil; result.Cut {
		result.Waits = nil
	}
	return result, nil
}

// importedSteps says what a change to an imported cluster leads to, and whether the last
// of that is an upgrade of its nodes.
func importedSteps(held, proposed *v1.Cluster) (steps []string, upgrades bool) {
	switch status := held.Status.Imported; {
	case status == nil || status.PublicKeyDigest == "":
		return []string{"nothing happens until its agent is started, with: stockman import " + held.Name}, false
	case status.Outside || equality.Semantic.DeepEqual(held.Spec.Imported.Agent, proposed.Spec.Imported.Agent):
	case held.Spec.Imported.ReadOnly:
		steps = append(steps, "its agent is read-only, and takes the new settings only from another: stockman import "+held.Name)
	default:
		steps = append(steps, "its agent's pods are replaced, each once the new one has connected")
	}
	if version := proposed.Spec.KubernetesVersion; version != "" && version != held.Spec.KubernetesVersion {
		return append(steps, "its nodes that are older than "+version+" are upgraded, control planes first"), true
	}
	if steps == nil {
		return []string{"nothing restarts"}, false
	}
	return steps, false
}

// admit has the store check a spec and fill in its defaults, as the engine expects.
func (c *Controller) admit(ctx context.Context, cluster *v1.Cluster) error {
	switch {
	case cluster.DeletionTimestamp != nil:
		return errors.New("cluster " + cluster.Name + " is being deleted")
	case cluster.UID == "":
		trial := &v1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespacePublic, Name: cluster.Name}, Spec: cluster.Spec}
		defer func() { cluster.Spec = trial.Spec }()
		return c.cache.Create(ctx, trial, client.DryRunAll) // its own namespace may be yet to be made
	}
	spec, err := json.Marshal([]map[string]any{{"op": "replace", "path": "/spec", "value": cluster.Spec}})
	if err != nil {
		return err
	}
	return c.cache.Patch(ctx, cluster, client.RawPatch(types.JSONPatchType, spec), client.DryRunAll)
}

// twin returns a model of the cluster as it is.
func (w *world) twin(ctx context.Context) (twin *model.World, err error) {
	if w.machines, err = controller.Machines(ctx, w.store, client.ObjectKeyFromObject(w.cluster)); err != nil {
		return nil, err
	}
	if w.operations, err = listOperations(ctx, w.store, client.ObjectKeyFromObject(w.cluster)); err != nil {
		return nil, err
	}
	state, err := w.Observe(ctx)
	if err != nil {
		return nil, err
	}
	if state.Record == nil && !state.HadRecord {
		version, _ := kubeversion.Resolve(w.cluster.Spec.KubernetesVersion, []string{w.BuiltIn.Name})
		state.Record = model.NewRecord("new", cmp.Or(version, kubeversion.Canonical(w.cluster.Spec.KubernetesVersion)))
		for _, p := range w.BuiltIn.Spec.Programs {
			state.Record.Pinned.Programs[p.Arch] = state.Record.Pinned.Programs[state.Record.Pinned.Arch]
		}
	} else if state.Record == nil {
		return nil, errors.New("its record is missing; see: stockman status " + w.cluster.Name)
	}
	return model.Adopt(time.Now(), state, converge.Decide), nil
}
