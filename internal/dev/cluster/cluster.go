// Package cluster starts, fills and stops a Kubernetes cluster on loopback, for the sandbox, the benchmark and the
// end-to-end tests. It links no server: those are programs, or come from package controlplane.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

const startTimeout = 2 * time.Minute

// Cluster is a running control plane. It has no nodes and no scheduler until it is given some.
type Cluster struct {
	// Config and Client have an administrator's rights.
	Config *rest.Config
	Client kubernetes.Interface
	*Access

	stops  []func()
	failed chan error
}

// Servers starts etcd and an API server as parts of a cluster, and returns the API server's port.
type Servers func(context.Context, *Cluster) (port int, err error)

// Start starts a cluster that keeps its files in a directory. The caller must call [Cluster.Stop].
func Start(ctx context.Context, directory string, servers Servers) (*Cluster, error) {
	access, err := newAccess(directory)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Access: access, failed: make(chan error, 1)}
	// An embedded API server that is stopped before it is ready ends the whole process.
	if err := c.start(context.WithoutCancel(ctx), servers); err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, servers Servers) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	port, err := servers(ctx, c)
	if err != nil {
		return err
	}
	c.Config = c.clientConfig(port)
	c.Client, err = kubernetes.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	return c.AwaitReady(ctx)
}

// Go runs a part of the cluster until the cluster stops, or until the returned function is called.
// A part that returns earlier has failed.
func (c *Cluster) Go(name string, run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		err := run(ctx)
		if ctx.Err() != nil {
			return
		}
		select {
		case c.failed <- errors.Join(fmt.Errorf("%s has stopped", name), err):
		default:
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	c.stops = append(c.stops, stop)
	return stop
}

// Stop stops the parts of the cluster, each before the parts that it depends on.
func (c *Cluster) Stop() {
	for _, stop := range slices.Backward(c.stops) {
		stop()
	}
}

// Failed receives the error of the first part that stops by itself.
func (c *Cluster) Failed() <-chan error { return c.failed }

// AwaitReady waits until the API server is ready and has made its namespaces.
func (c *Cluster) AwaitReady(ctx context.Context) error {
	var last error
	isReady := func(ctx context.Context) (bool, error) {
		if len(c.failed) > 0 {
			return false, <-c.failed
		}
		last = c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
		for _, name := range []string{metav1.NamespaceDefault, metav1.NamespacePublic} {
			if last == nil {
				_, last = c.Client.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
			}
		}
		return last == nil, nil
	}
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, startTimeout, true, isReady)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the API server is not ready after %s: %w", startTimeout, last)
	}
	return err
}
