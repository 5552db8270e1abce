package fair

import (
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
	"github.com/allot-scheduler/allot/internal/resource"
)

// scheduling is what Hadoop calls a queue's scheduling policy.
type scheduling string

const (
	fairShare scheduling = "fair"
	drf       scheduling = "drf"
	fifo      scheduling = "fifo"
)

const builtInClasses = "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.policies."

var classOf = map[scheduling]string{
	fairShare: "FairSharePolicy", drf: "DominantResourceFairnessPolicy", fifo: "FifoPolicy",
}

func readScheduling(v hadoop.Value, otherwise scheduling) scheduling {
	if !v.Set {
		return otherwise
	}
	for s, class := range classOf {
		if strings.EqualFold(v.Trimmed(), string(s)) || v.Trimmed() == builtInClasses+class {
			return s
		}
	}
	if strings.Contains(v.Trimmed(), ".") {
		v.Warnf("%s has no effect: allot cannot run the class %.200s, and uses %s", v.Key, v.Trimmed(), otherwise)
	} else {
		v.Errorf("%s must be fair, drf or fifo, not %.80q", v.Key, v.Trimmed())
	}
	return otherwise
}

func readDefaultScheduling(v hadoop.Value) scheduling {
	s := readScheduling(v, fairShare)
	if s == fifo {
		v.Warnf("%s is fifo, which recent releases of YARN refuse: it holds for leaves, and parents are fair", v.Key)
	}
	return s
}

// usualScheduling returns the scheduling of a queue that names none.
func (d *defaults) usualScheduling(isParent bool) scheduling {
	if isParent && d.scheduling == fifo {
		return fairShare
	}
	return d.scheduling
}

// readQueueScheduling reads a queue's scheduling. Above is its parent's, which is empty for root.
func (r *reader) readQueueScheduling(s *section, path string, isParent bool, above scheduling) scheduling {
	v, usual := s.value("schedulingPolicy", "schedulingMode"), r.defaults.usualScheduling(isParent)
	own := readScheduling(v, usual)
	if own == fifo && isParent {
		v.Warnf("%s has no effect: fifo is for leaves, so %s is %s", v.Key, path, usual)
		own = usual
	}
	if own == drf && above == fairShare {
		at := s.at
		if v.Set {
			at = v.At
		}
		r.report.WarnOncef("", at, "%s is drf below a fair parent, which shares out memory alone: "+
			"recent releases of YARN do not create such a queue", path)
	}
	return own
}

// schedule sets how a queue ranks its children or its jobs. Priorities play no part under any scheduling.
func (r *reader) schedule(q *policy.Queue, s scheduling) {
	q.ShareOn = []string{resource.MemoryName}
	q.ShareBy = policy.ShareByNeed
	q.Order = []policy.OrderKey{r.defaults.jobShare, policy.ByArrival}
	switch s {
	case drf:
		q.ShareOn = r.site.Resources
		q.ShareBy = policy.ShareByMinimum
	case fifo:
		q.Order = []policy.OrderKey{policy.ByArrival}
	}
}
