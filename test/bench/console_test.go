//go:build linux

package bench

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/test/bench/result"
	"stockman.dev/stockman/test/rig"
)

const clustersPath = "/apis/stockman.dev/v1/namespaces/default/clusters"

// console is a server, and a browser that has signed in to it.
type console struct {
	*testing.B
	store   kubernetes.Interface
	browser *http.Client
	origin  string
	// clusters is how many it has, once making is done.
	clusters int
	making   *errgroup.Group
}

// newConsole begins to give a server so many imported clusters, whose agents never come.
func newConsole(b *testing.B, listen string, clusters int) console {
	site := rig.NewSite(b)
	site.Run(b, "up", "--listen", listen, "-f", site.File(b, "empty.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: bench}}"))
	config, err := clientcmd.BuildConfigFromFlags("", site.Home.Kubeconfig()) // the store's own, since the gateway has other metrics
	rig.Must(b, err)
	config.QPS = -1
	c := console{B: b, store: kubernetes.NewForConfigOrDie(config), origin: "https://" + listen, clusters: clusters, making: &errgroup.Group{}}
	const makers = 4
	for first := range makers {
		c.making.Go(func() (err error) {
			for i := first; i < clusters && err == nil; i += makers {
				err = c.create(fmt.Sprintf("c%04d", i))
			}
			return err
		})
	}

	settings, err := site.Home.Settings()
	rig.Must(b, err)
	transport, err := rest.TransportFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAData: settings.CA}})
	rig.Must(b, err)
	jar, err := cookiejar.New(nil)
	rig.Must(b, err)
	c.browser = &http.Client{Transport: transport, Jar: jar}
	_, code, _ := strings.Cut(strings.TrimSpace(site.Run(b, "console")), "#")
	rig.Must(b, c.open(b.Context(), http.MethodPost, protocol.ConsoleEntrance, url.Values{"code": {code}}.Encode(), "text/html").Close())
	return c
}

func (c console) create(name string) error {
	return c.store.CoreV1().RESTClient().Post().AbsPath(clustersPath).SetHeader("Content-Type", "application/json").Body(protocol.JSON(v1.Cluster{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1.GroupVersion.String(), Kind: "Cluster"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"env": "prod"}},
		Spec:       v1.ClusterSpec{Imported: &v1.Imported{}},
	})).Do(c.Context()).Error()
}

// settle waits until every cluster is there, and the last has its status.
func (c console) settle() {
	rig.Must(c, c.making.Wait())
	until(c.B, "the clusters' statuses", func() bool {
		page := c.page(fmt.Sprintf("?q=c%04d", c.clusters-1))
		return strings.Contains(page, "agent has enrolled") && strings.Contains(page, fmt.Sprint(c.clusters, " clusters"))
	})
}

func (c console) open(ctx context.Context, method, path, form, accept string) io.ReadCloser {
	request, err := http.NewRequestWithContext(ctx, method, c.origin+path, strings.NewReader(form))
	rig.Must(c, err)
	request.Header = http.Header{"Origin": {c.origin}, "Accept": {accept}, "Content-Type": {"application/x-www-form-urlencoded"}}
	response, err := c.browser.Do(request)
	rig.Must(c, err)
	if response.StatusCode != http.StatusOK {
		c.Fatalf("%s: %s", path, response.Status)
	}
	return response.Body
}

func (c console) page(query string) string {
	body := c.open(c.Context(), http.MethodGet, "/console/"+query, "", "text/html")
	defer body.Close()
	text, err := io.ReadAll(body)
	rig.Must(c, err)
	return string(text)
}

// relabel changes one cluster.
func (c console) relabel(round int) {
	rig.Must(c, c.store.CoreV1().RESTClient().Patch(types.MergePatchType).AbsPath(clustersPath, "c0007").
		Body(fmt.Appendf(nil, `{"metadata":{"labels":{"round":"%d"}}}`, round)).Do(c.Context()).Error())
}

// readsWith counts those of an idle minute in which so many pages are open.
func (c console) readsWith(pages int) float64 {
	ctx, leave := context.WithCancel(c.Context())
	defer leave()
	ended := make(chan error, pages)
	for i := range pages {
		body := c.open(ctx, http.MethodGet, []string{"/console/", "/console/clusters/default/c0007"}[i%2], "", "text/event-stream")
		if first, err := bufio.NewReader(body).ReadString('\n'); first != "event: page\n" {
			c.Fatalf("a page's updates begin with %q: %v", first, err)
		}
		go func() {
			defer body.Close()
			_, err := io.Copy(io.Discard, body)
			ended <- err
		}()
	}
	before := requests(c.B, c.store, reads)
	select {
	case err := <-ended:
		c.Fatal("a page's updates ended: ", err)
	case <-time.After(idle):
	}
	return requests(c.B, c.store, reads) - before
}

// BenchmarkConsole times the fleet's page on two servers, and counts what open pages ask of a store.
func BenchmarkConsole(b *testing.B) {
	const pages = 50
	small, large := newConsole(b, "127.0.0.1:7443", 20), newConsole(b, "127.0.0.1:7453", 2000)
	small.settle()
	closed, open := small.readsWith(0), small.readsWith(pages)
	result.Add(b, fmt.Sprintf("Reads of the store in a minute with %d open pages, beside none", pages),
		fmt.Sprint(open), fmt.Sprint(closed), (open-closed)/pages, " more a page", result.AtMost(0.2))

	large.settle()
	compare := func(what, query string, rounds int, before func(console, int)) {
		var times [2][]time.Duration
		for round := range rounds {
			for i, c := range []console{large, small} { // in turns, so that both meet the same machine
				before(c, round)
				began := time.Now()
				c.page(query)
				times[i] = append(times[i], time.Since(began))
			}
		}
		many, few := median(times[0]), median(times[1])
		result.Add(b, what, fmt.Sprintf("%.2f ms", many*1e3), fmt.Sprintf("%.2f ms", few*1e3), many/few, "x", result.AtMost(3))
	}
	compare("The fleet's page with 2,000 clusters, beside 20", "", 1000, func(console, int) {})
	compare("Likewise, searched and sorted", "?q=env%3Dprod&sort=-name", 1000, func(console, int) {})
	compare("Likewise, with a cluster changed before each", "", 100, console.relabel)
}
