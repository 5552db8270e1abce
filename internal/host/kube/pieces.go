package kube

import (
	"cmp"
	"maps"
	"slices"
)

// gatherPieces prepares for a pod that takes the place of the last so many pieces of a pod group's total. It needs their
// room on one node, so alike pieces swap nodes until those are together. The others are started again on their new nodes.
func gatherPieces(pieces []*podRecord, taken int) {
	if taken < 2 || slices.ContainsFunc(pieces, func(piece *podRecord) bool { return piece.state == waiting }) {
		return
	}
	node := nodeToTakeFrom(pieces, taken)
	kept, last := pieces[:len(pieces)-taken], pieces[len(pieces)-taken:]
	for _, piece := range slices.Backward(last) {
		i := slices.IndexFunc(kept, func(other *podRecord) bool { return other.node == node })
		if piece.node != node && i >= 0 {
			kept[i].node, piece.node = piece.node, node
			kept[i].state = gathering
		}
	}
}

// nodeToTakeFrom returns the node with the fewest pieces that are enough, which keeps larger runs whole. If none has enough,
// it returns the one with the most.
func nodeToTakeFrom(pieces []*podRecord, taken int) string {
	counts := map[string]int{}
	for _, piece := range pieces {
		counts[piece.node]++
	}
	return slices.MinFunc(slices.Collect(maps.Keys(counts)), func(a, b string) int {
		return cmp.Or(
			cmp.Compare(max(taken-counts[a], 0), max(taken-counts[b], 0)),
			cmp.Compare(counts[a], counts[b]),
			cmp.Compare(a, b),
		)
	})
}
