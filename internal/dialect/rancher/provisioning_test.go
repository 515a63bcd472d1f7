package rancher

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	rkev1 "stockman.dev/stockman/api/rancher/rke/v1"
	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/dialect"
	"stockman.dev/stockman/internal/dialect/fate/fatetest"
)

// same compares a value with its YAML.
func same(t *testing.T, got any, want string) {
	t.Helper()
	if diff := cmp.Diff(fatetest.Parse(t, want), fatetest.Parse(t, string(asJSON(got)))); diff != "" {
		t.Error(diff)
	}
}

func TestTheClusterAPIClusterIsMadeLastAndNamesTheOthers(t *testing.T) {
	const controlPlane = "controlPlaneRef: {apiGroup: rke.cattle.io, kind: RKEControlPlane, name: prod}"
	for _, c := range []struct{ config, kinds, infrastructure string }{
		{"{infrastructureRef: {}}", "[RKECluster RKEControlPlane Cluster]", "{apiGroup: rke.cattle.io, kind: RKECluster, name: prod}"},
		{"{infrastructureRef: {apiVersion: example.com/v1, kind: Rack, name: one}}", "[RKEControlPlane Cluster]", "{apiGroup: example.com, kind: Rack, name: one}"},
	} {
		f := expand(t, provisioning(t, "rkeConfig: "+c.config))
		var kinds []string
		for _, obj := range f.world[:len(f.world)-1] {
			kinds = append(kinds, obj.GetObjectKind().GroupVersionKind().Kind)
		}
		if fmt.Sprint(kinds) != c.kinds || f.native.Name != "prod" || f.native.Spec.ManagedBy.Kind != "RKEControlPlane" {
			t.Errorf("made %v, and %s for %s", kinds, f.native.Name, f.native.Spec.ManagedBy)
		}
		same(t, find[*clusterv1.Cluster](f.world).Spec, "{"+controlPlane+", infrastructureRef: "+c.infrastructure+"}")
	}
}

func TestTheControlPlaneGetsEverySharedField(t *testing.T) {
	const common = "kubernetesVersion: v1.37.2, agentEnvVars: [{name: A, value: b}], localClusterAuthEndpoint: {enabled: true}"
	const config = `provisionGeneration: 2, machineGlobalConfig: {profile: null, selinux: false}, etcdSnapshotCreate: {generation: 1},
		etcdSnapshotRestore: {name: old, generation: 2}, rotateCertificates: {generation: 3}, rotateEncryptionKeys: {generation: 4}`
	f := expand(t, provisioning(t, common+", rkeConfig: {"+config+"}"))
	same(t, f.cp.Spec, "{clusterName: prod, managementClusterName: prod, "+common+", "+config+"}")
}

func TestARequestThatItIsCreatedWithDoesNotRun(t *testing.T) {
	f := expand(t, provisioning(t, "rkeConfig: {etcdSnapshotRestore: {name: old, generation: 2}, rotateCertificates: {generation: 3}}"))
	f.run()
	operations := func() (types []v1.OperationType) {
		f.settle()
		for _, made := range translateControlPlane(f.cp, f.world).Objects {
			if op, ok := made.Object.(*v1.Operation); ok {
				types = append(types, op.Spec.Type)
			}
		}
		return types
	}
	same(t, operations(), "null")
	f.cp.Spec = expand(t, provisioning(t, "rkeConfig: {etcdSnapshotRestore: {name: old, generation: 2}, rotateCertificates: {generation: 4}}")).cp.Spec
	f.cp.Generation++
	same(t, operations(), "[RotateCertificates]")
}

