package audit

import (
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// refusal is a limit that does not admit a unit.
type refusal struct {
	kind model.ReasonKind
	accountID
}

// limitsOn returns the fixed limits on an account.
func limitsOn(l *ledger, a *account) (limits []policy.Limit) {
	q := l.tree.byPath[a.queue]
	limit := &policy.Limit{Maximum: q.bounds.Maximum, MaxJobs: q.settings.MaxJobs}
	if a.group != "" {
		limit = q.settings.LimitOnGroup(a.group)
	} else if a.user != "" {
		limit = q.settings.LimitOnUser(a.user)
	}
	if limit != nil {
		limits = append(limits, *limit)
	}
	if a.user == "" || q.settings.Parent || q.settings.UserLimit == nil {
		return limits
	}
	for name := range q.bounds.Guarantee {
		if bound, capped := q.bounds.UserCap(a.user, name); capped && q.sharesOn(name) {
			limits = append(limits, policy.Limit{Maximum: resource.Amounts{name: bound}})
		}
	}
	return limits
}

func (a *account) hasMaxJobs(limit policy.Limit) bool {
	return limit.MaxJobs != nil && a.runningJobs >= *limit.MaxJobs
}

// fixedRefusals returns every fixed limit that refuses a unit.
func fixedRefusals(l *ledger, u *unit) (refusals []refusal) {
	j, charge := u.job(), u.charge()
	for _, t := range u.members {
		if l.wouldExceed(l.tree.leafOf(j).settings.LargestTask, nil, t.request) {
			refusals = append(refusals, refusal{model.TaskTooLarge, accountID{queue: j.Queue}})
		}
	}
	for _, a := range j.accounts {
		for _, limit := range limitsOn(l, a) {
			if l.wouldExceed(limit.Maximum, nil, charge) {
				refusals = append(refusals, refusal{model.TooLarge, a.accountID})
			} else if l.wouldExceed(limit.Maximum, a.used, charge) {
				refusals = append(refusals, refusal{model.QueueFull, a.accountID})
			}
			if !j.running && a.hasMaxJobs(limit) {
				refusals = append(refusals, refusal{model.JobsFull, a.accountID})
			}
		}
	}
	return refusals
}

func fitsFixedLimits(l *ledger, u *unit) bool { return len(fixedRefusals(l, u)) == 0 }
