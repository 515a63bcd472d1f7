package console

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/console/web"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/testenv"
)

// browser is a headless Chromium that has signed in as admin.
type browser struct {
	*memory
	ctx context.Context
}

func (m *memory) browse() browser {
	program, err := exec.LookPath("chromium")
	if err != nil {
		m.Skip("this needs chromium on the PATH")
	}
	ctx, stop := chromedp.NewExecAllocator(context.WithoutCancel(m.Context()), slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(program), chromedp.WSURLReadTimeout(5 * time.Minute), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-gpu", true), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-sync", true), chromedp.Flag("font-render-hinting", "none"),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	})...)
	m.Cleanup(stop)
	ctx, leave := chromedp.NewContext(ctx)
	m.Cleanup(leave)
	b := browser{m, ctx}
	b.do(chromedp.EmulateViewport(1280, 800), chromedp.Navigate(m.URL+protocol.ConsoleEntrance+"#admin"))
	b.await(`document.querySelector("#connection.live")`)
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	testenv.Must(b.T, chromedp.Do(b.ctx, steps...))
}

// await waits for a script's expression to hold, through any loading of pages.
func (b browser) await(expression string) {
	b.Helper()
	err := wait.PollUntilContextTimeout(b.ctx, 20*time.Millisecond, 3*time.Minute, true, func(context.Context) (bool, error) {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("!!("+expression+")"))
		return err == nil && holds, nil
	})
	if err != nil {
		page, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](`[location, document.activeElement.cloneNode().outerHTML, document.body.innerText].join("\n")`)) // it only explains
		b.Fatalf("never true: %s\n%s", expression, page)
	}
}

func (b browser) eval(script string) {
	b.Helper()
	_, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](script+"; true"))
	testenv.Must(b.T, err)
}

// visit loads a page, and waits for its first update.
func (b browser) visit(path string, width, height int64) {
	b.Helper()
	b.do(chromedp.EmulateViewport(width, height), chromedp.Navigate(b.URL+path))
	b.await(`!document.querySelector("[data-live]") || document.querySelector("#connection.live")`)
}

func (b browser) wantFit(path string) {
	b.Helper()
	if fits, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("document.documentElement.scrollWidth <= innerWidth")); err != nil || !fits {
		b.Errorf("%s is wider than its window: %v", path, err)
	}
}

// TestInABrowser covers what only a browser does. Its parts share one, which is slow to start.
func TestInABrowser(t *testing.T) {
	t.Parallel()
	shop, long := readyCluster("default", "shop", "v1.37.2", 1), strings.Repeat("w", 63)
	wide := readyCluster("default", long, "v1.37.2", 1)
	wide.Annotations = map[string]string{annotationDescription: long + long}
	m := inMemory(t, shop, readyCluster("default", "shed", "v1.37.2", 1), machineOf(shop, "one", day, v1.RoleWorker),
		wide, machineOf(wide, long, day, v1.RoleControlPlane), snapshotOf(wide, day), operationOf(wide, v1.OperationRestore, v1.PhaseRunning, 2, time.Hour))
	m.log(shop, markup+"\n\nevent: end\ndata: \"posing\"\n\n")
	b, page := m.browse(), web.ClusterURL("default", "shop")
	const rows = `[...document.querySelectorAll(".subject a")].map((a) => a.textContent).join()`
	const inert = `!document.querySelector("main img, main script") && !window.attacked`

	t.Log("a search and the focus outlast an update")
	b.do(chromedp.KeyEvent("/" + kb.Backspace + "sh")) // unlike a keyboard, it types a key that the page has taken
	b.await(rows + ` == "shed,shop" && location.search == "?q=sh"`)
	b.eval(`window.kept = document.getElementById("cluster/default/shed")`)
	waiting(shop, v1.Wait{Reason: "Draining", Object: "machine one", Message: markup, Stalled: true})
	m.change(shop)
	b.await(rows + ` == "shop,shed"`)
	b.await(`window.kept.isConnected && document.activeElement.value == "sh" && ` + inert)

	t.Log("the keyboard skips the top bar, and works a menu that stays open through an update")
	b.visit(page, 1280, 800)
	b.do(chromedp.KeyEvent(kb.Tab + kb.Enter + kb.Tab))
	b.await(`document.activeElement.matches("#cluster-header a")`)
	b.eval(`document.querySelector("main summary").focus()`)
	b.do(chromedp.KeyEvent(kb.Enter + kb.Tab))
	m.add(eventOf(shop, corev1.EventTypeWarning, "Odd", markup, time.Minute))
	b.await(fmt.Sprintf(`document.querySelector("#events").textContent.includes(%q) && document.activeElement.matches("details[open] a") && %s`, markup, inert))
	b.do(chromedp.KeyEvent(kb.Escape))
	b.await(`document.activeElement.matches("details:not([open]) > summary")`)

	t.Log("a theme is kept, and a log is text")
	const background = `getComputedStyle(document.body).backgroundColor`
	b.eval(`sessionStorage.before = ` + background + `; document.querySelector("[data-theme-switch]").click()`)
	b.visit(page+"/logs", 1280, 800)
	b.await(background + ` != sessionStorage.before`)
	b.await(fmt.Sprintf(`document.querySelector("#log").textContent.startsWith(%q) && document.querySelector("#log").textContent.includes("posing")`, markup))
	shop.Annotations = map[string]string{annotationDescription: "news"}
	m.change(shop)
	b.await(`document.querySelector("main").textContent.includes("news") && document.querySelector("#log").textContent.includes("posing")`)
	b.await(`document.querySelector("#log-end").hidden && ` + inert)

	t.Log("the longest names fit a phone and a small laptop")
	for _, path := range []string{web.Root, web.ClusterURL("default", long)} {
		b.visit(path, 360, 800)
		b.wantFit(path)
		b.do(chromedp.EmulateViewport(1120, 800))
		b.wantFit(path)
	}

	t.Log("a form outlasts its session")
	b.visit(web.Root+"new", 1280, 800)
	m.revoked.Store(true)
	b.eval(`document.querySelector("[name=labels]").value = "typed=once"; document.querySelector("main button").click()`)
	b.await(`document.title.includes("session has ended")`)
	m.revoked.Store(false)
	b.eval(fmt.Sprintf(`fetch(%q, {method: "POST", body: new URLSearchParams("code=admin")}).then(() => window.back = true)`, protocol.ConsoleEntrance))
	b.await(`window.back`)
	b.do(chromedp.Reload())
	b.await(`document.querySelector("[name=labels]")?.value == "typed=once"`)

	t.Log("a new link works in the tab of a used one")
	b.do(chromedp.Navigate(m.URL + protocol.ConsoleEntrance + "#used"))
	b.await(`document.querySelector(".alert")?.textContent.includes("has been used")`)
	b.eval(fmt.Sprintf(`setTimeout(() => location.assign(%q))`, protocol.ConsoleEntrance+"#guest"))
	b.await(`document.querySelector(".account strong")?.textContent == "guest"`)
}

