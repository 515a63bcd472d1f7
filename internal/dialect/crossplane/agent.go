package crossplane

import (
	"encoding/json"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	xpv1 "stockman.dev/stockman/api/crossplane/v1"
	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/dialect"
	"stockman.dev/stockman/internal/dialect/crossplane/block"
	"stockman.dev/stockman/internal/dialect/fate"
)

const (
	agentField = "clusterAgentDeploymentCustomization"
	fleetField = "fleetAgentDeploymentCustomization"
)

// Pod is what a customisation asks of an agent's pods. What is nil is left as it is.
type Pod struct {
	Tolerations []corev1.Toleration          `json:"tolerations,omitempty"`
	Affinity    *corev1.Affinity             `json:"affinity,omitempty"`
	Resources   *corev1.ResourceRequirements `json:"resources,omitempty"`
}

// FleetAgent returns what is asked of the cluster's fleet-agent, and whether that is valid.
func (s Standing) FleetAgent() (Pod, bool) {
	var r fate.Report
	pod := podOf(&r, at(fleetField), s.Parameters.FleetAgentDeploymentCustomization)
	return pod, len(r.Errors) == 0
}

func podOf(r *fate.Report, list fate.Value, entries []xpv1.AgentCustomization) (pod Pod) {
	list.Data = valueOf(entries).Data
	items, _ := list.Items()
	if onlyOne(r, list); len(items) == 0 {
		return pod
	}
	v, custom := items[0], entries[0]
	for i, t := range custom.AppendTolerations {
		toleration := corev1.Toleration{Key: t.Key, Operator: corev1.TolerationOperator(t.Operator), Value: t.Value, Effect: corev1.TaintEffect(t.Effect)}
		if seconds := whole(r, fate.Value{Path: indexed(v.Get("appendTolerations").Path, i) + ".seconds"}, t.Seconds, 0); seconds > 0 {
			toleration.TolerationSeconds = new(int64(seconds))
		}
		if toleration != (corev1.Toleration{}) {
			pod.Tolerations = append(pod.Tolerations, toleration)
		}
	}
	if err := yaml.UnmarshalStrict([]byte(custom.OverrideAffinity), &pod.Affinity); err != nil {
		r.Errorf(v.Get("overrideAffinity"), "%.200v; write a Pod's affinity, in JSON", err)
	}
	if valueOf(pod.Affinity).IsZero() {
		pod.Affinity = nil
	}
	resources, asked := v.Get("overrideResourceRequirements"), block.One(custom.OverrideResourceRequirements)
	if onlyOne(r, resources); asked == (xpv1.ResourceRequirements{}) {
		return pod
	}
	amounts := func(suffix, cpu, memory string) (list corev1.ResourceList) {
		list = corev1.ResourceList{}
		for i, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			text := []string{cpu, memory}[i]
			if amount, err := resource.ParseQuantity(text); err == nil && amount.Sign() >= 0 {
				list[name] = amount
			} else if text != "" {
				r.Errorf(fate.Value{Path: resources.Path + "[0]." + string(name) + suffix}, "is not an amount; write one such as 250m or 64Mi")
			}
		}
		return list
	}
	pod.Resources = &corev1.ResourceRequirements{Limits: amounts("Limit", asked.CPULimit, asked.MemoryLimit), Requests: amounts("Request", asked.CPURequest, asked.MemoryRequest)}
	return pod
}

// agent changes only the settings that are given, so that an adopted cluster keeps the rest.
func (d *description) agent(agent *v1.ClusterAgent) {
	native, p := "spec."+d.cluster.Spec.Kind()+".agent", d.Parameters
	annotated := func(key, field string) string {
		if d.Annotations[key] != "" {
			d.origins[native+field] = "metadata.annotations[" + key + "]"
		}
		return d.Annotations[key]
	}
	if url := annotated(dialect.AnnotationAgentServerURL, ".serverURL"); url != "" {
		agent.ServerURL = url
	}
	if name := annotated(dialect.AnnotationAgentPullSecret, ".pullSecretRef"); name != "" {
		agent.PullSecretRef = &v1.SecretRef{Name: name}
	}
	if image := p.DesiredAgentImage; strings.Contains(image, "rancher/rancher-agent") {
		d.Errorf(at("desiredAgentImage"), "is Rancher's agent, which cannot connect to Stockman; remove it, or name what \"stockman image push\" made")
	} else if image != "" {
		agent.Image, d.origins[native+".image"] = image, at("desiredAgentImage").Path
	}
	d.environment(agent, native)

	list := valueOf(p).Get(agentField)
	onlyOne(&d.Report, list)
	custom, path := block.One(p.ClusterAgentDeploymentCustomization), indexed(list.Path, 0)
	pod := podOf(&d.Report, list, []xpv1.AgentCustomization{{
		AppendTolerations: custom.AppendTolerations, OverrideAffinity: custom.OverrideAffinity, OverrideResourceRequirements: custom.OverrideResourceRequirements,
	}})
	if len(pod.Tolerations) > 0 {
		agent.Tolerations, d.origins[native+".tolerations"] = slices.Concat(pod.Tolerations, v1.DefaultAgentTolerations()), path+".appendTolerations"
	}
	if pod.Affinity != nil {
		text, _ := json.Marshal(pod.Affinity) // it was read from that
		agent.Affinity, d.origins[native+".affinity"] = &runtime.RawExtension{Raw: text}, path+".overrideAffinity"
	}
	if pod.Resources != nil {
		agent.Resources, d.origins[native+".resources"] = pod.Resources, path+".overrideResourceRequirements"
	}
	d.scheduling(agent, native, fate.Value{Path: path + ".schedulingCustomization", Data: valueOf(custom.SchedulingCustomization).Data}, block.One(custom.SchedulingCustomization))
}

