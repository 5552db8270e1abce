package fit

import (
	"cmp"
	"slices"
)

// Two roles are packed exactly, by dynamic programming: bin by bin, for each number of members of the first role, it
// keeps the most members of the second that fit beside them.

const (
	// maxPairCells bounds the bins times the members of the first role.
	maxPairCells = 1 << 20
	// sumsPerLook is how many sums take as long as one look at a bin.
	sumsPerLook = 8
)

// packPair gives the members of the two largest roles to bins, after the other roles. It reports whether all fit.
func (a *Arranger) packPair(m *matching) bool {
	m.undoTo(0)
	m.looks = maxMoves
	if len(a.roles) < 2 {
		return false
	}
	roles := slices.Clone(a.roles)
	slices.SortStableFunc(roles, func(x, y *role) int { return cmp.Compare(len(x.members), len(y.members)) })
	others, first, second := roles[:len(roles)-2], roles[len(roles)-2], roles[len(roles)-1]
	p := newPair(m, first, second)
	if len(p.bins)*len(first.members) > maxPairCells || !m.moveAllIn(others) {
		return false
	}
	fits := p.pack()
	a.IsImpossible = !fits && len(others) == 0 && m.looks > 0
	return fits
}

type pair struct {
	*matching
	first, second *role
	bins          []*bin
	suits         map[move]bool // by role and bin
}

func newPair(m *matching, first, second *role) pair {
	p := pair{matching: m, first: first, second: second, suits: map[move]bool{}}
	for _, r := range []*role{first, second} {
		for _, b := range r.bins {
			if !p.suits[move{role: first, bin: b}] {
				p.bins = append(p.bins, b)
			}
			p.suits[move{role: r, bin: b}] = true
		}
	}
	return p
}

// copies returns how many more members of a role a bin takes.
func (p pair) copies(b *bin, r *role) int {
	switch {
	case !p.suits[move{role: r, bin: b}] || !p.takes(b, r):
		return 0
	case r.repels(r):
		return 1
	}
	return min(r.shape.CopiesIn(b.free), len(r.members))
}

// mixesOf returns how many members of the second role a bin takes, for each number of the first that it takes.
func (p pair) mixesOf(b *bin) []int {
	defer p.undoTo(len(p.log))
	mixes := []int{p.copies(b, p.second)}
	for range p.copies(b, p.first) {
		p.do(move{p.first, b, 1})
		mixes = append(mixes, p.copies(b, p.second))
	}
	return mixes
}

func (p pair) pack() bool {
	wanted := len(p.first.members)
	// seconds[n] is the most of the second role beside n of the first, and taken[i][n] is what bin i has of those n.
	seconds, taken := []int{0}, [][]int32(nil)
	for _, b := range p.bins {
		if len(seconds) > wanted && seconds[wanted] >= len(p.second.members) {
			break
		}
		mixes := p.mixesOf(b)
		p.looks -= len(seconds) * len(mixes) / sumsPerLook
		if p.looks <= 0 {
			return false
		}
		next := slices.Repeat([]int{-1}, min(len(seconds)+len(mixes)-1, wanted+1))
		inBin := make([]int32, len(next))
		for before, sum := range seconds {
			for count, beside := range mixes[:min(len(mixes), len(next)-before)] {
				if n := before + count; sum+beside > next[n] {
					next[n], inBin[n] = sum+beside, int32(count)
				}
			}
		}
		seconds, taken = next, append(taken, inBin)
	}
	if len(seconds) <= wanted || seconds[wanted] < len(p.second.members) {
		return false
	}
	firstLeft, secondLeft := wanted, len(p.second.members)
	for i, inBin := range slices.Backward(taken) {
		b, count := p.bins[i], int(inBin[firstLeft])
		for range count {
			p.do(move{p.first, b, 1})
		}
		firstLeft -= count
		for range min(p.copies(b, p.second), secondLeft) {
			p.do(move{p.second, b, 1})
			secondLeft--
		}
	}
	return true
}
