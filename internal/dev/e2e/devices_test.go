package e2e

import (
	"fmt"
	"testing"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (f *fixture) addDeviceClass() {
	createTemporary(f, shared.Client.ResourceV1().DeviceClasses(), &resourcev1.DeviceClass{
		ObjectMeta: named(f.namespace),
		Spec: resourcev1.DeviceClassSpec{Selectors: []resourcev1.DeviceSelector{
			{CEL: &resourcev1.CELDeviceSelector{Expression: fmt.Sprintf("device.driver == %q", f.driver())}},
		}},
	})
}

func (f *fixture) addDevices(node string, count int) {
	spec := resourcev1.ResourceSliceSpec{
		Driver: f.driver(), NodeName: new(f.nodeName(node)),
		Pool: resourcev1.ResourcePool{Name: node, ResourceSliceCount: 1},
	}
	for i := range count {
		spec.Devices = append(spec.Devices, resourcev1.Device{Name: fmt.Sprint("gpu-", i)})
	}
	slice := &resourcev1.ResourceSlice{ObjectMeta: named(f.nodeName(node)), Spec: spec}
	createTemporary(f, shared.Client.ResourceV1().ResourceSlices(), slice)
}

func (f *fixture) deviceSpec(count int) resourcev1.ResourceClaimSpec {
	return resourcev1.ResourceClaimSpec{Devices: resourcev1.DeviceClaim{Requests: []resourcev1.DeviceRequest{
		{Name: "gpus", Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: f.namespace, Count: int64(count)}},
	}}}
}

func (f *fixture) addDeviceClaim(name string, count int) *resourcev1.ResourceClaim {
	claim := &resourcev1.ResourceClaim{ObjectMeta: named(name), Spec: f.deviceSpec(count)}
	return createTemporary(f, shared.Client.ResourceV1().ResourceClaims(f.namespace), claim)
}

func claiming(name string) podChange {
	return func(p *v1.Pod) {
		p.Spec.ResourceClaims = []v1.PodResourceClaim{{Name: "gpus", ResourceClaimName: &name}}
	}
}

// withOwnDevice returns a change that has a claim for one device made for a pod.
func (f *fixture) withOwnDevice() podChange {
	templates := shared.Client.ResourceV1().ResourceClaimTemplates(f.namespace)
	createTemporary(f, templates, &resourcev1.ResourceClaimTemplate{
		ObjectMeta: named("one"), Spec: resourcev1.ResourceClaimTemplateSpec{Spec: f.deviceSpec(1)},
	})
	return func(p *v1.Pod) {
		p.Spec.ResourceClaims = []v1.PodResourceClaim{{Name: "gpus", ResourceClaimTemplateName: new("one")}}
	}
}

// allocate does what a scheduler does before a binding.
func (f *fixture) allocate(claim *resourcev1.ResourceClaim, node string) {
	claim.Status.Allocation = &resourcev1.AllocationResult{
		Devices: resourcev1.DeviceAllocationResult{Results: []resourcev1.DeviceRequestAllocationResult{
			{Request: "gpus", Driver: f.driver(), Pool: node, Device: "gpu-0"},
		}},
		NodeSelector: f.byNodeName(node),
	}
	claims := shared.Client.ResourceV1().ResourceClaims(f.namespace)
	_, err := claims.UpdateStatus(f.t.Context(), claim, metav1.UpdateOptions{})
	must(f.t, err)
}

