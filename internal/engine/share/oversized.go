package share

// A request that does not fit its leaf's share is of no use, so the shares are worked out again without it.

// oversized yields each leaf that needs more than its share for some request, once for each such resource, with that
// multiple of its share.
func (x *MaxMin) oversized(yield func(*node[usable], float64) bool) {
	for _, parent := range x.tree.parents {
		for i := range parent.record.columns {
			c := &parent.record.columns[i]
			for number := 0; number < len(c.sizes) && c.isShared; number++ {
				if c.sizes[number].largest == 0 {
					continue
				}
				share := c.shares.Share(number)
				needed := c.sizes[number].needed(share)
				if needed > share && !yield(parent.children[number], float64(needed)/float64(share)) {
					return
				}
			}
		}
	}
}

// findWorst returns the leaf with the most oversized request and, of equals, the last.
func (x *MaxMin) findWorst() (worst *node[usable], excess float64) {
	for leaf, its := range x.oversized {
		if its > max(excess, 1) || worst != nil && its == excess && leaf.place > worst.place {
			worst, excess = leaf, its
		}
	}
	return worst, excess
}

func (x *MaxMin) findOversized() (leaves []*node[usable]) {
	for leaf := range x.oversized {
		leaves = append(leaves, leaf)
	}
	return leaves
}

// trim drops some requests of some leaves, all by the shares as they are.
func (x *MaxMin) trim(leaves []*node[usable], isDropped func(size float64) bool) {
	kept := make([][]requests, len(leaves))
	for i, leaf := range leaves {
		for k := range leaf.record.kept {
			if r := &leaf.record.kept[k]; !isDropped(x.sizeOf(leaf, r)) {
				kept[i] = append(kept[i], *r)
			}
		}
	}
	for i, leaf := range leaves {
		x.keep(leaf, kept[i])
	}
	x.trimmed = append(x.trimmed, leaves...)
}

// sizeOf returns the largest fraction of a leaf's share that it needs for one more request.
func (x *MaxMin) sizeOf(leaf *node[usable], r *requests) (fraction float64) {
	for i, id := range x.tree.ids {
		share, isShared := x.shareOf(leaf, i)
		if needed := leaf.record.sizeOf(id, r.each.Get(id)).needed(share); isShared && needed > 0 {
			fraction = max(fraction, float64(needed)/float64(share))
		}
	}
	return fraction
}

func (x *MaxMin) keep(leaf *node[usable], kept []requests) {
	leaf.record.kept = kept
	for n := leaf; n.parent != nil; n = n.parent {
		x.enter(n)
	}
}
