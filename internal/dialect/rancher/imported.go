package rancher

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	provv1 "stockman.dev/stockman/api/rancher/provisioning/v1"
	rkev1 "stockman.dev/stockman/api/rancher/rke/v1"
	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/dialect"
	"stockman.dev/stockman/internal/dialect/fate"
)

const nativeAgentPath = "spec.imported.agent"

// importing is the translation of a provisioning Cluster that has no rkeConfig.
type importing struct {
	fate.Report
	*v1.Imported
	origins fate.Origins
	secrets []dialect.Made
}

func translateImport(c *provv1.Cluster) dialect.Translation {
	t := importing{
		Imported: &v1.Imported{},
		origins: fate.Origins{
			"metadata.name":                       "metadata.name",
			"spec.kubernetesVersion":              "spec.kubernetesVersion",
			"spec.imported.endpoint":              "spec.localClusterAuthEndpoint.fqdn",
			nativeAgentPath + ".envSecretRef":     "spec.agentEnvVars",
			nativeAgentPath + ".env":              "spec.agentEnvVars",
			nativeAgentPath + ".tolerations":      agentPath + ".appendTolerations",
			nativeAgentPath + ".affinity":         agentPath + ".overrideAffinity",
			nativeAgentPath + ".resources":        agentPath + ".overrideResourceRequirements",
			nativeAgentPath + ".disruptionBudget": agentPath + ".schedulingCustomization.podDisruptionBudget",
		},
	}
	t.Agent = dialect.AnnotatedAgent(c, nativeAgentPath, t.origins)
	if c.Spec.KubernetesVersion != "" {
		t.Warnf(fate.Value{Path: "spec.kubernetesVersion"}, "upgrades the imported cluster if that is an older k3s or RKE2; remove it to leave the cluster as it is, or add rkeConfig: {} to build a new one")
	}
	if cmp.Or(c.Spec.DefaultPodSecurityAdmissionConfigurationTemplateName, privilegedTemplate) != privilegedTemplate {
		t.Errorf(fate.Value{Path: templatePath}, "refused: Stockman does not configure an imported cluster's API servers; remove it, and label the cluster's namespaces")
	}
	t.endpoint(c)
	t.environment(c)
	if custom := c.Spec.ClusterAgentDeploymentCustomization; custom != nil {
		t.customise(custom)
	}
	cluster := &v1.Cluster{
		TypeMeta:   typeMeta(v1.GroupVersion.WithKind("Cluster")),
		ObjectMeta: metaOf(c),
		Spec:       v1.ClusterSpec{KubernetesVersion: c.Spec.KubernetesVersion, Imported: t.Imported},
	}
	return dialect.Translation{Report: t.Report, Objects: append(t.secrets, dialect.Made{Object: cluster, Origin: t.origins.Of})}
}

func (t *importing) endpoint(c *provv1.Cluster) {
	switch direct := c.Spec.LocalClusterAuthEndpoint; {
	case !direct.Enabled:
	case direct.FQDN == "":
		t.Warnf(fate.Value{Path: "spec.localClusterAuthEndpoint.enabled"}, "has no effect: an imported cluster's API is as open as it was made; set fqdn to where it is reached")
	case direct.CACerts == "": // whose fate says why
		t.Endpoint = "https://" + direct.FQDN
	}
}

// environment keeps the last value of a name that comes twice, as a pod does. A proxy's
// password goes into a Secret, since the native Cluster takes none.
func (t *importing) environment(c *provv1.Cluster) {
	hidden := map[string][]byte{}
	for i, variable := range c.Spec.AgentEnvVars {
		switch again := slices.ContainsFunc(c.Spec.AgentEnvVars[i+1:], func(v rkev1.EnvVar) bool { return v.Name == variable.Name }); {
		case again || variable == rkev1.EnvVar{}:
		case strings.HasSuffix(strings.ToUpper(variable.Name), "_PROXY") && strings.Contains(variable.Value, "@"):
			hidden[variable.Name] = []byte(variable.Value)
		default:
			t.origins[fmt.Sprintf("%s.env[%d]", nativeAgentPath, len(t.Agent.Env))] = fmt.Sprintf("spec.agentEnvVars[%d]", i)
			t.Agent.Env = append(t.Agent.Env, v1.EnvVar(variable))
		}
	}
	if len(hidden) > 0 {
		secret := &corev1.Secret{
			TypeMeta:   typeMeta(corev1.SchemeGroupVersion.WithKind("Secret")),
			ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: c.Name + "-agent-env"},
			Type:       corev1.SecretTypeOpaque, Data: hidden,
		}
		t.Agent.EnvSecretRef = &v1.SecretRef{Name: secret.Name}
		t.secrets = append(t.secrets, dialect.Made{Object: secret, Origin: fate.Origins{"": "spec.agentEnvVars"}.Of})
	}
}

func (t *importing) customise(custom *provv1.AgentDeploymentCustomization) {
	agent := &t.Agent
	if len(custom.AppendTolerations) > 0 {
		agent.Tolerations = slices.Concat(custom.AppendTolerations, v1.DefaultAgentTolerations())
		for i := range custom.AppendTolerations {
			t.origins[fmt.Sprintf("%s.tolerations[%d]", nativeAgentPath, i)] = fmt.Sprintf("%s.appendTolerations[%d]", agentPath, i)
		}
	}
	if !valueOf(custom.OverrideAffinity).IsZero() {
		agent.Affinity = &runtime.RawExtension{Raw: asJSON(custom.OverrideAffinity)}
	}
	if resources := custom.OverrideResourceRequirements; resources != nil && len(resources.Limits)+len(resources.Requests) > 0 {
		agent.Resources, resources.Claims = resources, nil
	}
	if scheduling := custom.SchedulingCustomization; scheduling != nil && scheduling.PodDisruptionBudget != nil {
		budget := v1.DisruptionBudget{MinAvailable: limit(scheduling.PodDisruptionBudget.MinAvailable), MaxUnavailable: limit(scheduling.PodDisruptionBudget.MaxUnavailable)}
		if budget != (v1.DisruptionBudget{}) {
			// Such budgets are written for Rancher's two pods. With one, no drain would end.
			agent.DisruptionBudget, agent.Replicas = &budget, 2
		}
	}
}

// limit is nil for the "0" that Rancher writes in the half of a budget that is not used.
func limit(text string) *intstr.IntOrString {
	if text == "" || text == "0" {
		return nil
	}
	return new(intstr.Parse(text))
}

// asJSON is for a part of an object, which was read from JSON and so can be written as that.
func asJSON(part any) []byte {
	text, _ := json.Marshal(part)
	return text
}

// valueOf is for asking whether a part of an object says anything.
func valueOf(part any) fate.Value {
	var v fate.Value
	_ = json.Unmarshal(asJSON(part), &v.Data) // it is JSON
	return v
}
