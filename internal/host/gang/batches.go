package gang

import (
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/engine/model"
)

// The first member of a group to start decides the domain of the rest, and the engine gives a lone task the fullest
// domain that will do. So the members of a group that has none placed are submitted in a batch. A part waits as a
// whole. Any other group has a trial: its batch is halved for as long as it does not start.

const (
	// trialInterval is how long the engine has to start a batch that is on trial.
	trialInterval = 250 * time.Millisecond
	// maxGatherDelays bounds the wait for members that keep coming, as a multiple of [Declaration.GatherDelay].
	maxGatherDelays = 10
)

// batch is members that start together, without being their gang's minimum.
type batch []*Member

// trial is how often a group's batch has been halved, and when it is halved next.
type trial struct {
	halvings int
	next     time.Time
}

// batcher divides the waiting members of one gang into batches.
type batcher struct {
	*Manager
	gang *Gang
	// isPlaced has the names of the groups with a member on a node.
	isPlaced map[string]bool
	// trials has the gang's trials that are still running.
	trials map[string]trial
	// The members that are held back wait for their peers to start or, if they are gathering, to come.
	held, gathering []*Member
}

func (m *Manager) newBatcher(g *Gang) *batcher {
	return &batcher{Manager: m, gang: g, isPlaced: map[string]bool{}, trials: map[string]trial{}}
}

func (b *batcher) notePlaced(members []*Member) {
	for _, member := range members {
		for _, group := range member.position.groups {
			b.isPlaced[group.Name] = true
		}
	}
}

// submitInBatches takes members that are in groups, in the order of their ranks.
func (m *Manager) submitInBatches(g *Gang, members []*Member) {
	if len(members) == 0 {
		g.trials = nil
		return
	}
	b := m.newBatcher(g)
	b.notePlaced(g.roster().placed)
	b.notePlaced(slices.DeleteFunc(slices.Clone(g.placeholders), func(p *Member) bool { return p.state != Bound }))
	batches := b.divide(members, 0)
	g.trials = b.trials
	m.leaveUnits(slices.Concat(b.held, b.gathering))
	m.hold(b.held, Reason{Kind: AfterPeers})
	m.hold(b.gathering, Reason{Kind: Gathering})
	for _, together := range batches {
		m.submitBatch(together)
	}
}

// divide takes members that share their groups down to a depth.
func (b *batcher) divide(members []*Member, depth int) (batches []batch) {
	for _, peers := range byGroup(members, depth) {
		p := &peers[0].position
		switch {
		case depth >= len(p.groups):
			batches = append(batches, peers)
		case b.isPlaced[p.groups[depth].Name]:
			batches = append(batches, b.divide(peers, depth+1)...)
		default:
			batches = append(batches, b.begin(peers, depth)...)
		}
	}
	return batches
}

// byGroup returns the members of each group at a depth, and by itself each member that is in no such group.
func byGroup(members []*Member, depth int) (groups [][]*Member) {
	indexes := map[string]int{}
	for _, member := range members {
		if depth >= len(member.position.groups) {
			groups = append(groups, []*Member{member})
			continue
		}
		name := member.position.groups[depth].Name
		if _, isKnown := indexes[name]; !isKnown {
			indexes[name] = len(groups)
			groups = append(groups, nil)
		}
		groups[indexes[name]] = append(groups[indexes[name]], member)
	}
	return groups
}

// begin takes the waiting members of a group that has none placed.
func (b *batcher) begin(peers []*Member, depth int) []batch {
	scope, name := peers[0].position.Scopes[depth], peers[0].position.groups[depth].Name
	// A batch that changes would lose its plan.
	planned := slices.DeleteFunc(slices.Clone(peers), func(member *Member) bool { return !member.hasPlan })
	if len(planned) > 0 && b.gang.trials[name].halvings != over {
		b.trials[name] = b.gang.trials[name]
		b.held = append(b.held, slices.DeleteFunc(peers, func(member *Member) bool { return member.hasPlan })...)
		return []batch{planned}
	}
	mayGrow := scope.Size == 0 || len(peers) < scope.Size
	if mayGrow && b.isGathering(b.gang, peers) {
		b.gathering = append(b.gathering, peers...)
		return nil
	}
	if scope.startsWhole() && scope.Divides {
		return []batch{peers}
	}
	if scope.startsWhole() {
		needed := min(len(peers), scope.Size)
		b.held = append(b.held, peers[needed:]...)
		return []batch{peers[:needed]}
	}
	batches := smallestBatches(peers, depth+1)
	first := slices.DeleteFunc(slices.Clone(batches), func(members batch) bool {
		return !slices.ContainsFunc(members, (*Member).isReplacement)
	})
	// The replacements are all needed, so a domain without room for all of them is of no use.
	if len(first) == 0 || scope.Required == "" {
		first = batches[:b.advance(name, len(batches), 1)]
		if len(first) <= 1 {
			return b.divide(peers, depth+1)
		}
	}
	together := slices.Concat(first...)
	b.held = append(b.held, without(peers, together)...)
	return []batch{together}
}

