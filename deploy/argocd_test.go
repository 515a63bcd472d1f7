package deploy

import (
	"testing"

	"stockman.dev/stockman/test/argocd"
)

func TestArgoCDHealthChecks(t *testing.T) {
	const (
		cluster      = "apiVersion: stockman.dev/v1, kind: Cluster, "
		operation    = "apiVersion: stockman.dev/v1, kind: Operation, "
		controlPlane = "apiVersion: rke.cattle.io/v1, kind: RKEControlPlane, "
		managed      = "apiVersion: rancher.rancher2.m.contrib.crossplane.io/v1, kind: Cluster, "
		oldest       = "apiVersion: cluster.x-k8s.io/v1alpha3, kind: Cluster, "
		registered   = "apiVersion: clusters.verrazzano.io/v1alpha1, kind: VerrazzanoManagedCluster, "
		newest       = "apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, "
	)
	for _, test := range [][2]string{
		{cluster, "Progressing: "},
		{cluster + "status: {conditions: [{type: Ready, status: 'True', observedGeneration: 2}]}", "Healthy: "},
		{cluster + "status: {conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}", "Progressing: "},
		{cluster + "spec: {paused: true}", "Suspended: It is paused."},
		{controlPlane + "status: {conditions: [{type: Ready, status: Unknown, message: draining}]}", "Progressing: draining"},
		{controlPlane + "status: {conditions: [{type: Stalled, status: 'True', message: no disk}]}", "Degraded: no disk"},
		{oldest + "status: {observedGeneration: 2, conditions: [{type: Ready, status: 'True'}]}", "Healthy: "},
		{oldest + "status: {observedGeneration: 1, conditions: [{type: Ready, status: 'True'}]}", "Progressing: "},
		{oldest + "status: {failureMessage: no quota}", "Degraded: no quota"},
		{newest + "status: {conditions: [{type: Available, status: 'True'}]}", "Healthy: "},
		{newest + "status: {deprecated: {v1beta1: {failureMessage: no quota}}}", "Degraded: no quota"},
		{managed + "status: {conditions: [{type: Ready, status: 'True'}, {type: Synced, status: 'True'}]}", "Healthy: "},
		{managed + "status: {conditions: [{type: Ready, status: 'True'}, {type: Synced, status: 'False', message: no quota}]}", "Degraded: no quota"},
		{managed + "status: {conditions: [{type: Synced, status: 'False', reason: ReconcilePaused}]}", "Suspended: It is paused."},
		{registered, "Progressing: "},
		{registered + "status: {state: Pending, conditions: [{type: Ready, status: 'True', message: apply it}]}", "Progressing: apply it"},
		{registered + "status: {state: Active, conditions: [{type: Ready, status: 'True'}]}", "Healthy: "},
		{registered + "status: {state: Inactive, lastAgentConnectTime: noon}", "Degraded: Its agent has not connected since noon."},
		{registered + "status: {state: Failed, rancherRegistration: {message: refused}}", "Degraded: refused"},
		{"apiVersion: stockman.dev/v1, kind: Grant, status: {observedGeneration: -1}", "Progressing: "},
		{"apiVersion: stockman.dev/v1, kind: FleetUpgrade, status: {conditions: [{type: Stalled, status: 'True', message: halted}]}", "Degraded: halted"},
		{operation, "Progressing: "},
		{operation + "status: {phase: Succeeded}", "Healthy: "},
		{operation + "status: {phase: Failed, message: no bucket}", "Degraded: no bucket"},
	} {
		if got := argocd.Health(t, "{metadata: {generation: 2}, "+test[0]+"}"); got != test[1] {
			t.Errorf("%s gives %q, want %q", test[0], got, test[1])
		}
	}
}
