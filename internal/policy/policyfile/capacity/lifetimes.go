package capacity

import (
	"math"
	"strconv"
	"time"

	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
)

// readLifetimes compares the default with the maximum. An inherited default is capped, and a queue's own is refused.
func readLifetimes(q *queue) {
	if maximum := readSeconds(q.get("maximum-application-lifetime")); maximum >= 0 {
		q.MaxLifetime = maximum
	}
	v := q.get("default-application-lifetime")
	own := readSeconds(v)
	if own >= 0 {
		q.DefaultLifetime = own
	}
	if q.MaxLifetime > 0 && q.DefaultLifetime > q.MaxLifetime {
		q.DefaultLifetime = q.MaxLifetime
		if own >= 0 {
			v.Errorf("%s is %s, above the queue's maximum-application-lifetime of %d",
				v.Key, v.Trimmed(), q.MaxLifetime/time.Second)
		}
	}
}

// readSeconds returns less than 0 for a value that is unset. It stops at 68 years, since Java's longest overflows.
func readSeconds(v hadoop.Value) time.Duration {
	seconds, err := strconv.ParseInt(v.Trimmed(), 10, 64)
	if err != nil {
		seconds = int64(v.Int(-1))
	}
	return time.Duration(min(max(seconds, -1), math.MaxInt32)) * time.Second
}
