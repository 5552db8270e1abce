package devices

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/dynamic-resource-allocation/cel"
	"sigs.k8s.io/yaml"

	"github.com/allot-scheduler/allot/internal/engine/model"
)

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte("{"+strings.ReplaceAll(text, "\t", " ")+"}"), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func ofType(name string) string {
	return fmt.Sprintf(`selectors: [{cel: {expression: 'device.attributes["d"].type == %q'}}]`, name)
}

// catalogOf has NVIDIA's two classes, a class of NICs and a class of everything. Each slice is of the driver "d".
func catalogOf(t *testing.T, mapped map[string]string, specs ...string) *Catalog {
	var classes []*resourcev1.DeviceClass
	for name, spec := range map[string]string{
		"gpu.nvidia.com": ofType("gpu"), "mig": ofType("mig"), "any": "",
		"nic": ofType("nic") + ", extendedResourceName: x.io/nic",
	} {
		classes = append(classes, &resourcev1.DeviceClass{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: decode[resourcev1.DeviceClassSpec](t, spec),
		})
	}
	var all []*resourcev1.ResourceSlice
	for i, spec := range specs {
		slice := &resourcev1.ResourceSlice{Spec: decode[resourcev1.ResourceSliceSpec](t, "driver: d, "+spec)}
		slice.Name = fmt.Sprint(i)
		all = append(all, slice)
	}
	selectors := NewSelectors(cel.Features{EnableConsumableCapacity: true})
	return NewCatalog(selectors).Next(all, classes, PolicyNames{Mapped: mapped})
}

// onNode returns a slice of a node's own pool. Each device is a type and a name, and any more fields after a comma.
func onNode(node string, devices ...string) string {
	for i, d := range devices {
		kind, rest, _ := strings.Cut(d, " ")
		devices[i] = fmt.Sprintf("{attributes: {type: {string: %s}}, name: %s}", kind, rest)
	}
	return fmt.Sprintf("pool: {name: %s}, nodeName: %[1]s, devices: [%s]", node, strings.Join(devices, ","))
}

// migNode has one GPU of 8 in memory and 7 in compute, with a counter of 1 for each half of its memory.
func migNode() []string {
	cut := func(name string, memory, compute int, halves string) string {
		const text = "%s, capacity: {memory: {value: %d}}, consumesCounters: " +
			"[{counterSet: g, counters: {memory: {value: %[2]d}, compute: {value: %d}, %s}}]"
		return fmt.Sprintf(text, name, memory, compute, halves)
	}
	const low, high = "low: {value: 1}", "high: {value: 1}"
	return []string{
		"pool: {name: a}, nodeName: a, sharedCounters: [{name: g, counters: " +
			"{memory: {value: 8}, compute: {value: 7}, " + low + ", " + high + "}}]",
		onNode("a", cut("gpu whole", 8, 7, low+", "+high), cut("mig 4g", 4, 4, low), cut("mig 3g", 4, 3, high),
			cut("mig 1g", 1, 1, low)),
	}
}

// show gives each amount as pieces of quota, and of the node if that is less.
func show(cost Cost) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(cost)) {
		text := fmt.Sprintf("%s=%.3g", name[strings.IndexByte(name, '/')+1:], float64(cost[name].OfQuota)/whole)
		if cost[name].OfNode != cost[name].OfQuota {
			text += fmt.Sprintf("/%.3g", float64(cost[name].OfNode)/whole)
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, ",")
}

func claimOf(t *testing.T, requests ...string) *resourcev1.ResourceClaim {
	claim := &resourcev1.ResourceClaim{}
	for i, text := range requests {
		request := decode[resourcev1.DeviceRequest](t, fmt.Sprintf("name: r%d, %s", i, text))
		claim.Spec.Devices.Requests = append(claim.Spec.Devices.Requests, request)
	}
	return claim
}

