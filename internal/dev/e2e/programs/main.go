// Command programs is the control plane of the end-to-end tests. It acts as the program that it is started under the
// name of. The tests do not link these servers, so that a change to allot does not link them again, and so that the
// race detector need not compile them.
package main

import (
	"context"
	"log"
	"os"
	"runtime/debug"

	"github.com/spf13/pflag"
	"go.etcd.io/etcd/server/v3/embed"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/events"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"

	"github.com/allot-scheduler/allot/internal/dev/cluster"
	"github.com/allot-scheduler/allot/internal/dev/controlplane"
)

var programs = map[string]func(context.Context) error{
	"etcd":           runEtcd,
	"kube-apiserver": func(ctx context.Context) error { return controlplane.RunAPIServer(ctx, os.Args[1:], nil) },
	"controllers":    runControllers,
	"kube-scheduler": runScheduler,
}

func main() {
	run := programs[os.Args[0]]
	if run == nil {
		log.Fatal("only the end-to-end tests start this program")
	}
	cluster.ExitWithParent()
	debug.SetGCPercent(200) // processor time is scarcer than memory where the tests run
	log.Fatal(run(context.Background()))
}

// flagValue returns the value of the only flag that a program heeds.
func flagValue(name string) string {
	flags := pflag.NewFlagSet(os.Args[0], pflag.ExitOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	value := flags.String(name, "", "")
	_ = flags.Parse(os.Args[1:]) // an error exits
	return *value
}

func runEtcd(context.Context) error {
	settings, err := embed.ConfigFromFile(flagValue("config-file"))
	if err != nil {
		return err
	}
	etcd, err := embed.StartEtcd(settings)
	if err != nil {
		return err
	}
	return <-etcd.Err()
}

func runControllers(ctx context.Context) error {
	admin, err := cluster.ReadKubeconfig(flagValue("kubeconfig"))
	if err != nil {
		return err
	}
	return controlplane.RunControllers(ctx, admin)
}

func runScheduler(ctx context.Context) error {
	text, err := os.ReadFile(flagValue("config"))
	if err != nil {
		return err
	}
	var settings config.KubeSchedulerConfiguration
	if _, _, err := scheme.Codecs.UniversalDecoder().Decode(text, nil, &settings); err != nil {
		return err
	}
	admin, err := cluster.ReadKubeconfig(settings.ClientConnection.Kubeconfig)
	if err != nil {
		return err
	}
	client := kubernetes.NewForConfigOrDie(admin)
	informers := scheduler.NewInformerFactory(client, 0, nil)
	noEvents := func(string) events.EventRecorderLogger { return &events.FakeRecorder{} }
	s, err := scheduler.New(ctx, client, informers, nil, noEvents, scheduler.WithProfiles(settings.Profiles...))
	if err != nil {
		return err
	}
	informers.Start(ctx.Done())
	informers.WaitForCacheSync(ctx.Done())
	if err := s.WaitForHandlersSync(ctx); err != nil {
		return err
	}
	s.Run(ctx)
	return nil
}
