package sandbox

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
)

func (c *Cluster) startEmbedded(ctx context.Context) error {
	etcd, err := c.startEtcd(ctx)
	if err != nil {
		return fmt.Errorf("cannot start etcd: %w", err)
	}
	if err := c.startAPIServer(ctx, etcd); err != nil {
		return fmt.Errorf("cannot start the API server: %w", err)
	}
	return nil
}

func (c *Cluster) startEtcd(ctx context.Context) (endpoint string, err error) {
	// etcd asks for no credentials, so it listens on a socket in the private directory and on no port.
	socket := url.URL{Scheme: "unix", Path: c.access.path("etcd.sock")}
	config := embed.NewConfig()
	config.Dir, config.UnsafeNoFsync = c.access.path("etcd"), true
	config.ListenClientUrls, config.ListenPeerUrls, config.EnableGRPCGateway = []url.URL{socket}, nil, false
	config.LogLevel, config.LogOutputs = "warn", []string{c.access.path("etcd.log")}
	etcd, err := embed.StartEtcd(config)
	if err != nil {
		return "", err
	}
	c.stops = append(c.stops, etcd.Close)
	select {
	case <-etcd.Server.ReadyNotify():
		return socket.String(), nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (c *Cluster) startAPIServer(ctx context.Context, etcd string) (err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", loopback+":0")
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, listener.Close())
		}
	}()
	c.Config = c.access.clientConfig(listener.Addr())

	completed, err := configureAPIServer(ctx, c.access.apiServerFlags(etcd, listener.Addr()), listener)
	if err != nil {
		return err
	}
	ctx, parts := c.layer(ctx)
	parts.Go(func() { c.fail("the API server", app.Run(ctx, completed)) })
	return nil
}

// configureAPIServer takes a nil listener to use the port in the flags.
func configureAPIServer(ctx context.Context, args []string, listener net.Listener) (completed options.CompletedOptions, err error) {
	registry := compatibility.NewComponentGlobalsRegistry()
	version := moduleVersion{apiservercompatibility.DefaultBuildEffectiveVersion()}
	if err := registry.Register(compatibility.DefaultKubeComponent, version, feature.DefaultMutableFeatureGate); err != nil {
		return completed, err
	}
	settings := options.NewServerRunOptions()
	settings.GenericServerRunOptions.ComponentGlobalsRegistry, settings.SecureServing.Listener = registry, listener
	var flags pflag.FlagSet
	for _, set := range settings.Flags().FlagSets {
		flags.AddFlagSet(set)
	}
	if err := errors.Join(flags.Parse(args), registry.Set()); err != nil {
		return completed, err
	}
	if completed, err = settings.Complete(ctx); err != nil {
		return completed, err
	}
	return completed, errors.Join(completed.Validate()...)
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
