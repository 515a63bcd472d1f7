package serverbackup

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/carry"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/testenv"
)

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "ns", Name: name} }

// fleet begins with an admission rule, which is older than the rest.
func fleet() []client.Object {
	selfManaged := v1.ClusterSpec{SelfManaged: &v1.SelfManaged{}}
	return []client.Object{
		&admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "out-of-reach"}},
		&v1.Cluster{ObjectMeta: named("plain"), Spec: selfManaged},
		&v1.Cluster{ObjectMeta: named("with-addon"), Spec: selfManaged, Status: v1.ClusterStatus{Addons: []v1.ClusterAddon{{Name: "a"}}}},
		&v1.Cluster{ObjectMeta: named("imported"), Spec: v1.ClusterSpec{Imported: &v1.Imported{}}},
		&v1.FleetUpgrade{ObjectMeta: named("running")},
		&v1.FleetUpgrade{ObjectMeta: named("ended"), Status: v1.FleetUpgradeStatus{Phase: v1.FleetSucceeded}},
	}
}

// newStore refuses every new object and every patch once it has been given a webhook.
func newStore(t *testing.T, objects ...client.Object) client.Client {
	scheme := runtime.NewScheme()
	testenv.Must(t, errors.Join(corev1.AddToScheme(scheme), admissionregistrationv1.AddToScheme(scheme), rbacv1.AddToScheme(scheme), v1.AddToScheme(scheme)))
	var refusal error
	return fake.NewClientBuilder().WithScheme(scheme).WithObjects(objects...).WithInterceptorFuncs(interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.CreateOption) error {
			if refusal != nil {
				return refusal
			} else if o.GetName() == "out-of-reach" {
				refusal = errors.New("the webhook does not answer")
			}
			return c.Create(ctx, o, options...)
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, options ...client.PatchOption) error {
			if refusal != nil {
				return refusal
			}
			return c.Patch(ctx, o, patch, options...)
		},
	}).Build()
}

func pausedIn(t *testing.T, store client.Reader) (names []string) {
	var clusters v1.ClusterList
	testenv.Must(t, store.List(t.Context(), &clusters))
	for _, c := range clusters.Items {
		if c.Spec.Paused {
			names = append(names, c.Name)
		}
	}
	return names
}

func TestARestorePausesWhatCannotTellThatItIsOld(t *testing.T) {
	for final, want := range map[bool]string{false: "[imported with-addon] [ns/running]", true: "[] []"} {
		store := newStore(t)
		b := &Backup{Archive: carry.New(carry.ServerBackup, About{Server: "the last life"}, nil), Final: final}
		for _, typed := range fleet() {
			o, err := carry.Of(store.Scheme(), typed)
			testenv.Must(t, err)
			b.Objects = append(b.Objects, o)
		}
		if b.LeaveOut("Cluster/ns/plain") == nil {
			t.Error("it has left out an object that it lacks")
		}
		testenv.Must(t, b.LeaveOut("Cluster.stockman.dev/ns/plain"))
		r, err := b.Restore(t.Context(), store)
		testenv.Must(t, err)
		if got := fmt.Sprint(pausedIn(t, store), r.PausedUpgrades); got != want || r.Clusters != 2 {
			t.Errorf("of %d clusters it has paused %s, want %s", r.Clusters, got, want)
		}
		life, err := LoadLife(t.Context(), store)
		if testenv.Must(t, err); life.Number < b.Time.Unix() || life.Gap.Server != "the last life" || !life.Gap.Since.Equal(b.Time) {
			t.Errorf("its life is %+v", life)
		}
	}
}

func TestAReplacedServerYieldsOnceToEachLaterLife(t *testing.T) {
	store := newStore(t, fleet()[1:]...)
	taker := &Taker{Store: store, CA: []byte("ours"), Life: Life{Number: 5}, Log: slog.New(slog.DiscardHandler)}
	markOf := func(ca string, number int) string {
		return fmt.Sprint((&Taker{CA: []byte(ca)}).markPrefix(), number, extension)
	}
	for _, c := range []struct {
		mark string
		want []string
	}{
		{markOf("ours", 5), nil}, {markOf("theirs", 9), nil}, {markOf("ours", 6), []string{"imported"}}, {markOf("ours", 6), nil}, {markOf("ours", 7), []string{"imported"}},
	} {
		taker.yield(t.Context(), []string{c.mark})
		if got := pausedIn(t, store); !slices.Equal(got, c.want) {
			t.Errorf("for %s it has paused %v, want %v", c.mark, got, c.want)
		}
		testenv.Must(t, store.Patch(t.Context(), &v1.Cluster{ObjectMeta: named("imported")}, client.RawPatch(pause.Type(), []byte(`{"spec":{"paused":null}}`))))
	}
	testenv.Must(t, beginLife(t.Context(), store, protocol.Gap{}, time.Unix(0, 0)))
	if life, err := LoadLife(t.Context(), store); err != nil || life.Number != 8 {
		t.Errorf("with a clock that is behind, its next life is %+v: %v", life, err)
	}
}
