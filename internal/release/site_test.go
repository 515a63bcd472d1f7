package release

import (
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/blob"
	"stockman.dev/stockman/internal/kubeversion"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/mirror"
)

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want %q", err, part)
		}
	}
}

func siteAt(t *testing.T, address string) *Site {
	t.Helper()
	site, err := NewSite(address)
	testenv.Must(t, err)
	return site
}

func fetch(t *testing.T, site *Site, blobs blob.Dir, recorded []v1.Program) ([]v1.Program, error) {
	return site.Fetch(t.Context(), blobs, "v1.34.3", "arm64", recorded, func(Progress) {})
}

func TestFailedDownloadSaysWhyAndResumes(t *testing.T) {
	first, third := mirror.Path("v1.34.3", "arm64", "kube-apiserver"), mirror.Path("v1.34.3", "arm64", "kube-scheduler")
	text := func(s string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(s)) }
	}
	length := func(n int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", strconv.Itoa(n)) }
	}
	for name, c := range map[string]struct {
		suffix string
		answer http.HandlerFunc
		want   string
	}{
		"bad checksum":     {"", text("other"), "its checksum is " + digest.FromString("other").String() + ", and the published one is " + digest.FromString(third).String()},
		"no program":       {"", http.NotFound, "404 Not Found"},
		"no checksum":      {".sha256", http.NotFound, "404 Not Found"},
		"a page for a sum": {".sha256", text("<html>"), "no SHA-256 checksum"},
		"an empty sum":     {".sha256", text(""), "no SHA-256 checksum"},
		"an endless sum":   {".sha256", text(strings.Repeat("0", 1<<20)), "larger than the limit"},
		"too large":        {"", length(maxProgram + 1), "larger than the limit"},
		"cut short":        {"", length(100), "unexpected EOF"},
		"a loop":           {"", http.RedirectHandler(third+"?signature=hunter2", http.StatusFound).ServeHTTP, "redirects without end"},
	} {
		t.Run(name, func(t *testing.T) {
			m, blobs := mirror.Start(t), blob.Dir(t.TempDir())
			m.Fake("v1.34.3", "arm64")
			m.Handle(third+c.suffix, c.answer)
			site := siteAt(t, strings.Replace(m.URL, "//", "//hunter2:hunter2@", 1)+"?token=hunter2")
			_, err := fetch(t, site, blobs, nil)
			wantError(t, err, "download "+m.URL+third+c.suffix+": ", c.want)
			if kept, _ := os.ReadDir(string(blobs)); len(kept) != 2 || err == nil || strings.Contains(err.Error(), "hunter2") {
				t.Fatalf("kept %v, after: %v", kept, err)
			}

			m.Fake("v1.34.3", "arm64")
			programs, err := fetch(t, site, blobs, nil)
			testenv.Must(t, err)
			if err := Missing(blobs, programs); err != nil || len(programs) != 5 || m.Requests(first) != 1 {
				t.Errorf("got %v (%v), and fetched the first %d times", programs, err, m.Requests(first))
			}
		})
	}
}

func TestSilentAndDeadMirrors(t *testing.T) {
	m := mirror.Start(t)
	site := siteAt(t, strings.Replace(m.URL, "//", "//hunter2@", 1))
	site.silence = 50 * time.Millisecond
	for _, beginsToAnswer := range []bool{false, true} {
		m.Handle(mirror.Path("v1.34.3", "arm64", "kube-apiserver.sha256"), func(w http.ResponseWriter, r *http.Request) {
			if beginsToAnswer {
				_ = http.NewResponseController(w).Flush()
			}
			<-r.Context().Done()
		})
		_, err := fetch(t, site, blob.Dir(t.TempDir()), nil)
		wantError(t, err, m.URL, "nothing arrived for 50ms")
	}
	m.Close()
	site.silence = maxSilence
	_, err := fetch(t, site, blob.Dir(t.TempDir()), nil)
	if wantError(t, err, m.URL, "refused"); err != nil && strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a credential is in: %v", err)
	}
}

func TestRecordedDigestOutranksThePublishedOne(t *testing.T) {
	m := mirror.Start(t)
	m.Fake("v1.34.3", "arm64")
	recorded, err := fetch(t, siteAt(t, m.URL), blob.Dir(t.TempDir()), nil)
	testenv.Must(t, err)
	m.Program(mirror.Path("v1.34.3", "arm64", "kubelet"), []byte("swapped, with its checksum"))
	_, err = fetch(t, siteAt(t, m.URL), blob.Dir(t.TempDir()), recorded)
	wantError(t, err, "kubelet", "the recorded one is "+string(recorded[3].Digest))
}

func TestNewestUnderAPathWithCredentials(t *testing.T) {
	m := mirror.Start(t)
	site := siteAt(t, strings.Replace(m.URL, "//", "//user:hunter2@", 1)+"/k8s/")
	for text, want := range map[string]string{"v1.34.3\n": "v1.34.3", "v1.35.0": "", "v1.34": "", "../x": "", "": ""} {
		m.Handle("/k8s/release/stable-1.34.txt", func(w http.ResponseWriter, r *http.Request) {
			if _, password, _ := r.BasicAuth(); password == "hunter2" {
				_, _ = w.Write([]byte(text))
			}
		})
		if got, err := site.Newest(t.Context(), kubeversion.Version{Major: 1, Minor: 34, Patch: kubeversion.AnyPatch}); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
	for _, bad := range []string{"mirror.test", "ftp://hunter2@mirror.test", "https://a:hunter2@mirror.test:port"} {
		if _, err := NewSite(bad); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", bad, err)
		}
	}
}
