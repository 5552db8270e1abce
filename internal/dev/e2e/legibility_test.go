package e2e

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/allot-scheduler/allot/internal/dev/cluster"
)

func withDevices(name v1.ResourceName, count string) podChange {
	return func(p *v1.Pod) {
		resources := &p.Spec.Containers[0].Resources
		resources.Requests[name] = resource.MustParse(count)
		resources.Limits = v1.ResourceList{name: resource.MustParse(count)}
		p.Spec.Tolerations = []v1.Toleration{{Operator: v1.TolerationOpExists}}
	}
}

// manyResources has a tainted node with six resources, and a pod that waits for a resource that no node has.
func manyResources(t *testing.T) (h *history, address string) {
	h = newFixture(t).record()
	h.writePolicy(`queues:
  speech: {guarantee: {google.com/tpu: 1}, maximum: {google.com/tpu: 2}, maxJobs: 5}
  vision: {maximum: {nvidia.com/gpu: 3}}
  web: {maxJobs: 1}`)
	capacity := cpus("8")
	for _, name := range []v1.ResourceName{"nvidia.com/gpu", "google.com/tpu", "amd.com/gpu", "rdma/hca"} {
		capacity[name] = resource.MustParse("4")
	}
	capacity[v1.ResourceMemory] = resource.MustParse("16Gi")
	node := cluster.NewNode(h.nodeName("a"), 0, capacity)
	node.Spec.Taints = []v1.Taint{{Key: "example.com/dedicated", Value: "ml", Effect: v1.TaintEffectNoSchedule}}
	must(t, shared.AddNodes(t.Context(), node))
	h.schedule()
	h.runPod("asr", "250m", inQueue("speech"), withDevices("google.com/tpu", "2"), withMemory("1280Mi"))
	h.runPod("detect", "125m", inQueue("vision"), withDevices("nvidia.com/gpu", "2"))
	h.runPod("serve", "5m", inQueue("web"), withDevices("rdma/hca", "1"))
	h.addPod("segment", "1", inQueue("vision"), withDevices("nvidia.com/gpu", "2"))
	h.addPod("decode", "1", inQueue("speech"), withDevices("xilinx.com/fpga", "3"))
	h.await("segment", "^QueueFull")
	h.await("decode", "^Unschedulable")
	return h, h.log.await(t, `http=(\S+)`)
}

func TestDashboardShowsTaintsAndEveryResource(t *testing.T) {
	b := newBrowser(t)
	h, address := manyResources(t)
	b.open(address)
	for _, sentence := range []string{
		"root.speech is at its maximum: 2 of 2 google.com/tpu.",
		"root.speech is over its guarantee: 2 google.com/tpu used, 1 guaranteed.",
		"root.vision has too little left of its maximum for a waiting pod: 2 of 3 GPU.",
		"root.web is at its maximum: 1 of 1 running job.",
	} {
		b.awaitText("#notices", sentence)
	}
	b.awaitText(".tiles", "GPU 2 of 4 amd.com/gpu 0 of 4 google.com/tpu 2 of 4 rdma/hca 1 of 4")
	b.await(`document.querySelectorAll(".chart").length`, "6")

	const taint = "example.com/dedicated=ml:NoSchedule"
	b.open(address + "/nodes?search=dedicated%3Dml")
	b.awaitText("tbody", h.nodeName("a")+" "+taint+" CPU 0.38 of 8 Memory 1.25Gi of 16Gi GPU 2 of 4")
	b.awaitText("tbody", "google.com/tpu 2 of 4 rdma/hca 1 of 4")
	b.follow(h.nodeName("a"))
	b.awaitText("main", "Taints "+taint)
	awaitIn(t, body(t, address+"/api/v1/nodes"),
		`"taints":[{"key":"example.com/dedicated","value":"ml","effect":"NoSchedule"}]`)

	b.open(address + "/demand")
	b.awaitText(".tiles", "GPU 0 of 2 waiting xilinx.com/fpga 3 of 3 waiting")
	b.open(address + "/usage")
	b.awaitText("thead", "google.com/tpu rdma/hca")
}

// pagesOf returns a route to each kind of page, for a cluster that has a pod and a node.
func pagesOf(f *fixture, pod, node string) []string {
	named := "?namespace=" + f.namespace + "&name=" + pod
	return []string{
		"/", "/queue?path=speech", "/jobs", "/job" + named, "/pod" + named, "/nodes", "/node?name=" + f.nodeName(node),
		"/plans", "/demand", "/usage", "/policy", "/absent",
	}
}

func TestDashboardDropsNothingInANarrowWindow(t *testing.T) {
	b := newBrowser(t)
	h, address := manyResources(t)
	for _, route := range pagesOf(h.fixture, "segment", "a") {
		b.open(address + route)
		b.wantSound()
		b.await(`document.body.innerText.match(/\b1 (pod|job|node|taint|victim|running job)s\b/)`, "null")
	}

	b.do(chromedp.EmulateViewport(400, 400))
	b.open(address + "/?resource=google.com/tpu#queues")
	b.await(`[...document.querySelectorAll("tbody tr:nth-child(2) td[data-label]")].map((cell) =>
		getComputedStyle(cell, "::before").content + cell.innerText).join(" ")`, `"Used"2 "Guarantee"1`)
	b.await(`scrollY > 0 && document.getElementById("queues").getBoundingClientRect().top >=
		document.querySelector("header").getBoundingClientRect().bottom`, "true")
}

func TestDashboardLinksLeadWhereTheySay(t *testing.T) {
	b := newBrowser(t)
	h, address := manyResources(t)
	for queue, want := range map[string]string{"vision": "No pod asks for a node", "speech": h.namespace + "/decode"} {
		b.open(address + "/queue?path=" + queue)
		b.follow("Asking for a node")
		b.awaitText("h1", "Demand in root."+queue)
		b.awaitText(".card", want)
		b.await(`document.querySelector("main").innerText.includes("QueueFull")`, fmt.Sprint(queue == "vision"))
	}
	b.follow("Policy")
	b.awaitText("pre", "google.com/tpu: 2")
	b.open(address + "/jobs")
	b.awaitText("tbody", "0.25 CPU, 1.25Gi")
	b.awaitText("tbody", "0.125 CPU")
	b.awaitText("tbody", "0.005 CPU")
}

func TestDashboardOfAnEmptyClusterSaysSo(t *testing.T) {
	b := newBrowser(t)
	f := newFixture(t)
	f.schedule()
	address := f.log.await(t, `http=(\S+)`)
	for route, want := range map[string]string{
		"/":                   "The cluster has no nodes yet.",
		"/jobs":               "No job is running or waiting.",
		"/jobs?state=waiting": "No job is waiting.",
		"/jobs?search=absent": "Nothing matches the search.",
		"/nodes":              "The cluster has no nodes.",
		"/plans":              "There has been no preemption",
		"/demand":             "No pod asks for a node.",
		"/usage":              "Nothing has run in this time.",
	} {
		b.open(address + route)
		b.awaitText("main", want)
	}
}
