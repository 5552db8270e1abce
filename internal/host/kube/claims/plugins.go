package claims

import (
	"context"
	"errors"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/events"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/dynamic-resource-allocation/resourceslice/tracker"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultbinder"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/dynamicresources"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodevolumelimits"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/queuesort"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumebinding"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumerestrictions"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumezone"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
	"k8s.io/kubernetes/pkg/scheduler/metrics"
	"k8s.io/kubernetes/pkg/scheduler/util/assumecache"

	"github.com/allot-scheduler/allot/internal/host/kube/devices"
)

// The resources that the plugins watch.
var (
	Volumes = []schema.GroupVersionResource{
		v1.SchemeGroupVersion.WithResource("persistentvolumeclaims"),
		v1.SchemeGroupVersion.WithResource("persistentvolumes"),
		storagev1.SchemeGroupVersion.WithResource("storageclasses"),
		storagev1.SchemeGroupVersion.WithResource("csinodes"),
		storagev1.SchemeGroupVersion.WithResource("csidrivers"),
		storagev1.SchemeGroupVersion.WithResource("csistoragecapacities"),
		storagev1.SchemeGroupVersion.WithResource("volumeattachments"),
	}
	Devices = []schema.GroupVersionResource{
		resourcev1.SchemeGroupVersion.WithResource("resourceclaims"),
		resourcev1.SchemeGroupVersion.WithResource("resourceslices"),
		resourcev1.SchemeGroupVersion.WithResource("deviceclasses"),
	}
	DeviceTaints = []schema.GroupVersionResource{resourcev1.SchemeGroupVersion.WithResource("devicetaintrules")}
)

const (
	// prepareTimeout is kube-scheduler's, for a volume to be made or a device to be ready.
	prepareTimeout = 10 * time.Minute
	// undoTimeout bounds the writes that undo the reservation of volumes and devices.
	undoTimeout = 15 * time.Second
)

// refusals has what each plugin's refusal of a node comes to, in words that follow "the node is".
var refusals = map[string]string{
	volumebinding.Name:       "unable to provide its volumes",
	volumezone.Name:          "outside the zone of its volumes",
	volumerestrictions.Name:  "ruled out while another pod uses its volume",
	nodevolumelimits.CSIName: "at its limit of attached volumes",
	dynamicresources.Name:    "unable to provide its devices",
}

// The plugins record into these, whether or not anything reads them.
var createMetrics = sync.OnceFunc(metrics.InitMetrics)

func (b *Broker) loadPlugins() error {
	createMetrics()
	features := feature.NewSchedulerFeaturesFromGates(utilfeature.DefaultFeatureGate)
	// The broker makes the claims for extended resources itself, and the engine chooses among nodes.
	features.EnableDRAExtendedResource, features.EnableStorageCapacityScoring = false, false

	b.informers = informers.NewSharedInformerFactory(b.Client, 0)
	b.informers.InformerFor(&v1.Pod{}, lend(b.Pods))
	b.informers.InformerFor(&v1.Node{}, lend(b.Nodes))
	registry := frameworkruntime.Registry{}
	profile := &config.KubeSchedulerProfile{SchedulerName: "allot", Plugins: &config.Plugins{}}
	enable := func(name string, factory frameworkruntime.PluginFactory, args runtime.Object) {
		registry[name] = factory
		profile.PluginConfig = append(profile.PluginConfig, config.PluginConfig{Name: name, Args: args})
		profile.Plugins.MultiPoint.Enabled = append(profile.Plugins.MultiPoint.Enabled, config.Plugin{Name: name})
	}
	// A framework must have these two, which are never run.
	enable(queuesort.Name, queuesort.New, nil)
	enable(defaultbinder.Name, defaultbinder.New, nil)
	options := []frameworkruntime.Option{
		frameworkruntime.WithClientSet(b.Client), frameworkruntime.WithInformerFactory(b.informers),
		frameworkruntime.WithSnapshotSharedLister(snapshot{users: b.users}),
		// This recorder discards the events, since the pod's condition says as much.
		frameworkruntime.WithEventRecorder(&events.FakeRecorder{}),
		frameworkruntime.WithPodsInPreBind(frameworkruntime.NewPodsInPreBindMap()),
	}
	var err error
	if b.Volumes {
		enable(volumerestrictions.Name, frameworkruntime.FactoryAdapter(features, volumerestrictions.New), nil)
		enable(nodevolumelimits.CSIName, frameworkruntime.FactoryAdapter(features, nodevolumelimits.NewCSI), nil)
		enable(volumebinding.Name, frameworkruntime.FactoryAdapter(features, volumebinding.New),
			&config.VolumeBindingArgs{BindTimeoutSeconds: int64(prepareTimeout.Seconds())})
		enable(volumezone.Name, frameworkruntime.FactoryAdapter(features, volumezone.New), nil)
		csi := nodevolumelimits.NewCSIManager(b.informers.Storage().V1().CSINodes().Lister())
		options = append(options, frameworkruntime.WithSharedCSIManager(csi))
		err = b.followVolumes()
	}
	if b.Devices {
		enable(dynamicresources.Name, frameworkruntime.FactoryAdapter(features, dynamicresources.New),
			&config.DynamicResourcesArgs{BindingTimeout: &metav1.Duration{Duration: prepareTimeout}})
		err = errors.Join(err, b.loadDevices(features))
		options = append(options, frameworkruntime.WithSharedDRAManager(withoutDevices{b.devices}))
	}
	if err == nil {
		b.plugins, err = frameworkruntime.NewFramework(b.ctx, registry, profile, options...)
	}
	return err
}

