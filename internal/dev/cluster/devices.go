package cluster

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	allotresource "github.com/allot-scheduler/allot/internal/resource"
)

// gpuDriver is also the name of its class, as with NVIDIA's driver.
const gpuDriver = "gpu.nvidia.com"

// AddDRANodes adds nodes whose GPUs are DRA devices, and their class, which also meets plain requests for GPUs. The
// nodes have two models in turn, and each GPU can be shared by its memory.
func (c *Cluster) AddDRANodes(ctx context.Context, count int) error {
	if count == 0 {
		return nil
	}
	selector := &resourcev1.CELDeviceSelector{Expression: fmt.Sprintf("device.driver == %q", gpuDriver)}
	class := &resourcev1.DeviceClass{ObjectMeta: metav1.ObjectMeta{Name: gpuDriver}, Spec: resourcev1.DeviceClassSpec{
		Selectors: []resourcev1.DeviceSelector{{CEL: selector}}, ExtendedResourceName: new(allotresource.GPUName),
	}}
	if _, err := c.Client.ResourceV1().DeviceClasses().Create(ctx, class, metav1.CreateOptions{}); err != nil {
		return err
	}
	var nodes []*v1.Node
	for i := range count {
		nodes = append(nodes, NewNode(fmt.Sprint("dra-", i), i%zones, largeNode()))
		slice := gpusOf(nodes[i].Name, gpuModel(i))
		if _, err := c.Client.ResourceV1().ResourceSlices().Create(ctx, slice, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return c.AddNodes(ctx, nodes...)
}

func gpusOf(node, product string) *resourcev1.ResourceSlice {
	slice := &resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: node}, Spec: resourcev1.ResourceSliceSpec{
		Driver: gpuDriver, NodeName: &node, Pool: resourcev1.ResourcePool{Name: node, ResourceSliceCount: 1},
	}}
	for i := range gpusPerNode {
		slice.Spec.Devices = append(slice.Spec.Devices, resourcev1.Device{
			Name: fmt.Sprint("gpu-", i), AllowMultipleAllocations: new(true),
			Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{"productName": {StringValue: &product}},
			Capacity: map[resourcev1.QualifiedName]resourcev1.DeviceCapacity{
				"memory": {Value: resource.MustParse("80Gi")},
			},
		})
	}
	return slice
}
