// Package kubeversion parses Kubernetes versions as users write them, and picks
// the release that one means.
package kubeversion

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"

	"stockman.dev/stockman/internal/buildinfo"
)

// Programs are Kubernetes' own. They share a version, and so come from one release.
var Programs = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kube-proxy"}

// AnyPatch is the Patch of a Version that names only a minor, such as v1.37.
const AnyPatch = -1

// Version is a patch version, or a minor with AnyPatch.
type Version struct{ Major, Minor, Patch int }

const number = `(0|[1-9][0-9]{0,3})`

var syntax = regexp.MustCompile(`^v?` + number + `\.` + number + `(?:\.` + number + `)?$`)

// Parse reads v1.37.2 or v1.37, with or without the v.
func Parse(s string) (Version, error) {
	match := syntax.FindStringSubmatch(s)
	if match == nil {
		return Version{}, fmt.Errorf("%.40q is not a Kubernetes version", s)
	}
	parts := [3]int{2: AnyPatch}
	for i, digits := range match[1:] {
		if n, err := strconv.Atoi(digits); err == nil {
			parts[i] = n
		}
	}
	return Version{Major: parts[0], Minor: parts[1], Patch: parts[2]}, nil
}

// Canonical returns s as Stockman spells it, or unchanged if it is no version.
func Canonical(s string) string {
	v, err := Parse(s)
	if err != nil {
		return s
	}
	return v.String()
}

// String gives the canonical spelling, which has the v.
func (v Version) String() string {
	if v.Patch == AnyPatch {
		return fmt.Sprintf("v%d.%d", v.Major, v.Minor)
	}
	return fmt.Sprintf("v%d.%d.%d", v.Major, v.Minor, v.Patch)
}

// Compare orders versions. A minor alone equals each of its patches.
func (v Version) Compare(other Version) int {
	if v.Patch == AnyPatch || other.Patch == AnyPatch {
		v.Patch = other.Patch
	}
	return cmp.Or(cmp.Compare(v.Major, other.Major), cmp.Compare(v.Minor, other.Minor), cmp.Compare(v.Patch, other.Patch))
}

// Supported reports whether this build of Stockman can run v.
func (v Version) Supported() bool {
	return v.Major == 1 && v.Minor >= buildinfo.OldestMinor && v.Minor <= buildinfo.NewestMinor
}

// Resolve returns the entry of held that want means: the same patch version,
// the newest patch of a minor, or the built-in release when want is empty.
// Entries that are not patch versions are ignored.
func Resolve(want string, held []string) (string, bool) {
	if want == "" {
		want = buildinfo.Kubernetes
	}
	wanted, err := Parse(want)
	if err != nil {
		return "", false
	}
	best, bestPatch := "", AnyPatch
	for _, name := range held {
		v, err := Parse(name)
		if err != nil || v.Major != wanted.Major || v.Minor != wanted.Minor {
			continue
		}
		if v.Patch > bestPatch && (wanted.Patch == AnyPatch || wanted.Patch == v.Patch) {
			best, bestPatch = name, v.Patch
		}
	}
	return best, best != ""
}
