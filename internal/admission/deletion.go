package admission

import (
	"context"
	"fmt"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
		if answer := answerDelete(&clusters.Items[i]); !answer.Allowed {
			return answer
		}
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
