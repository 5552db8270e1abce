package scenario

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/allot-scheduler/allot/internal/host/kube/translate/constraint"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/resource/quantity"
	"github.com/allot-scheduler/allot/internal/text/diag"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// reader fills a scenario.
type reader struct {
	*Scenario
	directory  string
	report     *diag.Report
	source     policyfile.Source // of every policy, but for its path
	namespaces map[string]namespace
	policies   map[string]*policy.Policy // by path
	// builders make the nodes and the jobs, once all entries have been counted against the limits.
	builders      []func()
	roles, tasks  int // of all jobs
	resourceNames map[string]bool
	asked         map[resource.ID]float64
	dated         []datedArrival
	warned        map[string]bool
	ownGroups     map[string][]string // by user
	// isNodeLabel has the keys of all nodes' labels, from when the first job needs them.
	isNodeLabel map[string]bool
	// These two are nil unless the scenario names a ResourceManager's answers.
	history *history
	site    *hadoop.Site
}

// datedArrival is an arrival that a table gives as a date. The earliest date of all is the start of the run.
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
		document.Errorf(`this is a policy, not a scenario: ` +
			`name it under "queues" in a scenario, or give it to allot check`)
		return nil
	}
	r := &reader{
		Scenario: &Scenario{Names: resource.NewNames()}, directory: filepath.Dir(path), report: report,
		namespaces: map[string]namespace{}, asked: map[resource.ID]float64{}, warned: map[string]bool{},
		policies: map[string]*policy.Policy{}, resourceNames: map[string]bool{}, ownGroups: map[string][]string{},
	}
	r.read(document)
	for i, build := range r.builders {
		r.builders[i] = nil // so that the entry as written can be collected
		if !report.Stopped() {
			build()
		}
	}
	if r.history != nil && !failed() {
		r.addApps()
	}
	// References into a scenario with holes in it would only raise errors that follow from the holes.
	if !failed() {
		r.settleDates()
		if r.Policy == nil {
			r.Policy = impliedPolicy(r.Jobs, report)
		}
	}
	if !failed() {
		r.placeApps("").warn(report)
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
	r.source.Settings = r.file(fields.Get("settings"))
	r.source.ResourceNames = fields.Get("resourceNames").TextMap()
	if err := r.source.CheckResourceNames(); err != nil {
		fields.Get("resourceNames").Errorf("%v", err)
	}
	nodes, jobs := fields.Get("nodes").List(), fields.Require("jobs").List()
	r.source.SharesNames = slices.ContainsFunc(slices.Concat(nodes, jobs), func(entry yamlfile.Value) bool {
		return entry.Has(yarnNodesKey) || entry.Has(yarnAppsKey)
	})
	r.Policy = r.readPolicy(fields.Get("queues"))
	if r.Policy != nil {
		r.PolicyPath = r.file(fields.Get("queues"))
	}
	if r.source.Settings != "" && !fields.Get("queues").Present() {
		fields.Get("settings").Errorf(`"settings" needs a policy of YARN's under "queues"`)
	}
	readEach(fields.Get("namespaces").Entries(), r.readNamespace)
	r.Until = yamlfile.Parsed(fields.Get("until"), Forever, quantity.ParseTime)
	r.KnownDurations = fields.Get("knownDurations").Float(0, 1, 1000)
	readEach(nodes, r.readNodes)
	readEach(jobs, r.countJob)
	readEach(jobs, r.readJobs)
	readEach(fields.Get("events").List(), r.readEvent)
	readEach(fields.Get("expect").List(), r.readExpectation)
}

// readEach reads values until the reading stops.
func readEach(values []yamlfile.Value, read func(yamlfile.Value)) {
	for _, v := range values {
		if v.Stopped() {
			return
		}
		read(v)
	}
}

func (r *reader) readPolicy(v yamlfile.Value) *policy.Policy {
	source := r.source
	source.Path = r.file(v)
	if _, known := r.policies[source.Path]; !known && source.Path != "" {
		v.Spend(policyLimit, 1)
		r.policies[source.Path] = policyfile.Read(source, r.report)
	}
	return r.policies[source.Path]
}

type namespace struct {
	labels map[string]string
	quota  *policy.NamespaceQuota
}

func (r *reader) readNamespace(v yamlfile.Value) {
	fields := v.Fields()
	defer fields.Close()
	annotated := constraint.ReadNamespace(fields.Get("annotations").TextMap(), nil)
	for _, fault := range annotated.Faults {
		fields.Get("annotations").Warnf("%s", fault)
	}
	labels := map[string]string{v1.LabelMetadataName: v.Name()}
	maps.Copy(labels, fields.Get("labels").TextMap())
	r.namespaces[v.Name()] = namespace{labels, annotated.Quota}
}

// file returns the path that a value names, which is relative to the scenario, or "" if it names none.
func (r *reader) file(v yamlfile.Value) string {
	path := v.Text("")
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.directory, path)
}

// warnOnce gives a warning at the first place that calls for it, and at no other place.
func (r *reader) warnOnce(at diag.Place, message string) {
	if !r.warned[message] {
		r.warned[message] = true
		r.report.Warnf(at, "%s", message)
	}
}

// joinWords lists the choices of a key for a message.
func joinWords[T ~string](choices []T) string {
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	return strings.Join(words, ", ")
}

func (r *reader) settleDates() {
	var start time.Time
	for i, d := range r.dated {
		if i == 0 || d.date.Before(start) {
			start = d.date
		}
	}
	for _, d := range r.dated {
		*d.arrival = d.date.Sub(start)
		if *d.arrival > quantity.MaxTime {
			r.report.Errorf(d.at, "this date is more than 100 years after the earliest, %s",
				start.Format(time.DateOnly))
		}
	}
}
