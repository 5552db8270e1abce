package native

import (
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/yamlfile"
)

func preemptionSettings(p *policy.Preemption) plainSettings {
	return plainSettings{
		[]keyed[bool]{{"dryRun", &p.DryRun}, {"loweredMaximum", &p.LoweredMaximum}, {"balance", &p.Balance}},
		[]keyed[float64]{
			{"utilization", &p.Utilization}, {"pace", &p.Pace}, {"mostPerRound", &p.MostPerRound}, {"deadZone", &p.DeadZone},
			{"withinThreshold", &p.WithinThreshold}, {"withinMostPerRound", &p.WithinMostPerRound},
		},
		[]keyed[time.Duration]{{"warning", &p.Warning}, {"round", &p.Round}, {"balanceWarning", &p.BalanceWarning}},
	}
}

func evictionSettings(p *policy.QueuePreemption) plainSettings {
	return plainSettings{
		[]keyed[bool]{{"fence", &p.Fence}, {"protected", &p.Protected}, {"protectedWithin", &p.ProtectedWithin}, {"protectedDrivers", &p.ProtectedDrivers}},
		[]keyed[float64]{{"fairShareThreshold", &p.FairShareThreshold}},
		[]keyed[time.Duration]{{"guaranteeDelay", &p.GuaranteeDelay}, {"fairShareDelay", &p.FairShareDelay}, {"maximumDelay", &p.MaximumDelay}},
	}
}

func (r *reader) warnOfPreemption(v yamlfile.Value) {
	if v.Present() && !r.warnedOfPreemption {
		r.warnedOfPreemption = true
		v.Warnf("%q, like all such settings, %s", v.Name(), policy.NoPreemptionYet)
	}
}

func (r *reader) readPreemption(v yamlfile.Value) (p policy.Preemption) {
	r.warnOfPreemption(v)
	fields := v.Fields()
	defer fields.Close()
	p.Reclaim = yamlfile.OneOf(fields.Get("reclaim"), "", policy.ReclaimGuarantee, policy.ReclaimFairShare, policy.ReclaimCapacity)
	p.Within = yamlfile.OneOf(fields.Get("within"), "", policy.UserLimitFirst, policy.PriorityFirst)
	preemptionSettings(&p).read(fields)
	return p
}

func writePreemption(p policy.Preemption) *mapping {
	m := newMapping()
	m.addIf(p.Reclaim != "", "reclaim", p.Reclaim)
	m.addIf(p.Within != "", "within", p.Within)
	preemptionSettings(&p).write(m, preemptionSettings(&policy.Preemption{}))
	return m
}

func (r *reader) readEviction(v yamlfile.Value, p *policy.QueuePreemption) {
	r.warnOfPreemption(v)
	fields := v.Fields()
	defer fields.Close()
	evictionSettings(p).read(fields)
}

func writeEviction(p, usual policy.QueuePreemption) *mapping {
	m := newFlowMapping()
	evictionSettings(&p).write(m, evictionSettings(&usual))
	return m
}
