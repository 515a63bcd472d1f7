package cluster

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
)

func summary(status v1.ClusterStatus) (text string) {
	for _, kind := range []string{v1.ConditionAvailable, v1.ConditionReady, v1.ConditionReconciling, v1.ConditionStalled} {
		text += string(meta.FindStatusCondition(status.Conditions, kind).Status[0])
	}
	return text
}

func waiting(link engine.Link, reason engine.Reason) engine.Pass {
	return engine.Pass{
		State:    engine.State{Machines: []engine.Machine{{Name: "m", ID: "id", Link: link}}},
		Decision: engine.Decision{Waits: []engine.Wait{{Reason: reason, Machine: "m", Message: "why"}}},
	}
}

func TestExplainedAWaitStallsAtItsDeadline(t *testing.T) {
	start, pass := time.Unix(1000, 0), waiting(engine.LinkDown, engine.AgentAway)
	limit, _ := engine.Wait{Reason: engine.AgentAway}.Patience()
	cluster := &v1.Cluster{ObjectMeta: metav1.ObjectMeta{Generation: 1}}
	cluster.Status = clusterStatus(cluster, pass, start, start)
	if later := clusterStatus(cluster, pass, start, start.Add(limit-time.Second)); !equality.Semantic.DeepEqual(later, cluster.Status) || summary(later) != "FFTF" {
		t.Errorf("quiet: time alone changed the status, to %+v", later)
	}
	cluster.Status = clusterStatus(cluster, pass, start, start.Add(limit))
	if stalled := meta.FindStatusCondition(cluster.Status.Conditions, v1.ConditionStalled); summary(cluster.Status) != "FFFT" || stalled.Message != "machine m: why" {
		t.Errorf("past the deadline: %+v", cluster.Status)
	}
	if restarted := start.Add(limit); summary(clusterStatus(cluster, pass, restarted, restarted)) != "FFTF" {
		t.Error("the time when no server ran must not count")
	}
	cluster.Generation++
	if got := summary(clusterStatus(cluster, pass, start, start.Add(2*limit))); got != "FFTF" {
		t.Errorf("a new spec must get a new deadline; got %s", got)
	}
}

func TestNotHeardFromIsUnknownNotFailed(t *testing.T) {
	if got := summary(clusterStatus(&v1.Cluster{}, waiting(engine.LinkUnknown, engine.AwaitingAgent), time.Time{}, time.Now())); got != "UUTF" {
		t.Errorf("got %s", got)
	}
}

func TestAFrozenClustersMachinesAreNotCalledReady(t *testing.T) {
	pass := waiting(engine.LinkDown, engine.RecordMissing)
	pass.Decision.Waits[0].Machine = ""
	if status := clusterStatus(&v1.Cluster{}, pass, time.Time{}, time.Now()); status.ReadyMachines != 0 || summary(status) != "UFFT" {
		t.Errorf("got %+v", status)
	}
}

func TestMarksLeaveOthersAlone(t *testing.T) {
	cordon := corev1.Taint{Key: "node.kubernetes.io/unschedulable", Effect: corev1.TaintEffectNoSchedule}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"theirs": "1"}}, Spec: corev1.NodeSpec{Taints: []corev1.Taint{cordon}}}
	setMarks(node, v1.NodeMarks{Labels: map[string]string{"old": "1"}, Taints: []v1.Taint{{Key: "old", Effect: corev1.TaintEffectNoExecute}}})
	setMarks(node, v1.NodeMarks{Labels: map[string]string{"new": "2"}, Taints: []v1.Taint{{Key: "new", Effect: corev1.TaintEffectNoExecute}}})
	if diff := cmp.Diff(map[string]string{"theirs": "1", "new": "2"}, node.Labels) +
		cmp.Diff([]corev1.Taint{cordon, {Key: "new", Effect: corev1.TaintEffectNoExecute}}, node.Spec.Taints); diff != "" {
		t.Error(diff)
	}
}
