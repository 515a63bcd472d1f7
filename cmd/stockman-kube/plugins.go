//go:build linux

package main

import (
	// containerd's plugins.
	_ "github.com/containerd/containerd/v2/cmd/containerd/builtins"

	// What Kubernetes' own main packages register.
	_ "k8s.io/client-go/plugin/pkg/client/auth"
	_ "k8s.io/component-base/logs/json/register"
	_ "k8s.io/component-base/metrics/prometheus/clientgo"
	_ "k8s.io/component-base/metrics/prometheus/version"
)
