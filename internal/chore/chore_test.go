package chore

import (
	"strings"
	"testing"

	"stockman.dev/stockman/internal/kubeversion"
)

func TestOnlyWhatTheVersionRemovesIsNamed(t *testing.T) {
	const metrics = `# TYPE apiserver_requested_deprecated_apis gauge
apiserver_requested_deprecated_apis{group="",removed_release="",resource="endpoints",subresource="",version="v1"} 1
apiserver_requested_deprecated_apis{group="autoscaling",removed_release="1.26",resource="horizontalpodautoscalers",subresource="",version="v2beta2"} 1
apiserver_requested_deprecated_apis{group="autoscaling",removed_release="1.26",resource="horizontalpodautoscalers",subresource="status",version="v2beta2"} 1
apiserver_requested_deprecated_apis{group="flowcontrol.apiserver.k8s.io",removed_release="1.29",resource="flowschemas",subresource="",version="v1beta2"} 1
`
	for minor, want := range map[int]string{
		25: "",
		26: "horizontalpodautoscalers in autoscaling/v2beta2",
		29: "flowschemas in flowcontrol.apiserver.k8s.io/v1beta2, horizontalpodautoscalers in autoscaling/v2beta2",
	} {
		if got := strings.Join(removedIn(metrics, kubeversion.Version{Major: 1, Minor: minor, Patch: 4}), ", "); got != want {
			t.Errorf("for minor %d: got %q, want %q", minor, got, want)
		}
	}
}
