package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
)

// treeView lays out a policy: a line for each queue, and below that a line for each of its further settings.
type treeView struct {
	policy         *policy.Policy
	cluster        resource.Amounts // nil to show sizes as they are written
	rows           [][]string
	notes          [][]string
	evictions      [][]string
	weightsShownAt map[*policy.UserLimit]string
	ceilings       map[string]resource.Amounts // as shown, by path
}

func describePolicy(p *policy.Policy, cluster resource.Amounts) string {
	v := &treeView{
		policy: p, cluster: cluster, weightsShownAt: map[*policy.UserLimit]string{},
		ceilings:  map[string]resource.Amounts{},
		rows:      [][]string{{"QUEUE", "WEIGHT", "GUARANTEE", "FAIR SHARE", "MAXIMUM", "ORDER"}},
		notes:     [][]string{{"QUEUE", "OTHER SETTINGS"}},
		evictions: [][]string{slices.Clone(evictionHeader)},
	}
	v.add(policy.RootName, p.Root, entitlement.Root(p, cluster, nil), cluster)
	v.rows[1][1] = "" // root has no siblings
	if cluster == nil || !p.Root.ShareBy.ByWeight() {
		for i := range v.rows {
			v.rows[i] = slices.Delete(v.rows[i], 3, 4)
		}
	}
	text := columns(v.rows)
	if len(v.notes) > 1 {
		text += "\n" + columns(v.notes)
	}
	if len(p.Pools) > 0 {
		text += "\n" + describePools(p.Pools)
	}
	text += describeGrowth(p)
	text += "\n" + describePreemption(p.Preemption)
	if len(v.evictions) > 1 {
		text += "\n" + columns(v.evictions)
	}
	return text + "\n" + printable(describePlacement(p))
}

// knownCeiling leaves out the percentages of what the given cluster omits, which would show as 0.
func (v *treeView) knownCeiling(path string, bounds *entitlement.Bounds) resource.Amounts {
	parent, _ := policy.SplitPath(path)
	ceiling := maps.Clone(bounds.Ceiling)
	maps.DeleteFunc(ceiling, func(name string, amount int64) bool {
		_, isOwn := bounds.Maximum[name]
		_, isAbove := v.ceilings[parent][name]
		isUnknown := bounds.MaximumFollowsNodes(name) && v.cluster[name] == 0
		return amount == 0 && !isAbove && (!isOwn || isUnknown)
	})
	v.ceilings[path] = ceiling
	return ceiling
}

func (v *treeView) add(path string, q *policy.Queue, bounds *entitlement.Bounds, fairShare resource.Amounts) {
	ceiling := v.knownCeiling(path, bounds)
	sizes := func(pool string) []string {
		if v.cluster == nil {
			return []string{policy.PartIn(q.Guarantee, pool).String(), "", policy.PartIn(q.Maximum, pool).String()}
		}
		return []string{v.rough(bounds.Guarantee, pool), v.rough(fairShare, pool), v.rough(ceiling, pool)}
	}
	addRow := func(name, weight string, sizes []string, order string) {
		v.rows = append(v.rows, slices.Concat([]string{name, weight}, sizes, []string{order}))
	}
	addRow(indented(path), number(q.Weight), sizes(""), describeOrder(q))
	own := policy.PoolsIn(q.Guarantee, q.Maximum)
	for _, pool := range v.policy.Pools {
		cells := sizes(pool.Name)
		if strings.Join(cells, "") != "" && (slices.Contains(own, pool.Name) || q.MayUse(pool.Name)) {
			addRow(strings.Repeat("  ", strings.Count(path, ".")+1)+"@"+pool.Name, "", cells, "")
		}
	}
	for _, note := range v.notesOn(path, q, bounds) {
		v.notes = append(v.notes, []string{path, note})
	}
	if row := evictionRow(v.policy.Preemption, path, q); row != nil {
		v.evictions = append(v.evictions, row)
	}
	if !q.Parent {
		return
	}
	children := bounds.Children(q.Children)
	shares := make([]resource.Amounts, len(children))
	if q.ShareBy.ByWeight() {
		shares = bounds.FairShares(fairShare, children)
	}
	for i, child := range q.Children {
		v.add(path+"."+child.Name, child, children[i], shares[i])
	}
	createsHere := func(rule policy.Rule) bool { return mayCreateIn(rule, path) }
	if q.CreateDepth > 0 && slices.ContainsFunc(v.policy.Placement, createsHere) {
		withTemplate := bounds.Children(append(slices.Clip(q.Children), q.Template))
		v.add(path+".(created)", q.Template, withTemplate[len(q.Children)], nil)
	}
}