func TestNodesCountEachDeviceOnceUnderEachName(t *testing.T) {
	newer := strings.Replace(onNode("a", "gpu x"), "{name: a}", "{name: a, generation: 2}", 1)
	for _, c := range []struct {
		name   string
		mapped map[string]string
		slices []string
		want   string
	}{
		{"usual names", nil, []string{onNode("a", "gpu x", "gpu z", "nic p")}, "gpu=2,nic=1"},
		{"no name", nil, []string{onNode("a", "fpga x")}, "any=1"},
		{"the policy's name", map[string]string{"nic": "x.io/port"}, []string{onNode("a", "nic p")}, "port=1"},
		{"two classes, one name", map[string]string{"any": "nvidia.com/gpu"}, []string{onNode("a", "gpu x")}, "gpu=1"},
		{"two names", map[string]string{"any": "x.io/all"}, []string{onNode("a", "gpu x")}, "gpu=1,all=1"},
		{"partitions", nil, migNode(), "gpu=1"},
		{"generations", nil, []string{onNode("a", "gpu x", "gpu z"), newer}, "gpu=1"},
	} {
		if got := show(catalogOf(t, c.mapped, c.slices...).Capacity("a")); got != c.want {
			t.Errorf("with %s the node has %s, not %s", c.name, got, c.want)
		}
	}
}

func TestAllocationsCostWhatTheyTake(t *testing.T) {
	const shareable = "gpu s, allowMultipleAllocations: true, capacity: {memory: {value: 8}, compute: {value: 10}}"
	const fabric = "pool: {name: f}, allNodes: true, devices: [{name: x, attributes: {type: {string: gpu}}}]"
	specs := append(migNode(), onNode("b", shareable), fabric)
	catalog, claim := catalogOf(t, nil, specs...), claimOf(t, "exactly: {deviceClassName: nic}")
	for results, want := range map[string]string{
		"{pool: a, device: whole}":                     "gpu=1",
		"{pool: a, device: 1g}":                        "gpu=0.143/0.134",
		"{pool: a, device: 3g}, {pool: a, device: 4g}": "gpu=1.07/1",
		"{pool: a, device: whole, adminAccess: true}":  "",
		"{pool: f, device: x}":                         "gpu=1/0",
		"{pool: gone, device: x, request: r0}":         "nic=1",

		"{pool: b, device: s, consumedCapacity: {memory: 2, compute: 5}}": "gpu=0.5/0.375",
	} {
		results := strings.ReplaceAll(results, "{pool", "{driver: d, pool")
		allocation := decode[resourcev1.AllocationResult](t, "devices: {results: ["+results+"]}")
		if got := show(catalog.CostOf(claim, &allocation)); got != want {
			t.Errorf("%s costs %s, not %s", results, got, want)
		}
	}
	if got := show(catalog.SharedCapacity()); got != "gpu=1" {
		t.Errorf("no single node has %s", got)
	}
}

func TestPartitionWithItsOwnNameIsStillPartOfItsDevice(t *testing.T) {
	catalog := catalogOf(t, map[string]string{"mig": "x.io/mig"}, migNode()...)
	for device, want := range map[string][]string{"whole": {"nvidia.com/gpu"}, "1g": {"nvidia.com/gpu", "x.io/mig"}} {
		if got := catalog.Pool(PoolID{"d", "a"}).device(device).names; !slices.Equal(got, want) {
			t.Errorf("%s counts as %v", device, got)
		}
	}
}

