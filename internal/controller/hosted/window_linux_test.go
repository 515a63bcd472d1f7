package hosted

import (
	"strings"
	"testing"
	"time"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/gateway/auth"
	"stockman.dev/stockman/internal/testenv"
)

func (r *rig) testWindow(t *testing.T) {
	later := v1.Weekday(time.Now().UTC().AddDate(0, 0, 3).Weekday().String())
	cluster := r.await(t, r.declare(t, "window", func(s *v1.ClusterSpec) {
		s.Maintenance = &v1.MaintenanceSchedule{Windows: []v1.MaintenanceWindow{{Days: []v1.Weekday{later}, Start: "01:00", End: "02:00"}}}
	}), "")
	r.resize(t, cluster, 3)
	r.await(t, cluster, "")
	r.resize(t, cluster, 1)
	held := r.await(t, cluster, "AwaitingWindow: pool main: resize to 1 waits for the maintenance window, which opens on "+string(later))
	before := r.at("window")
	r.await(t, r.declare(t, "meanwhile"), "") // which takes several rounds
	if now, live := r.at("window"), r.await(t, cluster, "AwaitingWindow"); now.reads != before.reads || now.pools["main"] != 3 ||
		live.ResourceVersion != held.ResourceVersion || live.Status.Hosted.WaitingFor[0].Stalled {
		t.Errorf("while it waits, %d reads take it to %v and %+v", now.reads-before.reads, now.pools, live.Status.Hosted)
	}
	if p, err := r.controller.Plan(t.Context(), auth.User{Name: "admin"}, held, held); err != nil || !strings.Contains(p.Window, "opens on") || p.BeforeWindow != 0 {
		t.Errorf("its plan is %+v: %v", p, err)
	}
	testenv.Must(t, r.Patch(t.Context(), cluster, merge(`{"metadata": {"annotations": {%q: %q}}}`, v1.AnnotationWindowOpenUntil, time.Now().Add(time.Hour).Format(time.RFC3339))))
	if r.await(t, cluster, ""); r.at("window").pools["main"] != 1 {
		t.Error("it was not shrunk in its window")
	}
}
