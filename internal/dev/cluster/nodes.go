package cluster

import (
	"context"
	"fmt"
	"maps"

	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	allotresource "github.com/allot-scheduler/allot/internal/resource"
)

const (
	zones       = 3
	gpusPerNode = 8
	// gpuModelLabel is the label in which NVIDIA's GPU Feature Discovery names a node's model.
	gpuModelLabel = "nvidia.com/gpu.product"
)

// gpuModel returns the model of the GPUs on the node with a number. Two models take turns.
func gpuModel(node int) string { return []string{"H100", "A100"}[node%2] }

// Nodes describes the sandbox's usual machines, spread over three zones.
func Nodes(plain, withGPUs int) (nodes []*v1.Node) {
	for i := range plain {
		nodes = append(nodes, NewNode(fmt.Sprint("node-", i), i%zones, v1.ResourceList{
			v1.ResourceCPU: resource.MustParse("16"), v1.ResourceMemory: resource.MustParse("64Gi"),
		}))
	}
	for i := range withGPUs {
		resources := largeNode()
		resources[allotresource.GPUName] = *resource.NewQuantity(gpusPerNode, resource.DecimalSI)
		node := NewNode(fmt.Sprint("gpu-", i), i%zones, resources)
		node.Labels[gpuModelLabel] = gpuModel(i)
		nodes = append(nodes, node)
	}
	return nodes
}

func largeNode() v1.ResourceList {
	return v1.ResourceList{v1.ResourceCPU: resource.MustParse("32"), v1.ResourceMemory: resource.MustParse("256Gi")}
}

// NewNode describes a ready node with the labels, the number of pods and the disk that a usual node has.
func NewNode(name string, zone int, resources v1.ResourceList) *v1.Node {
	capacity := v1.ResourceList{
		v1.ResourcePods:             resource.MustParse("110"),
		v1.ResourceEphemeralStorage: resource.MustParse("500Gi"),
	}
	maps.Copy(capacity, resources)
	return &v1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			v1.LabelHostname: name, v1.LabelTopologyZone: fmt.Sprint("zone-", zone),
			v1.LabelOSStable: "linux", v1.LabelArchStable: "amd64",
		}},
		Status: v1.NodeStatus{
			Capacity: capacity, Allocatable: capacity,
			Conditions: []v1.NodeCondition{
				{Type: v1.NodeReady, Status: v1.ConditionTrue, LastTransitionTime: metav1.Now()},
			},
			NodeInfo: v1.NodeSystemInfo{KubeletVersion: "virtual"},
		},
	}
}

// AddNodes adds nodes to the cluster. Every node is virtual, even a node that is added with kubectl.
func (c *Cluster) AddNodes(ctx context.Context, nodes ...*v1.Node) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(32)
	for _, node := range nodes {
		group.Go(func() error {
			_, err := c.Client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})
			return err
		})
	}
	return group.Wait()
}
