// Package controlplane runs etcd, a real kube-apiserver and Kubernetes's own controllers in this process.
// It takes minutes to compile, so only allot-sandbox and the programs of the end-to-end tests import it.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"runtime/debug"

	"github.com/spf13/pflag"
	"go.etcd.io/etcd/server/v3/embed"
	apimachineryversion "k8s.io/apimachinery/pkg/version"
	apiservercompatibility "k8s.io/apiserver/pkg/util/compatibility"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/compatibility"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"

	"github.com/allot-scheduler/allot/internal/dev/cluster"
)

// Embedded is the [cluster.Servers] that run in this process.
func Embedded(ctx context.Context, c *cluster.Cluster) (port int, err error) {
	etcd, err := startEtcd(ctx, c)
	if err != nil {
		return 0, fmt.Errorf("cannot start etcd: %w", err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cluster.Loopback+":0")
	if err != nil {
		return 0, fmt.Errorf("cannot start the API server: %w", err)
	}
	port = listener.Addr().(*net.TCPAddr).Port
	c.Go("the API server", func(ctx context.Context) error {
		return RunAPIServer(ctx, c.APIServerFlags(etcd, port), listener)
	})
	return port, nil
}

func startEtcd(ctx context.Context, c *cluster.Cluster) (endpoint string, err error) {
	// etcd asks for no credentials, so it listens on a socket in the private directory and on no port.
	socket := url.URL{Scheme: "unix", Path: c.Path("etcd.sock")}
	config := embed.NewConfig()
	config.Dir = c.Path("etcd")
	config.UnsafeNoFsync = true
	config.ListenClientUrls = []url.URL{socket}
	config.ListenPeerUrls = nil
	config.EnableGRPCGateway = false
	config.LogLevel = "warn"
	config.LogOutputs = []string{c.Path("etcd.log")}
	etcd, err := embed.StartEtcd(config)
	if err != nil {
		return "", err
	}
	c.Go("etcd", func(ctx context.Context) error {
		<-ctx.Done()
		etcd.Close()
		return nil
	})
	select {
	case <-etcd.Server.ReadyNotify():
		return socket.String(), nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// RunAPIServer runs a kube-apiserver with some flags, and with Kubernetes's own PodGroups unless they say otherwise.
// With a nil listener it uses the port in the flags.
func RunAPIServer(ctx context.Context, args []string, listener net.Listener) error {
	registry := compatibility.NewComponentGlobalsRegistry()
	version := moduleVersion{apiservercompatibility.DefaultBuildEffectiveVersion()}
	err := registry.Register(compatibility.DefaultKubeComponent, version, feature.DefaultMutableFeatureGate)
	if err != nil {
		return err
	}
	settings := options.NewServerRunOptions()
	settings.GenericServerRunOptions.ComponentGlobalsRegistry = registry
	settings.SecureServing.Listener = listener
	var flags pflag.FlagSet
	for _, set := range settings.Flags().FlagSets {
		flags.AddFlagSet(set)
	}
	args = append(cluster.NativeGroupFlags(version.BinaryVersion().Minor()), args...)
	if err := errors.Join(flags.Parse(args), registry.Set()); err != nil {
		return err
	}
	completed, err := settings.Complete(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(completed.Validate()...); err != nil {
		return err
	}
	return app.Run(ctx, completed)
}

// moduleVersion has the API server report the version of its module. Kubernetes's own build sets it with linker flags,
// and without those it is one that kubectl cannot parse.
type moduleVersion struct {
	compatibility.MutableEffectiveVersion
}

func (v moduleVersion) Info() *apimachineryversion.Info {
	info := v.MutableEffectiveVersion.Info()
	info.GitVersion, info.GitCommit = fmt.Sprintf("v%s.%s.0", info.Major, info.Minor), ""
	if build, found := debug.ReadBuildInfo(); found {
		for _, module := range build.Deps {
			if module.Path == "k8s.io/kubernetes" {
				info.GitVersion = module.Version
			}
		}
	}
	return info
}
