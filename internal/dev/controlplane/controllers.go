package controlplane

import (
	"context"
	"errors"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/scale"
	"k8s.io/controller-manager/pkg/informerfactory"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/controller/clusterroleaggregation"
	"k8s.io/kubernetes/pkg/controller/disruption"
	"k8s.io/kubernetes/pkg/controller/garbagecollector"
	"k8s.io/kubernetes/pkg/controller/namespace"
	"k8s.io/kubernetes/pkg/controller/podgc"
	"k8s.io/kubernetes/pkg/controller/serviceaccount"

	"github.com/allot-scheduler/allot/internal/dev/kubelet"
)

// kube-controller-manager's defaults.
const (
	workers           = 5
	discoveryPeriod   = 30 * time.Second
	namespaceResync   = 5 * time.Minute
	maxFinishedPods   = 12_500
	garbageCollectors = 20
)

type controller interface {
	Run(ctx context.Context, workers int)
}

// RunControllers runs what a cluster needs to run its workloads and to clear them away, and the kubelet.
func RunControllers(ctx context.Context, config *rest.Config) error {
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	discovery := client.Discovery()
	mapper := restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(discovery))
	metadataClient, metadataErr := metadata.NewForConfig(config)
	scales, scaleErr := scale.NewForConfig(rest.CopyConfig(config), mapper,
		dynamic.LegacyAPIPathResolverFunc, scale.NewDiscoveryScaleKindResolver(discovery))
	if err := errors.Join(metadataErr, scaleErr); err != nil {
		return err
	}
	typed := informers.NewSharedInformerFactory(client, 0)
	all := informerfactory.NewInformerFactory(typed, metadatainformer.NewSharedInformerFactory(metadataClient, 0))
	core, apps := typed.Core().V1(), typed.Apps().V1()
	started := make(chan struct{})

	workloads, workloadsErr := workloadControllers(ctx, client, typed)
	accounts, accountsErr := serviceaccount.NewServiceAccountsController(klog.FromContext(ctx),
		core.ServiceAccounts(), core.Namespaces(), client, serviceaccount.DefaultServiceAccountsControllerOptions())
	garbage, garbageErr := garbagecollector.NewGarbageCollector(ctx, client, metadataClient, mapper,
		garbagecollector.DefaultIgnoredResources(), all, started)
	nodes, kubeletErr := kubelet.New(client, core)
	if err := errors.Join(workloadsErr, accountsErr, garbageErr, kubeletErr); err != nil {
		return err
	}
	var parts sync.WaitGroup
	if err := startGroupController(ctx, &parts, client, typed); err != nil {
		return err
	}
	if err := startClaimControllers(ctx, &parts, client, typed); err != nil {
		return err
	}
	for _, controller := range append(workloads,
		accounts,
		nodes,
		// The built-in roles view, edit and admin have no rules without this.
		clusterroleaggregation.NewClusterRoleAggregation(typed.Rbac().V1().ClusterRoles(), client.RbacV1()),
		disruption.NewDisruptionController(ctx, core.Pods(), typed.Policy().V1().PodDisruptionBudgets(),
			core.ReplicationControllers(), apps.ReplicaSets(), apps.Deployments(), apps.StatefulSets(),
			client, mapper, scales, discovery),
		namespace.NewNamespaceController(ctx, client, metadataClient, discovery.ServerPreferredNamespacedResources,
			core.Namespaces(), namespaceResync, v1.FinalizerKubernetes),
	) {
		parts.Go(func() { controller.Run(ctx, workers) })
	}
	orphans := podgc.NewPodGC(ctx, client, core.Pods(), core.Nodes(), maxFinishedPods)
	parts.Go(func() { orphans.Run(ctx) })
	parts.Go(func() { garbage.Run(ctx, garbageCollectors, discoveryPeriod) })
	parts.Go(func() { garbage.Sync(ctx, discovery, discoveryPeriod) })
	all.Start(ctx.Done())
	close(started)
	parts.Wait()
	return nil
}