func (b *Broker) loadDevices(features feature.Features) error {
	resources := b.informers.Resource().V1()
	options := tracker.Options{
		EnableDeviceTaintRules: b.DeviceTaints, EnableConsumableCapacity: features.EnableDRAConsumableCapacity,
		SliceInformer: resources.ResourceSlices(), KubeClient: b.Client,
	}
	if b.DeviceTaints {
		options.TaintInformer = resources.DeviceTaintRules()
	}
	slices, err := tracker.StartTracker(b.ctx, options)
	if err != nil {
		return err
	}
	logger := klog.FromContext(b.ctx)
	var claimSource assumecache.Informer = resources.ResourceClaims().Informer()
	if b.memory != nil {
		claimSource = b.memory
		classes := resources.DeviceClasses().Informer().GetStore()
		err := b.memory.fill(options.SliceInformer.Informer().GetStore(), classes)
		if err != nil {
			return err
		}
	}
	claims := assumecache.NewAssumeCache(logger, claimSource, "ResourceClaim", "", nil)
	b.devices = dynamicresources.NewDRAManager(b.ctx, claims, slices, b.informers)
	selectors := devices.NewSelectors(cel.Features{
		EnableConsumableCapacity: features.EnableDRAConsumableCapacity,
		EnableListTypeAttributes: features.EnableDRAListTypeAttributes,
	})
	b.catalog = devices.NewCatalog(selectors)
	b.allocate = newAllocator(features, b.devices.DeviceClasses(), selectors.Cache)
	return b.followDevices(claims, slices)
}

// newAllocator sets Kubernetes's allocator up as the DRA plugin does.
func newAllocator(features feature.Features, classes structured.DeviceClassLister, selectors *cel.Cache) allocator {
	enabled := dynamicresources.AllocatorFeatures(features)
	return func(
		ctx context.Context, node *v1.Node, claims []*resourcev1.ResourceClaim, slices []*resourcev1.ResourceSlice,
		allocated *structured.AllocatedState,
	) ([]resourcev1.AllocationResult, error) {
		a, err := structured.NewAllocator(ctx, enabled, *allocated, classes, slices, selectors)
		if err != nil {
			return nil, err
		}
		return a.Allocate(ctx, node, claims)
	}
}

// preFilter may be called from any goroutine for a pod without volumes.
func (b *Broker) preFilter(pod *v1.Pod) (fwk.CycleState, *fwk.Status) {
	state := framework.NewCycleState()
	_, status, _ := b.plugins.RunPreFilterPlugins(b.ctx, state, pod)
	return state, status
}

func (b *Broker) filter(c *cycle, node string) *fwk.Status {
	if !c.status.IsSuccess() {
		return c.status
	}
	if info := b.nodes[node]; info != nil && info.Node() != nil {
		return b.plugins.RunFilterPlugins(b.ctx, c.state, c.pod, info)
	}
	return fwk.NewStatus(fwk.Unschedulable, "the node has gone")
}

func (b *Broker) unreserve(state fwk.CycleState, pod *v1.Pod) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(b.ctx), undoTimeout)
	defer cancel()
	b.plugins.RunReservePluginsUnreserve(ctx, state, pod, pod.Spec.NodeName)
}

// withoutDevices shows the DRA plugin claims and classes alone. So the plugin has nothing to search, and does not copy
// the state of all devices for each pod.
type withoutDevices struct{ fwk.SharedDRAManager }

func (withoutDevices) ResourceSlices() fwk.ResourceSliceLister { return noSlices{} }

func (w withoutDevices) ResourceClaims() fwk.ResourceClaimTracker {
	return nothingAllocated{w.SharedDRAManager.ResourceClaims()}
}

type noSlices struct{}

func (noSlices) ListWithDeviceTaintRules() ([]*resourcev1.ResourceSlice, error) { return nil, nil }

type nothingAllocated struct{ fwk.ResourceClaimTracker }

func (nothingAllocated) GatherAllocatedState() (*structured.AllocatedState, error) {
	return &structured.AllocatedState{}, nil
}

// lend gives the plugins an informer that their factory must not run.
func lend(informer cache.SharedIndexInformer) func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer {
	return func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer { return runElsewhere{informer} }
}

type runElsewhere struct{ cache.SharedIndexInformer }

func (runElsewhere) Run(<-chan struct{}) {}

func (runElsewhere) RunWithContext(context.Context) {}

// HasSyncedChecker leaves the wait to the informer's owner. A cluster in memory never runs its informers.
func (runElsewhere) HasSyncedChecker() cache.DoneChecker { return synced{} }

func (runElsewhere) HasSynced() bool { return true }

type synced struct{}

func (synced) Name() string { return "an informer that runs elsewhere" }

func (synced) Done() <-chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}

// snapshot implements only the parts of kube-scheduler's snapshot that these plugins use.
type snapshot struct {
	fwk.SharedLister
	users volumeUsers
}

func (s snapshot) StorageInfos() fwk.StorageInfoLister { return s.users }

func (snapshot) NodeInfos() fwk.NodeInfoLister { return noNodes{} }

// noNodes is for the framework, which hands every node to the first step. None of these plugins looks at them there.
type noNodes struct{ fwk.NodeInfoLister }

func (noNodes) List() ([]fwk.NodeInfo, error) { return nil, nil }