func TestPoolsKeepRanchersMeanings(t *testing.T) {
	const undrained = "removalDrain: {enabled: false}"
	for fields, want := range map[string]string{
		"": "count: 1, " + undrained,
		"quantity: 0, paused: true, labels: {a: b}, taints: [{key: k, value: v, effect: NoSchedule}]": "count: 0, paused: true, labels: {a: b}, taints: [{key: k, value: v, effect: NoSchedule}], " + undrained,
		"drainBeforeDelete: true, drainBeforeDeleteTimeout: 0s":                                       "count: 1, removalDrain: {enabled: true, force: true, deleteEmptyDirData: true}",
		"drainBeforeDelete: true, drainBeforeDeleteTimeout: 1.5m":                                     "count: 1, removalDrain: {enabled: true, force: true, deleteEmptyDirData: true, timeout: 1m30s, ignoreErrors: true}",
		"quantity: 5, unhealthyNodeTimeout: 5m0s":                                                     "count: 5, autoReplace: {after: 5m, maxUnhealthy: 5}, " + undrained,
		"quantity: 5, unhealthyNodeTimeout: 1ms, maxUnhealthy: 50%":                                   "count: 5, autoReplace: {after: 1s, maxUnhealthy: 2}, " + undrained,
		"quantity: 5, unhealthyNodeTimeout: 5m, maxUnhealthy: '0'":                                    "count: 5, " + undrained,
		"quantity: 5, unhealthyNodeTimeout: 5m, maxUnhealthy: '1', unhealthyRange: '[0-3]'":           "count: 5, autoReplace: {after: 5m, maxUnhealthy: 3}, " + undrained,
	} {
		same(t, expand(t, provisioning(t, withPool(fields))).native.Spec.SelfManaged.Pools, "[{name: work, roles: [worker], template: {name: hosts}, "+want+"}]")
	}
}

func TestAPoolsNameNeverMoves(t *testing.T) {
	for name, want := range map[string]string{
		"work": "work", "controlPlanePool": "controlplanepool", "_gpu.big_": "gpu-big",
		"the-workers-in-the-second-server-room": "the-workers-in-the-se-5e4eee41",
	} {
		if got := poolName(name); got != want {
			t.Errorf("%s becomes %s, and its machines are in %s", name, got, want)
		}
	}
}

func TestAnyPoolsNameBecomesANativeOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := poolName(rapid.OneOf(rapid.StringN(1, 80, -1), rapid.StringMatching(`[a-zA-Z0-9_.-]{1,60}`)).Draw(t, "name"))
		if len(name) > 30 || len(validation.IsDNS1123Label(name)) > 0 {
			t.Fatal(name)
		}
	})
}

func TestNativePathsLeadBackToItsOwn(t *testing.T) {
	built := expand(t, provisioning(t, `kubernetesVersion: v1.37.2, defaultPodSecurityAdmissionConfigurationTemplateName: rancher-restricted,
		rkeConfig: {etcd: {snapshotScheduleCron: "@daily"}, machinePools: [
			{name: idle, quantity: 0, machineConfigRef: null}, {name: work, workerRole: true, machineConfigRef: {kind: MachineTemplate, name: hosts}}]}`))
	imported := expand(t, provisioning(t, "agentEnvVars: [{name: A, value: a}, {name: A, value: b}, {name: B}]"))
	for _, c := range []struct {
		family
		native, want string
	}{
		{built, "metadata.name", "metadata.name"},
		{built, "spec.kubernetesVersion", "spec.kubernetesVersion"},
		{built, "spec.selfManaged.pools", poolsPath},
		{built, "spec.selfManaged.pools[0].count", poolsPath + "[1].quantity"},
		{built, "spec.selfManaged.pools[0].labels[a b]", poolsPath + "[1].labels"},
		{built, "spec.selfManaged.admission.podSecurity.enforce", templatePath},
		{built, "spec.selfManaged.backup.schedule", configPath + ".etcd.snapshotScheduleCron"},
		{imported, "spec.imported.agent.env[1].name", "spec.agentEnvVars[2]"},
	} {
		if got := c.origin(c.native); got != c.want {
			t.Errorf("%s comes from %q, not %q", c.native, c.want, got)
		}
	}
}

