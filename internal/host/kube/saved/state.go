// Package saved keeps, in one ConfigMap, the little that a new leader cannot read from pods and nodes: the last good
// policy, the queues and jobs that earlier policies have left behind, and the last good limits of namespaces.
package saved

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/native"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/text/diag"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// State is what a leader leaves to the next. The zero value is that of a first start.
type State struct {
	// Policy is the policy that was in force, or nil if that is not known.
	Policy    *policy.Policy
	Holdovers model.Holdovers
	// Namespaces has the amounts that were in force, by namespace and annotation, for when an annotation has a fault.
	Namespaces map[string]map[string]resource.Amounts
}

const (
	formatVersion = 1
	// maxStoredBytes is a little less than the 1 MiB that a ConfigMap holds.
	maxStoredBytes = 1<<20 - 1<<10
	// maxJSONBytes bounds the memory that reading a record takes.
	maxJSONBytes = 64 << 20
)

// record is the stored form of a state, which is compressed JSON. Policies and queues are in allot's own format, since
// every later release reads that.
type record struct {
	Version int    `json:"version"`
	Policy  string `json:"policy,omitempty"`
	// Draining has, by path, a policy whose only queue has the settings of a queue that drains.
	Draining   map[string]string                      `json:"draining,omitempty"`
	Jobs       []recordedJob                          `json:"jobs,omitempty"`
	Namespaces map[string]map[string]resource.Amounts `json:"namespaces,omitempty"`
}

type recordedJob struct {
	Job       string `json:"job"`
	Requested string `json:"requested,omitempty"`
	Queue     string `json:"queue"`
}

// encoder remembers the text of the last policy, which seldom changes and may be long.
type encoder struct {
	policy *policy.Policy
	text   string
}

// encode returns at most maxStoredBytes, and names what it has left out for that.
func (e *encoder) encode(s State) (data []byte, leftOut string, err error) {
	r, err := e.recordOf(s)
	if err != nil {
		return nil, "", err
	}
	data, fits := r.compress()
	for !fits {
		if len(r.Jobs) == 0 {
			r.Namespaces = nil
		}
		r.Jobs = r.Jobs[:len(r.Jobs)/2]
		r.dropUnusedQueues()
		data, fits = r.compress()
	}
	var omissions []string
	if r.Policy == "" {
		omissions = append(omissions, "the policy")
	}
	if lost := len(s.Holdovers.Jobs) - len(r.Jobs); lost > 0 {
		omissions = append(omissions, fmt.Sprintf("the queues of %d jobs", lost))
	}
	if len(r.Namespaces) < len(s.Namespaces) {
		omissions = append(omissions, "the limits of namespaces")
	}
	return data, strings.Join(omissions, " and "), nil
}

func (e *encoder) recordOf(s State) (r record, err error) {
	if s.Policy != e.policy {
		e.policy = s.Policy
		e.text = storableText(s.Policy)
	}
	r = record{Version: formatVersion, Policy: e.text, Draining: map[string]string{}, Namespaces: s.Namespaces}
	for path, settings := range s.Holdovers.Draining {
		r.Draining[path], err = writePolicy(policyAround(settings))
		if err != nil {
			return r, err
		}
	}
	for _, job := range s.Holdovers.Jobs {
		r.Jobs = append(r.Jobs, recordedJob{job.Job, job.Requested, job.Queue})
	}
	return r, nil
}

// storableText returns "" for a policy that is too large to be stored, or to be read back. A file that is compressed,
// or has aliases, can be far shorter than the policy that it stands for.
func storableText(p *policy.Policy) string {
	text, err := writePolicy(p)
	if err == nil {
		_, err = readPolicy("", text, (*policy.Policy).Validate)
	}
	alone := record{Version: formatVersion, Policy: text}
	if _, fits := alone.compress(); err != nil || !fits {
		return ""
	}
	return text
}

func (r *record) dropUnusedQueues() {
	used := map[string]string{}
	for _, job := range r.Jobs {
		for path := job.Queue; strings.Contains(path, "."); path, _ = policy.SplitPath(path) {
			if text, drains := r.Draining[path]; drains {
				used[path] = text
			}
		}
	}
	r.Draining = used
}

