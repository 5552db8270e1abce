package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/allot-scheduler/allot/internal/dev/cluster"
	"github.com/allot-scheduler/allot/internal/host/kube/keys"
)

// These are the scenarios of examples/bug-reports, under their own policies.

// shorterWaits makes each delay, with its warning, half a second.
var shorterWaits = strings.NewReplacer("preemption.delay: 10s", "preemption.delay: 500ms", "Timeout>5<", "Timeout>0<")

var shorterWarnings = map[string][]string{
	"fair-scheduler.xml": {"yarn.scheduler.fair.waitTimeBeforeKill"},
	"capacity-scheduler.xml": {
		"yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill",
		"yarn.resourcemanager.monitor.capacity.preemption.monitoring_interval",
	},
}

// replay starts allot with the files of a report.
func replay(t *testing.T, report, policyFile string) *history {
	h := newFixture(t).record()
	directory := t.TempDir()
	copyFile := func(name string, changes *strings.Replacer) string {
		text, err := os.ReadFile(filepath.Join("../../../examples/bug-reports", report, name))
		must(t, err)
		must(t, os.WriteFile(filepath.Join(directory, name), []byte(changes.Replace(string(text))), 0o600))
		return filepath.Join(directory, name)
	}
	h.policyPath = copyFile(policyFile, shorterWaits)
	if keys := shorterWarnings[policyFile]; keys != nil {
		var settings string
		for _, key := range keys {
			settings += fmt.Sprintf("<property><name>%s</name><value>500</value></property>", key)
		}
		h.settingsPath = copyFile("yarn-site.xml", strings.NewReplacer("</configuration>", settings+"</configuration>"))
	}
	h.schedule()
	return h
}

func (f *fixture) addNodesWithMemory(cpu, memory string, names ...string) {
	for _, name := range names {
		size := v1.ResourceList{v1.ResourceCPU: resource.MustParse(cpu), v1.ResourceMemory: resource.MustParse(memory)}
		must(f.t, shared.AddNodes(f.t.Context(), cluster.NewNode(f.nodeName(name), 0, size)))
	}
}

func TestReportOfAnAntiAffinityVictim(t *testing.T) {
	h := replay(t, "anti-affinity-victim", "queues.yaml")
	h.addNodesWithMemory("4", "8Gi", "node")
	h.run("noisy", 1, "500m", withMemory("256Mi"), inQueue("batch"))
	h.run("bystander", 1, "500m", withMemory("256Mi"), inQueue("batch"))
	h.run("big", 1, "3", withMemory("4Gi"), inQueue("batch"))
	awayFromNoisy := awayFrom(v1.PodAffinityTerm{TopologyKey: v1.LabelHostname, LabelSelector: selecting("noisy")})
	h.replicate("database", 1, "2", withMemory("2Gi"), inQueue("prod"), awayFromNoisy)
	h.wantQuiet("batch", tally{
		"database running": 1, "bystander running": 1, "noisy Unschedulable": 1, "big Unschedulable": 1,
	}, tally{"noisy": 1, "big": 1})
}

func TestReportOfAutoscalerDemand(t *testing.T) {
	h := replay(t, "autoscaler-demand", "queues.yaml")
	h.addNodesWithMemory("2", "16Gi", "node")
	for _, job := range [][2]string{{"v1", "vision"}, {"v2", "vision"}, {"s1", "speech"}, {"s2", "speech"}} {
		h.replicate(job[0], 4, "1", withMemory("1Gi"), inQueue("root.research."+job[1]))
	}
	h.awaitStandings(tally{"running": 2, "Unschedulable": 8, "QueueSpokenFor": 6})
	h.wantVictims(tally{})
	if got := h.standings(); got["v1 Unschedulable"]+got["v2 Unschedulable"] == 0 {
		t.Errorf("vision asks for no node: %v", got)
	}
	h.wantDemandWithin(10, "root.research")
	h.wantDemandWithin(3, "root.research.vision")
}