// rough shows the amounts in a pool, or outside all pools if pool is empty. It leaves out a zero of a resource that the
// cluster lacks there.
func (v *treeView) rough(amounts resource.Amounts, pool string) string {
	var parts []string
	amounts, cluster := policy.PartIn(amounts, pool), policy.PartIn(v.cluster, pool)
	for _, name := range amounts.Names() {
		if amount := float64(amounts[name]) / resource.PerUnit(name); amount > 0 || cluster[name] > 0 {
			parts = append(parts, name+"="+rough.Amount(name, amount))
		}
	}
	return strings.Join(parts, " ")
}

func describePools(pools []policy.Pool) string {
	rows := [][]string{{"POOL", "SELECTOR", "ACCESS", "SEPARATE"}}
	for _, pool := range pools {
		var labels []string
		for _, key := range slices.Sorted(maps.Keys(pool.Selector)) {
			labels = append(labels, key+"="+pool.Selector[key])
		}
		separate := "no"
		if pool.Separate {
			separate = "yes"
		}
		rows = append(rows, []string{pool.Name, strings.Join(labels, ","), string(pool.Access), separate})
	}
	return columns(rows)
}

func describeGrowth(p *policy.Policy) string {
	if _, stated := p.FullSize(nil, nil); len(stated) > 0 {
		return "\nPercentages refer to a cluster of at least " + stated.String() + "\n"
	}
	return ""
}

func describeOrder(q *policy.Queue) string {
	keys, subject := q.Order, "jobs by "
	if q.Parent {
		keys, subject = q.QueueOrder, "queues by "
	}
	pastUse := "past use with a half-life of " + rough.Time(q.HalfLife)
	if q.HalfLife > 0 && !q.Parent {
		subject = "users by " + pastUse + "; " + subject
	}
	words := make([]string, len(keys))
	for i, key := range keys {
		var how []string
		if key == policy.ByShare && q.Parent {
			how = append(how, string(q.ShareBy))
		}
		if key == policy.ByShare && q.Parent && q.HalfLife > 0 {
			how = append(how, pastUse)
		}
		if key == policy.ByShare && len(q.ShareOn) == 1 {
			how = append(how, q.ShareOn[0]+" alone")
		}
		words[i] = string(key)
		if how != nil {
			words[i] += " (" + strings.Join(how, ", ") + ")"
		}
	}
	return subject + strings.Join(words, ", ")
}

