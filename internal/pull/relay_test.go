package pull_test

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/containerd/containerd/v2/core/remotes/docker"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/pull"
	"stockman.dev/stockman/internal/statefile"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/registry"
)

const loopback = "127.0.0.1"

func writePulls(t *testing.T, path string, pulls protocol.Pulls) {
	t.Helper()
	if pulls.Format = protocol.ConfigFormat; pulls.Proxy == nil {
		pulls.Proxy = &protocol.PullProxy{} // rather than this host's
	}
	testenv.Must(t, statefile.Save(path, pulls))
}

// rig is a relay, and containerd's own client of it.
type rig struct {
	*testing.T
	ca                 pki.Pair
	host, config, cert string
	client             *http.Client
}

func newRig(t *testing.T) *rig {
	listener, err := net.Listen("tcp", loopback+":0")
	testenv.Must(t, err)
	dir := t.TempDir()
	r := &rig{T: t, host: listener.Addr().String(), config: filepath.Join(dir, "pulls.json"), cert: filepath.Join(dir, "relay.pem")}
	r.ca, err = pki.NewCA("test", time.Now())
	testenv.Must(t, err)
	r.renew()
	ended := make(chan error)
	go func() { ended <- pull.Relay(t.Context(), listener, r.config, r.cert, slog.New(slog.DiscardHandler)) }()
	t.Cleanup(func() { testenv.Must(t, <-ended) })
	return r
}

func (r *rig) issue(request pki.Request) pki.Pair {
	request.Life = time.Hour
	pair, err := r.ca.Issue(request, time.Now())
	testenv.Must(r.T, err)
	return pair
}

func (r *rig) renew() {
	pair := r.issue(pki.Request{Name: "relay", Hosts: []string{loopback}})
	testenv.Must(r.T, statefile.Write(r.cert, pair.PEM()))
	cert, err := pair.TLS()
	testenv.Must(r.T, err)
	r.client = r.caller(cert)
}

func (r *rig) caller(certs ...tls.Certificate) *http.Client {
	roots, err := pki.Pool(r.ca.Cert)
	testenv.Must(r.T, err)
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, Certificates: certs}}}
}

func (r *rig) serve(mirror protocol.Mirror, rest protocol.Pulls) {
	rest.Mirrors = map[string]protocol.Mirror{"m": mirror}
	writePulls(r.T, r.config, rest)
}

// push stores an image of its own, and returns its layer.
func (r *rig) push(as string, to ...*registry.Registry) oci.Descriptor {
	image, err := random.Image(4096, 1)
	testenv.Must(r.T, err)
	for _, one := range to {
		one.Push(r, as, image)
	}
	manifest, err := image.Manifest()
	testenv.Must(r.T, err)
	return oci.Descriptor{Digest: digest.Digest(manifest.Layers[0].Digest.String()), Size: manifest.Layers[0].Size}
}

// pull fetches an image's manifest and its layer.
func (r *rig) pull(image string, layer oci.Descriptor) error {
	authorizer := docker.NewDockerAuthorizer(docker.WithAuthCreds(func(string) (string, string, error) {
		r.Error("containerd was asked for a pod's credentials")
		return "", "", nil
	}))
	resolver := docker.NewResolver(docker.ResolverOptions{Hosts: func(string) ([]docker.RegistryHost, error) {
		return []docker.RegistryHost{{
			Client: r.client, Authorizer: authorizer, Scheme: "https", Host: r.host, Path: "/m/v2", Capabilities: docker.HostCapabilityPull | docker.HostCapabilityResolve,
		}}, nil
	}})
	name, manifest, err := resolver.Resolve(r.Context(), "origin.example.test/"+image)
	if err != nil {
		return err
	}
	fetcher, err := resolver.Fetcher(r.Context(), name)
	testenv.Must(r.T, err)
	read := func(what oci.Descriptor) []byte {
		body, err := fetcher.Fetch(r.Context(), what)
		testenv.Must(r.T, err)
		defer body.Close()
		content, err := io.ReadAll(body)
		testenv.Must(r.T, err)
		return content
	}
	if !bytes.Contains(read(manifest), []byte(layer.Digest)) || digest.FromBytes(read(layer)) != layer.Digest {
		return fmt.Errorf("%s is another image", image)
	}
	return nil
}

func (r *rig) fails(err error, want string) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		r.Errorf("want an error with %q, got %v", want, err)
	}
}

