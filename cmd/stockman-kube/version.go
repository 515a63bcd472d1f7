//go:build linux

package main

import (
	"strconv"
	_ "unsafe" // for go:linkname

	"k8s.io/component-base/version"

	"stockman.dev/stockman/internal/buildinfo"
)

// Upstream sets these with linker flags, which a plain "go install" lacks.

//go:linkname gitVersion k8s.io/component-base/version.gitVersion
var gitVersion string

//go:linkname gitMajor k8s.io/component-base/version.gitMajor
var gitMajor string

//go:linkname gitMinor k8s.io/component-base/version.gitMinor
var gitMinor string

//go:linkname gitCommit k8s.io/component-base/version.gitCommit
var gitCommit string

func stampVersion() error {
	gitVersion, gitMajor, gitMinor, gitCommit = buildinfo.Kubernetes, "1", strconv.Itoa(buildinfo.NewestMinor), ""
	return version.SetDynamicVersion(buildinfo.Kubernetes)
}