// wantDevicesGiven wants so many different devices to be reserved, each for a pod on the device's node.
func (f *fixture) wantDevicesGiven(count int) {
	f.t.Helper()
	eventually(f.t, func() string {
		claims, err := shared.Client.ResourceV1().ResourceClaims(f.namespace).List(f.t.Context(), metav1.ListOptions{})
		must(f.t, err)
		nodeOf := map[string]string{}
		given := map[string]bool{}
		for _, pod := range f.listPods() {
			nodeOf[pod.Name] = pod.Spec.NodeName
		}
		for _, claim := range claims.Items {
			if claim.Status.Allocation == nil {
				continue
			}
			device := claim.Status.Allocation.Devices.Results[0]
			if given[device.Pool+device.Device] {
				f.t.Fatalf("%+v is given twice", device)
			}
			holders := claim.Status.ReservedFor
			if len(holders) != 1 || nodeOf[holders[0].Name] != f.nodeName(device.Pool) {
				return fmt.Sprintf("%+v is reserved for %v", device, holders)
			}
			given[device.Pool+device.Device] = true
		}
		return unless(len(given) == count, "the devices that are given are %v", given)
	})
}

func TestEachDeviceGoesToOnePod(t *testing.T) {
	f := newFixture(t)
	f.addDeviceClass()
	for _, node := range []string{"a", "b"} {
		f.addNode(node, "99")
		f.addDevices(node, 4)
	}
	own := f.withOwnDevice()
	f.schedule()
	for i := range 12 {
		f.addPod(fmt.Sprint("p", i), "1", own)
	}
	f.awaitCounts(map[string]int{"on": 8, "Unschedulable": 4})
	f.wantDevicesGiven(8)
	for _, pod := range f.listPods() {
		if pod.Spec.NodeName == f.nodeName("a") {
			f.deletePod(pod.Name, 0)
		}
	}
	f.awaitCounts(map[string]int{"on": 8})
	f.wantDevicesGiven(8)
}

func TestGangGetsAllOfItsDevicesOrNone(t *testing.T) {
	f := newFixture(t)
	f.addDeviceClass()
	f.addNode("a", "99")
	f.addNode("b", "1")
	f.addDevices("a", 3)
	own := f.withOwnDevice()
	f.schedule()
	for i := range 4 {
		f.addPod(fmt.Sprint("p", i), "1", own, inJob("gang"), withLabel("allot.dev/gang-minimum", "4"))
	}
	f.awaitCounts(map[string]int{"Unschedulable": 4})
	f.wantDevicesGiven(0)
	f.addDevices("b", 1)
	f.awaitCounts(map[string]int{"on": 4})
	f.wantDevicesGiven(4)
}

func TestPreemptorTakesOnlyNodesThatHaveItsDevices(t *testing.T) {
	h := newFixture(t).record()
	h.writePolicy(`preemption: {reclaim: guarantee}
eviction: {guaranteeDelay: 0s}
queues: {batch: {}, prod: {guarantee: {cpu: 9}}}`)
	h.addDeviceClass()
	h.addNode("a", "2")
	h.addDevices("a", 1)
	own := h.withOwnDevice()
	h.schedule()
	h.addPod("holder", "1", inQueue("prod"), own)
	h.await("holder", "on a")
	h.addPod("beside", "1", inQueue("batch"))
	h.await("beside", "on a")
	h.addPod("preemptor", "1", inQueue("prod"), own)
	h.await("preemptor", "^Unschedulable.*it cannot preempt: .* root.prod too")

	// Where a device is free, it evicts for the rest.
	h.addPod("plain", "2", inQueue("batch"))
	h.addNode("b", "2")
	h.await("plain", "on b")
	h.addDevices("b", 1)
	h.await("preemptor", "on b")
	if victims := h.victims(); len(victims) != 1 || victims["plain"] != 1 {
		t.Errorf("the victims are %v", victims)
	}
}

func TestDeviceThatWasAllocatedOnAFullNodeIsGivenUp(t *testing.T) {
	f := newFixture(t)
	f.addDeviceClass()
	f.addNode("full", "0")
	f.addNode("free", "1")
	f.addDevices("full", 1)
	f.addDevices("free", 1)
	f.allocate(f.addDeviceClaim("left", 1), "full")
	f.addPod("pod", "1", claiming("left"))
	f.schedule()
	f.await("pod", "on free")
	f.wantDevicesGiven(1)
}