func TestAnImportGetsItsAgentsSettings(t *testing.T) {
	c := provisioning(t, `agentEnvVars: [{name: A, value: a}, {name: "", value: ""}, {name: A, value: b}], localClusterAuthEndpoint: {enabled: true, fqdn: "api.example.com:6443"},
		clusterAgentDeploymentCustomization: {appendTolerations: [{key: gpu, operator: Exists}], overrideResourceRequirements: {limits: {cpu: 500m}, claims: [{name: x}]},
			overrideAffinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: rack}]}},
			schedulingCustomization: {podDisruptionBudget: {minAvailable: "1", maxUnavailable: "0"}}}`)
	c.Annotations = map[string]string{dialect.AnnotationAgentImage: "registry.example.com/agent", dialect.AnnotationAgentServerURL: "https://fleet.example.com"}
	f := expand(t, c)
	usual := strings.Trim(string(asJSON(v1.DefaultAgentTolerations())), "[]")
	same(t, f.native.Spec.Imported, `{endpoint: "https://api.example.com:6443", agent: {image: registry.example.com/agent, serverURL: "https://fleet.example.com",
		env: [{name: A, value: b}], replicas: 2, disruptionBudget: {minAvailable: 1}, resources: {limits: {cpu: 500m}},
		affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: rack}]}},
		tolerations: [{key: gpu, operator: Exists}, `+usual+`]}}`)
	if len(f.world) != 1 {
		t.Errorf("an import makes %d objects", len(f.world))
	}
}

func TestAnImportsCredentialsAreInSecrets(t *testing.T) {
	const proxy = "http://me:hush@proxy.example.com"
	c := provisioning(t, `agentEnvVars: [{name: https_proxy, value: "`+proxy+`"}, {name: NO_PROXY, value: example.org}]`)
	c.Annotations = map[string]string{dialect.AnnotationAgentPullSecret: "registry"}
	f := expand(t, c)
	same(t, f.native.Spec.Imported.Agent, "{env: [{name: NO_PROXY, value: example.org}], envSecretRef: {name: prod-agent-env}, pullSecretRef: {name: registry}}")
	if secret := find[*corev1.Secret](f.world); secret.Name != "prod-agent-env" || string(secret.Data["https_proxy"]) != proxy {
		t.Errorf("%s holds %q", secret.Name, secret.Data)
	}
}

func TestNoEditDeletesOrTakesOverACluster(t *testing.T) {
	const own = "rkeConfig: {infrastructureRef: {apiVersion: rke.cattle.io/v1, kind: RKECluster, name: prod}}"
	for _, c := range []struct{ before, after, refused string }{
		{"rkeConfig: {}", "", configPath},
		{"", "rkeConfig: {}", configPath},
		{"rkeConfig: {}", own, infrastructurePath},
		{own, "rkeConfig: {}", infrastructurePath},
		{withPool("etcdRole: true"), withPool("etcdRole: true, quantity: 0"), poolsPath},
		{withPool("controlPlaneRole: true"), "rkeConfig: {}", poolsPath},
		{"rkeConfig: {}", withPool(""), ""},
		{withPool(""), "rkeConfig: {}", ""},
		{"", "kubernetesVersion: v1.37.2", ""},
	} {
		before, after, refused := provisioning(t, c.before), provisioning(t, c.after), ""
		for _, f := range checkProvisioning(after, before).Errors {
			refused += f.Field
		}
		if refused != c.refused {
			t.Errorf("from %q to %q is refused at %q, not %q", c.before, c.after, refused, c.refused)
		}
		if waits := translateProvisioning(after, expand(t, before).world).Waits; (len(waits) > 0) != (c.refused == configPath) {
			t.Errorf("from %q to %q waits for %v", c.before, c.after, waits)
		}
	}
}

func TestAControlPlaneThatHasLostItsPoolsChangesNothing(t *testing.T) {
	f := expand(t, provisioning(t, withPool("")))
	for _, text := range []string{"{", `{"version": 2}`} {
		f.cp.Annotations[annotationHandover] = text
		if got := translateControlPlane(f.cp, f.world).Errors; len(got) != 1 || got[0].Field != handoverPath {
			t.Errorf("%s gives %v", text, got)
		}
	}
	f.cp.Annotations = nil
	if got := translateControlPlane(f.cp, f.world).Waits; !slices.ContainsFunc(got, func(w dialect.Wait) bool { return w.Reason == "PoolsUnknown" }) {
		t.Errorf("it waits for %v", got)
	}
}