// smallestBatches divides members into the parts that start whole, and single members.
func smallestBatches(members []*Member, depth int) (batches []batch) {
	for _, peers := range byGroup(members, depth) {
		if scopes := peers[0].position.Scopes; depth >= len(scopes) || scopes[depth].startsWhole() {
			batches = append(batches, peers)
		} else {
			batches = append(batches, smallestBatches(peers, depth+1)...)
		}
	}
	return batches
}

// over is the number of halvings that marks a trial as ended. So many halvings reduce any count to 0.
const over = 62

// advance halves a group's trial if that is due, and returns how many of count batches to submit together. The trial
// ends once that number is no more than least.
func (b *batcher) advance(name string, count, least int) int {
	t, hasBegun := b.gang.trials[name]
	if !hasBegun || !b.now.Before(t.next) {
		t.next = b.now.Add(trialInterval)
		if hasBegun {
			t.halvings++
		}
	}
	taken := count >> t.halvings
	if taken > least {
		b.TendAt(b.gang, t.next)
	} else {
		t.halvings = over
	}
	b.trials[name] = t
	return taken
}

// isGathering reports whether some members, which have not been submitted, should wait for more to come.
func (m *Manager) isGathering(g *Gang, members []*Member) bool {
	delay := g.declaration.GatherDelay
	if delay == 0 || slices.ContainsFunc(members, func(member *Member) bool { return member.state == Waiting }) {
		return false
	}
	ends := slices.MaxFunc(members, byJoining).joined.Add(delay)
	if latest := slices.MinFunc(members, byJoining).joined.Add(maxGatherDelays * delay); latest.Before(ends) {
		ends = latest
	}
	if !m.now.Before(ends) {
		return false
	}
	m.TendAt(g, ends)
	return true
}

func byJoining(a, b *Member) int { return a.joined.Compare(b.joined) }

func without(members, left []*Member) []*Member {
	isLeft := make(map[*Member]bool, len(left))
	for _, member := range left {
		isLeft[member] = true
	}
	return slices.DeleteFunc(slices.Clone(members), func(member *Member) bool { return isLeft[member] })
}

// submitBatch does nothing if the engine has the batch as it is.
func (m *Manager) submitBatch(members batch) {
	if !slices.ContainsFunc(members, func(member *Member) bool { return !member.waitsIn(members) }) {
		return
	}
	m.leaveUnits(members)
	isReplacement := !members[0].gang.strength.wasPreempted
	tasks := make([]model.Task, len(members))
	for i, member := range members {
		tasks[i] = m.taskOf(member, members)
		tasks[i].Origin = tasks[0].Origin
		isReplacement = isReplacement && member.isReplacement()
	}
	isGrowth := isReplacement && members[0].gang.isOutgrownBy(members[0])
	for i := range tasks {
		tasks[i].Replacement, tasks[i].IsGrowth = isReplacement, isGrowth
	}
	_ = m.loop.Submit(tasks...) // the engine refuses only members that disagree, and these are given one origin
}

// leaveUnits is for members whose units are all about to be submitted anew or withdrawn. Without it the engine would
// queue what is left of a unit again for each member.
func (m *Manager) leaveUnits(members []*Member) {
	for _, member := range members {
		if member.state == Waiting && member.unitSize > 1 {
			m.loop.BreakUp(member.ID)
		}
	}
}

// waitsIn reports whether the engine has the member as it is, in a unit with a given first member and size.
func (m *Member) waitsIn(unit []*Member) bool {
	return m.state == Waiting && !m.outdated && m.unitHead == unit[0] && m.unitSize == len(unit)
}

// sharesRequiredGroup reports whether a member is in a group that requires a domain, and has a member placed.
func (b *batcher) sharesRequiredGroup(member *Member) bool {
	return slices.ContainsFunc(member.position.groups, func(group model.Group) bool {
		return group.Required != "" && b.isPlaced[group.Name]
	})
}

// chooseCompanions returns the members above the minimum that are on trial with it, since its start decides their
// domain too.
func (m *Manager) chooseCompanions(g *Gang, minMembers, others []*Member) (companions []*Member) {
	b := m.newBatcher(g)
	b.notePlaced(minMembers)
	candidates := slices.DeleteFunc(slices.Clone(others), func(member *Member) bool {
		return !b.sharesRequiredGroup(member)
	})
	if slices.ContainsFunc(minMembers, func(member *Member) bool { return member.hasPlan }) {
		return slices.DeleteFunc(candidates, func(member *Member) bool { return !member.hasPlan })
	}
	batches := smallestBatches(candidates, 0)
	batches = batches[:b.advance(minimumGroup, len(batches), 0)]
	g.trials = b.trials
	return slices.Concat(batches...)
}

// mayGainCompanions reports whether some of a gang's members are in a group that requires a domain, and may lack
// members.
func mayGainCompanions(members []*Member) bool {
	lacking := map[string]int{}
	for _, member := range members {
		for i, scope := range member.position.Scopes {
			name := member.position.groups[i].Name
			if _, isKnown := lacking[name]; !isKnown {
				lacking[name] = scope.Size
			}
			lacking[name]--
			if scope.Required == "" {
				delete(lacking, name)
			} else if scope.Size == 0 {
				return true
			}
		}
	}
	for _, count := range lacking {
		if count > 0 {
			return true
		}
	}
	return false
}