func (d *description) scheduling(agent *v1.ClusterAgent, native string, list fate.Value, custom xpv1.SchedulingCustomization) {
	items, _ := list.Items()
	if onlyOne(&d.Report, list); len(items) == 0 {
		return
	}
	budgets, classes := items[0].Get("podDisruptionBudget"), items[0].Get("priorityClass")
	onlyOne(&d.Report, budgets)
	onlyOne(&d.Report, classes)
	given := block.One(custom.PodDisruptionBudget)
	if budget := (v1.DisruptionBudget{MinAvailable: limit(given.MinAvailable), MaxUnavailable: limit(given.MaxUnavailable)}); budget != (v1.DisruptionBudget{}) {
		// Such budgets are written for Rancher's two pods. With one, no drain would end.
		agent.DisruptionBudget, agent.Replicas, d.origins[native+".disruptionBudget"] = &budget, max(agent.Replicas, 2), budgets.Path
	}
	if class := block.One(custom.PriorityClass); !classes.IsZero() {
		value := whole(&d.Report, fate.Value{Path: classes.Path + "[0].value"}, class.Value, math.MinInt32)
		agent.PriorityClass = &v1.AgentPriorityClass{Value: value, PreemptionPolicy: corev1.PreemptionPolicy(class.PreemptionPolicy)}
		agent.PriorityClassName, d.origins[native+".priorityClass"] = "", classes.Path
	}
}

// limit is nil for the "0" that Rancher writes in the half of a budget that is not used.
func limit(text string) *intstr.IntOrString {
	if text == "" || text == "0" {
		return nil
	}
	return new(intstr.Parse(text))
}

// observeAgent is the reverse of agent. What is in a Secret stays out.
func observeAgent(agent *v1.ClusterAgent, into *xpv1.ClusterParameters) {
	into.DesiredAgentImage = agent.Image
	for _, variable := range agent.Env {
		into.AgentEnvVars = append(into.AgentEnvVars, xpv1.EnvVar(variable))
	}
	var custom xpv1.ClusterAgentCustomization
	for _, t := range agent.Tolerations {
		if seen := (xpv1.Toleration{Key: t.Key, Operator: string(t.Operator), Value: t.Value, Effect: string(t.Effect)}); !slices.Contains(v1.DefaultAgentTolerations(), t) {
			if t.TolerationSeconds != nil {
				seen.Seconds = new(float64(*t.TolerationSeconds))
			}
			custom.AppendTolerations = append(custom.AppendTolerations, seen)
		}
	}
	if agent.Affinity != nil {
		custom.OverrideAffinity = string(agent.Affinity.Raw)
	}
	if r := agent.Resources; r != nil {
		amount := func(list corev1.ResourceList, name corev1.ResourceName) string {
			if quantity, given := list[name]; given {
				return quantity.String()
			}
			return ""
		}
		custom.OverrideResourceRequirements = []xpv1.ResourceRequirements{{
			CPULimit: amount(r.Limits, corev1.ResourceCPU), CPURequest: amount(r.Requests, corev1.ResourceCPU),
			MemoryLimit: amount(r.Limits, corev1.ResourceMemory), MemoryRequest: amount(r.Requests, corev1.ResourceMemory),
		}}
	}
	var scheduling xpv1.SchedulingCustomization
	if budget := agent.DisruptionBudget; budget != nil && budget.MinAvailable != nil {
		scheduling.PodDisruptionBudget = []xpv1.PodDisruptionBudget{{MinAvailable: budget.MinAvailable.String()}}
	} else if budget != nil {
		scheduling.PodDisruptionBudget = []xpv1.PodDisruptionBudget{{MaxUnavailable: budget.MaxUnavailable.String()}}
	}
	if class := agent.PriorityClass; class != nil {
		scheduling.PriorityClass = []xpv1.PriorityClass{{Value: new(float64(class.Value)), PreemptionPolicy: string(class.PreemptionPolicy)}}
	}
	custom.SchedulingCustomization = unlessEmpty(scheduling)
	into.ClusterAgentDeploymentCustomization = unlessEmpty(custom)
}

// unlessEmpty returns a block of one entry, or none if that says nothing.
func unlessEmpty[T any](entry T) []T {
	if valueOf(entry).IsZero() {
		return nil
	}
	return []T{entry}
}
