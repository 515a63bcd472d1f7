package dialect

import (
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	identityv1beta1 "stockman.dev/stockman/api/verrazzano/identity/v1beta1"
	identityv1 "stockman.dev/stockman/api/verrazzano/identity/v1beta2"
	vzv1 "stockman.dev/stockman/api/verrazzano/v1alpha1"
	"stockman.dev/stockman/internal/testenv"
)

func expiresAndLeavesItsKeyCurrent(t *team) {
	keys := t.team(t.T)
	key, identity := keys.secret("oracle"), &identityv1beta1.OCIClusterIdentity{ObjectMeta: keys.meta("oracle")}
	key.StringData = map[string]string{"tenancy": "t", "user": "u", "fingerprint": "f", "key": "first", "region": "eu-paris-1"}
	quick := &vzv1.OKEQuickCreate{ObjectMeta: t.meta("shop")}
	testenv.Must(t.T, yaml.UnmarshalStrict([]byte("{type: UserPrincipal, principalSecret: {name: oracle}, allowedNamespaces: {list: []}}"), &identity.Spec))
	testenv.Must(t.T, yaml.UnmarshalStrict(fmt.Appendf(nil, `{identityRef: {name: oracle, namespace: %s}, kubernetes: {version: v1.34.1},
  oke: {compartment: ocid1.compartment.oc1..a, network: {cniType: FLANNEL_OVERLAY, config: {createVCN: true}}}}`, keys.name), &quick.Spec))
	keys.create(key)
	keys.create(identity)
	t.create(quick)
	t.until(quick, func() bool {
		return len(quick.Status.Conditions) > 0 && quick.Status.Conditions[0].Reason == "NamespaceNotAllowed"
	})
	cluster := t.cluster("shop")
	t.want(!t.has(cluster) && quick.Status.Phase == "", "it went on with an identity that allows no namespace")

	keys.patch(identity, fmt.Sprintf(`{"spec": {"allowedNamespaces": {"selector": {"matchLabels": {"kubernetes.io/metadata.name": %q}}}}}`, t.name))
	t.until(quick, func() bool { return quick.Status.Phase == vzv1.PhaseProvisioning })
	testenv.Must(t.T, t.api.Status().Patch(t.Context(), cluster, client.RawPatch(types.MergePatchType, []byte(`{"status": {"observedGeneration": 1,
		"conditions": [{"type": "Ready", "status": "True", "reason": "Ready", "message": "", "lastTransitionTime": "2020-01-01T00:00:00Z"}]}}`))))
	t.until(quick, func() bool { return quick.Status.Phase == vzv1.PhaseComplete })
	t.gone(quick)
	t.want(t.has(cluster) && cluster.DeletionTimestamp == nil && cluster.Spec.ManagedBy == nil && *cluster.Spec.DeletionProtection, "the Cluster is %+v", cluster)

	own := t.secret(cluster.Spec.OKE.Credentials.SecretRef.Name)
	keys.patch(key, `{"stringData": {"key": "second"}}`)
	t.until(own, func() bool { return string(own.Data["key"]) == "second" })

	follower := &identityv1.OCIClusterIdentity{ObjectMeta: t.meta(own.Name)}
	keys.patch(identity, `{"spec": {"allowedNamespaces": null}}`)
	t.until(follower, func() bool {
		return len(follower.Status.Conditions) > 0 && follower.Status.Conditions[0].Reason == "NamespaceNotAllowed"
	})
	t.want(t.has(own), "the key went, which the cluster needs to be deleted")
}
