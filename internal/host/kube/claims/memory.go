package claims

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"sync"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	resourcev1client "k8s.io/client-go/kubernetes/typed/resource/v1"
	"k8s.io/client-go/tools/cache"
)

// Memory is the devices of a cluster without an API server. A broker hears of each change before the call that makes it
// returns, and takes all the time that its questions need, so a run does not depend on the speed of the machine.
type Memory struct {
	Slices  []*resourcev1.ResourceSlice
	Classes []*resourcev1.DeviceClass

	mu      sync.Mutex
	claims  map[cache.ObjectName]*resourcev1.ResourceClaim
	version int
	handler cache.ResourceEventHandler
}

// MemoryPods is the pods of such a cluster. Its functions are called from any goroutine.
type MemoryPods struct {
	// Get returns nil for a pod that does not exist.
	Get func(key string) *v1.Pod
	// SetExtendedClaim writes that part of a pod's status.
	SetExtendedClaim func(key string, status *v1.PodExtendedResourceClaimStatus)
}

// Config returns the part of a broker's config that has it serve these devices, and no volumes.
func (m *Memory) Config(pods MemoryPods) Config {
	return Config{Client: memoryClient{memory: m, pods: pods}, Devices: true, ExtendedResources: true, memory: m}
}

// AddEventHandler lets the memory stand for the informer of claims. It takes one handler, before any claim.
func (m *Memory) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	m.handler, m.claims = handler, map[cache.ObjectName]*resourcev1.ResourceClaim{}
	return runElsewhere{}, nil
}

// Claim returns a copy of a claim, or nil.
func (m *Memory) Claim(namespace, name string) *resourcev1.ResourceClaim {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.claims[cache.NewObjectName(namespace, name)].DeepCopy()
}

// PutClaim adds a claim or replaces it, and returns what it has stored.
func (m *Memory) PutClaim(claim *resourcev1.ResourceClaim) *resourcev1.ResourceClaim {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.version++
	claim = claim.DeepCopy()
	claim.ResourceVersion = strconv.Itoa(m.version)
	m.claims[nameOf(claim)] = claim
	m.handler.OnAdd(claim, false)
	return claim.DeepCopy()
}

func (m *Memory) deleteClaim(name cache.ObjectName) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if claim := m.claims[name]; claim != nil {
		delete(m.claims, name)
		m.handler.OnDelete(claim)
	}
}

// Vacate does what Kubernetes's controllers do with the claims of a pod that has gone.
func (m *Memory) Vacate(pod *v1.Pod) {
	used, _ := claimsOf(pod)
	for _, c := range append(used, extendedClaimOf(pod)...) {
		claim := m.Claim(c.name.Namespace, c.name.Name)
		switch {
		case claim == nil:
		case c.isOwn && len(claim.Status.ReservedFor) <= 1:
			m.deleteClaim(c.name)
		default:
			isPod := func(user resourcev1.ResourceClaimConsumerReference) bool { return user.UID == pod.UID }
			claim.Status.ReservedFor = slices.DeleteFunc(claim.Status.ReservedFor, isPod)
			if len(claim.Status.ReservedFor) == 0 {
				claim.Status.Allocation = nil
			}
			m.PutClaim(claim)
		}
	}
}

// fill puts the slices and classes in the stores of informers that are never run.
func (m *Memory) fill(sliceStore, classStore cache.Store) (err error) {
	for _, slice := range m.Slices {
		err = errors.Join(err, sliceStore.Add(slice))
	}
	for _, class := range m.Classes {
		err = errors.Join(err, classStore.Add(class))
	}
	return err
}

// memoryClient has the calls that the broker and the DRA plugin make.
type memoryClient struct {
	kubernetes.Interface
	memory *Memory
	pods   MemoryPods
}

func (c memoryClient) ResourceV1() resourcev1client.ResourceV1Interface {
	return memoryResources{memory: c.memory}
}

func (c memoryClient) CoreV1() corev1client.CoreV1Interface { return memoryCore{pods: c.pods} }

type memoryResources struct {
	resourcev1client.ResourceV1Interface
	memory *Memory
}

func (r memoryResources) ResourceClaims(namespace string) resourcev1client.ResourceClaimInterface {
	return memoryClaims{memory: r.memory, namespace: namespace}
}

type memoryClaims struct {
	resourcev1client.ResourceClaimInterface
	memory    *Memory
	namespace string
}

func (c memoryClaims) Get(_ context.Context, name string, _ metav1.GetOptions) (*resourcev1.ResourceClaim, error) {
	if claim := c.memory.Claim(c.namespace, name); claim != nil {
		return claim, nil
	}
	return nil, apierrors.NewNotFound(resourcev1.Resource("resourceclaims"), name)
}

// Create is only for extended resources, for which a pod has one claim at a time.
func (c memoryClaims) Create(
	_ context.Context, claim *resourcev1.ResourceClaim, _ metav1.CreateOptions,
) (*resourcev1.ResourceClaim, error) {
	named := *claim
	named.Name = claim.GenerateName + string(metav1.GetControllerOfNoCopy(claim).UID)
	named.UID = types.UID(named.Name)
	return c.memory.PutClaim(&named), nil
}

func (c memoryClaims) Update(
	_ context.Context, claim *resourcev1.ResourceClaim, _ metav1.UpdateOptions,
) (*resourcev1.ResourceClaim, error) {
	return c.memory.PutClaim(claim), nil
}

func (c memoryClaims) UpdateStatus(
	_ context.Context, claim *resourcev1.ResourceClaim, _ metav1.UpdateOptions,
) (*resourcev1.ResourceClaim, error) {
	return c.memory.PutClaim(claim), nil
}

func (c memoryClaims) Delete(_ context.Context, name string, _ metav1.DeleteOptions) error {
	c.memory.deleteClaim(cache.NewObjectName(c.namespace, name))
	return nil
}

type memoryCore struct {
	corev1client.CoreV1Interface
	pods MemoryPods
}

func (c memoryCore) Pods(namespace string) corev1client.PodInterface {
	return memoryPodClient{pods: c.pods, namespace: namespace}
}

type memoryPodClient struct {
	corev1client.PodInterface
	pods      MemoryPods
	namespace string
}

func (c memoryPodClient) Get(_ context.Context, name string, _ metav1.GetOptions) (*v1.Pod, error) {
	if pod := c.pods.Get(c.namespace + "/" + name); pod != nil {
		return pod, nil
	}
	return nil, apierrors.NewNotFound(v1.Resource("pods"), name)
}

// Patch takes the patch of [allocation.tellPod] alone.
func (c memoryPodClient) Patch(
	_ context.Context, name string, _ types.PatchType, patch []byte, _ metav1.PatchOptions, _ ...string,
) (*v1.Pod, error) {
	var patched v1.Pod
	if err := json.Unmarshal(patch, &patched); err != nil {
		return nil, err
	}
	c.pods.SetExtendedClaim(c.namespace+"/"+name, patched.Status.ExtendedResourceClaimStatus)
	return &patched, nil
}
