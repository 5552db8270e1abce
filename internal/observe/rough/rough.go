// Package rough writes numbers and names for people to take in at a glance.
package rough

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/allot-scheduler/allot/internal/resource"
)

// Time shows a length of time in its two largest units.
func Time(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Hour:
		return d.Round(time.Second).String()
	case d < day:
		return fmt.Sprintf("%dh%dm", d/time.Hour, d%time.Hour/time.Minute)
	default:
		return fmt.Sprintf("%dd%dh", d/day, d%day/time.Hour)
	}
}

// Seconds is Time for a number of seconds.
func Seconds(s float64) string { return Time(time.Duration(s * float64(time.Second))) }

// Since shows how long ago something was, in whole seconds.
func Since(then, now time.Time) string { return Time(max(now.Sub(then), 0).Truncate(time.Second)) }

// Amount shows cores, bytes or pieces. It is exact for what people request, such as 0.125 cores or 1.25Gi, and rounds
// the rest as [Mean] does.
func Amount(name string, amount float64) string {
	scaled, suffix := inLargestUnit(name, amount)
	isMultipleOf := func(step float64) bool { return math.Abs(math.Remainder(scaled, step)) < 1e-9 }
	// A larger amount with odd thousandths has come from a division, as a fair share does.
	if scaled < 10 && isMultipleOf(0.001) || scaled < 100 && isMultipleOf(0.005) {
		return withDecimals(scaled, 3) + suffix
	}
	return Mean(name, amount)
}

// Mean shows an amount that nobody has asked for exactly. It has one decimal, or two digits if it is small.
func Mean(name string, amount float64) string {
	scaled, suffix := inLargestUnit(name, amount)
	decimals := 1
	switch size := math.Abs(scaled); {
	case scaled > 0 && scaled < 0.001:
		return "<0.001"
	case size < 0.1:
		decimals = 3
	case size < 1, size < 10 && resource.IsExtended(name):
		decimals = 2
	}
	return withDecimals(scaled, decimals) + suffix
}

func inLargestUnit(name string, amount float64) (scaled float64, suffix string) {
	for _, larger := range []string{"Ki", "Mi", "Gi", "Ti", "Pi", "Ei"} {
		if resource.IsBytes(name) && amount >= 1024 {
			amount, suffix = amount/1024, larger
		}
	}
	return amount, suffix
}

// withDecimals takes at least one, and leaves out the zeros at the end.
func withDecimals(amount float64, decimals int) string {
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(amount, 'f', decimals, 64), "0"), ".")
}

// Hours shows some resource-hours with their resource.
func Hours(name string, hours float64) string {
	return Amount(name, hours) + " " + Resource(name) + " hours"
}

// Count shows a number with its noun.
func Count(count int, noun string) string { return fmt.Sprint(count, " ", Noun(count, noun)) }

// Noun puts a noun in the number that a count needs.
func Noun(count int, noun string) string {
	if count == 1 {
		return noun
	}
	return noun + "s"
}

// List names the first few of some things, and counts the rest.
func List(names []string, maxNamed int) string {
	if len(names) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
	}
	return strings.Join(names, ", ")
}

// Resource shows the name of a resource, with its pool if it has one.
func Resource(name string) string {
	if plain, pool := resource.SplitPool(name); pool != "" {
		return plain + " in the pool " + pool
	}
	return name
}