// compress also reports whether the record is small enough to be stored and read again.
func (r *record) compress() (data []byte, fits bool) {
	text, _ := json.Marshal(r) // strings cannot fail
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, _ = writer.Write(text) // nor can a write to memory
	_ = writer.Close()
	return compressed.Bytes(), len(text) <= maxJSONBytes && compressed.Len() <= maxStoredBytes
}

// decode returns all that it can read, also with an error.
func decode(data []byte) (s State, err error) {
	var r record
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return s, err
	}
	// Only a reading to the end checks the checksum.
	text, err := io.ReadAll(io.LimitReader(reader, maxJSONBytes))
	if err != nil {
		return s, err
	}
	err = json.Unmarshal(text, &r)
	if r.Version != formatVersion && r.Version != 0 {
		return s, fmt.Errorf("it is of version %d, and this release reads version %d", r.Version, formatVersion)
	} else if err != nil || r.Version == 0 {
		return s, errors.New("it is not a state that allot has saved")
	}
	if r.Policy != "" {
		s.Policy, err = readPolicy("the saved policy", r.Policy, (*policy.Policy).Validate)
	}
	s.Namespaces = r.Namespaces
	s.Holdovers.Draining = map[string]*policy.Queue{}
	for path, text := range r.Draining {
		p, queueErr := readPolicy(path, text, checkOneQueue)
		if queueErr != nil {
			err = cmp.Or(err, queueErr)
			continue
		}
		p.Root.Children[0].Draining = true
		s.Holdovers.Draining[path] = p.Root.Children[0]
	}
	for _, job := range r.Jobs {
		if strings.HasPrefix(job.Queue, policy.RootName+".") && strings.Count(job.Queue, ".") <= policy.MaxDepth+1 {
			holdover := model.Holdover{Job: job.Job, Requested: job.Requested, Queue: job.Queue}
			s.Holdovers.Jobs = append(s.Holdovers.Jobs, holdover)
		}
	}
	return s, err
}

func writePolicy(p *policy.Policy) (string, error) {
	var text strings.Builder
	err := native.Write(&text, p)
	return text.String(), err
}

func readPolicy(name, text string, check func(*policy.Policy, *diag.Report)) (*policy.Policy, error) {
	var report diag.Report
	document, ok := yamlfile.Parse(name, []byte(text), &report)
	if !ok {
		return nil, report.Err()
	}
	p := native.Read(document)
	if report.Err() == nil {
		check(p, &report)
	}
	if err := report.Err(); err != nil {
		return nil, err
	}
	return p, nil
}

func checkOneQueue(p *policy.Policy, report *diag.Report) {
	if len(p.Root.Children) != 1 {
		report.Errorf(p.Root.At, "it must have one queue")
	}
}

// policyAround returns a policy that has one queue without its children, and declares the pools that the queue names.
// The policy in force may have dropped those pools too.
func policyAround(settings *policy.Queue) *policy.Policy {
	q := *settings
	q.Name, q.Children = "draining", nil
	p := policy.New(policy.NewParent(policy.RootName, &q))
	p.Root.Submit, p.Root.OpenToNamesakes = policy.ACL{}, true // as a file that says nothing has it
	names := poolsOf(&q)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if name != "" {
			pool := policy.Pool{Name: name, Selector: map[string]string{"pool": ""}, Access: policy.Open}
			p.Pools = append(p.Pools, pool)
		}
	}
	return p
}

func poolsOf(q *policy.Queue) []string {
	if q == nil {
		return nil
	}
	return slices.Concat(policy.PoolsIn(q.Guarantee, q.Maximum), q.Pools, []string{q.DefaultPool},
		poolsOf(q.Template), poolsOf(q.ParentTemplate))
}

// SamePolicy reports whether two policies say the same, wherever they were read from.
func SamePolicy(a, b *policy.Policy) bool {
	textA, errA := writePolicy(a)
	textB, errB := writePolicy(b)
	return errA == nil && errB == nil && textA == textB
}
