package saved

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(text string) *policy.Policy {
	return must(readPolicy("test", text, (*policy.Policy).Validate))
}

func roundTrip(t *testing.T, s State) (_ State, leftOut string) {
	t.Helper()
	data, leftOut, err := new(encoder).encode(s)
	if err != nil || len(data) >= 1<<20 {
		t.Fatalf("the record has %d bytes: %v", len(data), err)
	}
	return must(decode(data)), leftOut
}

func compressed(text string) []byte {
	var data bytes.Buffer
	writer := gzip.NewWriter(&data)
	must(writer.Write([]byte(text)))
	must(0, writer.Close())
	return data.Bytes()
}

func TestPolicyAndEachOfItsQueuesAreReadBack(t *testing.T) {
	policies := []*policy.Policy{parse(`
version: 1
pools: {fast: {selector: {disk: ssd}}, slow: {selector: {disk: hdd}}}
queues:
  a: {inPools: {fast: {maximum: {cpu: 4}}}, allowedPools: [fast, slow], defaultPool: slow}
  p: {maximum: 50%, template: {inPools: {slow: {maximum: {cpu: 1}}}}, queues: {b: {maxJobs: 2}}}`)}
	examples := []string{"queues.yaml", "yunikorn-queues.yaml", "fair-scheduler.xml", "capacity-scheduler.xml"}
	for _, name := range examples {
		var report diag.Report
		p := policyfile.Read(policyfile.Source{Path: filepath.Join("../../../../examples", name)}, &report)
		policies = append(policies, must(p, report.Err()))
	}
	for _, p := range policies {
		state := State{Policy: p, Holdovers: model.Holdovers{Draining: map[string]*policy.Queue{}}}
		for path, q := range p.Queues() {
			if path != policy.RootName {
				state.Holdovers.Draining[path] = q
				job := model.Holdover{Job: "team//" + path, Requested: q.Name, Queue: path}
				state.Holdovers.Jobs = append(state.Holdovers.Jobs, job)
			}
		}
		got, leftOut := roundTrip(t, state)
		if leftOut != "" || !SamePolicy(got.Policy, p) || !slices.Equal(got.Holdovers.Jobs, state.Holdovers.Jobs) {
			t.Errorf("%q is left out, and the state is %+v", leftOut, got)
		}
		for path, q := range state.Holdovers.Draining {
			read := got.Holdovers.Draining[path]
			if !read.Draining || read.Parent != q.Parent || !SamePolicy(policyAround(read), policyAround(q)) {
				t.Errorf("%s was\n%s\nand is\n%s", path,
					must(writePolicy(policyAround(q))), must(writePolicy(policyAround(read))))
			}
		}
	}
	if SamePolicy(policies[0], policies[1]) {
		t.Error("two policies that differ are the same")
	}
}

// Every later release must read this text.
func TestRecordOfVersion1IsRead(t *testing.T) {
	s := must(decode(compressed(`{"version": 1, "policy": "version: 1\nqueues: {b: {}}\n",
		"draining": {"root.a": "version: 1\nqueues: {draining: {maximum: {cpu: 2}}}\n"},
		"jobs": [{"job": "a/Job/etl", "requested": "a", "queue": "root.a"}]}`)))
	job := model.Holdover{Job: "a/Job/etl", Requested: "a", Queue: "root.a"}
	if s.Policy.Root.Children[0].Name != "b" || s.Holdovers.Draining["root.a"].Maximum.String() != "cpu=2" ||
		!slices.Equal(s.Holdovers.Jobs, []model.Holdover{job}) {
		t.Errorf("the state is %+v", s)
	}
}

func TestDamagedRecordGivesAnErrorAndWhatIsSound(t *testing.T) {
	sound := compressed(`{"version": 1, "policy": "version: 1"}`)
	flipped := slices.Clone(sound)
	flipped[len(flipped)-5]++
	for name, c := range map[string]struct {
		data      []byte
		hasPolicy bool
	}{
		"no gzip":         {[]byte("junk"), false},
		"cut short":       {sound[:len(sound)-4], false},
		"a bad checksum":  {flipped, false},
		"no JSON":         {compressed("junk"), false},
		"no version":      {compressed(`{"policy": "version: 1"}`), false},
		"a later version": {compressed(`{"version": 2, "policy": {}}`), false},
		"a bad policy":    {compressed(`{"version": 1, "policy": "version: 1\nqueus: {}"}`), false},
		"too long":        {compressed(strings.Repeat(" ", maxJSONBytes) + `{"version": 1}`), false},
		"a bad queue": {
			compressed(`{"version": 1, "policy": "version: 1",
				"draining": {"root.a": "version: 1"}, "jobs": [{"queue": "x"}]}`), true,
		},
	} {
		s, err := decode(c.data)
		if err == nil || (s.Policy != nil) != c.hasPolicy || len(s.Holdovers.Draining)+len(s.Holdovers.Jobs) > 0 {
			t.Errorf("%s gives %+v and %v", name, s, err)
		}
	}
}

// policyOfSize has random names, which compress little.
func policyOfSize(size int) *policy.Policy {
	var users []string
	for range size / len(rand.Text()+rand.Text()+",") {
		users = append(users, rand.Text()+rand.Text())
	}
	return parse("version: 1\nqueues: {a: {submit: {users: [" + strings.Join(users, ",") + "]}}}")
}

func TestRecordFitsAConfigMapAndSaysWhatItLacks(t *testing.T) {
	s := State{Policy: policyOfSize(1 << 20)}
	if got, leftOut := roundTrip(t, s); leftOut != "" || !SamePolicy(got.Policy, s.Policy) {
		t.Fatalf("with a policy that fills a ConfigMap, %q is left out", leftOut)
	}

	s.Holdovers.Draining = map[string]*policy.Queue{"root.first": policy.NewLeaf(""), "root.last": policy.NewLeaf("")}
	for range 30_000 {
		s.Holdovers.Jobs = append(s.Holdovers.Jobs, model.Holdover{Job: rand.Text(), Queue: "root.first"})
	}
	s.Holdovers.Jobs[len(s.Holdovers.Jobs)-1].Queue = "root.last"
	got, leftOut := roundTrip(t, s)
	kept := len(got.Holdovers.Jobs)
	if got.Policy == nil || kept == 0 || !slices.Equal(got.Holdovers.Jobs, s.Holdovers.Jobs[:kept]) ||
		len(got.Holdovers.Draining) != 1 || leftOut != fmt.Sprintf("the queues of %d jobs", 30_000-kept) {
		t.Errorf("%d jobs and %d queues are kept, and %q is left out", kept, len(got.Holdovers.Draining), leftOut)
	}

	s.Policy = policyOfSize(2 << 20)
	got, leftOut = roundTrip(t, s)
	if got.Policy != nil || len(got.Holdovers.Jobs) != 30_000 || leftOut != "the policy" {
		t.Errorf("%d jobs are kept, and %q is left out", len(got.Holdovers.Jobs), leftOut)
	}
}