func TestTheEndpointIsPublishedAndNeverFedBack(t *testing.T) {
	for endpoint, want := range map[string]string{
		"": "null", "https://10.0.0.1:6443": "{host: 10.0.0.1, port: 6443}", "https://[fd00::1]:6443": "{host: 'fd00::1', port: 6443}", "https://api.example.com": "{host: api.example.com, port: 443}",
	} {
		f := expand(t, provisioning(t, "rkeConfig: {}"))
		f.native.Status.Endpoint = endpoint
		fillEndpoint(f.cp, f.world)
		same(t, f.cp.Spec.ControlPlaneEndpoint, want)
		if published := f.cp.Spec.ControlPlaneEndpoint; published != nil {
			find[*clusterv1.Cluster](f.world).Spec.ControlPlaneEndpoint = clusterv1.APIEndpoint(*published)
		}
		same(t, nativeOf(f).Spec.SelfManaged, string(asJSON(f.native.Spec.SelfManaged)))
	}
}

func TestAnExportedEndpointIsDroppedWithAWarning(t *testing.T) {
	cp := &rkev1.RKEControlPlane{Spec: rkev1.RKEControlPlaneSpec{ControlPlaneEndpoint: &rkev1.APIEndpoint{Host: "10.0.0.1", Port: 6443}}}
	if got := checkControlPlane(cp, nil).Warnings; len(got) != 1 || got[0].Field != "spec.controlPlaneEndpoint" {
		t.Errorf("the warnings are %v", got)
	}
	fillEndpoint(cp, dialect.Objects{})
	same(t, cp.Spec.ControlPlaneEndpoint, "null")
}

func TestAnRKEClusterIsReadyAndMayGiveTheEndpoint(t *testing.T) {
	f := expand(t, provisioning(t, "rkeConfig: {}"))
	infrastructure := find[*rkev1.RKECluster](f.world)
	infrastructureStatus(infrastructure, f.world, dialect.Outcome{Now: noon})
	if s := infrastructure.Status; !s.Ready || !*s.Initialization.Provisioned || rkev1.FindCondition(s.Conditions, v1.ConditionReady).Status != "True" {
		t.Errorf("%+v", s)
	}
	infrastructure.Spec.ControlPlaneEndpoint = &rkev1.APIEndpoint{Host: "api.example.com", Port: 8443}
	same(t, nativeOf(f).Spec.SelfManaged.API.Endpoint, "api.example.com:8443")
}

func TestAPausedClusterIsNotDeleted(t *testing.T) {
	for i, pause := range []func(*rkev1.RKEControlPlane, *clusterv1.Cluster){
		func(*rkev1.RKEControlPlane, *clusterv1.Cluster) {},
		func(cp *rkev1.RKEControlPlane, _ *clusterv1.Cluster) { cp.Annotations[clusterv1.PausedAnnotation] = "" },
		func(_ *rkev1.RKEControlPlane, c *clusterv1.Cluster) { c.Annotations[clusterv1.PausedAnnotation] = "" },
		func(_ *rkev1.RKEControlPlane, c *clusterv1.Cluster) { c.Spec.Paused = new(true) },
	} {
		f := expand(t, provisioning(t, "rkeConfig: {}"))
		pause(f.cp, find[*clusterv1.Cluster](f.world))
		if waits := paused(f.cp, f.world); len(waits) != min(i, 1) {
			t.Errorf("case %d waits for %v", i, waits)
		}
	}
}

// nativeOf translates the RKEControlPlane again.
func nativeOf(f family) *v1.Cluster {
	var made dialect.Objects
	for _, m := range translateControlPlane(f.cp, f.world).Objects {
		made = append(made, m.Object)
	}
	return find[*v1.Cluster](made)
}
