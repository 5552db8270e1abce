package engine_test

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/engine"
	"github.com/allot-scheduler/allot/internal/engine/audit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/resource"
)

var (
	rewrite    = flag.Bool("rewrite", false, "record the digest of the decisions anew")
	transcript = flag.String("transcript", "", "a file for the text behind the digest, to compare two commits by")
	scale      = flag.Int("digest-scale", 1, "how many times the usual number of clusters the digest covers")
)

const digestPath = "testdata/digest.txt"

// A change that is meant to alter no decision leaves the digest as it is. Any other change records it anew.
func TestDigestOfDecisionsIsAsRecorded(t *testing.T) {
	t.Parallel()
	if runtime.GOARCH != "amd64" {
		t.Skip("the digest is recorded on amd64, and other processors round shares differently")
	}
	hash := sha256.New()
	var out io.Writer = hash
	if *transcript != "" {
		file, err := os.Create(*transcript)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = file.Close() }()
		out = io.MultiWriter(hash, file)
	}
	recordClusters(t, out)
	digest := fmt.Sprintf("%x\n", hash.Sum(nil))
	if *rewrite {
		if err := os.WriteFile(digestPath, []byte(digest), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	recorded, err := os.ReadFile(digestPath)
	if err != nil || string(recorded) != digest {
		t.Errorf("the decisions have changed, to %sIf that is meant, run with -args -rewrite. %v", digest, err)
	}
}

func recordClusters(t *testing.T, out io.Writer) {
	for seed := range uint64(60 * *scale) {
		w := newWorld(seed)
		r := &recorder{Engine: engine.New(w.names, w.policy()), out: out}
		if seed%2 == 1 {
			r.devices = map[string]int{}
		}
		r.print("world", seed)
		if _, err := w.run(r, func() { r.askAbout(w) }); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
	for seed := range uint64(1000 * *scale) {
		_, err := runCrowd(seed, func(e audit.Engine) audit.Engine {
			r := &recorder{Engine: e.(*engine.Engine), out: out}
			r.print("crowd", seed)
			return r
		})
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

// recorder writes down all that an engine answers. It prints values without their names, which may change freely.
type recorder struct {
	*engine.Engine
	out   io.Writer
	steps int
	// devices counts the claimed devices of each node. If it is nil, no task claims one.
	devices map[string]int
}

func (r *recorder) print(values ...any) { _, _ = fmt.Fprintln(r.out, values...) }

func (r *recorder) Submit(gang ...model.Task) error {
	gang = slices.Clone(gang)
	for i, task := range gang {
		if r.devices != nil && crc32.ChecksumIEEE([]byte(task.ID))%8 == 0 {
			gang[i].Claims = &countedDevice{claimed: r.devices}
		}
	}
	return r.Engine.Submit(gang...)
}

func (r *recorder) Step(now time.Time, limit int) (model.Decisions, bool) {
	decided, more := r.Engine.Step(now, limit)
	deadline, _ := r.NextDeadline()
	r.print("step", now.UnixMicro(), decided, more, deadline.UnixMicro())
	for _, h := range r.Reservations() {
		r.print("reserved", h.Planned, h.Assignments, h.Tasks, h.Amounts, h.Expected.UnixMicro())
	}
	return decided, more
}

func (r *recorder) UpdateDemand() model.Waits {
	waits := r.Engine.UpdateDemand()
	for i, shared := range waits {
		wait := shared.Wait()
		wait.Expected = wait.Expected.UTC()
		r.print("waits", wait)
		if i%4 == 0 {
			r.inquire(wait.Task)
		}
	}
	for _, s := range r.QueueStatuses() {
		s.Settings, s.PastUse = nil, nil
		r.print("queue", s)
	}
	return waits
}

func (r *recorder) inquire(id string) {
	in, _ := r.Inquire(id)
	quota := in.Quota
	in.Budget = nil
	in.Quota, in.Expected, in.Ineligibility.Until = nil, in.Expected.UTC(), in.Ineligibility.Until.UTC()
	r.print("inquiry", in, quota, r.TimesOutAt(id).UnixMicro())
}

// askAbout makes the calls that the auditor does not follow.
func (r *recorder) askAbout(w *world) {
	r.steps++
	if r.steps%16 != 0 || len(w.placed) == 0 {
		return
	}
	first, last := w.placed[0], w.placed[len(w.placed)-1]
	r.ConfirmStart(last, w.now)
	r.RestoreTimeout(w.known[len(w.known)-1], w.now.Add(5*time.Second))
	r.print("growth", r.CheckGrowth([]model.Growth{
		{Task: first}, {Task: last, Granted: resource.Vector{}.With(resource.CPU, 1)},
	}))
	r.print("holdovers", r.Holdovers().Jobs, r.NamespaceRefusals())
}

// countedDevice is a claim to one of the two devices that each node has.
type countedDevice struct {
	claimed map[string]int
	node    string
}

func (d *countedDevice) Key() string { return "device" }

func (d *countedDevice) Refuses(node string, _ model.Gone) string {
	if d.claimed[node] >= 2 {
		return "no free device"
	}
	return ""
}

func (*countedDevice) Holders(string) []string { return nil }

func (d *countedDevice) Take(node string, _ model.Gone) {
	d.node = node
	d.claimed[node]++
}

func (d *countedDevice) Release() { d.claimed[d.node]-- }
