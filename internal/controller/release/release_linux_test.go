package release

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/blob"
	"stockman.dev/stockman/internal/release"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/mirror"
)

func TestMain(m *testing.M) { os.Exit(testenv.Isolated(m)) }

const version = "v1.34.3"

// start returns a controller that has been asked for a release, and its mirror, which has amd64's.
func start(t *testing.T, name string, archs ...string) (*reconciler, *mirror.Mirror) {
	m, scheme := mirror.Start(t), runtime.NewScheme()
	m.Fake(version, "amd64")
	testenv.Must(t, v1.AddToScheme(scheme))
	site, err := release.NewSite(m.URL)
	testenv.Must(t, err)
	asked := &v1.Release{ObjectMeta: metav1.ObjectMeta{Name: name}}
	release.Want(asked, archs...)
	store := fake.NewClientBuilder().WithScheme(scheme).WithStatusSubresource(asked).WithObjects(asked).Build()
	builtIn := &v1.Release{Spec: v1.ReleaseSpec{Programs: []v1.Program{{Name: "etcd", Arch: "amd64", Digest: "ours"}}}}
	return &reconciler{Options: Options{Blobs: blob.Dir(t.TempDir()), BuiltIn: builtIn}, site: site, store: store, writer: store}, m
}

// pass reconciles once. The Release must then be Ready, or else due another try, with the given message.
func (r *reconciler) pass(t *testing.T, name string, ready bool, message string) *v1.Release {
	t.Helper()
	key, got := client.ObjectKey{Name: name}, &v1.Release{}
	result, err := r.Reconcile(t.Context(), reconcile.Request{NamespacedName: key})
	testenv.Must(t, err)
	testenv.Must(t, r.store.Get(t.Context(), key, got))
	c := meta.FindStatusCondition(got.Status.Conditions, v1.ConditionReady)
	if c == nil || (c.Status == metav1.ConditionTrue) != ready || result.IsZero() != ready || !strings.Contains(c.Message, message) {
		t.Fatalf("got %+v and %+v, want %q", result, got.Status, message)
	}
	return got
}

func TestArchitectureIsListedWholeOrNotAtAll(t *testing.T) {
	r, m := start(t, version, "amd64", "arm64")
	m.Fake(version, "arm64")
	last := mirror.Path(version, "amd64", "kubelet")
	m.File(last, []byte("corrupt"))
	got := r.pass(t, version, false, m.URL+last+": its checksum is")
	if !slices.Equal(got.Architectures(), []string{"arm64"}) || got.Status.PendingFor("arm64") != nil {
		t.Errorf("got %+v", got)
	}
	if again := r.pass(t, version, false, "its checksum is"); len(again.Spec.Programs) != 5 {
		t.Errorf("got %+v", again.Spec)
	}

	m.Fake(version, "amd64")
	got = r.pass(t, version, true, `held for amd64 and arm64; the server lacks Stockman's own programs for arm64`)
	testenv.Must(t, release.Missing(r.Blobs, got.Spec.Programs))
	m.Close()
	if again := r.pass(t, version, true, "held"); len(got.Spec.Programs) != 10 || again.ResourceVersion != got.ResourceVersion {
		t.Errorf("quiet: %+v became %+v", got, again)
	}
}

func TestLostProgramComesBackOnlyAsRecorded(t *testing.T) {
	r, m := start(t, version, "amd64")
	before := r.pass(t, version, true, "held for amd64")
	testenv.Must(t, os.RemoveAll(string(r.Blobs)))
	m.Program(mirror.Path(version, "amd64", "kubelet"), []byte("swapped, with its checksum"))
	r.pass(t, version, false, "the recorded one is")
	m.Fake(version, "amd64")
	if after := r.pass(t, version, true, "held for amd64"); !slices.Equal(after.Spec.Programs, before.Spec.Programs) {
		t.Errorf("%v became %v", before.Spec.Programs, after.Spec.Programs)
	}
}

func TestMinorAsksForItsNewestPatch(t *testing.T) {
	r, m := start(t, "v1.34", "amd64")
	r.pass(t, "v1.34", false, m.URL+"/release/stable-1.34.txt: the site answers 404")
	m.File("/release/stable-1.34.txt", []byte(version))
	r.pass(t, "v1.34", true, "means "+version)
	r.pass(t, version, true, "held for amd64")
}

func TestFullDisk(t *testing.T) {
	testenv.NeedRoot(t)
	r, m := start(t, version, "amd64")
	testenv.Must(t, unix.Mount("tmpfs", string(r.Blobs), "tmpfs", 0, "size=1m"))
	t.Cleanup(func() { testenv.Must(t, unix.Unmount(string(r.Blobs), 0)) })
	first := mirror.Path(version, "amd64", "kube-apiserver")
	m.Program(first, make([]byte, 2<<20))
	r.pass(t, version, false, m.URL+first+": the server cannot store it in "+string(r.Blobs)+": no space left on device")
	if left, _ := os.ReadDir(string(r.Blobs)); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
	testenv.Must(t, unix.Mount("tmpfs", string(r.Blobs), "tmpfs", unix.MS_REMOUNT, "size=4m"))
	r.pass(t, version, true, "held for amd64")
}

func TestUsersChangeDuringADownloadStands(t *testing.T) {
	own := &v1.Release{Spec: v1.ReleaseSpec{Source: v1.SourceFolder, Programs: []v1.Program{{Name: "kubelet", Arch: "amd64", Digest: "own"}}}}
	for _, deleted := range []bool{false, true} {
		r, m := start(t, version, "amd64")
		last := mirror.Path(version, "amd64", "kubelet")
		m.Handle(last, func(w http.ResponseWriter, request *http.Request) {
			changed, err := release.Change(request.Context(), r.store, r.writer, version, func(r *v1.Release) { release.Merge(r, own) })
			if err == nil && deleted {
				err = r.writer.Delete(request.Context(), changed)
			}
			if err != nil {
				t.Error(err)
			}
			_, _ = w.Write([]byte(last))
		})
		_, err := r.Reconcile(t.Context(), reconcile.Request{NamespacedName: client.ObjectKey{Name: version}})
		testenv.Must(t, err)
		var list v1.ReleaseList
		testenv.Must(t, r.store.List(t.Context(), &list))
		if (len(list.Items) == 0) != deleted || !deleted && !slices.Equal(list.Items[0].Spec.Programs, own.Spec.Programs) {
			t.Errorf("deleted: %v, and left %+v", deleted, list.Items)
		}
	}
}
