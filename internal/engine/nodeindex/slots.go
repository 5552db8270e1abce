package nodeindex

import "github.com/allot-scheduler/allot/internal/resource"

// BySlot has an amount for each slot, and finds in order the slots whose amounts pass a test. It is a binary tree in
// which each branch knows the most of each resource below it. Its zero value is empty.
type BySlot struct {
	// peaks has the root at 1, the children of i at 2i and 2i+1, and the slots' own amounts in its second half.
	peaks []resource.Vector
}

// Set gives a slot its amount.
func (x *BySlot) Set(slot int, amount resource.Vector) {
	for slot >= len(x.peaks)/2 {
		x.grow()
	}
	for i := len(x.peaks)/2 + slot; i > 0 && !x.peaks[i].Equal(amount); i /= 2 {
		x.peaks[i] = amount
		resource.Raise(&amount, &x.peaks[i^1])
	}
}

// grow doubles the slots. The old tree becomes the left half of the new.
func (x *BySlot) grow() {
	old := x.peaks
	x.peaks = make([]resource.Vector, max(2*len(old), 2))
	for level := 1; level < len(old); level *= 2 {
		copy(x.peaks[2*level:], old[level:2*level])
	}
	if len(old) > 0 {
		x.peaks[1] = old[1]
	}
}

// Next returns the first slot, from a given one on, whose amount passes a test, or -1. If an amount passes the test,
// every larger amount must. A slot that has never been set has the amount zero.
func (x *BySlot) Next(from int, passes func(*resource.Vector) bool) int {
	slots := len(x.peaks) / 2
	if from >= slots {
		return -1
	}
	i := slots + from
	if from == 0 {
		i = 1
	}
	for {
		switch {
		case !passes(&x.peaks[i]):
			for i%2 == 1 {
				i /= 2
			}
			if i == 0 {
				return -1
			}
			i++
		case i >= slots:
			return i - slots
		default:
			i *= 2
		}
	}
}
