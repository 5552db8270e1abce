package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"

	"github.com/allot-scheduler/allot/internal/dev/cluster"
)

const (
	trialTimeout = 10 * time.Minute
	// A scheduler is quiet when it uses less than quietCPU in a second.
	// It may go on writing events for maxTailSeconds.
	quietCPU       = 0.02
	maxTailSeconds = 30
	// kubeSchedulerConfig stands for that file's path in a command.
	kubeSchedulerConfig = "{kube-scheduler.yaml}"
)

// Nothing but the API server's speed is to limit a scheduler.
var unlimited = []string{
	"--enable-priority-and-fairness=false", "--max-requests-inflight=0", "--max-mutating-requests-inflight=0",
	"--http2-max-streams-per-connection=100000",
}

// These constants index a result.
const (
	rate     = iota // pods a second, from the first binding to the last
	cpu             // milliseconds a pod, from the scheduler's launch to the last binding
	cpuInAll        // the same, until it is quiet
	memory          // its peak, in MiB
)

type result [memory + 1]float64

// trial is one scheduler on one backlog.
type trial struct {
	programs, name string
	command        []string
	backlog
}

func (t trial) run(ctx context.Context) (r result, err error) {
	directory, err := os.MkdirTemp("", "allot-bench-")
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(directory)) }()
	programs := &cluster.Programs{Path: cluster.InDirectory(t.programs), MoreFlags: unlimited}
	c, err := cluster.Start(ctx, directory, programs.Start)
	if err != nil {
		return r, err
	}
	defer c.Stop()
	tooSlow := fmt.Errorf("the pods are not bound after %s", trialTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, trialTimeout, tooSlow)
	defer cancel()
	if err := t.create(ctx, c, t.name); err != nil {
		return r, err
	}
	bindings, err := t.watch(ctx, c)
	if err != nil {
		return r, err
	}
	scheduler, err := t.launch(ctx, c, directory)
	if err != nil {
		return r, err
	}
	ctx, ended := context.WithCancelCause(ctx)
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		err := scheduler.Wait()
		log, _ := os.ReadFile(filepath.Join(directory, "log")) // it only adds to the message
		ended(fmt.Errorf("it has ended (%w), after writing:\n%s", err, log[max(len(log)-2000, 0):]))
	}()
	defer func() {
		cancel()
		<-gone
	}()
	r, err = t.measure(ctx, scheduler.Process.Pid, bindings)
	if err != nil {
		return r, err
	}
	pods, err := c.Client.CoreV1().Pods(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{})
	if err != nil {
		return r, err
	}
	return r, t.check(pods.Items)
}

// watch sends the time of each binding. It asks for metadata alone, to take little of the machine.
func (t trial) watch(ctx context.Context, c *cluster.Cluster) (<-chan time.Time, error) {
	config := *c.Config
	config.ContentType = runtime.ContentTypeProtobuf
	client, err := metadata.NewForConfig(&config)
	if err != nil {
		return nil, err
	}
	isBound := func(options *metav1.ListOptions) { options.FieldSelector = "spec.nodeName!=" }
	pods := v1.SchemeGroupVersion.WithResource("pods")
	informer := metadatainformer.NewFilteredMetadataInformer(client, pods, "", 0, nil, isBound).Informer()
	bindings := make(chan time.Time, t.pods())
	handler := cache.ResourceEventHandlerFuncs{AddFunc: func(any) { bindings <- time.Now() }}
	if _, err := informer.AddEventHandler(handler); err != nil {
		return nil, err
	}
	go informer.RunWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	return bindings, ctx.Err()
}

func (t trial) launch(ctx context.Context, c *cluster.Cluster, directory string) (*exec.Cmd, error) {
	kubeconfig, config := filepath.Join(directory, "kubeconfig"), filepath.Join(directory, "kube-scheduler.yaml")
	log, err := os.Create(filepath.Join(directory, "log"))
	err = errors.Join(err, cluster.WriteKubeconfig(kubeconfig, c.Config),
		os.WriteFile(config, cluster.KubeSchedulerConfig(kubeconfig, kubeScheduler), 0o600))
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, t.command[0])
	for _, arg := range t.command[1:] {
		cmd.Args = append(cmd.Args, strings.ReplaceAll(arg, kubeSchedulerConfig, config))
	}
	cmd.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig)
	cmd.Stdout, cmd.Stderr = log, log
	return cmd, errors.Join(cmd.Start(), log.Close())
}

func (t trial) measure(ctx context.Context, pid int, bindings <-chan time.Time) (r result, err error) {
	var first, last time.Time
	for i := range t.pods() {
		select {
		case last = <-bindings:
		case <-ctx.Done():
			return r, context.Cause(ctx)
		}
		if i == 0 {
			first = last
		}
	}
	process, err := procfs.NewProc(pid)
	if err != nil {
		return r, err
	}
	perPod := 1000 / float64(t.pods())
	stat, err := process.Stat()
	r[rate] = float64(t.pods()-1) / last.Sub(first).Seconds()
	r[cpu] = stat.CPUTime() * perPod
	before := 0.0
	for second := 0; second < maxTailSeconds && stat.CPUTime()-before > quietCPU && err == nil; second++ {
		before = stat.CPUTime()
		time.Sleep(time.Second)
		stat, err = process.Stat()
	}
	status, statusErr := process.NewStatus()
	r[cpuInAll] = stat.CPUTime() * perPod
	r[memory] = float64(status.VmHWM) / (1 << 20)
	return r, errors.Join(err, statusErr)
}
