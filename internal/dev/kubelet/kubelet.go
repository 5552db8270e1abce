// Package kubelet makes every node of a cluster a virtual node.
package kubelet

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"
)

// Kubelet plays the kubelet of every node. It runs no containers, and only moves pods through their phases.
type Kubelet struct {
	client kubernetes.Interface
	pods   corelisters.PodLister
	nodes  corelisters.NodeLister
	// queue has pods, and under names without a namespace the new nodes.
	queue workqueue.TypedRateLimitingInterface[cache.ObjectName]
	// stopping has, by UID, when each pod was first seen to be deleted. The pod has that in whole seconds only.
	stopping sync.Map
}

// New returns a kubelet that follows the informers of pods and nodes. The caller starts them.
func New(client kubernetes.Interface, core coreinformers.Interface) (*Kubelet, error) {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[cache.ObjectName](10*time.Millisecond, 5*time.Second)
	k := &Kubelet{
		client: client, pods: core.Pods().Lister(), nodes: core.Nodes().Lister(),
		queue: workqueue.NewTypedRateLimitingQueue(backoff),
	}
	enqueue := func(object any) {
		if pod := object.(*v1.Pod); pod.Spec.NodeName != "" {
			k.queue.Add(cache.MetaObjectToName(pod))
		}
	}
	_, nodesErr := core.Nodes().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) { k.queue.Add(cache.MetaObjectToName(object.(*v1.Node))) },
	})
	_, podsErr := core.Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    enqueue,
		UpdateFunc: func(_, after any) { enqueue(after) },
		DeleteFunc: func(object any) {
			if pod, isPod := object.(*v1.Pod); isPod {
				k.stopping.Delete(pod.UID)
			}
		},
	})
	return k, errors.Join(nodesErr, podsErr)
}

// Run has the signature of Kubernetes's controllers.
func (k *Kubelet) Run(ctx context.Context, workers int) {
	context.AfterFunc(ctx, k.queue.ShutDown)
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for name, stopped := k.queue.Get(); !stopped; name, stopped = k.queue.Get() {
				if err := k.sync(ctx, name); err == nil || apierrors.IsNotFound(err) {
					k.queue.Forget(name)
				} else {
					klog.FromContext(ctx).V(2).Info("Trying again", "object", name, "err", err)
					k.queue.AddRateLimited(name)
				}
				k.queue.Done(name)
			}
		})
	}
	running.Wait()
}

func (k *Kubelet) sync(ctx context.Context, name cache.ObjectName) error {
	if name.Namespace == "" {
		return k.register(ctx, name.Name)
	}
	pod, err := k.pods.Pods(name.Namespace).Get(name.Name)
	if err != nil || pod.Spec.NodeName == "" {
		return err
	}
	script, scriptErr := readScript(pod)
	// after changes the pod's phase at a given time, or has it looked at again then.
	after := func(due time.Time, phase v1.PodPhase) error {
		if wait := time.Until(due); wait > 0 {
			k.queue.AddAfter(name, wait)
			return nil
		}
		return k.setPhase(ctx, pod, phase, "")
	}
	switch ended := podutil.IsPodTerminal(pod); {
	case ended && pod.DeletionTimestamp != nil:
		return k.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
		})
	case ended, pod.DeletionTimestamp != nil && script.hangs:
		return nil
	case pod.DeletionTimestamp != nil:
		grace := time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second
		since, _ := k.stopping.LoadOrStore(pod.UID, time.Now())
		return after(since.(time.Time).Add(min(script.stopsIn, grace)), v1.PodFailed)
	case scriptErr != nil:
		return k.setPhase(ctx, pod, v1.PodFailed, scriptErr.Error())
	case pod.Status.StartTime == nil:
		if _, err := k.nodes.Get(pod.Spec.NodeName); err != nil {
			return errors.New("its node is not in the cluster")
		}
		return k.setPhase(ctx, pod, v1.PodRunning, "")
	case resized(pod):
		return k.setPhase(ctx, pod, v1.PodRunning, "")
	case script.ends:
		return after(pod.Status.StartTime.Add(script.runsFor), script.outcome)
	}
	return nil
}

func resized(pod *v1.Pod) bool {
	hasItsSize := func(c v1.Container, status v1.ContainerStatus) bool {
		return equality.Semantic.DeepEqual(c.Resources.Requests, status.AllocatedResources)
	}
	return !slices.EqualFunc(pod.Spec.Containers, pod.Status.ContainerStatuses, hasItsSize)
}

func (k *Kubelet) setPhase(ctx context.Context, pod *v1.Pod, phase v1.PodPhase, message string) error {
	pod = pod.DeepCopy()
	now := metav1.Now()
	status := &pod.Status
	status.Phase, status.Message = phase, message
	if status.StartTime == nil {
		// Times are stored in whole seconds. Rounding up keeps a pod from ending early.
		status.StartTime = new(metav1.NewTime(now.Truncate(time.Second).Add(time.Second)))
	}
	var state v1.ContainerState
	ready := v1.ConditionFalse
	switch started := *status.StartTime; phase {
	case v1.PodRunning:
		state.Running = &v1.ContainerStateRunning{StartedAt: started}
		ready = v1.ConditionTrue
	case v1.PodSucceeded:
		state.Terminated = &v1.ContainerStateTerminated{Reason: "Completed", StartedAt: started, FinishedAt: now}
	default:
		state.Terminated = &v1.ContainerStateTerminated{Reason: "Error", StartedAt: started, FinishedAt: now}
		state.Terminated.ExitCode = 1
	}
	status.ContainerStatuses = nil
	for _, c := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, v1.ContainerStatus{
			Name: c.Name, Image: c.Image, State: state, Ready: phase == v1.PodRunning,
			Resources: &c.Resources, AllocatedResources: c.Resources.Requests,
		})
	}
	podutil.UpdatePodCondition(status, &v1.PodCondition{Type: v1.PodInitialized, Status: v1.ConditionTrue})
	podutil.UpdatePodCondition(status, &v1.PodCondition{Type: v1.ContainersReady, Status: ready})
	podutil.UpdatePodCondition(status, &v1.PodCondition{Type: v1.PodReady, Status: ready})
	_, err := k.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}