// startOn runs a pod that fills a node of the driver reports, and has it replaced if it is evicted.
func (h *history) startOn(node, app string, changes ...podChange) {
	changes = append(changes, withMemory("4Gi"))
	h.runPod(app, "4", append(slices.Clone(changes), withLabel(appLabel, app), h.onNode(node))...)
	h.run(app, 1, "4", changes...)
}

func TestReportOfADriverAsLastResort(t *testing.T) {
	h := replay(t, "driver-as-last-resort", "fair-scheduler.xml")
	h.addNodesWithMemory("4", "4Gi", "a", "b", "c")
	h.startOn("a", "driver", inQueue("scavenger"), inJob("etl"), withLabel(keys.DriverLabel, "true"))
	h.startOn("b", "first", inQueue("locked"), inJob("ledger"))
	h.startOn("c", "second", inQueue("locked"), inJob("ledger"))
	h.replicate("worker", 1, "4", withMemory("4Gi"), inQueue("scavenger"), inJob("etl"))
	h.awaitStandings(tally{"worker Unschedulable": 1})
	h.addPod("report", "4", withMemory("4Gi"), inQueue("prod"), h.preferring("a"))
	h.await("report", "on a")
	h.wantQuiet("locked", tally{
		"report running": 1, "first running": 1, "second running": 1,
		"driver Unschedulable": 1, "worker Unschedulable": 1,
	}, tally{"driver": 1})
}

func TestReportOfADriverThatIsSpared(t *testing.T) {
	h := replay(t, "driver-spared", "fair-scheduler.xml")
	h.addNodesWithMemory("4", "4Gi", "a", "b", "c")
	h.startOn("a", "driver", inQueue("scavenger"), inJob("etl"), withLabel(keys.DriverLabel, "true"))
	h.startOn("b", "worker", inQueue("scavenger"), inJob("etl"))
	h.startOn("c", "ledger", inQueue("locked"))
	h.addPod("report", "4", withMemory("4Gi"), inQueue("prod"), h.preferring("a"))
	h.await("report", "on b")
	h.wantQuiet("locked", tally{
		"report running": 1, "driver running": 1, "ledger running": 1, "worker Unschedulable": 1,
	}, tally{"worker": 1})
}

func TestReportOfALoneQueuesReservation(t *testing.T) {
	h := replay(t, "lone-queue-reservation", "capacity-scheduler.xml")
	h.addNodesWithMemory("50", "50Gi", "a", "b")
	// The streams never dry up, so only a reservation can empty a node. Each could fill the cluster by itself.
	for _, duration := range []string{"1s", "2s", "3s"} {
		h.addJob("stream"+duration, 30, 500, h.pod("", "1", withMemory("5Gi"), inQueue("a"), runsFor(duration)))
	}
	h.awaitStandings(tally{"running": 20})
	h.addPod("large", "1", withMemory("50Gi"), inQueue("a"))
	h.awaitStandings(tally{"large running": 1})
	h.wantVictims(tally{})
	if strings.Contains(h.log.String(), "preempting") {
		t.Error("there was a plan with victims")
	}
}

func TestReportOfQueueBoundStarvation(t *testing.T) {
	h := replay(t, "queue-bound-starvation", "fair-scheduler.xml")
	h.addNodesWithMemory("18", "9216Mi", "node")
	h.run("app2", 4, "1", withMemory("1000Mi"), inQueue("open"))
	h.run("app1", 3, "1", withMemory("1000Mi"), inQueue("limited"))
	h.replicate("app3", 3, "1", withMemory("1000Mi"), inQueue("limited"))
	h.wantQuiet("open", tally{
		"app2 running": 4, "app1 running": 2, "app1 QueueFull": 1, "app3 running": 1, "app3 QueueFull": 2,
	}, tally{"app1": 1})
}
