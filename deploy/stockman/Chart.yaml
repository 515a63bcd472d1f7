apiVersion: v2
name: stockman
description: The Stockman server, as replicas on an existing Kubernetes
# "make dist" sets both versions.
version: 0.0.0
appVersion: v0.0.0
kubeVersion: ">=1.33.0-0"
