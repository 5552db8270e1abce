// Package policytest is what the tests of every dialect share.
package policytest

import (
	"cmp"
	"reflect"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/native"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// Read reads a policy from the file "policy", with "settings" if there is such a file. It never touches the disk.
// A policy that is read without errors must also survive conversion, and gain no warning by it.
func Read(t testing.TB, files map[string]string) (*policy.Policy, *diag.Report) {
	t.Helper()
	source, report := policyfile.Source{Path: "policy"}, &diag.Report{Files: diag.Memory(files)}
	if _, given := files["settings"]; given {
		source.Settings = "settings"
	}
	p := policyfile.Read(source, report)
	if (p == nil) == (report.Err() == nil) {
		t.Fatalf("got the policy %v with the error %v", p, report.Err())
	}
	if p != nil {
		ConvertsCleanly(t, p, report)
	}
	return p, report
}

// ReadText is [Read] for a policy that is a single file.
func ReadText(t testing.TB, text string) (*policy.Policy, *diag.Report) {
	t.Helper()
	return Read(t, map[string]string{"policy": text})
}

// MustRead is [Read] that fails the test on an error, though not on a warning.
func MustRead(t testing.TB, files map[string]string) *policy.Policy {
	t.Helper()
	p, report := Read(t, files)
	if p == nil {
		t.Fatalf("%v\nin:\n%s", report.Err(), files["policy"])
	}
	return p
}

// Find returns the queue at a path, which may leave out "root.". In a path, * stands for a parent's template, and **
// for its template of parents.
func Find(t testing.TB, p *policy.Policy, path string) *policy.Queue {
	t.Helper()
	queues := map[string]*policy.Queue{}
	var add func(path string, q *policy.Queue)
	add = func(path string, q *policy.Queue) {
		if q != nil {
			queues[path] = q
			add(path+".*", q.Template)
			add(path+".**", q.ParentTemplate)
		}
	}
	for path, q := range p.Queues() {
		add(path, q)
	}
	q := cmp.Or(queues[path], queues[policy.FullPath(path)])
	if q == nil {
		t.Fatalf("there is no queue or template %s", path)
	}
	return q
}

// ConvertsCleanly is [Convert] that also fails the test on a warning that the source's report lacks.
func ConvertsCleanly(t testing.TB, p *policy.Policy, source *diag.Report) {
	t.Helper()
	had := map[string]bool{}
	for _, w := range source.Warnings() {
		withoutRemark, _, _ := strings.Cut(w.Message, " (") // on the dialect
		had[withoutRemark] = true
	}
	text, report := convert(t, p)
	for _, w := range report.Warnings() {
		withoutRemark, _, _ := strings.Cut(w.Message, " (") // on other lines
		if !had[withoutRemark] {
			t.Errorf("the conversion has a new warning, %v:\n%s", w, text)
		}
	}
}

// Convert returns a policy in allot's own format. It fails the test unless that reads back to the same policy, and
// converts to the same text again.
func Convert(t testing.TB, p *policy.Policy) string {
	t.Helper()
	text, _ := convert(t, p)
	return text
}

func convert(t testing.TB, p *policy.Policy) (string, *diag.Report) {
	t.Helper()
	write := func(p *policy.Policy) string {
		var text strings.Builder
		if err := native.Write(&text, p); err != nil {
			t.Fatal(err)
		}
		return text.String()
	}
	text := write(p)
	report := &diag.Report{Files: diag.Memory(map[string]string{"converted": text})}
	again := policyfile.Read(policyfile.Source{Path: "converted"}, report)
	if again == nil {
		t.Fatalf("the conversion cannot be read: %v\n%s", report.Err(), text)
	}
	if where := difference(reflect.ValueOf(p), reflect.ValueOf(again), "policy"); where != "" {
		t.Fatalf("the conversion reads back with another %s:\n%s", where, text)
	}
	if second := write(again); second != text {
		t.Fatalf("the conversion\n%s\nconverts to\n%s", text, second)
	}
	return text, report
}

// difference returns where two values differ, or "". Places and the spelling of keys do not count, nor does what a leaf
// says about children.
func difference(a, b reflect.Value, where string) string {
	switch a.Kind() {
	case reflect.Pointer:
		if a.IsNil() != b.IsNil() {
			return where
		}
		if !a.IsNil() {
			return difference(a.Elem(), b.Elem(), where)
		}
	case reflect.Struct:
		if q, isQueue := reflect.TypeAssert[policy.Queue](a); isQueue && !q.Parent {
			other, _ := reflect.TypeAssert[policy.Queue](b)
			q.QueueOrder, q.ShareBy, q.CreateDepth = other.QueueOrder, other.ShareBy, other.CreateDepth
			a = reflect.ValueOf(q)
		}
		for i := range a.NumField() {
			if name := a.Type().Field(i).Name; name != "At" && name != "ImportedACLKey" {
				if found := difference(a.Field(i), b.Field(i), where+"."+name); found != "" {
					return found
				}
			}
		}
	case reflect.Slice:
		// No list of allowed pools means all, and an empty list none.
		if a.Len() != b.Len() || strings.HasSuffix(where, "Inherited.Pools") && a.IsNil() != b.IsNil() {
			return where
		}
		for i := range a.Len() {
			if found := difference(a.Index(i), b.Index(i), where); found != "" {
				return found
			}
		}
	default:
		bothEmpty := a.Kind() == reflect.Map && a.Len()+b.Len() == 0
		if !bothEmpty && !reflect.DeepEqual(a.Interface(), b.Interface()) {
			return where
		}
	}
	return ""
}
