package scenario

import (
	"path/filepath"
	"time"

	"github.com/allot-scheduler/allot/internal/diag"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policyfile"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/yamlfile"
)

// reader fills a scenario.
type reader struct {
	*Scenario
	directory string
	report    *diag.Report
	tasks     int
	dated     []datedArrival
	warned    map[string]bool
}

// datedArrival is an arrival that a table gives as a date. The earliest of them all is the start of the run.
type datedArrival struct {
	at      diag.Place
	date    time.Time
	arrival *time.Duration
}

// Read reads a scenario with the files that it names. It returns nil if it has reported an error.
func Read(path string, report *diag.Report) *Scenario {
	failed := report.Watch()
	data, ok := report.ReadFile(path, yamlfile.MaxBytes)
	if !ok {
		return nil
	}
	document, ok := yamlfile.Parse(path, data, report)
	if !ok {
		return nil
	}
	if document.Has("partitions") || document.Has("version") && !document.Has("jobs") {
		document.Errorf(`this is a policy, not a scenario: name it under "queues" in a scenario, or give it to allot check`)
		return nil
	}
	r := &reader{Scenario: &Scenario{Names: resource.NewNames()}, directory: filepath.Dir(path), report: report, warned: map[string]bool{}}
	r.read(document)
	// References into a scenario with holes in it would only raise errors that follow from the holes.
	if !failed() {
		r.settleDates()
		if r.Policy == nil {
			r.Policy = impliedPolicy(r.Jobs, report)
		}
	}
	if !failed() {
		r.checkReferences()
	}
	if failed() {
		return nil
	}
	return r.Scenario
}

func (r *reader) read(document yamlfile.Value) {
	fields := document.Fields()
	defer fields.Close()
	r.Policy = r.readPolicy(fields.Get("queues"))
	r.warnIfPresent(fields.Get("settings"), `"settings" has no effect: YARN's files are not read yet`)
	r.Until = yamlfile.Parsed(fields.Get("until"), Forever, parseTime)
	for _, v := range fields.Get("nodes").List() {
		r.readNodes(v)
	}
	for _, v := range fields.Require("jobs").List() {
		r.readJobs(v)
	}
	for _, v := range fields.Get("events").List() {
		r.readEvent(v)
	}
	for _, v := range fields.Get("expect").List() {
		r.readExpectation(v)
	}
}

func (r *reader) readPolicy(v yamlfile.Value) *policy.Policy {
	if path, found := r.file(v); found {
		return policyfile.Read(path, r.report)
	}
	return nil
}

// file returns the path that a value names, which is relative to the scenario.
func (r *reader) file(v yamlfile.Value) (path string, found bool) {
	if path = v.Text(""); path == "" || filepath.IsAbs(path) {
		return path, path != ""
	}
	return filepath.Join(r.directory, path), true
}

// warnOnce gives a warning at the first place that calls for it, and at no other.
func (r *reader) warnOnce(at diag.Place, message string) {
	if !r.warned[message] {
		r.warned[message] = true
		r.report.Warnf(at, "%s", message)
	}
}

// warnIfPresent is warnOnce for a key that has no effect.
func (r *reader) warnIfPresent(v yamlfile.Value, message string) {
	if v.Present() {
		r.warnOnce(v.At(), message)
	}
}

func (r *reader) settleDates() {
	var start time.Time
	for i, d := range r.dated {
		if i == 0 || d.date.Before(start) {
			start = d.date
		}
	}
	for _, d := range r.dated {
		if *d.arrival = d.date.Sub(start); *d.arrival > MaxTime {
			r.report.Errorf(d.at, "this date is more than 100 years after the earliest, %s", start.Format(time.DateOnly))
		}
	}
}
