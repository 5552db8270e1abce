package e2e

import (
	"fmt"
	"testing"

	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// addSplitDevices gives a node two sockets with so many devices each.
func (f *fixture) addSplitDevices(node string, perSocket int) {
	slice := &resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: f.nodeName(node)}}
	slice.Spec.Driver, slice.Spec.NodeName = f.driver(), new(f.nodeName(node))
	slice.Spec.Pool = resourcev1.ResourcePool{Name: node, ResourceSliceCount: 1}
	for i := range 2 * perSocket {
		socket := resourcev1.DeviceAttribute{IntValue: new(int64(i / perSocket))}
		slice.Spec.Devices = append(slice.Spec.Devices, resourcev1.Device{
			Name:       fmt.Sprint("gpu-", i),
			Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{"socket": socket},
		})
	}
	createTemporary(f, shared.Client.ResourceV1().ResourceSlices(), slice)
}

func TestExpensiveClaimStallsNobody(t *testing.T) {
	const nodes = 120 // their searches take two minutes together
	f := newFixture(t)
	f.addDeviceClass()
	for i := range nodes {
		f.addNode(fmt.Sprint("n", i), "9")
		f.addSplitDevices(fmt.Sprint("n", i), 31)
	}
	// The allocator tries every subset of a socket before it finds that none has 32 devices.
	claim := &resourcev1.ResourceClaim{ObjectMeta: metav1.ObjectMeta{Name: "expensive"}, Spec: f.deviceSpec(32)}
	socket := resourcev1.FullyQualifiedName(f.driver() + "/socket")
	claim.Spec.Devices.Constraints = []resourcev1.DeviceConstraint{{MatchAttribute: &socket}}
	create(t, shared.Client.ResourceV1().ResourceClaims(f.namespace), claim)
	own := f.withOwnDevice()
	f.addPod("expensive", "1", claiming("expensive"))
	f.schedule()
	f.await("expensive", "^InLine.*still checking")

	f.addPod("plain", "1")
	f.addPod("single", "1", own)
	for i := range 3 {
		f.addPod(fmt.Sprint("member-", i), "1", own,
			withLabel("allot.dev/job", "gang"), withLabel("allot.dev/gang-minimum", "3"))
	}
	f.awaitCounts(map[string]int{"on": 5, "InLine": 1})
	f.wantDevicesGiven(4)

	// It asks for a node only when every node has answered, here by a search that times out.
	for i := 1; i < nodes; i++ {
		name := f.nodeName(fmt.Sprint("n", i))
		must(t, shared.Client.CoreV1().Nodes().Delete(t.Context(), name, metav1.DeleteOptions{}))
	}
	f.await("expensive", "^Unschedulable.*unable to provide its devices")
	f.addSplitDevices("large", 32)
	f.addNode("large", "9")
	f.await("expensive", "on large")
}
