apiVersion: v2
name: allot
description: A scheduler that shares a Kubernetes cluster among teams
type: application
# scripts/release replaces this version, and adds appVersion, in the chart that it packages.
version: 0.1.0
# templates/version.yaml checks the release of Kubernetes, since Helm 3's "helm template" assumes an old one.
