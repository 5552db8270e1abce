// Package e2e holds the end-to-end tests, which run allot against a real API server.
// docs/internals/testing.md has their flags.
//
// The control plane is child processes, so this package links neither the API server, etcd nor the controllers.
// The tests of one process share a cluster and run one at a time. The whole suite is dealt out to several processes.
package e2e
