package resource

import "slices"

// entry is one amount in a list that is sorted by rising ID. Such lists are shared, so no function here writes to one.
type entry struct {
	id     ID
	amount int64
}

// findEntry is slices.BinarySearchFunc without the indirect call, which would take most of the time with many pools.
func findEntry(entries []entry, id ID) (index int, found bool) {
	low, high := 0, len(entries)
	for low < high {
		if middle := (low + high) >> 1; entries[middle].id < id {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, low < len(entries) && entries[low].id == id
}

func amountIn(entries []entry, id ID) int64 {
	if i, found := findEntry(entries, id); found {
		return entries[i].amount
	}
	return 0
}

func withAmount(entries []entry, id ID, amount int64) []entry {
	i, found := findEntry(entries, id)
	before, after := entries[:i], entries[i:]
	if found {
		after = after[1:]
	}
	switch {
	case amount != 0:
		return slices.Concat(before, []entry{{id, amount}}, after)
	case found:
		return slices.Concat(before, after)
	}
	return entries
}

// merged combines each amount of a list with that of some changes. It leaves out the amounts that come to zero.
func merged(entries, changes []entry, combine func(amount, change int64) int64) []entry {
	result := make([]entry, 0, len(entries)+len(changes))
	for _, change := range changes {
		i, found := findEntry(entries, change.id)
		result, entries = append(result, entries[:i]...), entries[i:]
		var amount int64
		if found {
			amount, entries = entries[0].amount, entries[1:]
		}
		if combined := combine(amount, change.amount); combined != 0 {
			result = append(result, entry{change.id, combined})
		}
	}
	if len(result)+len(entries) == 0 {
		return nil
	}
	return append(result, entries...)
}

// common returns the smaller amount of each resource that two lists both have.
func common(a, b []entry) (result []entry) {
	if len(b) < len(a) {
		a, b = b, a
	}
	if len(a) > 0 && covers(b, a) {
		return a
	}
	for _, e := range a {
		if amount := min(e.amount, amountIn(b, e.id)); amount > 0 {
			result = append(result, entry{e.id, amount})
		}
	}
	return result
}

func covers(entries, wanted []entry) bool {
	for _, e := range wanted {
		if amountIn(entries, e.id) < e.amount {
			return false
		}
	}
	return true
}