func (v *treeView) notesOn(path string, q *policy.Queue, bounds *entitlement.Bounds) (notes lines) {
	notef := notes.addf
	notef(q.Stopped, "stopped: it takes no new jobs")
	notef(q.Submit.IsEveryone() && path != policy.RootName, "everyone may submit")
	notef(!q.Submit.IsEveryone() && !q.Submit.IsNobody(), "%s may submit", describeACL(q.Submit))
	notef(q.OpenToNamesakes && !q.Parent && q.Name != "" && !hasNamesake(path),
		`no namespace can be named like it, so without "submit" it takes only what a placement rule sends there`)
	notef(q.MaxJobs != nil, "at most %s", describeLimit(nil, q.MaxJobs))
	notef(q.Budget != nil, "at most %s", describeBudget(q.Budget))
	for _, l := range q.Limits {
		whom := describeFilter(policy.Filter{Users: l.Users, Groups: l.Groups}, " and ")
		notef(len(l.Maximum) > 0 || l.MaxJobs != nil || l.Budget == nil,
			"at most %s for %s", describeLimit(l.Maximum, l.MaxJobs), whom)
		notef(l.Budget != nil, "at most %s for %s", describeBudget(l.Budget), whom)
	}
	notef(q.PriorityFence, "priorityFence: its priority is %d, whatever its pods' priorities are", q.PriorityOffset)
	notef(!q.PriorityFence && q.PriorityOffset != 0, "its priority is that of its pods %+d", q.PriorityOffset)
	if q.Parent {
		return notes
	}
	notef(q.Pools != nil && len(q.Pools) == 0 && len(v.policy.Pools) > 0, "its pods may name no pool")
	notef(len(q.Pools) > 0, "of the pools, its pods may name only %s", strings.Join(q.Pools, ", "))
	notef(q.NeverBorrows, "its pods borrow no pool")
	notef(q.DefaultPool != "", "a pod that names no pool runs in %s", q.DefaultPool)
	notef(q.LifetimeOf(0) != q.MaxLifetime,
		"a job that asks for no lifetime is ended after %s", rough.Time(q.LifetimeOf(0)))
	notef(q.MaxLifetime > 0, "a job is ended after %s at most", rough.Time(q.MaxLifetime))
	notef(len(q.LargestTask) > 0, "a pod has at most %s", q.LargestTask)
	if q.UserLimit != nil {
		notes = slices.Concat(notes, v.notesOnUsers(q.UserLimit, bounds), v.notesOnWeights(path, q.UserLimit))
	}
	if q.Drivers != nil {
		of := "fair share"
		if q.Drivers.Of == policy.OfCapacity {
			of = "capacity"
		}
		notef(true, "drivers have at most %s of its %s", percent(q.Drivers.Share), of)
	}
	return notes
}

func (v *treeView) notesOnUsers(l *policy.UserLimit, bounds *entitlement.Bounds) (notes lines) {
	notes.addf(l.MinimumPercent < 100, "users who wait share evenly, down to %s%% each", number(l.MinimumPercent))
	if v.cluster == nil {
		notes.addf(l.Factor > 0, "a user has at most %s of the guarantee", percent(l.Factor))
		return notes
	}
	caps := resource.Amounts{}
	for name, guarantee := range bounds.Guarantee {
		leaf := entitlement.Leaf{Resource: name, Guarantee: guarantee}
		if amount, capped := entitlement.UserCap(l, "", leaf); capped {
			caps[name] = amount
		}
	}
	notes.addf(len(policy.PartIn(caps, "")) > 0, "a user has at most %s", v.rough(caps, ""))
	for _, pool := range v.policy.Pools {
		inPool := v.rough(caps, pool.Name)
		notes.addf(inPool != "", "a user has at most %s in the pool %s", inPool, pool.Name)
	}
	return notes
}

// maxRepeatedWeights is how many weights are shown again for each leaf that inherits them.
const maxRepeatedWeights = 10

func (v *treeView) notesOnWeights(path string, l *policy.UserLimit) (notes lines) {
	if first, shown := v.weightsShownAt[l]; shown && len(l.Weights) > maxRepeatedWeights {
		return lines{"users have the same weights as in " + first}
	}
	v.weightsShownAt[l] = path
	for _, user := range slices.Sorted(maps.Keys(l.Weights)) {
		notes.addf(true, "user %s has a weight of %s", user, number(l.Weights[user]))
	}
	return notes
}

func describeLimit(maximum resource.Amounts, maxJobs *int) string {
	var parts []string
	if len(maximum) > 0 {
		parts = append(parts, maximum.String())
	}
	if maxJobs != nil {
		parts = append(parts, rough.Count(*maxJobs, "running job"))
	}
	return strings.Join(parts, " and ")
}

// describeBudget returns "" for nil.
func describeBudget(b *policy.Budget) string {
	if b == nil {
		return ""
	}
	var parts []string
	for _, name := range b.Hours.Names() {
		parts = append(parts, rough.Hours(name, float64(b.Hours[name])/resource.PerUnit(name)))
	}
	return strings.Join(parts, " and ") + " a " + string(b.Period)
}
