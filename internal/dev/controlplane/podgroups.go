package controlplane

import (
	"context"
	"sync"

	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/controller/scheduling/podgroupprotection"
	"k8s.io/kubernetes/pkg/features"
)

// startGroupController starts the controller without which Kubernetes's own PodGroups could not be deleted, if the API
// server has them. It must come before the controllers that look at the feature gate.
func startGroupController(
	ctx context.Context, parts *sync.WaitGroup, client kubernetes.Interface, typed informers.SharedInformerFactory,
) error {
	_, err := client.Discovery().ServerResourcesForGroupVersion(schedulingv1beta1.SchemeGroupVersion.String())
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	if !feature.DefaultFeatureGate.Enabled(features.GenericWorkload) {
		err = feature.DefaultMutableFeatureGate.SetFromMap(map[string]bool{string(features.GenericWorkload): true})
		if err != nil {
			return err
		}
	}
	protection, err := podgroupprotection.NewPodGroupProtectionController(klog.FromContext(ctx),
		typed.Scheduling().V1beta1().PodGroups(), typed.Core().V1().Pods(), client)
	if err != nil {
		return err
	}
	parts.Go(func() { protection.Run(ctx, workers) })
	return nil
}
