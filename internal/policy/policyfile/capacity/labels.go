package capacity

import (
	"maps"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
)

const (
	labelsEnabled = "yarn.node-labels.enabled"
	// These two keys follow a queue's path.
	accessible   = "accessible-node-labels"
	defaultLabel = "default-node-label-expression"
	// ownPrefix begins allot's own keys, for what YARN keeps outside its files.
	ownPrefix = "allot.node-labels."
	// poolLabel is the label of Kubernetes's whose value is a node's label in YARN, unless a selector says otherwise.
	poolLabel = "allot.dev/pool"
)

// labels turns YARN's node labels into pools.
type labels struct {
	source
	// keys is the keys that are for one label, by the prefix of their queue.
	keys map[string][]labelledKey
	// pools has a pool for each label that has been met. It is nil if labels are off.
	pools map[string]policy.Pool
}

// newLabels takes labels to be on unless a yarn-site.xml says otherwise. A pool is empty until nodes are labelled for
// it, and whoever has labelled them expects the pool to count.
func newLabels(s source, allKeys []string, labelled map[string][]labelledKey) *labels {
	if s.site.Get(labelsEnabled).Bool(!s.site.HasSettings) {
		return &labels{s, labelled, map[string]policy.Pool{}}
	}
	idle := hadoop.Idle{}
	for _, key := range slices.Concat(allKeys, s.site.Keys(ownPrefix)) {
		isAccessKey := strings.Contains(key, "."+accessible) || strings.HasSuffix(key, "."+defaultLabel)
		if isAccessKey || strings.HasPrefix(key, ownPrefix) {
			v := s.site.Get(key)
			idle.Note(v, !slices.Contains([]string{"", wildcard, "0", "-1"}, v.Trimmed()))
		}
	}
	idle.Warn(labelsEnabled)
	return &labels{source: s}
}

// addPool makes a pool of a label that v names, and reports whether the label can be a pool.
func (l *labels) addPool(label string, v hadoop.Value) bool {
	if _, known := l.pools[label]; known {
		return true
	}
	if err := policy.CheckPoolName(label); err != nil {
		v.Errorf("each node label becomes a pool, and %v", err)
		return false
	}
	if len(l.pools) == policy.MaxPools {
		v.Errorf("more than %d node labels", policy.MaxPools)
		return false
	}
	pool := policy.Pool{
		Name: label, At: v.At, Selector: map[string]string{poolLabel: label}, Access: policy.Exclusive, Separate: true,
	}
	if !l.site.Get(ownPrefix + label + ".exclusive").Bool(true) {
		pool.Access = policy.Lent
	}
	if selector := l.site.Get(ownPrefix + label + ".selector"); selector.Set {
		pool.At, pool.Selector = selector.At, readSelector(selector)
	} else if err := policy.CheckLabel(poolLabel, label); err != nil {
		v.Errorf("%v; or set %s", err, selector.Key)
	}
	l.pools[label] = pool
	return true
}

func readSelector(v hadoop.Value) map[string]string {
	if len(v.List()) == 0 {
		v.Errorf("%s needs a label, as in nvidia.com/gpu.product=A100", v.Key)
	}
	selector := map[string]string{}
	for _, entry := range v.List() {
		key, value, paired := strings.Cut(entry, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		if _, repeated := selector[key]; !paired || repeated {
			v.Errorf("%s must list different labels as in key=value,key=value, and cannot have %.80q", v.Key, entry)
		} else if err := policy.CheckLabel(key, value); err != nil {
			v.Errorf("%v", err)
		}
		selector[key] = value
	}
	return selector
}

// listPools returns the labels' pools in alphabetical order, once all queues have been read.
func (l *labels) listPools() (pools []policy.Pool) {
	names := slices.Sorted(maps.Keys(l.pools))
	for _, label := range names {
		pools = append(pools, l.pools[label])
	}
	for _, v := range l.site.Unused(ownPrefix) {
		if label, key := policy.SplitPath(v.Key[len(ownPrefix):]); key == "exclusive" || key == "selector" {
			v.WarnOncef(label,
				"%.300s has no effect: no queue names the label %.80q%s", v.Key, label, suggest(label, names))
		} else {
			v.WarnOncef(key, "%.300s has no effect: a label has the keys exclusive and selector", v.Key)
		}
	}
	return pools
}

// readLabelAccess reads which labels a queue's tasks may name, and which they have if they name none.
func (l *labels) readLabelAccess(q *queue) {
	if l.pools == nil {
		return
	}
	inherited, failed := q.Pools, l.report.Watch()
	if v := q.get(accessible); v.Set {
		q.Pools = l.readLabelList(v)
		switch {
		case q.parent == nil && q.Pools != nil:
			q.Pools = nil
			v.Warnf("%s keeps no queue from a label: root may use them all", v.Key)
		case !covers(inherited, q.Pools):
			v.WarnOncef(q.parent.path, "%s may use a label that %s may not%s", q.path, q.parent.path, refusedNow)
		}
	}
	if !covers(q.Pools, inherited) {
		q.DefaultPool = ""
	}
	v := q.get(defaultLabel)
	switch label := v.Trimmed(); {
	case !v.Set:
	case label == "" || failed() || !l.addPool(label, v):
		q.DefaultPool = ""
	case covers(q.Pools, []string{label}):
		q.DefaultPool = label
	case q.Parent:
		q.DefaultPool = ""
		v.Warnf("%s has no effect: %s is not among the queue's %s", v.Key, label, accessible)
	default:
		v.Errorf("%s is %s, which is not among the queue's %s", v.Key, label, accessible)
	}
}

// readLabelList returns nil for a list that has the wildcard.
func (l *labels) readLabelList(v hadoop.Value) []string {
	names := []string{}
	for _, label := range v.List() {
		if label != wildcard && l.addPool(label, v) && !slices.Contains(names, label) {
			names = append(names, label)
		}
	}
	if slices.Contains(v.List(), wildcard) {
		return nil
	}
	return names
}

// covers reports whether one list of labels has all of another's. Nil is every label that there may be.
func covers(all, some []string) bool {
	isMissing := func(label string) bool { return !slices.Contains(all, label) }
	return all == nil || some != nil && !slices.ContainsFunc(some, isMissing)
}
