package sandbox

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/allot-scheduler/allot/internal/cli"
)

var programs = flag.String("programs", "", "a `directory` with etcd and kube-apiserver, to test against in place of the embedded ones")

// commandVariable makes the test binary be one of the commands, which spares linking them.
const commandVariable = "ALLOT_TEST_COMMAND"

// shared is the cluster of all tests. They run one at a time, and each clears away what it has made.
var shared *Cluster

func TestMain(m *testing.M) {
	switch os.Getenv(commandVariable) {
	case "allot":
		NewCommand() // drops the flags of the Kubernetes packages that allot itself does not link
		cli.Main(cli.NewCommand())
	case "allot-sandbox":
		cli.Main(NewCommand())
	}
	flag.Parse()
	if err := runWithCluster(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runWithCluster(m *testing.M) error {
	directory, err := os.MkdirTemp("", "allot-test-")
	if err != nil {
		return err
	}
	if err := LogTo(filepath.Join(directory, "kubernetes.log")); err != nil {
		return err
	}
	startServers := (*Cluster).startEmbedded
	if *programs != "" {
		startServers = (*Cluster).startPrograms
	}
	if shared, err = start(context.Background(), directory, startServers); err != nil {
		return fmt.Errorf("%w\nthe logs are in %s", err, directory)
	}
	m.Run()
	shared.Stop()
	return os.RemoveAll(directory)
}

// startPrograms runs another release's etcd and kube-apiserver.
func (c *Cluster) startPrograms(ctx context.Context) error {
	var addresses [3]net.Addr
	var listeners []net.Listener
	for i := range addresses {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", loopback+":0")
		if err != nil {
			return err
		}
		addresses[i], listeners = listener.Addr(), append(listeners, listener)
	}
	for _, listener := range listeners {
		if err := listener.Close(); err != nil {
			return err
		}
	}
	run := func(name string, args ...string) error {
		log, err := os.Create(c.access.path(name + ".log"))
		ctx, parts := c.layer(ctx)
		cmd := exec.CommandContext(ctx, filepath.Join(*programs, name), args...)
		cmd.Stderr = log
		parts.Go(func() { c.fail(name, errors.Join(cmd.Run(), log.Close())) })
		return err
	}
	etcd := "http://" + addresses[0].String()
	c.Config = c.access.clientConfig(addresses[2])
	return errors.Join(
		run("etcd", "--data-dir", c.access.path("etcd"), "--unsafe-no-fsync", "--listen-client-urls", etcd,
			"--advertise-client-urls", etcd, "--listen-peer-urls", "http://"+addresses[1].String()),
		run("kube-apiserver", c.access.apiServerFlags(etcd, addresses[2])...),
	)
}
