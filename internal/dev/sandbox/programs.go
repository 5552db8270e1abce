package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
)

// StartBare starts the etcd and the kube-apiserver that are among some programs, with no controllers and no kubelet.
// The caller must call [Cluster.Stop].
func StartBare(ctx context.Context, directory, programs string, moreFlags ...string) (*Cluster, error) {
	return start(ctx, directory, startPrograms(programs, moreFlags...))
}

func startPrograms(programs string, moreFlags ...string) stage {
	return func(c *Cluster, ctx context.Context) error {
		addresses, err := freeAddresses(ctx, 3)
		if err != nil {
			return err
		}
		run := func(name string, args ...string) error {
			log, err := os.Create(c.access.path(name + ".log"))
			ctx, parts := c.layer(ctx)
			cmd := exec.CommandContext(ctx, filepath.Join(programs, name), args...)
			cmd.Stderr = log
			parts.Go(func() { c.fail(name, errors.Join(cmd.Run(), log.Close())) })
			return err
		}
		etcd := "http://" + addresses[0].String()
		c.Config = c.access.clientConfig(addresses[2])
		return errors.Join(
			run("etcd", "--data-dir", c.access.path("etcd"), "--unsafe-no-fsync", "--listen-client-urls", etcd,
				"--advertise-client-urls", etcd, "--listen-peer-urls", "http://"+addresses[1].String()),
			run("kube-apiserver", append(c.access.apiServerFlags(etcd, addresses[2]), moreFlags...)...),
		)
	}
}

func freeAddresses(ctx context.Context, count int) (addresses []net.Addr, err error) {
	for range count {
		listener, listenErr := new(net.ListenConfig).Listen(ctx, "tcp", loopback+":0")
		if listenErr != nil {
			return nil, listenErr
		}
		addresses = append(addresses, listener.Addr())
		defer func() { err = errors.Join(err, listener.Close()) }()
	}
	return addresses, nil
}

// KubeSchedulerConfig lifts its client's rate limit, as allot has none.
func KubeSchedulerConfig(kubeconfig, schedulerName string) []byte {
	return fmt.Appendf(nil, `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: %q, qps: 100000, burst: 100000}
leaderElection: {leaderElect: false}
profiles: [{schedulerName: %s}]
`, kubeconfig, schedulerName)
}
