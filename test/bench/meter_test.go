//go:build linux

package bench

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/client-go/kubernetes"

	"stockman.dev/stockman/test/rig"
)

// serverAndStore are the processes of a server on the test's own host, or of a bare store.
func serverAndStore(b *testing.B) []rig.Process {
	return slices.DeleteFunc(rig.Processes(b), func(p rig.Process) bool {
		return !p.Leader || p.Machine != "" || !slices.Contains([]string{"stockman", "stockman-kube", "etcd", "kube-apiserver", "kube-controller-manager"}, p.Name)
	})
}

// total adds a measure up over the server and its store, and says how much is whose.
func total(b *testing.B, measure func(rig.Process) float64) (sum float64, parts string) {
	var each []string
	for _, p := range serverAndStore(b) {
		amount := measure(p)
		sum, each = sum+amount, append(each, fmt.Sprintf("%s %.0f", p.Name, amount))
	}
	return sum, strings.Join(each, ", ")
}

// memory is the PSS of the server and its store, in MB.
func memory(b *testing.B) float64 {
	sum, parts := total(b, func(p rig.Process) float64 { return megabytes(b, p, "Pss") })
	fmt.Println("  MB:", parts)
	return sum
}

func megabytes(b *testing.B, p rig.Process, measure string) float64 {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", p.PID))
	rig.Must(b, err)
	_, rest, _ := strings.Cut(string(text), "\n"+measure+":")
	return number(b, strings.Fields(rest)[0]) * 1024 / 1e6
}

// processorTime is what the server and its store have used so far, in seconds.
func processorTime(b *testing.B) float64 {
	sum, parts := total(b, func(p rig.Process) float64 {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.PID))
		rig.Must(b, err)
		fields := strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:]))
		const user, system, ticksPerSecond = 11, 12, 100
		return (number(b, fields[user]) + number(b, fields[system])) / ticksPerSecond
	})
	fmt.Println("  processor seconds so far:", parts)
	return sum
}

func number(b *testing.B, text string) float64 {
	n, err := strconv.ParseFloat(text, 64)
	rig.Must(b, err)
	return n
}

var (
	requestCount = regexp.MustCompile(`(?m)^apiserver_request_total\{(.*)\} (\S+)$`)
	requestKind  = regexp.MustCompile(`^code="(\d+)".*,resource="(.*)",scope.*subresource="(.*)",verb="(\w+)".*`)
)

// requests returns a store's own count of those whose labels match. The client must not go
// through the gateway, which has other metrics.
func requests(b *testing.B, store kubernetes.Interface, labels *regexp.Regexp) (sum float64) {
	var each []string
	text, err := store.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(b.Context())
	rig.Must(b, err)
	counts := requestCount.FindAllStringSubmatch(string(text), -1)
	if len(counts) == 0 {
		b.Fatal("the store counts no request")
	}
	for _, match := range counts {
		if labels.MatchString(match[1]) {
			sum += number(b, match[2])
			each = append(each, requestKind.ReplaceAllString(match[1], "$4 $2/$3 ($1) ")+match[2])
		}
	}
	if labels == writes {
		fmt.Println("  writes so far:", strings.Join(each, ", "))
	}
	return sum
}

// The labels are in the order of the alphabet. A write that is refused counts, and so does an event.
var (
	reads     = regexp.MustCompile(`verb="(GET|LIST)"|reviews"`)
	writes    = writesTo(`group="stockman.dev"|resource="(secrets|configmaps|events)"`)
	ourWrites = writesTo(`group="stockman.dev"|resource="secrets"`)
)

func writesTo(kinds string) *regexp.Regexp {
	return regexp.MustCompile(`dry_run="",.*(` + kinds + `).*verb="(POST|PUT|PATCH|APPLY|DELETE)"`)
}
