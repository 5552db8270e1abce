package kube

import (
	"fmt"
	"testing"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/watch"
)

const (
	ofAnother = "spec: {schedulerName: another}"
	nominated = "status: {nominatedNodeName: 'n'}"
	onTheNode = "spec: {nodeName: 'n'}"
	deleted   = "metadata: {deletionTimestamp: '2025-01-01T00:00:00Z'}"
	elsewhere = "status: {nominatedNodeName: m}"
	withPort  = "spec: {containers: [{ports: [{hostPort: 80}]}]}"
)

func podRule(kind, app string) string {
	term := fmt.Sprintf("{topologyKey: host, labelSelector: {matchLabels: {app: %s}}}", app)
	return fmt.Sprintf("spec: {affinity: {%s: {requiredDuringSchedulingIgnoredDuringExecution: [%s]}}}", kind, term)
}

func TestWhatAnotherSchedulersNominationKeeps(t *testing.T) {
	for name, test := range map[string]struct {
		cpus         int
		theirs, ours string
		starts       bool
	}{
		"its resources":                      {cpus: 3},
		"not the rest of the node":           {cpus: 2, starts: true},
		"its resources against any priority": {cpus: 3, ours: "spec: {priority: 1000}"},
		"its ports":                          {theirs: withPort, ours: withPort},
		"its anti-affinity":                  {theirs: podRule("podAntiAffinity", "ours")},
		"anti-affinity to it":                {ours: podRule("podAntiAffinity", "theirs")},
		"it satisfies no affinity":           {ours: podRule("podAffinity", "theirs")},
		"nothing if it can never fit":        {cpus: 5, starts: true},
		"nothing if it is gated":             {cpus: 3, theirs: "spec: {schedulingGates: [{name: a}]}", starts: true},
		"nothing if it is being deleted":     {cpus: 3, theirs: deleted, starts: true},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.add("theirs", test.cpus, ofAnother, nominated, test.theirs)
			c.add("ours", 2, test.ours)
			c.wantStarted(test.starts, "beside the nomination")
		})
	}
}

func TestANominationEnds(t *testing.T) {
	for name, end := range map[string]func(c *cluster){
		"when it is cleared":   func(c *cluster) { c.add("theirs", 3, ofAnother) },
		"when it moves":        func(c *cluster) { c.add("theirs", 3, ofAnother, elsewhere) },
		"when its pod is gone": func(c *cluster) { c.remove("theirs") },
		"when its pod is bound, which is then counted once": func(c *cluster) {
			c.add("theirs", 3, ofAnother, nominated, onTheNode)
			c.wantStarted(false, "beside the bound pod")
			c.add("theirs", 2, ofAnother, nominated, onTheNode)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.add("theirs", 3, ofAnother, nominated)
			c.add("ours", 2)
			c.wantStarted(false, "beside the nomination")
			end(c)
			c.wantStarted(true, "after it")
		})
	}
}

// full has a victim that fills the node, and a pod that waits for it.
func full(t *testing.T) *cluster {
	c := newCluster(t)
	c.add("victim", 4, onTheNode)
	c.add("ours", 2)
	c.wantStarted(false, "on a full node")
	return c
}

func TestANominationCountsBeforeItsChangeIsRead(t *testing.T) {
	c := full(t)
	c.Cluster.PutUnnoticed(watch.PodKind, c.pod("theirs", 4, ofAnother, nominated))
	c.remove("victim")
	c.wantStarted(false, "once the victim is gone")
}

func TestAVictimsResourcesAwaitTheNomination(t *testing.T) {
	preempt := func(t *testing.T, scheduler string) *cluster {
		c := full(t)
		condition := "{type: DisruptionTarget, status: 'True', reason: PreemptionByScheduler, " +
			"message: '" + scheduler + ": preempting'}"
		c.add("victim", 4, onTheNode, "status: {conditions: ["+condition+"]}")
		c.remove("victim")
		return c
	}
	t.Run("until it comes", func(t *testing.T) {
		c := preempt(t, "another")
		c.wantStarted(false, "before the nomination")
		c.add("theirs", 2, ofAnother, nominated)
		c.wantStarted(true, "beside a nomination that leaves enough")
	})
	t.Run("not for ever", func(t *testing.T) {
		c := preempt(t, "another")
		c.wantStarted(false, "before the nomination")
		c.run(nominationTimeout)
		c.wantStarted(true, "without a nomination")
	})
	t.Run("not if the victim is allot's own", func(t *testing.T) {
		preempt(t, keys.Component).wantStarted(true, "after allot's own eviction")
	})
}
