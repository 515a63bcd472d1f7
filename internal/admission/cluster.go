package admission

import (
	// An image's digest parses only if its hash is linked.
	_ "crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/buildinfo"
	"stockman.dev/stockman/internal/kubeversion"
)

var (
	versionPath     = specPath.Child("kubernetesVersion")
	selfManagedPath = specPath.Child("selfManaged")

	supportedVersions = fmt.Sprintf("v1.%d to v1.%d", buildinfo.OldestMinor, buildinfo.NewestMinor)
	flagName          = regexp.MustCompile(`^[A-Za-z0-9][-A-Za-z0-9_.]*$`)
)

func (r *Report) checkCluster(c *v1.Cluster) {
	spec := c.Spec.SelfManaged
	if spec == nil {
		spec = &v1.SelfManaged{}
	}
	r.checkClusterName(c.Name, spec.Pools)
	r.checkVersion(c.Spec.KubernetesVersion)
	r.checkPools(spec.Pools, r.checkNetwork(spec))
	r.checkMadeNames(c, spec.Pools)
	r.checkSANs(spec.API.SANs)
	r.checkComponents(spec.Components)
	for i, image := range spec.Images {
		if _, err := reference.ParseNormalizedNamed(image.Name); err != nil {
			r.errorf(selfManagedPath.Child("images").Index(i).Child("name"),
				"%s is not an image reference; write it as example.com/shop/web:1.4, in lower case up to the tag", brief(image.Name))
		}
	}
}

// checkClusterName leaves room for the number of the largest pool's last
// machine, so that a pool can always grow.
func (r *Report) checkClusterName(name string, pools []v1.Pool) {
	longest := "p"
	for i := range pools {
		if len(pools[i].Name) > len(longest) {
			longest = pools[i].Name
		}
	}
	room := maxNodeName - len("-"+longest+"-1000")
	switch {
	case len(name) > room && room > 0:
		r.errorf(namePath, "is too long, since machines are named CLUSTER-POOL-NUMBER within %d characters; use at most %d, or shorter pool names", maxNodeName, room)
	case len(validation.IsDNS1123Label(name)) > 0:
		r.errorf(namePath, "%s cannot be a cluster's name; use %s", brief(name), nameForm)
	}
}

func (r *Report) checkVersion(version string) {
	if version == "" {
		return
	}
	switch v, err := kubeversion.Parse(version); {
	case err != nil:
		r.errorf(versionPath, "%v; write a version from %s, such as the built-in %s", err, supportedVersions, buildinfo.Kubernetes)
	case !v.Supported():
		r.errorf(versionPath, "Kubernetes %s is not supported; use a version from %s, such as the built-in %s", v, supportedVersions, buildinfo.Kubernetes)
	}
}

// warnUnlessBuiltIn stands in, offline, for the Webhook's look at the Releases.
func (r *Report) warnUnlessBuiltIn(version string) {
	if _, builtIn := kubeversion.Resolve(version, []string{buildinfo.Kubernetes}); builtIn {
		return
	}
	if v, err := kubeversion.Parse(version); err == nil && v.Supported() {
		r.warnf(versionPath, "%s is not the built-in release (%s), so the server must hold it; if it does not, add it with `stockman release add DIR`", v, buildinfo.Kubernetes)
	}
}

func (r *Report) checkSANs(sans []string) {
	for i, san := range sans {
		if _, isIP := parseIP(san); !isIP && !isDNSName(strings.TrimPrefix(san, "*.")) {
			r.errorf(selfManagedPath.Child("api", "sans").Index(i),
				"%s is neither an IP address nor a DNS name; write one of those, with no scheme or port", brief(san))
		}
	}
}

func (r *Report) checkComponents(c v1.Components) {
	at := selfManagedPath.Child("components")
	r.checkComponent(at.Child("etcd"), c.Etcd)
	r.checkComponent(at.Child("apiServer"), c.APIServer)
	r.checkComponent(at.Child("controllerManager"), c.ControllerManager)
	r.checkComponent(at.Child("scheduler"), c.Scheduler)
	r.checkComponent(at.Child("kubelet"), c.Kubelet)
	r.checkComponent(at.Child("proxy"), c.Proxy)
}

func (r *Report) checkComponent(at *field.Path, c v1.Component) {
	for _, name := range slices.Sorted(maps.Keys(c.ExtraArgs)) {
		arg := at.Child("extraArgs").Key(name)
		if !flagName.MatchString(name) {
			r.errorf(arg, "is not a flag's name; write it with no dashes in front and no '=' or space, as in max-pods: 200")
		}
		if strings.ContainsRune(c.ExtraArgs[name], 0) {
			r.errorf(arg, "holds a NUL character, which no program can be given; remove it")
		}
	}
}
