package policytest

import (
	"slices"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/text/diag"
)

// Errors returns a report's errors, each with its place.
func Errors(report *diag.Report) []string {
	if err := report.Err(); err != nil {
		return strings.Split(err.Error(), "\n")
	}
	return nil
}

// Warnings returns a report's warnings, each with its place.
func Warnings(report *diag.Report) (warnings []string) {
	for _, w := range report.Warnings() {
		warnings = append(warnings, w.Error())
	}
	return warnings
}

// Problems returns a report's errors, and then its warnings.
func Problems(report *diag.Report) []string { return append(Errors(report), Warnings(report)...) }

// Want requires exactly the wanted problems, in order. Each is "END OF THE PLACE: PART OF THE MESSAGE".
func Want(t testing.TB, got []string, want ...string) {
	t.Helper()
	matches := func(problem, wanted string) bool {
		at, message, _ := strings.Cut(problem, ": ")
		place, part, _ := strings.Cut(wanted, ": ")
		return strings.HasSuffix(at, place) && strings.Contains(message, part)
	}
	if !slices.EqualFunc(got, want, matches) {
		t.Errorf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}
