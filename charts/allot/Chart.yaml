apiVersion: v2
name: allot
description: A scheduler that shares a Kubernetes cluster among teams
type: application
version: 0.1.0
kubeVersion: ">=1.34.0-0"
