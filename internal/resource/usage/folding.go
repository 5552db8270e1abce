package usage

import (
	"cmp"
	"slices"
	"strings"
)

// Others stands for the users, namespaces or queues whose rows were too many for a record.
const Others = "(others)"

// maxRecordRows is more than a record has the bytes for, unless the rows are very much alike.
const maxRecordRows = 1 << 15

// fold returns at most some number of rows with the same totals, or a single row. The largest rows fill half of that
// number unchanged. The rest are merged with as little loss as possible: first across users, then across sibling
// leaves, and at last into one row.
func fold(rows []Row, maxRows int) []Row {
	if len(rows) <= max(maxRows, 1) {
		return rows
	}
	largest := largestFirst(rows)
	kept, rest := largest[:maxRows/2], largest[maxRows/2:]
	var totals Totals
	for _, blur := range []func(Key) Key{
		func(k Key) Key { return Key{k.Queue, Others, k.Namespace, k.Pool} },
		func(k Key) Key {
			parent := k.Queue[:strings.LastIndexByte(k.Queue, '.')+1]
			return Key{parent + Others, Others, k.Namespace, k.Pool}
		},
		func(Key) Key { return Key{"root." + Others, Others, Others, ""} },
	} {
		totals = Totals{}
		for _, row := range kept {
			totals.Add(row.Key, row)
		}
		for _, row := range rest {
			totals.Add(blur(row.Key), row)
		}
		if len(totals) <= maxRows {
			break
		}
	}
	return totals.Rows()
}

// largestFirst sorts a copy of some rows, by the largest part that each has of any resource's total.
func largestFirst(rows []Row) []Row {
	var whole Seconds
	for _, row := range rows {
		whole.Add(row.Used, 1)
	}
	shares := make(map[Key]float64, len(rows))
	for _, row := range rows {
		for name, amount := range row.Used {
			shares[row.Key] = max(shares[row.Key], amount/whole[name])
		}
	}
	return slices.SortedFunc(slices.Values(rows), func(a, b Row) int {
		return cmp.Or(cmp.Compare(shares[b.Key], shares[a.Key]), a.Compare(b.Key))
	})
}
