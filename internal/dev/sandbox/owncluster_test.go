package sandbox

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// useOwnCluster replaces the shared cluster with one whose API server is a process, which the function returned kills and starts again.
func useOwnCluster(t *testing.T, moreFlags ...string) (restart func()) {
	formerCluster, formerAccount := shared, account
	var server *exec.Cmd
	var flags []string
	launch := func() error {
		if server = exec.CommandContext(context.Background(), os.Args[0], flags...); *programs != "" {
			server.Path = filepath.Join(*programs, "kube-apiserver")
		}
		server.Env = append(os.Environ(), commandVariable+"=kube-apiserver")
		return server.Start()
	}
	kill := func() {
		must(t, server.Process.Kill())
		_ = server.Wait() // it was killed
	}
	own, err := start(t.Context(), t.TempDir(), func(c *Cluster, ctx context.Context) error {
		etcd, err := c.startEtcd(ctx)
		must(t, err)
		addresses, err := freeAddresses(ctx, 1)
		must(t, err)
		c.Config, flags, c.stops = c.access.clientConfig(addresses[0]), append(c.access.apiServerFlags(etcd, addresses[0]), moreFlags...), append(c.stops, kill)
		return launch()
	}, (*Cluster).startControllers)
	must(t, err)
	t.Cleanup(func() {
		own.Stop()
		shared, account = formerCluster, formerAccount
	})
	shared = own
	must(t, openAccount(t.Context()))
	return func() {
		kill()
		must(t, launch())
		eventually(t, func() string {
			err := own.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(t.Context()).Error()
			return unless(err == nil, "%v", err)
		})
	}
}
