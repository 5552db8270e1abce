package pending

import (
	"github.com/allot-scheduler/allot/internal/engine/state"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// A leaf, like a job, is judged by its dominant share: the largest fraction that it has of any resource.
//
// A parent is judged by its share of the resource that its next task needs most. Its dominant share would not do: with
// one child using most of the cluster's CPU, the parent would lose every turn, and another child that wants only GPUs
// would starve. While all of its children are growing, the two measures lead to the same division.
//
// No entitlement names what is borrowed, so borrowers are judged by how much of a pool they have borrowed.

func (o *Order) jobShare(j *state.Job, borrows bool) float64 {
	if borrows {
		return o.cluster.BorrowedShare(&j.Used, j.Queue.JobsShareOn)
	}
	return state.Measure{Named: &j.Queue.Yardstick, Others: &o.cluster.Capacity, On: j.Queue.JobsShareOn}.Share(j.Used)
}

// The queues that are below their guarantees have tiers below 1, and these tiers follow.
const (
	usualTier = 1
	lastTier  = 2 // no weight, or no capacity
)

// queueShare returns the numbers by which a queue whose next unit is in a class is ranked for fairness: first the lower
// tier, then the lower share, then the higher tie.
func (o *Order) queueShare(q *state.Queue, c *Class, unmet float64) (tier, share, tie float64) {
	measure := state.Measure{Named: &q.Yardstick, Others: &o.cluster.Capacity, On: q.Parent.ShareOn}
	ofCluster := o.cluster.OfCluster(q.Parent.ShareOn)
	tier = usualTier
	switch q.Parent.Settings.ShareBy {
	case policy.ShareByGuarantee:
		tie = ofCluster.Share(q.Queued)
	case policy.ShareByCapacity:
		tie = ofCluster.Share(q.Guarantee.Vector())
		if tie == 0 {
			tier, measure = lastTier, ofCluster
		}
	default:
		tier = unmet
	}
	// Past use would otherwise hide that a queue is below its guarantee.
	if q.Parent.Settings.HalfLife > 0 && unmet < 1 {
		tier = unmet
	}
	if c.Borrows {
		share = o.cluster.BorrowedShare(&q.Used, q.Parent.ShareOn)
	} else {
		share = o.shareOf(q, measure, &c.Ask.Used)
	}
	if q.Settings.Weight > 0 {
		share /= q.Settings.Weight
	} else if tier == usualTier {
		tier = lastTier
	}
	return tier, share, tie
}

func (o *Order) shareOf(q *state.Queue, measure state.Measure, request *resource.Vector) float64 {
	if !q.IsLeaf() {
		if needed, asked := measure.Dominant(*request); asked > 0 {
			return measure.FractionWithPast(&q.Account, needed)
		}
	}
	if q.Past == nil {
		return measure.Share(o.cluster.InPoolsOf(q.Used, request))
	}
	_, share := o.cluster.DominantWithPast(measure, &q.Account, request)
	return share
}

// due is what the guarantee of a queue, or of a queue further down, means for a request.
type due struct {
	unmet float64 // below 1 while the request would be served from the guarantee
	// isOwed is set if the guarantee has had to be reclaimed. It then comes before any order, or its resources would be
	// given away whenever a task ends, only to be reclaimed again.
	isOwed bool
}

var nothingDue = due{unmet: 1}

func dueIn(q *state.Queue, request *resource.Vector, below due) due {
	unmet := unmetGuarantee(q, request, below.unmet)
	return due{unmet, below.isOwed || q.HasReclaimed && unmet < 1}
}

// unmetGuarantee returns the used fraction of the guarantee that the next task would draw on, or 1 if there is none or
// it is used up. Resources that the task does not ask for play no part: a guarantee of GPUs gives no right to CPU.
// For a parent, below is the answer of the child that has the task.
func unmetGuarantee(q *state.Queue, request *resource.Vector, below float64) float64 {
	basis := q.Parent.Settings.ShareBy
	measure := state.Measure{Named: &q.Guarantee, On: q.Parent.ShareOn}
	fraction := func(id resource.ID) float64 {
		whole := float64(measure.Whole(id))
		if basis == policy.ShareByNeed {
			whole = min(whole, float64(q.Used.Get(id))+float64(q.Queued.Get(id)))
		}
		if whole == 0 {
			return 0
		}
		return float64(q.Used.Get(id)) / whole
	}
	used := 1.0
	if needed, drawn := measure.Dominant(*request); drawn > 0 {
		used = fraction(needed)
		if q.IsLeaf() {
			for id := range request.All() {
				used = max(used, fraction(id))
			}
		}
	}
	// A child's guarantee holds against the whole cluster, however much its siblings have taken.
	if used >= 1 && !q.IsLeaf() && basis == policy.ShareByWeight {
		return below
	}
	return min(used, 1)
}
