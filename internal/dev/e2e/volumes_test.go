package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"
)

const noProvisioner = "kubernetes.io/no-provisioner"

// driver is the test's own, for volumes and for devices.
func (f *fixture) driver() string { return f.namespace + ".example.com" }

func (f *fixture) addStorageClass(name, provisioner string, topologies ...v1.TopologySelectorTerm) {
	createTemporary(f, shared.Client.StorageV1().StorageClasses(), &storagev1.StorageClass{
		ObjectMeta: named(f.nodeName(name)), Provisioner: provisioner,
		VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer), AllowedTopologies: topologies,
	})
}

func gibibytes(count int) v1.ResourceList {
	return v1.ResourceList{v1.ResourceStorage: resource.MustParse(fmt.Sprint(count, "Gi"))}
}

// addVolume adds a volume that only a given node can reach, or with "" any.
func (f *fixture) addVolume(name, class, node string, changes ...func(*v1.PersistentVolume)) {
	pv := &v1.PersistentVolume{ObjectMeta: named(f.nodeName(name)), Spec: v1.PersistentVolumeSpec{
		Capacity: gibibytes(2), AccessModes: []v1.PersistentVolumeAccessMode{v1.ReadWriteOnce},
		StorageClassName: f.nodeName(class),
		PersistentVolumeSource: v1.PersistentVolumeSource{
			CSI: &v1.CSIPersistentVolumeSource{Driver: f.driver(), VolumeHandle: name},
		},
	}}
	if node != "" {
		terms := []v1.NodeSelectorTerm{f.hostnameTerm(node)}
		pv.Spec.NodeAffinity = &v1.VolumeNodeAffinity{Required: &v1.NodeSelector{NodeSelectorTerms: terms}}
	}
	for _, change := range changes {
		change(pv)
	}
	createTemporary(f, core().PersistentVolumes(), pv)
}

func (f *fixture) claimSpec(class string) v1.PersistentVolumeClaimSpec {
	return v1.PersistentVolumeClaimSpec{
		AccessModes: []v1.PersistentVolumeAccessMode{v1.ReadWriteOnce}, StorageClassName: new(f.nodeName(class)),
		Resources: v1.VolumeResourceRequirements{Requests: gibibytes(1)},
	}
}

func (f *fixture) addVolumeClaim(name string, spec v1.PersistentVolumeClaimSpec) {
	claim := &v1.PersistentVolumeClaim{ObjectMeta: named(name), Spec: spec}
	createTemporary(f, core().PersistentVolumeClaims(f.namespace), claim)
}

func mounting(claim string) podChange {
	return func(p *v1.Pod) {
		p.Spec.Volumes = append(p.Spec.Volumes, v1.Volume{Name: claim, VolumeSource: v1.VolumeSource{
			PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
		}})
	}
}

// withOwnVolume has a claim made that is named after the pod, with "-own".
func (f *fixture) withOwnVolume(class string) podChange {
	return func(p *v1.Pod) {
		template := &v1.PersistentVolumeClaimTemplate{Spec: f.claimSpec(class)}
		p.Spec.Volumes = []v1.Volume{{Name: "own", VolumeSource: v1.VolumeSource{
			Ephemeral: &v1.EphemeralVolumeSource{VolumeClaimTemplate: template},
		}}}
	}
}

func (f *fixture) limitAttachments(node string, limit int32) {
	nodes := shared.Client.StorageV1().CSINodes()
	eventually(f.t, func() string {
		object, err := nodes.Get(f.t.Context(), f.nodeName(node), metav1.GetOptions{})
		if err == nil {
			object.Spec.Drivers = []storagev1.CSINodeDriver{
				{Name: f.driver(), NodeID: node, Allocatable: &storagev1.VolumeNodeResources{Count: &limit}},
			}
			_, err = nodes.Update(f.t.Context(), object, metav1.UpdateOptions{})
		}
		return unless(err == nil, "%v", err)
	})
}

// awaitSelection returns a claim once a node has been chosen for it.
func (f *fixture) awaitSelection(name string) (claim *v1.PersistentVolumeClaim) {
	f.t.Helper()
	eventually(f.t, func() string {
		var err error
		claim, err = core().PersistentVolumeClaims(f.namespace).Get(f.t.Context(), name, metav1.GetOptions{})
		return unless(err == nil && claim.Annotations[volume.AnnSelectedNode] != "", "%s has no node: %v", name, err)
	})
	return claim
}