func TestOptionsCoverWhatARequestMayCost(t *testing.T) {
	const stepped = "nic s, allowMultipleAllocations: true, capacity: {rate: {value: 100, " +
		"requestPolicy: {default: 10, validRange: {min: 10, step: 20}}}}"
	plain := catalogOf(t, nil, onNode("a", "gpu x", "gpu z", "nic p"), onNode("b", "gpu x", "gpu w", "gpu z"))
	const gpu = "deviceClassName: gpu.nvidia.com"
	const halfOrMore = `device.capacity["d"].memory.isGreaterThan(quantity("1"))`
	for _, c := range []struct {
		catalog       *Catalog
		request, want string
	}{
		{plain, "exactly: {" + gpu + ", count: 2}", "gpu=2"},
		{plain, "exactly: {" + gpu + ", adminAccess: true}", ""},
		{plain, "exactly: {" + gpu + ", allocationMode: All}", "gpu=2 gpu=3"},
		{plain, "exactly: {deviceClassName: any, count: 2}", "nic=2 gpu=2 gpu=2/0,nic=2/0"},
		{plain, "exactly: {deviceClassName: any, " + ofType("gpu") + "}", "gpu=1"},
		{plain, "firstAvailable: [{name: a, " + gpu + ", count: 3}, {name: b, deviceClassName: nic}]", "gpu=3 nic=1"},
		{catalogOf(t, nil), "exactly: {" + gpu + ", count: 4}", "gpu=4"},
		{catalogOf(t, nil, migNode()...),
			"exactly: {deviceClassName: mig, selectors: [{cel: {expression: '" + halfOrMore + "'}}]}",
			"gpu=0.5/0.464 gpu=0.571/0.536"},
		{catalogOf(t, nil, onNode("a", stepped)), "exactly: {deviceClassName: nic}", "nic=0.1"},
		{catalogOf(t, nil, onNode("a", stepped)),
			"exactly: {deviceClassName: nic, capacity: {requests: {rate: 31}}}", "nic=0.5"},
	} {
		var got []string
		for _, option := range c.catalog.Options([]*resourcev1.ResourceClaim{claimOf(t, c.request)}, nil) {
			got = append(got, show(option.Claims[0].Cost))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s has the options %q, not %q", c.request, got, c.want)
		}
	}
}

func TestTooManyCombinationsAreMergedAndNotDropped(t *testing.T) {
	var alternatives []string
	for count := 8; count > 0; count-- {
		alternatives = append(alternatives, fmt.Sprintf("{name: a%d, deviceClassName: nic, count: %[1]d}", count))
	}
	listed := "firstAvailable: [" + strings.Join(alternatives, ",") + "]"
	claim := claimOf(t, listed, listed)
	options := catalogOf(t, nil, onNode("a", "nic p")).Options([]*resourcev1.ResourceClaim{claim}, nil)
	covered := 0
	for _, option := range options {
		requests := option.Narrow(0, claim).Spec.Devices.Requests
		for _, first := range requests[0].FirstAvailable {
			for _, second := range requests[1].FirstAvailable {
				if option.Claims[0].Cost.Covers(Pieces("x.io/nic", first.Count+second.Count)) {
					covered++
				}
			}
		}
	}
	if len(options) > model.MaxOptions || covered != 64 || show(options[0].Claims[0].Cost) != "nic=16" {
		t.Errorf("%d options cover %d combinations", len(options), covered)
	}
}

func TestInitContainersReuseTheDevicesOfLaterContainers(t *testing.T) {
	container := func(name string, count int, more string) string {
		return fmt.Sprintf("{name: %s, resources: {requests: {cpu: 1, x.io/nic: %d}}%s}", name, count, more)
	}
	pod := decode[v1.Pod](t, fmt.Sprintf("spec: {initContainers: [%s, %s, %s], containers: [%s]}",
		container("first", 2, ""), container("sidecar", 1, ", restartPolicy: Always"), container("last", 3, ""),
		container("main", 1, "")))
	extended := catalogOf(t, nil).ExtendedOf(&pod)
	claim, mappings := ExtendedClaim(&pod, extended)
	counts, total, given := map[string]int64{}, int64(0), map[string]int64{}
	for _, r := range claim.Spec.Devices.Requests {
		counts[r.Name] = r.Exactly.Count
		total += r.Exactly.Count
	}
	for _, mapping := range mappings {
		given[mapping.ContainerName] += counts[mapping.RequestName]
	}
	want := map[string]int64{"first": 2, "sidecar": 1, "last": 3, "main": 1}
	if total != 4 || extended[0].Count != 4 || !maps.Equal(given, want) {
		t.Errorf("the claim has %v for %v, and gives %v", counts, extended, given)
	}
}

func TestPartitionHasRoomOnlyWhileItsCountersAreFree(t *testing.T) {
	pool := catalogOf(t, nil, migNode()...).Pool(PoolID{"d", "a"})
	used := Usage{}
	used.Add(&Result{Device: "4g"})
	for device, want := range map[string]bool{"3g": true, "4g": false, "1g": false, "whole": false} {
		if got := pool.HasRoom(used, []*Result{{Device: device}}); got != want {
			t.Errorf("beside 4g, %s has room: %t", device, got)
		}
	}
}
