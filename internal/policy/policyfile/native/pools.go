package native

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/resource/quantity"
	"github.com/allot-scheduler/allot/internal/text/diag"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

func (r *reader) readPools(v yamlfile.Value) (pools []policy.Pool) {
	entries := v.Entries()
	if len(entries) > policy.MaxPools {
		entries[policy.MaxPools].Errorf("more than %d pools", policy.MaxPools)
		entries = entries[:policy.MaxPools]
		r.tooManyPools = true
	}
	for _, entry := range entries {
		if err := policy.CheckPoolName(entry.Name()); err != nil {
			entry.Errorf("%v", err)
		}
		fields := entry.Fields()
		pools = append(pools, policy.Pool{
			Name: entry.Name(), At: entry.At(), Selector: readSelector(fields.Require("selector")),
			Access:   yamlfile.OneOf(fields.Get("access"), policy.Open, policy.Open, policy.Lent, policy.Exclusive),
			Separate: fields.Get("separate").Bool(false),
			GrowsTo:  readGrowsTo(fields.Get("growsTo")),
		})
		fields.Close()
		r.pools = append(r.pools, entry.Name())
	}
	return pools
}

// readGrowsTo returns nil for no amounts, so that such a policy reads back the same.
func readGrowsTo(v yamlfile.Value) resource.Amounts {
	if amounts := quantity.ReadLimit(v); len(amounts) > 0 {
		return amounts
	}
	return nil
}

func readSelector(v yamlfile.Value) map[string]string {
	selector := map[string]string{}
	for _, label := range v.Entries() {
		selector[label.Name()] = label.Text("")
		if err := policy.CheckLabel(label.Name(), selector[label.Name()]); err != nil {
			label.Errorf("%v", err)
		} else if !label.Present() {
			label.Errorf(`the label %s has no value: write "" for an empty one`, label.Name())
		}
	}
	if v.IsMap() && len(selector) == 0 {
		v.Errorf("a selector needs a label, as in {nvidia.com/gpu.product: A100}")
	}
	return selector
}

// isPool reports whether a pool has a name. If none has, it also reports an error at v.
func (r *reader) isPool(v yamlfile.Value, name string) bool {
	if slices.Contains(r.pools, name) {
		return true
	}
	switch meant, found := diag.Nearest(name, r.pools); {
	case r.tooManyPools:
	case found:
		v.Errorf("unknown pool %.80q: did you mean %q?", name, meant)
	case len(r.pools) == 0:
		v.Errorf(`unknown pool %.80q: the top level has no "pools"`, name)
	default:
		v.Errorf("unknown pool %.80q: there are %s", name, strings.Join(r.pools, ", "))
	}
	return false
}

// readInPools adds a queue's sizes in pools to its plain sizes.
func (r *reader) readInPools(v yamlfile.Value, q *policy.Queue, isRoot bool) {
	for _, entry := range v.Entries() {
		fields, known := entry.Fields(), r.isPool(entry, entry.Name())
		add := func(into *policy.Size, size policy.Size) {
			if _, named := size[resource.PodsName]; named {
				entry.Errorf("pods are not counted by pool: bound them in the queue's own guarantee or maximum")
			}
			if known {
				into.AddInPool(size, entry.Name())
			}
		}
		if !isRoot {
			add(&q.Guarantee, readSize(fields.Get("guarantee"), true))
		}
		add(&q.Maximum, readSize(fields.Get("maximum"), false))
		fields.Close()
	}
}

func (r *reader) readPoolAccess(fields *yamlfile.Fields, q *policy.Queue) {
	allowed, usual := fields.Get("allowedPools"), fields.Get("defaultPool")
	q.NeverBorrows = !fields.Get("mayBorrow").Bool(!q.NeverBorrows)
	failed := allowed.Watch()
	if isWord(allowed, all) {
		q.Pools = nil
	} else if allowed.Present() {
		q.Pools = []string{}
	}
	if q.Pools != nil && !isNone(allowed) {
		for _, item := range allowed.OneOrList() {
			if name := item.Text(""); r.isPool(item, name) && !slices.Contains(q.Pools, name) {
				q.Pools = append(q.Pools, name)
			}
		}
	}
	if isNone(usual) {
		q.DefaultPool = ""
	} else if name := usual.Text(""); usual.Present() && r.isPool(usual, name) {
		q.DefaultPool = name
	}
	switch {
	case failed() || q.DefaultPool == "" || q.Pools == nil || slices.Contains(q.Pools, q.DefaultPool):
	case usual.Present():
		usual.Errorf(`the default pool %s is not among the queue's "allowedPools"`, q.DefaultPool)
	case allowed.Present():
		allowed.Errorf(`"allowedPools" lacks %s, the default pool that is inherited: add it, or "defaultPool: none"`,
			q.DefaultPool)
	}
}

// readLifetimes lets an inherited default be above a queue's maximum, which caps it.
func readLifetimes(fields *yamlfile.Fields, q *policy.Queue) {
	usual := fields.Get("defaultLifetime")
	failed := usual.Watch()
	q.DefaultLifetime = readLifetime(usual, q.DefaultLifetime)
	q.MaxLifetime = readLifetime(fields.Get("maxLifetime"), q.MaxLifetime)
	if usual.Present() && !failed() && q.MaxLifetime > 0 && q.DefaultLifetime > q.MaxLifetime {
		usual.Errorf(`"defaultLifetime" is %v, above the "maxLifetime" of %v`, q.DefaultLifetime, q.MaxLifetime)
	}
}

func readLifetime(v yamlfile.Value, inherited time.Duration) time.Duration {
	return yamlfile.Parsed(v, inherited, func(text string) (time.Duration, error) {
		if isNone(v) {
			return 0, nil
		}
		if d, err := time.ParseDuration(text); err == nil && d > 0 && d < policy.Never {
			return d, nil
		}
		return 0, fmt.Errorf("%q must be a length of time above 0 such as 30m or 48h, or none, not %.80q",
			v.Name(), text)
	})
}

func writePools(pools []policy.Pool) *mapping {
	written := newMapping()
	for _, pool := range pools {
		m, selector := newFlowMapping(), newFlowMapping()
		for _, key := range slices.Sorted(maps.Keys(pool.Selector)) {
			selector.add(key, pool.Selector[key])
		}
		m.add("selector", selector)
		m.addIf(pool.Access != policy.Open, "access", pool.Access)
		m.addIf(pool.Separate, "separate", true)
		m.addIf(len(pool.GrowsTo) > 0, "growsTo", writeAmounts(pool.GrowsTo))
		written.add(pool.Name, m)
	}
	return written
}

func writeInPools(q *policy.Queue) *mapping {
	written := newMapping()
	for _, pool := range policy.PoolsIn(q.Guarantee, q.Maximum) {
		m := newFlowMapping()
		addSize(m, "guarantee", q.Guarantee, pool)
		addSize(m, "maximum", q.Maximum, pool)
		written.add(pool, m)
	}
	return written
}

// addSize adds the part of a size that is in a pool, or with "" in none.
func addSize(m *mapping, key string, size policy.Size, pool string) {
	part := policy.PartIn(size, pool)
	m.addIf(len(part) > 0, key, writeSize(part))
}

func writeAllowedPools(pools []string) any {
	if pools == nil {
		return all
	}
	return pools
}

// orNone writes a setting whose zero value says nothing.
func orNone[T comparable](value T) any {
	if value == *new(T) {
		return none
	}
	return value
}
