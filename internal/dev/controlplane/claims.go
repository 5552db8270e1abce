package controlplane

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/controller/resourceclaim"
	"k8s.io/kubernetes/pkg/controller/volume/ephemeral"
	"k8s.io/kubernetes/pkg/controller/volume/persistentvolume"
	"k8s.io/kubernetes/pkg/controller/volume/pvcprotection"
	"k8s.io/kubernetes/pkg/controller/volume/pvprotection"
)

const volumeSyncPeriod = 15 * time.Second // kube-controller-manager's default

// startClaimControllers starts the controllers that make, bind and clear away the claims for volumes and devices.
func startClaimControllers(
	ctx context.Context, parts *sync.WaitGroup, client kubernetes.Interface, typed informers.SharedInformerFactory,
) error {
	core, devices := typed.Core().V1(), typed.Resource().V1()
	log := klog.FromContext(ctx)
	binder, binderErr := persistentvolume.NewController(ctx, persistentvolume.ControllerParameters{
		KubeClient: client, SyncPeriod: volumeSyncPeriod, EnableDynamicProvisioning: true,
		VolumeInformer: core.PersistentVolumes(), ClaimInformer: core.PersistentVolumeClaims(),
		ClassInformer: typed.Storage().V1().StorageClasses(), PodInformer: core.Pods(), NodeInformer: core.Nodes(),
	})
	ephemerals, ephemeralErr := ephemeral.NewController(ctx, client, core.Pods(), core.PersistentVolumeClaims())
	usedClaims, claimErr := pvcprotection.NewPVCProtectionController(log,
		core.PersistentVolumeClaims(), core.Pods(), client)
	usedVolumes, volumeErr := pvprotection.NewPVProtectionController(log, core.PersistentVolumes(), client)
	deviceClaims, deviceErr := resourceclaim.NewController(log, client, core.Pods(),
		typed.Scheduling().V1beta1().PodGroups(), devices.ResourceClaims(), devices.ResourceClaimTemplates())
	if err := errors.Join(binderErr, ephemeralErr, claimErr, volumeErr, deviceErr); err != nil {
		return err
	}
	parts.Go(func() { binder.Run(ctx) })
	for _, controller := range []controller{ephemerals, usedClaims, usedVolumes, deviceClaims} {
		parts.Go(func() { controller.Run(ctx, workers) })
	}
	return nil
}
