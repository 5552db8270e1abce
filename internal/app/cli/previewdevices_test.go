package cli

import (
	"fmt"
	"strings"
	"testing"
)

const (
	savedDevices = `
  - apiVersion: resource.k8s.io/v1
    kind: DeviceClass
    metadata: {name: gpu.nvidia.com}
    spec: {extendedResourceName: nvidia.com/gpu}
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata: {name: n1}
    spec:
      driver: d
      nodeName: n1
      pool: {name: n1, resourceSliceCount: 1}
      devices:
        - name: new
          attributes: {isNew: {bool: true}}
          bindingConditions: [Attached]
          bindingFailureConditions: [Lost]
        - {name: old, attributes: {isNew: {bool: false}}}`
	savedClaim = `
  - apiVersion: resource.k8s.io/v1
    kind: ResourceClaim
    metadata: {name: %[1]s, ownerReferences: [{apiVersion: v1, kind: Pod, name: %[1]s, uid: %[1]s, controller: true}]}
    spec:
      devices:
        requests:
          - name: r
            exactly: {deviceClassName: gpu.nvidia.com, allocationMode: ExactCount, count: 1, selectors: [%[2]s]}
    status: {%[3]s}`
	savedClaimingPod = `
  - apiVersion: v1
    kind: Pod
    metadata:
      name: %[1]s
      uid: %[1]s
      labels: {queue: %[2]s}
      creationTimestamp: 2025-01-01T00:00:00Z
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: %[1]s, uid: set-%[1]s, controller: true}]
    spec: {schedulerName: allot, nodeName: "%[3]s", resourceClaims: [{name: c, resourceClaimTemplateName: t}]}
    status: {resourceClaimStatuses: [{name: c, resourceClaimName: %[1]s}]}`
)

// savedDRACluster has a pod of the queue a on each of two GPUs. In the queue b, one pod waits for the new GPU. In the
// queue c, one waits with a plain request.
func savedDRACluster(devices string) string {
	text := `apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Node, metadata: {name: n1}, status: {allocatable: {cpu: "4", pods: "9"}}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: plain, labels: {queue: c}, creationTimestamp: 2025-01-01T00:00:00Z}
    spec: {schedulerName: allot, containers: [{name: main, resources: {requests: {nvidia.com/gpu: 1}}}]}` + devices
	for _, device := range []string{"new", "old"} {
		name := "on-" + device
		status := fmt.Sprintf("reservedFor: [{resource: pods, name: %[1]s, uid: %[1]s}], "+
			"allocation: {devices: {results: [{request: r, driver: d, pool: n1, device: %s}]}}", name, device)
		text += fmt.Sprintf(savedClaim, name, "", status) + fmt.Sprintf(savedClaimingPod, name, "a", "n1")
	}
	const onlyNew = `{cel: {expression: 'device.attributes["d"].isNew'}}`
	return text + fmt.Sprintf(savedClaim, "picky", onlyNew, "") + fmt.Sprintf(savedClaimingPod, "picky", "b", "")
}

func TestPreviewCountsAndReclaimsDevices(t *testing.T) {
	present := file(t, openPolicy+"queues: {a: {}, b: {}, c: {}}")
	const oneGPU = "{guarantee: {nvidia.com/gpu: 1}}"
	for queues, wants := range map[string][]string{
		"{a: {}, b: " + oneGPU + ", c: {}}": {
			"root.a nvidia.com/gpu 2 -> 1 -1 - - 0 -> 1", "root.b nvidia.com/gpu 0 -> 1",
			"default/on-new proposed root.a 30s guarantee default/picky", "default/picky proposed root.b n1",
		},
		"{a: {}, b: {}, c: " + oneGPU + "}": {"root.c nvidia.com/gpu 0 -> 1", "default/plain proposed root.c n1"},
	} {
		proposed, saved := file(t, openPolicy+"queues: "+queues), file(t, savedDRACluster(savedDevices))
		stdout, stderr, _ := run(t, "preview", proposed, "--present", present, "--from", saved)
		for _, want := range wants {
			if !strings.Contains(spaced(stdout), want) {
				t.Errorf("%q is not in:\n%s%s", want, stdout, stderr)
			}
		}
	}
}

func TestPreviewSaysWhenItCannotCountDevices(t *testing.T) {
	policy := file(t, openPolicy+"queues: {a: {}, b: {}, c: {}}")
	for devices, want := range map[string]string{
		"": "The DRA devices of 3 pods are missing",
		strings.ReplaceAll(savedDevices, "k8s.io/v1", "k8s.io/v1beta1"): "save it as resource.k8s.io/v1",
	} {
		stdout, stderr, _ := run(t, "preview", policy, "--present", policy, "--from", file(t, savedDRACluster(devices)))
		if !strings.Contains(spaced(stdout+stderr), want) {
			t.Errorf("%q is not in:\n%s%s", want, stdout, stderr)
		}
	}
}
