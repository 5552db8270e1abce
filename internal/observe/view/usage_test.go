package view

import (
	"fmt"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/resource/usage"
)

func TestAReportOfDaysBeforeTheRecordingSaysWhenThatBegan(t *testing.T) {
	began := time.Date(2026, 3, 9, 12, 0, 0, 0, time.UTC)
	recorded := UsageOf(new(usage.Ledger))
	recorded.Began, recorded.Through = began, began.Add(time.Hour)
	report, err := recorded.Answer(UsageRequest{Since: "2026-03-01", Until: "2026-03-07"})
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(report.From.Format(time.DateOnly), " ", report.To.Format(time.DateOnly), " ", report.Warnings)
	const want = "2026-03-01 2026-03-08 [nothing is known of those days, " +
		"since usage is recorded only from 2026-03-09 12:00 to 2026-03-09 13:00 UTC]"
	if got != want {
		t.Errorf("got %s", got)
	}
}
