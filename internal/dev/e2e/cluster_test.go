package e2e

import (
	"context"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/allot-scheduler/allot/internal/dev/cluster"
)

var programs = flag.String("programs", "",
	"a `directory` with another release's etcd, kube-apiserver and kube-scheduler, to test against")

// builtPrograms is the path of the command in ./programs.
var builtPrograms string

// shared is the cluster of the tests in this process. Each test clears away what it has made.
var shared *cluster.Cluster

func programPath(name string) string {
	if *programs == "" {
		return builtPrograms
	}
	return filepath.Join(*programs, name)
}

// otherRelease returns the minor version of another release's programs, or 0 for the built ones.
func otherRelease() (minor uint) {
	if *programs == "" {
		return 0
	}
	// A program that does not run is reported when it is started.
	printed, _ := exec.CommandContext(context.Background(), programPath("kube-apiserver"), "--version").Output()
	_, _ = fmt.Sscanf(string(printed), "Kubernetes v1.%d", &minor)
	return minor
}

// nativeGroupFlags returns the flags for another release's API server. The built API server sets its own.
func nativeGroupFlags() []string { return cluster.NativeGroupFlags(otherRelease()) }

// deviceFlags turns on what the tests use of DRA, in a release that has it off by default.
func deviceFlags() []string {
	if minor := otherRelease(); minor == 0 || minor >= 36 {
		return nil
	}
	return []string{"--feature-gates=DRAExtendedResource=true,DRAConsumableCapacity=true,DRAPartitionableDevices=true"}
}

// startCluster sets shared and account. The caller must stop shared, unless there is an error.
func startCluster(ctx context.Context, directory string, servers *cluster.Programs) error {
	servers.MoreFlags = slices.Concat(nativeGroupFlags(), deviceFlags(), servers.MoreFlags)
	started, err := cluster.Start(ctx, directory, servers.Start)
	if err != nil {
		return err
	}
	shared = started
	err = startControllers(ctx)
	if err == nil {
		err = openAccount(ctx)
	}
	if err != nil {
		shared.Stop()
	}
	return err
}

// startControllers returns once the controllers have begun to fill in the built-in roles.
func startControllers(ctx context.Context) error {
	kubeconfig := shared.Path("kubeconfig")
	if err := cluster.WriteKubeconfig(kubeconfig, shared.Config); err != nil {
		return err
	}
	shared.Run(builtPrograms, "controllers", "--kubeconfig", kubeconfig)
	haveBegun := func(ctx context.Context) (bool, error) {
		role, err := shared.Client.RbacV1().ClusterRoles().Get(ctx, "admin", metav1.GetOptions{})
		return err == nil && len(role.Rules) > 0, err
	}
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, *waitTimeout, true, haveBegun)
}

// useOwnCluster replaces the shared cluster for one test. The function returned kills and restarts its API server.
func useOwnCluster(t *testing.T, moreFlags ...string) (restart func()) {
	formerCluster, formerAccount := shared, account
	t.Cleanup(func() { shared, account = formerCluster, formerAccount })
	servers := &cluster.Programs{Path: programPath, MoreFlags: moreFlags}
	must(t, startCluster(t.Context(), t.TempDir(), servers))
	t.Cleanup(shared.Stop)
	return func() { must(t, servers.RestartAPIServer(t.Context(), shared)) }
}
