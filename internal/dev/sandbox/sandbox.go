// Package sandbox is a Kubernetes cluster in one process: etcd, a real kube-apiserver, Kubernetes's own workload
// controllers, and virtual nodes. It is what allot-sandbox runs, and the cluster of allot's tests.
//
// Linking an API server is slow, so every test that needs one lives in this package.
package sandbox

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

// Cluster is a running sandbox. It has no nodes and no scheduler until it is given some.
type Cluster struct {
	// Config and Client have an administrator's rights.
	Config *rest.Config
	Client kubernetes.Interface

	access *access
	stops  []func()
	failed chan error
}

// Start starts a cluster that keeps its files in a directory. The caller must call [Cluster.Stop].
func Start(ctx context.Context, directory string) (*Cluster, error) {
	return start(ctx, directory, (*Cluster).startEmbedded, (*Cluster).startControllers)
}

// stage is a step in starting a cluster.
type stage = func(*Cluster, context.Context) error

func start(ctx context.Context, directory string, startServers stage, then ...stage) (*Cluster, error) {
	access, err := newAccess(directory)
	if err != nil {
		return nil, err
	}
	c := &Cluster{access: access, failed: make(chan error, 1)}
	// An API server that is stopped before it is ready ends the whole process.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
	defer cancel()
	for _, step := range append([]stage{startServers, (*Cluster).awaitAPIServer}, then...) {
		if err := step(c, ctx); err != nil {
			c.Stop()
			return nil, err
		}
	}
	return c, nil
}

// Stop stops the parts of the cluster, each before those that it depends on.
func (c *Cluster) Stop() {
	for _, stop := range slices.Backward(c.stops) {
		stop()
	}
	c.stops = nil
}

// Failed receives the error of the first part that stops by itself.
func (c *Cluster) Failed() <-chan error { return c.failed }

// layer returns a context for parts that stop together, and a group for Stop to wait on.
func (c *Cluster) layer(ctx context.Context) (context.Context, *sync.WaitGroup) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var parts sync.WaitGroup
	c.stops = append(c.stops, func() {
		cancel()
		parts.Wait()
	})
	return ctx, &parts
}

func (c *Cluster) fail(part string, err error) {
	select {
	case c.failed <- errors.Join(fmt.Errorf("%s has stopped", part), err):
	default:
	}
}

func (c *Cluster) awaitAPIServer(ctx context.Context) (err error) {
	if c.Client, err = kubernetes.NewForConfig(c.Config); err != nil {
		return err
	}
	var last error
	err = wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(ctx context.Context) (bool, error) {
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
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the API server is not ready after %s: %w", startTimeout, last)
	}
	return err
}
