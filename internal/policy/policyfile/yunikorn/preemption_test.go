package yunikorn_test

import (
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
)

func TestDaemonsEvictThoughPreemptionIsOff(t *testing.T) {
	p := wantWarnings(t, inPartition("queues: [], preemption: {enabled: false}"))
	want := policy.DefaultPreemption()
	want.Reclaim = policy.NoReclaim
	if !p.Preemption.Daemons || p.Preemption != want {
		t.Errorf("got %+v", p.Preemption)
	}
}

func TestOnlyDeclaredQueuesHaveAQuotaDelay(t *testing.T) {
	p := wantWarnings(t,
		inPartition(`preemption: {quotapreemptionenabled: true}, placementrules: [{name: provided, create: true}],
		queues: [{name: root, submitacl: "*", queues: [{name: a, parent: true, `+
			`properties: {quota.preemption.delay: 1m}}, {name: b}]}]`))
	a := policytest.Find(t, p, "root.a")
	if a.Preemption.MaximumDelay != time.Minute {
		t.Errorf("got %v", a.Preemption.MaximumDelay)
	}
	for i, q := range []*policy.Queue{
		p.Root, p.Root.Template, policytest.Find(t, p, "root.b"), a.Template, a.CreatedParent(),
		a.CreatedParent().Template,
	} {
		if q.Preemption.MaximumDelay != policy.Never {
			t.Errorf("queue %d has %v", i, q.Preemption.MaximumDelay)
		}
	}
}
