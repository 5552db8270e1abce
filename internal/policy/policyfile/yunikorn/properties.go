package yunikorn

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/text/diag"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// properties is what a queue's "properties" come to, with the properties that it inherits.
type properties struct {
	fair, priorityLast          bool
	priorityOffset              int32
	priorityFence               bool
	preemptionFence, protected  bool
	preemptionDelay, quotaDelay time.Duration
}

var defaultProperties = properties{preemptionDelay: 30 * time.Second, quotaDelay: policy.Never}

// inherited returns what a declared child inherits.
func (p properties) inherited() properties {
	p.priorityOffset, p.priorityFence, p.preemptionFence = 0, false, false
	return p
}

// newQueue leaves what the partition has switched off at the model's defaults, so that a conversion does not name it.
func (r *reader) newQueue(name string, p properties) *policy.Queue {
	q := policy.NewLeaf(name)
	q.ShareBy = policy.ShareByGuarantee
	q.CreateDepth = policy.MaxDepth
	q.PriorityOffset, q.PriorityFence = p.priorityOffset, p.priorityFence
	q.Preemption.Protected = p.protected
	if r.preemption.Reclaim != "" {
		q.Preemption.GuaranteeDelay = p.preemptionDelay
		q.Preemption.Fence = p.preemptionFence
	}
	if r.preemption.LoweredMaximum {
		q.Preemption.MaximumDelay = p.quotaDelay
	}

	q.QueueOrder, q.Order = p.withPriority(policy.ByShare), p.withPriority(policy.ByArrival)
	if p.fair {
		q.Order = append(p.withPriority(policy.ByShare), policy.ByArrival)
	}
	return q
}

func (p properties) withPriority(key policy.OrderKey) []policy.OrderKey {
	if p.priorityLast {
		return []policy.OrderKey{key, policy.ByPriority}
	}
	return []policy.OrderKey{policy.ByPriority, key}
}

// propertyKind is how one property is read. YuniKorn refuses no value: a bad value gives the default, even in the place
// of an inherited value.
type propertyKind struct {
	set               func(p *properties, text string) (valid bool)
	values, otherwise string
}

const (
	sortPolicyKey      = "application.sort.policy"
	quotaDelayKey      = "quota.preemption.delay"
	positiveDurationIs = "a positive length of time such as 90s"
)

var propertyKinds = map[string]propertyKind{
	sortPolicyKey: {func(p *properties, text string) bool {
		p.fair = text == "fair"
		return p.fair || text == "fifo"
	}, "fifo or fair", "fifo"},

	"application.sort.priority": {func(p *properties, text string) bool {
		p.priorityLast = strings.EqualFold(text, "disabled")
		return p.priorityLast || strings.EqualFold(text, "enabled")
	}, "enabled or disabled", "enabled"},

	"priority.policy": {func(p *properties, text string) bool {
		p.priorityFence = strings.EqualFold(text, "fence")
		return p.priorityFence || strings.EqualFold(text, "default")
	}, "default or fence", "default"},

	"priority.offset": {func(p *properties, text string) bool {
		offset, err := strconv.ParseInt(text, 10, 32)
		if err == nil {
			p.priorityOffset = int32(offset)
		}
		return err == nil
	}, "a whole number of 32 bits", "0"},

	"preemption.policy": {func(p *properties, text string) bool {
		p.preemptionFence, p.protected = strings.EqualFold(text, "fence"), strings.EqualFold(text, "disabled")
		return p.preemptionFence || p.protected || strings.EqualFold(text, "default")
	}, "default, fence or disabled", "default"},

	"preemption.delay": {func(p *properties, text string) (valid bool) {
		p.preemptionDelay, valid = parseDelay(text, defaultProperties.preemptionDelay)
		return valid
	}, positiveDurationIs, "30s"},

	quotaDelayKey: {func(p *properties, text string) (valid bool) {
		p.quotaDelay, valid = parseDelay(text, defaultProperties.quotaDelay)
		return valid
	}, positiveDurationIs, "never"},
}

var propertyKeys = slices.Sorted(maps.Keys(propertyKinds))

func parseDelay(text string, otherwise time.Duration) (delay time.Duration, valid bool) {
	if delay, err := time.ParseDuration(text); err == nil && delay > 0 {
		return delay, true
	}
	return otherwise, false
}

// readProperties applies the entries of a "properties" mapping to what is inherited.
func (r *reader) readProperties(entries []yamlfile.Value, p properties) properties {
	for _, entry := range entries {
		key, text := entry.Name(), entry.Text("")
		kind, known := propertyKinds[key]
		if !known {
			warnOfProperty(entry)
			continue
		}
		valid := kind.set(&p, text)
		switch {
		case key == sortPolicyKey && text == "stateaware":
			entry.Warnf("stateaware means fifo, as in YuniKorn's later releases: " +
				"jobs are not held back to start one by one")
		case !valid:
			entry.Warnf("%s %.80q is not %s, and means %s as it does in YuniKorn",
				key, text, kind.values, kind.otherwise)
		case key == quotaDelayKey && !r.preemption.LoweredMaximum:
			entry.Warnf(`%s has no effect without "quotapreemptionenabled" in the partition's "preemption"`, key)
		}
		if own := effectOf(entry); own.preemptionFence || own.preemptionDelay != defaultProperties.preemptionDelay {
			r.noteReclaim(entry)
		}
	}
	return p
}

func warnOfProperty(entry yamlfile.Value) {
	key := entry.Name()
	if key == "application.unschedasks.backoff" || key == "application.unschedasks.backoff.delay" {
		entry.Warnf("%s has no effect: allot never backs off a job because some of its tasks find no node", key)
	} else if meant, found := diag.Nearest(key, propertyKeys); found {
		entry.Warnf("unknown property %.80q has no effect: did you mean %q?", key, meant)
	} else {
		entry.Warnf("unknown property %.80q has no effect, as in YuniKorn", key)
	}
}

// effectOf returns the defaults with one property applied.
func effectOf(entry yamlfile.Value) properties {
	p := defaultProperties
	if kind, known := propertyKinds[entry.Name()]; known {
		kind.set(&p, entry.Text(""))
	}
	return p
}
