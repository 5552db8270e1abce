package fair

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
	"github.com/allot-scheduler/allot/internal/resource"
)

// clamp brings x, which was read from v, into a range.
func clamp(v hadoop.Value, x, least, most float64) float64 {
	clamped := min(max(x, least), most)
	if clamped != x {
		v.Warnf("%s is %.40s, which counts as %s", v.Key, v.Trimmed(), strconv.FormatFloat(clamped, 'f', -1, 64))
	}
	return clamped
}

func readFraction(v hadoop.Value, otherwise float64) float64 {
	return clamp(v, v.Float(otherwise), 0, 1)
}

func readWeight(v hadoop.Value) float64 {
	weight := v.Float(1)
	if weight <= 0 {
		return clamp(v, weight, 0, 0)
	}
	return clamp(v, weight, 1.0/policy.MaxWeight, policy.MaxWeight)
}

// readFlag reads a truth value of the allocation file. Unlike in yarn-site.xml, any text but "true" is false.
func readFlag(v hadoop.Value) bool { return !v.Set || v.Bool(false) }

func readJobCap(v hadoop.Value, otherwise *int) *int {
	if !v.Set {
		return otherwise
	}
	maxJobs := v.Int(math.MaxInt32)
	if maxJobs < 0 {
		v.Warnf("%s is %d, which lets no job run: for no limit, leave it out", v.Key, maxJobs)
	}
	return new(max(maxJobs, 0))
}

// readLong reads a whole number of 64 bits. It returns false if there is none.
func readLong(v hadoop.Value, of string) (int64, bool) {
	if !v.Set {
		return 0, false
	}
	n, err := strconv.ParseInt(v.Trimmed(), 10, 64)
	if err != nil {
		v.Errorf("%s must be a whole number of %s, not %.80q", v.Key, of, v.Trimmed())
	}
	return n, err == nil
}

// duration is n units, or Never if that is more than a duration holds.
func duration(n int64, unit time.Duration) time.Duration {
	if n > int64(policy.Never/unit) {
		return policy.Never
	}
	return time.Duration(max(n, 0)) * unit
}

func driverLimit(share float64) *policy.DriverLimit {
	step := resource.Amounts{resource.CPUName: hadoop.Core, resource.MemoryName: hadoop.MiB}
	return &policy.DriverLimit{Share: share, Of: policy.OfFairShare, Step: step}
}

func readDriverLimit(v hadoop.Value, otherwise *policy.DriverLimit) *policy.DriverLimit {
	if !v.Set {
		return otherwise
	}
	switch share := v.Float(1); {
	case share == -1:
		return nil
	case share <= 0:
		v.Warnf("%s is %.40s, which lets no driver start: for no limit, write -1", v.Key, v.Trimmed())
		return driverLimit(0)
	default:
		return driverLimit(clamp(v, share, 0, 1))
	}
}

// attribute lets an element's attribute be read as a value. As in Hadoop, an empty attribute is unset.
func (r *reader) attribute(e *hadoop.Element, name string) hadoop.Value {
	text, _ := e.Attribute(name)
	v := hadoop.ValueOf(e, r.report)
	v.Key = "the attribute " + name
	v.Text = text
	v.Set = strings.TrimSpace(text) != ""
	return v
}