func TestTheFirstRewriteThatMatchesApplies(t *testing.T) {
	r := newRig(t)
	mirror := registry.Start(t, loopback, registry.Options{})
	r.serve(protocol.Mirror{URL: mirror.URL + "/v2", Rewrites: []protocol.Rewrite{
		{Pattern: "^library/(.*)", Replacement: "hub/$1"}, {Pattern: "^(library|hub)/", Replacement: "second/"}, {Pattern: "^odd/", Replacement: "../"},
	}}, protocol.Pulls{})
	for asked, held := range map[string]string{"library/web": "hub/web", "hub/a/blobs/b": "second/a/blobs/b", "shop/web": "shop/web"} {
		testenv.Must(t, r.pull(asked+":1", r.push(held+":1", mirror)))
	}
	r.fails(r.pull("library/none:1", oci.Descriptor{}), "not found")
	before := len(mirror.Offered())
	if r.fails(r.pull("odd/web:1", oci.Descriptor{}), "502"); len(mirror.Offered()) > before {
		t.Error("the mirror was asked for a name that is no repository's")
	}
}

func TestTheRelaySignsInAsItsFileSaysNow(t *testing.T) {
	for name, c := range map[string]struct {
		tokens   bool
		username string
	}{"basic": {false, "u"}, "token": {true, "u"}, "identity token": {true, ""}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			private := registry.Start(t, loopback, registry.Options{CA: &r.ca, WantsClient: true, Username: "u", Password: "first", Tokens: c.tokens})
			storage := registry.Start(t, loopback, registry.Options{CA: &r.ca})
			private.RedirectBlobs(storage.URL)
			layer := r.push("web:1", private, storage)
			mirror := protocol.Mirror{
				URL: private.URL + "/v2", Username: c.username, Secret: []byte("first"), CA: r.ca.Cert, Pair: r.issue(pki.Request{Name: "c", Client: true}).PEM(),
			}
			r.serve(mirror, protocol.Pulls{})
			testenv.Must(t, r.pull("web:1", layer))

			private.SetPassword("second")
			r.fails(r.pull("web:1", layer), "cannot sign in")
			mirror.Secret = []byte("second")
			r.serve(mirror, protocol.Pulls{})
			testenv.Must(t, r.pull("web:1", layer))
			if offered := slices.Compact(storage.Offered()); !slices.Equal(offered, []string{""}) {
				t.Errorf("the host of a redirect was offered %q", offered)
			}
		})
	}
}

func TestAMirrorsCertificateIsChecked(t *testing.T) {
	r := newRig(t)
	mirror := registry.Start(t, loopback, registry.Options{CA: &r.ca})
	layer := r.push("web:1", mirror)
	r.serve(protocol.Mirror{URL: mirror.URL + "/v2"}, protocol.Pulls{})
	r.fails(r.pull("web:1", layer), "502")
	r.serve(protocol.Mirror{URL: mirror.URL + "/v2", SkipVerify: true}, protocol.Pulls{})
	testenv.Must(t, r.pull("web:1", layer))
}

func TestAMirrorInECRIsReachedThroughTheProxy(t *testing.T) {
	r, fake := newRig(t), startECR(t)
	mirror := registry.Start(t, loopback, registry.Options{CA: &r.ca, Names: []string{ecrName}, Username: "AWS", Password: fake.Password})
	proxy := registry.StartProxy(t, loopback, "u", "p", map[string]string{ecrName: mirror.Host})
	r.serve(protocol.Mirror{URL: "https://" + ecrName + "/v2", CA: r.ca.Cert}, protocol.Pulls{
		Proxy: &protocol.PullProxy{HTTPS: strings.Replace(proxy, "//", "//u:p@", 1)}, ECR: map[string]protocol.ECRLogin{ecrName: keysOf(fake)},
	})
	testenv.Must(t, r.pull("web:1", r.push("web:1", mirror)))
	if unsigned := slices.DeleteFunc(mirror.Offered(), func(header string) bool { return header != "" }); len(unsigned) != 1 {
		t.Errorf("one pull signed in %d times", len(unsigned))
	}
}

func TestOnlyAHolderOfThePairMayPull(t *testing.T) {
	r := newRig(t)
	mirror := registry.Start(t, loopback, registry.Options{})
	r.serve(protocol.Mirror{URL: mirror.URL + "/v2"}, protocol.Pulls{})
	layer := r.push("web:1", mirror)
	another, err := r.issue(pki.Request{Name: "relay", Hosts: []string{loopback}}).TLS()
	testenv.Must(t, err)
	for _, r.client = range []*http.Client{r.caller(), r.caller(another)} {
		r.fails(r.pull("web:1", layer), "failed to do request")
	}

	r.renew()
	response, err := r.client.Post("https://"+r.host+"/m/v2/web/blobs/uploads", "", nil)
	testenv.Must(t, err)
	if testenv.Must(t, response.Body.Close()); response.StatusCode != http.StatusMethodNotAllowed || len(mirror.Offered()) > 0 {
		t.Errorf("a push got %s, and the mirror %d requests", response.Status, len(mirror.Offered()))
	}
	testenv.Must(t, r.pull("web:1", layer))
}