// TestScreenshots draws a made-up fleet, for the README and for whoever changes the look.
func TestScreenshots(t *testing.T) {
	dir := os.Getenv("STOCKMAN_SCREENSHOTS")
	if dir == "" {
		t.Skip("set STOCKMAN_SCREENSHOTS to a folder")
	}
	objects, busiest := sampleFleet()
	m := inMemory(t, objects...)
	m.log(busiest, strings.Repeat("I0314 09:26:53.589793 controller.go:132] OpenAPI AggregationController: action for item v1beta1.metrics.k8s.io: Nothing\n", 60))
	b := m.browse()
	shoot := func(name, path, theme string, width, height int64) {
		b.visit(path, width, height)
		b.eval(fmt.Sprintf("document.documentElement.dataset.theme = %q", theme))
		b.wantFit(name)
		picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		testenv.Must(t, err)
		testenv.Must(t, os.WriteFile(filepath.Join(dir, name+".png"), picture, 0o600))
	}
	cluster := web.ClusterURL(busiest.Namespace, busiest.Name)
	shoot("console", web.Root, "light", 1280, 848)
	shoot("fleet-dark", web.Root, "dark", 1280, 900)
	shoot("fleet-middle", web.Root, "light", 860, 1100)
	shoot("fleet-narrow", web.Root, "light", 390, 1500)
	shoot("cluster", cluster, "light", 1280, 1500)
	shoot("cluster-dark", cluster, "dark", 1280, 900)
	shoot("cluster-narrow", cluster, "dark", 390, 1700)
	shoot("stalled", web.ClusterURL("shop", "checkout-us"), "light", 1280, 800)
	shoot("imported", web.ClusterURL("stores", "store-101"), "dark", 1280, 600)
	shoot("logs", cluster+"/logs", "light", 1280, 700)
	shoot("kubeconfig", cluster+"/kubeconfig", "light", 1280, 560)
	shoot("machines", cluster+"/machines", "light", 1280, 800)
	shoot("waves", web.Root+"upgrades/stores/spring", "light", 1280, 760)
	shoot("waves-narrow", web.Root+"upgrades/stores/spring", "dark", 390, 1400)
	shoot("form", web.Root+"new", "dark", 1280, 900)
	shoot("form-narrow", web.Root+"new", "light", 390, 1400)
	shoot("signin", web.SignInPath, "dark", 800, 560)
	for _, o := range objects {
		m.remove(o)
	}
	shoot("empty", web.Root, "light", 1280, 500)
}