// provision plays a CSI driver's provisioner.
func (f *fixture) provision(name string) {
	claim := f.awaitSelection(name)
	f.addVolume(name, "made", "", func(pv *v1.PersistentVolume) {
		pv.Spec.ClaimRef = &v1.ObjectReference{Namespace: f.namespace, Name: name, UID: claim.UID}
	})
}

// failToProvision is how a provisioner asks for another node.
func (f *fixture) failToProvision(name string) {
	f.awaitSelection(name)
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: null}}}`, volume.AnnSelectedNode)
	mergePatch(f.t, core().PersistentVolumeClaims(f.namespace), name, string(patch))
}

func TestVolumesAreBoundForTheirFirstConsumers(t *testing.T) {
	f := newFixture(t)
	f.addNode("a", "9")
	f.addNode("b", "9")
	f.addStorageClass("local", noProvisioner)
	f.addVolume("first", "local", "b")
	f.addVolume("second", "local", "b")
	f.schedule()

	f.addPod("early", "1", mounting("data"))
	f.await("early", `^ClaimsNotReady: .*"data" not found`)
	f.addVolumeClaim("data", f.claimSpec("local"))
	f.await("early", "on b")

	for i := range 3 {
		f.addPod(fmt.Sprint("alike-", i), "1", f.withOwnVolume("local"))
	}
	f.awaitCounts(map[string]int{"on": 2, "Unschedulable": 2})
	f.addVolume("third", "local", "a")
	f.awaitCounts(map[string]int{"on": 3, "Unschedulable": 1})
	if strings.Contains(f.log.String(), "could not be") {
		t.Error("some pod has needed a second try")
	}
}

func TestAttachLimitsCountPodsThatAreNotBoundYet(t *testing.T) {
	f := newFixture(t)
	f.addNode("a", "9")
	f.limitAttachments("a", 2)
	f.addStorageClass("made", f.driver())
	for i := range 3 {
		f.addPod(fmt.Sprint("p", i), "1", f.withOwnVolume("made"))
	}
	f.schedule()
	f.awaitCounts(map[string]int{"Preparing": 2, "Unschedulable": 1})
	var preparing []string
	last := ""
	for _, pod := range f.listPods() {
		if pod.Status.NominatedNodeName != "" {
			preparing = append(preparing, pod.Name)
		} else {
			last = pod.Name
		}
	}
	f.await(last, "at its limit of attached volumes")

	f.provision(preparing[0] + "-own")
	f.await(preparing[0], "on a")
	f.deletePod(preparing[1], 0)
	f.failToProvision(last + "-own")
	f.awaitEvent(last, "FailedScheduling", "could not be prepared")
	f.provision(last + "-own")
	f.await(last, "on a")
}

func TestGangIsNotBoundUntilAllOfItsVolumesAreReady(t *testing.T) {
	f := newFixture(t)
	f.addNode("a", "9")
	f.addStorageClass("made", f.driver())
	f.schedule()
	member := func(p *v1.Pod) {
		p.Labels["allot.dev/job"] = "gang"
		p.Annotations["allot.dev/gang-minimum"] = "3"
		p.Annotations["allot.dev/gang-timeout"] = "4s"
	}
	f.addPod("bare", "1", member)
	f.addPod("quick", "1", member, f.withOwnVolume("made"))
	f.addPod("slow", "1", member, f.withOwnVolume("made"))
	f.provision("quick-own")
	f.awaitCounts(map[string]int{"Preparing": 3})
	f.failToProvision("slow-own")
	f.awaitCounts(map[string]int{"AwaitingGang": 3})
	f.provision("slow-own")
	f.awaitCounts(map[string]int{"on": 3})
}

func TestWithoutTheRightsToVolumesOtherPodsAreScheduled(t *testing.T) {
	f := newFixture(t)
	f.grantRole(func(role *rbacv1.ClusterRole) {
		role.Rules = slices.DeleteFunc(role.Rules, func(rule rbacv1.PolicyRule) bool {
			return rule.APIGroups[0] == storagev1.GroupName || rule.APIGroups[0] == "resource.k8s.io"
		})
	})
	f.addNode("a", "9")
	f.schedule()
	f.addPod("volume", "1", mounting("data"))
	f.addPod("device", "1", claiming("gpu"))
	f.addPod("plain", "1")
	f.awaitCounts(map[string]int{"on": 1, "NotAccepted": 2})
	f.log.await(t, "accepts no pod with a persistent volume")
}
