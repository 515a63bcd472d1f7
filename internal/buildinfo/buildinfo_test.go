package buildinfo

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestKubernetesIsTheOneThatIsLinked(t *testing.T) {
	text, err := os.ReadFile("../../go.mod")
	if err != nil {
		t.Fatal(err)
	}
	match := regexp.MustCompile(`(?m)^\s*k8s\.io/kubernetes (\S+)`).FindStringSubmatch(string(text))
	if match == nil || match[1] != Kubernetes || !strings.HasPrefix(Kubernetes, fmt.Sprintf("v1.%d.", NewestMinor)) {
		t.Errorf("go.mod has %q, but Kubernetes is %s and NewestMinor is %d", match, Kubernetes, NewestMinor)
	}
}
