// Package preview runs a copy of a cluster forward under two policies, and compares what they come to.
package preview

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/allot-scheduler/allot/internal/host/kube/claims"
	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/policy"
)

// settling is how long a forecast goes on beyond the longest delay of its policies.
const settling = 5 * time.Minute

// Options says what to compare.
type Options struct {
	Present  Present
	Proposed *policy.Policy
}

// Run compares the two policies. It has no way to write to a cluster.
func Run(ctx context.Context, snapshot *Snapshot, o Options) (*Result, error) {
	present := trial{
		schedulerNames: o.Present.SchedulerNames, trustUserAnnotation: o.Present.TrustUserAnnotation,
		policy: o.Present.Policy, quiet: settling + max(longestDelay(o.Present.Policy), longestDelay(o.Proposed)),
	}
	proposed := present
	proposed.policy = o.Proposed
	if o.Present.Reloads {
		proposed.before = o.Present.Policy
	}
	var outcomes [2]*outcome
	var forecasts errgroup.Group
	for i, t := range []trial{present, proposed} {
		forecasts.Go(func() (err error) {
			outcomes[i], err = runForecast(ctx, snapshot, t)
			return err
		})
	}
	if err := forecasts.Wait(); err != nil {
		return nil, err
	}
	r := compare(snapshot, outcomes[0], outcomes[1])
	for _, pod := range snapshot.pods() {
		if o.Present.schedules(pod) {
			r.Pods++
		}
	}
	r.Present = o.Present.From
	r.Notes = notes(snapshot, o, r)
	// Refusals are told even if the present policy refuses alike, since an earlier release may have admitted the jobs.
	for _, refusal := range outcomes[1].refusals {
		r.Notes = append(r.Notes, "Under the proposed policy, some jobs can start no more pods: "+refusal)
	}
	return r, nil
}

// longestDelay returns the longest that a policy may put an eviction off.
func longestDelay(p *policy.Policy) time.Duration {
	longestOf := func(delays ...time.Duration) time.Duration {
		finite := slices.DeleteFunc(delays, func(d time.Duration) bool { return d == policy.Never })
		return min(slices.Max(append(finite, 0)), 24*time.Hour)
	}
	var longest time.Duration
	for _, q := range p.QueuesAndTemplates() {
		d := q.Preemption
		longest = longestOf(longest, d.GuaranteeDelay, d.FairShareDelay, d.WithinDelay, d.MaximumDelay, d.MinimumRun)
	}
	return longest + longestOf(p.Preemption.Warning, p.Preemption.BalanceWarning) + longestOf(p.Preemption.Round)
}

// notes says where the result may not hold.
func notes(snapshot *Snapshot, o Options, r *Result) []string {
	found := []string{}
	note := func(applies bool, format string, args ...any) {
		if applies {
			found = append(found, fmt.Sprintf(format, args...))
		}
	}
	var withVolumes, withDevices, ungrouped, placeholders int
	others := map[string]bool{}
	for _, pod := range snapshot.pods() {
		if usesDevices(pod) {
			withDevices++
		}
		if !o.Present.schedules(pod) {
			others[pod.Spec.SchedulerName] = true
			continue
		}
		if pod.Spec.NodeName == "" && claims.HasVolumes(pod) {
			withVolumes++
		}
		if snapshot.lacksGroupOf(pod) {
			ungrouped++
		}
		if isYuniKornPlaceholder(pod) {
			placeholders++
		}
	}
	for _, job := range r.FailedJobs {
		note(job.Under != UnderPresent, "The Job %s would fail and lose all its pods, since it counts evictions as "+
			"failures: see its backoffLimit and podFailurePolicy.", job.Job)
	}
	hasLifetimes := false
	for _, q := range o.Proposed.QueuesAndTemplates() {
		hasLifetimes = hasLifetimes || q.DefaultLifetime > 0 || q.MaxLifetime > 0
	}
	note(hasLifetimes, "The proposed policy gives jobs lifetimes. This preview covers only %s, so it does not show "+
		"the jobs that would be evicted later for their lifetimes.", rough.Seconds(r.Seconds))
	note(ungrouped > 0, "The PodGroups of %s are missing, so those cannot start here. To save them: "+
		"kubectl get podgroups --all-namespaces --output yaml", rough.Count(ungrouped, "pod"))
	note(placeholders > 0, "YuniKorn has %s, which count as members of their gangs. allot makes none.",
		rough.Count(placeholders, "placeholder pod"))
	note(r.Pods == 0, "No pod names the scheduler %s. The pods name %q: see --scheduler-name.",
		strings.Join(o.Present.SchedulerNames, " or "), slices.Sorted(maps.Keys(others)))
	note(withVolumes > 0, "Volumes are not judged, so any node is taken to provide them for %s.",
		rough.Count(withVolumes, "waiting pod"))
	note(withDevices > 0 && !snapshot.hasDevices(), "The DRA devices of %s are missing, so no queue counts them, and "+
		"any node is taken to provide them. To save them: kubectl get resourceslices,deviceclasses,resourceclaims "+
		"--all-namespaces --output yaml", rough.Count(withDevices, "pod"))
	note(len(snapshot.Unread) > 0, "You may not list %s, so those are left out.", strings.Join(snapshot.Unread, ", "))
	note(snapshot.lacksOwners(o.Present.SchedulerNames),
		"The owners of some pods are missing, so a queue, job or gang that is named on an owner is not seen.")
	note(o.Proposed.Preemption.DryRun,
		"The proposed policy is a dry run, and evicts nothing. Remove dryRun to see which pods it would evict.")
	return found
}
