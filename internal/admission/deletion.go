package admission

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	review "sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/machine"
)

func answerDelete(old metav1.Object) review.Response {
	c, ok := old.(*v1.Cluster)
	if !ok || c.DeletionTimestamp != nil || (c.Spec.DeletionProtection != nil && !*c.Spec.DeletionProtection) {
		return review.Allowed("")
	}
	command := "stockman delete cluster " + c.Name
	if c.Namespace != metav1.NamespaceDefault {
		command += " -n " + c.Namespace
	}
	return review.Denied(fmt.Sprintf("cluster %s is protected from deletion; run `%s`, or set spec.deletionProtection to false first", c.Name, command))
}

func awaitsOrphaning(c *v1.Cluster) bool {
	return c.DeletionTimestamp == nil && c.Spec.SelfManaged != nil && c.Spec.DeletionPolicy == v1.DeletionPolicyOrphan
}

// answerStoredDelete also refuses to begin an orphaning that could not end.
func (w Webhook) answerStoredDelete(ctx context.Context, old metav1.Object) review.Response {
	c, ok := old.(*v1.Cluster)
	if !ok {
		return review.Allowed("")
	} else if answer := w.answerHostDelete(ctx, c); !answer.Allowed {
		return answer
	} else if awaitsOrphaning(c) {
		var machines v1.MachineList
		if err := w.Reader.List(ctx, &machines, client.InNamespace(c.Namespace), client.MatchingFields{v1.ClusterNameField: c.Name}); err != nil {
			return review.Errored(http.StatusInternalServerError, err)
		}
		if at := slices.IndexFunc(machines.Items, func(m v1.Machine) bool { return m.Spec.Local != nil }); at >= 0 {
			return review.Denied(fmt.Sprintf("cluster %s is to be orphaned, and has machine %s: %s", c.Name, machines.Items[at].Name, machine.NoLocalOrphans))
		}
	}
	return answerDelete(old)
}

// answerNamespaceDelete protects what a namespace's deletion would take. To
// refuse only its Clusters would be too late, since their Machines would go.
func (w Webhook) answerNamespaceDelete(ctx context.Context, namespace string) review.Response {
	if namespace == v1.SystemNamespace {
		return review.Denied("namespace " + namespace + " holds the keys of every cluster, and cannot be deleted")
	}
	var clusters v1.ClusterList
	if err := w.Reader.List(ctx, &clusters, client.InNamespace(namespace)); err != nil {
		return review.Errored(http.StatusInternalServerError, err)
	}
	for i := range clusters.Items {
		c := &clusters.Items[i]
		if answer := w.answerHostDelete(ctx, c); !answer.Allowed {
			return answer
		} else if answer := answerDelete(c); !answer.Allowed {
			return answer
		} else if awaitsOrphaning(c) {
			return review.Denied("cluster " + c.Name + " is to be left running, and its Machines could be removed before it; delete the cluster first")
		} else if hosted := c.Spec.Hosted(); hosted != nil && hosted.Credentials.SecretRef != nil && !c.Outlives() {
			return review.Denied("cluster " + c.Name + " cannot be deleted from its cloud without Secret " + hosted.Credentials.SecretRef.Name + ", which would go first; delete the cluster, and wait until it has gone")
		}
	}
	return review.Allowed("")
}

// answerDefinitionDelete keeps a kind that has objects. The API server would delete those
// with no call to any webhook, and so destroy protected clusters.
func (w Webhook) answerDefinitionDelete(ctx context.Context, req review.Request) review.Response {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := json.Unmarshal(req.OldObject.Raw, &crd); err != nil {
		return review.Errored(http.StatusBadRequest, fmt.Errorf("reading the definition: %w", err))
	}
	version, _ := apihelpers.GetCRDStorageVersion(&crd) // the API accepts none without one
	var objects metav1.PartialObjectMetadataList
	objects.SetGroupVersionKind(schema.GroupVersionKind{Group: crd.Spec.Group, Version: version, Kind: crd.Spec.Names.Kind + "List"})
	if err := w.Reader.List(ctx, &objects, client.Limit(1)); err != nil && !notServed(err) {
		return review.Errored(http.StatusInternalServerError, err)
	} else if len(objects.Items) > 0 {
		return review.Denied(fmt.Sprintf("deleting %s would delete every object of that kind, such as %s, whatever protects it; delete those first",
			crd.Name, client.ObjectKeyFromObject(&objects.Items[0])))
	}
	return review.Allowed("")
}

// checkHostsKept refuses the edits that would wipe machines without saying so.
func (r *Report) checkHostsKept(c, old *v1.Cluster) {
	if c.Spec.SelfManaged == nil || old.Spec.SelfManaged == nil {
		return
	}
	if len(c.Spec.SelfManaged.Pools) == 0 && len(old.Spec.SelfManaged.Pools) > 0 {
		r.errorf(poolsPath, "dropping every pool would delete the cluster's machines and its data; put the pools back, or run `stockman delete cluster %s`", c.Name)
	}
	for _, name := range machine.Remade(c, old) {
		r.errorf(poolsPath, "machine %s would be wiped, since its name or source would change; remove its host in one change, and add it again in the next", name)
	}
	for _, name := range machine.Swapped(c, old) {
		r.warnf(poolsPath, "machine %s will be removed and its host wiped, since its name and address no longer go together; "+
			"a host keeps its machine only under the same name, with its address, hostKey or internalAddress unchanged", name)
	}
}
