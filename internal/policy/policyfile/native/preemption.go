package native

import (
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

func preemptionSettings(p *policy.Preemption) plainSettings {
	return plainSettings{
		switches: []keyed[bool]{
			{"daemons", &p.Daemons}, {"loweredMaximum", &p.LoweredMaximum}, {"dryRun", &p.DryRun},
			{"fenceAtMaximum", &p.FenceAtMaximum}, {"perJob", &p.PerJob}, {"balance", &p.Balance},
			{"withinSparesDrivers", &p.WithinSparesDrivers}, {"overshoot", &p.Overshoot}, {"moves", &p.Moves},
		},
		fractions: []keyed[float64]{
			{"utilization", &p.Utilization}, {"pace", &p.Pace},
			{"mostPerRound", &p.MaxPerRound}, {"withinMostPerRound", &p.WithinMaxPerRound},
		},
		ratios: []keyed[float64]{{"deadZone", &p.DeadZone}, {"withinThreshold", &p.WithinThreshold}},
		delays: []keyed[time.Duration]{
			{"maxGracePeriod", &p.MaxGracePeriod}, {"warning", &p.Warning}, {"round", &p.Round},
			{"balanceWarning", &p.BalanceWarning},
		},
	}
}

func evictionSettings(p *policy.QueuePreemption) plainSettings {
	return plainSettings{
		switches: []keyed[bool]{
			{"fence", &p.Fence}, {"protected", &p.Protected}, {"protectedWithin", &p.ProtectedWithin},
			{"protectedDrivers", &p.ProtectedDrivers},
		},
		fractions: []keyed[float64]{{"fairShareThreshold", &p.FairShareThreshold}},
		delays: []keyed[time.Duration]{
			{"guaranteeDelay", &p.GuaranteeDelay}, {"fairShareDelay", &p.FairShareDelay},
			{"withinDelay", &p.WithinDelay}, {"maximumDelay", &p.MaximumDelay}, {"minimumRun", &p.MinimumRun},
		},
	}
}

func (r *reader) readPreemption(v yamlfile.Value, p *policy.Preemption) {
	fields := v.Fields()
	defer fields.Close()
	within := fields.Get("within")
	p.Reclaim = readReclaim(fields.Get("reclaim"), p.Reclaim)
	p.Within = yamlfile.OneOf(within, p.Within, policy.UserLimitFirst, policy.PriorityFirst)
	r.note(append(preemptionSettings(p).read(fields), within)...)
}

func readReclaim(v yamlfile.Value, otherwise policy.Reclaim) policy.Reclaim {
	const off = policy.Reclaim(none)
	reclaim := yamlfile.OneOf(v, otherwise,
		policy.ReclaimGuarantee, policy.ReclaimFairShare, policy.ReclaimCapacity, off)
	if reclaim == off {
		return policy.NoReclaim
	}
	return reclaim
}

func writePreemption(p, usual policy.Preemption) *mapping {
	m := newMapping()
	m.addIf(p.Reclaim != usual.Reclaim, "reclaim", orNone(p.Reclaim))
	m.addIf(p.Within != usual.Within, "within", p.Within)
	preemptionSettings(&p).write(m, preemptionSettings(&usual))
	return m
}

func (r *reader) readEviction(v yamlfile.Value, p *policy.QueuePreemption) {
	if !v.Present() {
		return // as in most queues, of which there may be many
	}
	fields := v.Fields()
	defer fields.Close()
	r.note(evictionSettings(p).read(fields)...)
}

func writeEviction(p, usual policy.QueuePreemption) *mapping {
	m := newFlowMapping()
	evictionSettings(&p).write(m, evictionSettings(&usual))
	return m
}
