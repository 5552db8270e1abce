package kubelet

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	nodeutil "k8s.io/component-helpers/node/util"
)

// register does for a new node what its kubelet and the node controller would. An autoscaler makes only the object.
// Nothing is done again later, so a user can still have the node fail.
func (k *Kubelet) register(ctx context.Context, name string) error {
	node, err := k.nodes.Get(name)
	if err != nil {
		return err
	}
	if err := k.addCSINode(ctx, node); err != nil {
		return err
	}
	if !isReady(node) {
		ready := v1.NodeCondition{
			Type: v1.NodeReady, Status: v1.ConditionTrue, Reason: "KubeletReady", LastTransitionTime: metav1.Now(),
		}
		if err := nodeutil.SetNodeCondition(k.client, types.NodeName(name), ready); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(node.Spec.Taints, isNotReadyTaint) {
		return nil
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error { return k.removeNotReadyTaint(ctx, name) })
}

func isReady(node *v1.Node) bool {
	_, ready := nodeutil.GetNodeCondition(&node.Status, v1.NodeReady)
	return ready != nil && ready.Status == v1.ConditionTrue
}

func isNotReadyTaint(taint v1.Taint) bool { return taint.Key == v1.TaintNodeNotReady }

func (k *Kubelet) removeNotReadyTaint(ctx context.Context, name string) error {
	node, err := k.client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isNotReadyTaint)
	_, err = k.client.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{})
	return err
}

// addCSINode is for Cluster Autoscaler, which does nothing while some node lacks that object.
func (k *Kubelet) addCSINode(ctx context.Context, node *v1.Node) error {
	owner := metav1.OwnerReference{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}
	meta := metav1.ObjectMeta{Name: node.Name, OwnerReferences: []metav1.OwnerReference{owner}}
	_, err := k.client.StorageV1().CSINodes().Create(ctx, &storagev1.CSINode{ObjectMeta: meta}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
