package sandbox

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing"

	"k8s.io/kubernetes/cmd/kube-apiserver/app"

	"github.com/allot-scheduler/allot/internal/app/cli"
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
	case "kube-apiserver":
		options, err := configureAPIServer(context.Background(), os.Args[1:], nil)
		if err == nil {
			err = app.Run(context.Background(), options)
		}
		log.Fatal(err)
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
		startServers = startPrograms(*programs)
	}
	if shared, err = start(context.Background(), directory, startServers, (*Cluster).startControllers); err != nil {
		return fmt.Errorf("%w\nthe logs are in %s", err, directory)
	}
	if err = openAccount(context.Background()); err == nil {
		m.Run()
	}
	shared.Stop()
	return errors.Join(err, os.RemoveAll(directory))
}
