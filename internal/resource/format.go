package resource

import (
	"strconv"
	"strings"
)

// IsBytes reports whether a resource is measured in bytes, not in cores or pieces.
func IsBytes(name string) bool {
	name = Plain(name)
	return name == MemoryName || strings.HasSuffix(name, "storage") || strings.HasPrefix(name, "hugepages-")
}

var byteUnits = []struct {
	suffix string
	size   int64
}{
	{"Ei", 1 << 60}, {"E", 1e18}, {"Pi", 1 << 50}, {"P", 1e15}, {"Ti", 1 << 40}, {"T", 1e12},
	{"Gi", 1 << 30}, {"G", 1e9}, {"Mi", 1 << 20}, {"M", 1e6}, {"Ki", 1 << 10}, {"k", 1e3},
}

// Format writes an amount exactly, as a Kubernetes quantity.
func Format(name string, amount int64) string {
	name = Plain(name)
	switch {
	case amount == 0:
	case name == CPUName && amount%1000 == 0:
		return strconv.FormatInt(amount/1000, 10)
	case name == CPUName:
		return strconv.FormatInt(amount, 10) + "m"
	case IsBytes(name):
		for _, unit := range byteUnits {
			if amount%unit.size == 0 {
				return strconv.FormatInt(amount/unit.size, 10) + unit.suffix
			}
		}
	}
	return strconv.FormatInt(amount, 10)
}

// Format writes an amount as the table's vectors count it. Parts of a piece are given to three decimals.
func (n *Names) Format(name string, amount int64) string {
	if !n.divided.Has(name) {
		return Format(name, amount)
	}
	text := strconv.FormatFloat(float64(amount)/PartsPerPiece, 'f', 3, 64)
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

// String lists the amounts, as in "cpu=4 memory=16Gi".
func (a Amounts) String() string {
	parts := make([]string, 0, len(a))
	for _, name := range a.Names() {
		parts = append(parts, name+"="+Format(name, a[name]))
	}
	return strings.Join(parts, " ")
}
