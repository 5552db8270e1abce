package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot-scheduler/allot/internal/host/kube/keys"
	"github.com/allot-scheduler/allot/internal/host/kube/preview"
	"github.com/allot-scheduler/allot/internal/host/kube/remote"
	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/policy/policyfile"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

const maxPodsShown = 20

// previewing is one run of allot preview.
type previewing struct {
	*target
	cmd                   *cobra.Command
	files, schedulerNames []string
	present               policyfile.Source
	trustsUsers           bool
}

func newPreviewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "preview POLICY",
		Short: "Show what a new policy would do to a cluster, without applying it",
		Long: `Show what a new policy would do to a cluster, without applying it.

The command reads the cluster, or a saved copy, and simulates it twice: under the present policy
and under the proposed one.

` + dialects,
		Example: "  allot preview queues.yaml\n  " + preview.SaveCommand + " > cluster.yaml\n" +
			"  allot preview queues.yaml --from cluster.yaml --present old.yaml",
		Args: oneFile("policy"),
	}
	p := &previewing{target: addTarget(cmd), cmd: cmd}
	read := addPolicyReading(cmd)
	show := addOutput(cmd, "table")
	flags := cmd.Flags()
	flags.StringArrayVar(&p.files, "from", nil,
		"read the cluster from this `file` of kubectl's YAML or JSON output; may be repeated")
	flags.StringVar(&p.present.Path, "present", "",
		"the present policy's `file` (default: the running allot's policy, or the chart's or YuniKorn's ConfigMap)")
	flags.StringVar(&p.present.Settings, "present-settings", "", "the yarn-site.xml `file` that goes with --present")
	flags.StringSliceVar(&p.schedulerNames, "scheduler-name", nil,
		"the scheduler `names` whose pods are in the queues (default: the running allot's, or allot,yunikorn)")
	flags.BoolVar(&p.trustsUsers, "trust-user-annotation", false,
		"take a pod's user from "+keys.UserAnnotation+" (default: as the running allot does, or true)")
	for _, live := range []string{"kubeconfig", "context", "allot-namespace"} {
		cmd.MarkFlagsMutuallyExclusive("from", live)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if p.present.Settings != "" && p.present.Path == "" {
			return errors.New("--present-settings needs --present")
		}
		p.present.ResourceNames, _ = flags.GetStringToString("resource-name") // it is a flag of that type
		proposed, err := read(args[0])
		if err != nil {
			return err
		}
		snapshot, err := p.snapshot(cmd.Context())
		if err != nil {
			return err
		}
		present, err := p.findPresent(cmd.Context(), snapshot)
		if err != nil {
			return err
		}
		result, err := preview.Run(cmd.Context(), snapshot, preview.Options{Present: present, Proposed: proposed})
		if err != nil {
			return err
		}
		return show(result, func() string { return describePreview(result) })
	}
	return cmd
}

func (p *previewing) snapshot(ctx context.Context) (*preview.Snapshot, error) {
	if len(p.files) > 0 {
		var report diag.Report
		snapshot := preview.ReadFiles(p.files, &report)
		return snapshot, report.Err()
	}
	cluster, err := p.Load()
	if err != nil {
		return nil, err
	}
	return preview.TakeSnapshot(ctx, cluster)
}

func (p *previewing) askAllot(ctx context.Context) (preview.Present, error) {
	allot, err := p.allot(ctx)
	if err != nil {
		return preview.Present{}, err
	}
	return preview.Ask(ctx, allot)
}

func (p *previewing) findPresent(ctx context.Context, snapshot *preview.Snapshot) (present preview.Present, err error) {
	if len(p.files) == 0 || p.server != "" {
		present, err = p.askAllot(ctx)
	}
	if err != nil && p.server != "" {
		return present, err
	}
	if err != nil && !errors.Is(err, remote.ErrNotFound) {
		p.cmd.PrintErrln(printable("warning: cannot ask the running allot, so the preview ignores it: " + err.Error()))
	}
	if present.Policy == nil {
		present = preview.Assumed()
	}
	if p.cmd.Flags().Changed("scheduler-name") {
		present.SchedulerNames = p.schedulerNames
	}
	if p.cmd.Flags().Changed("trust-user-annotation") {
		present.TrustUserAnnotation = p.trustsUsers
	}
	var report diag.Report
	if p.present.Path != "" {
		present.Policy = policyfile.Read(p.present, &report)
		present.From = p.present.Path
	} else if present.Policy == nil {
		present.Find(snapshot, p.present, &report)
	}
	return present, report.Err()
}

func describePreview(r *preview.Result) string {
	text := oneLine(fmt.Sprintf("%s on %s, as of %s and run forward for %s. The present policy is %s.",
		rough.Count(r.Pods, "pod"), rough.Count(r.Nodes, "node"),
		r.At.UTC().Format(time.RFC3339), rough.Seconds(r.Seconds), r.Present)) + "\n\n"
	var evictions, starts, stranded [][]string
	for _, e := range r.Evictions {
		after := rough.Seconds(math.Round(e.After))
		evictions = append(evictions, []string{e.Pod, string(e.Under), e.Queue, after, e.Rule, rough.List(e.For, 2)})
	}
	for _, s := range r.Starts {
		starts = append(starts, []string{s.Pod, string(s.Under), s.Queue, s.Node})
	}
	for _, s := range r.Stranded {
		if s.Replacement {
			s.Pod = "the replacement of " + s.Pod
		}
		stranded = append(stranded, []string{s.Pod, s.Message})
	}
	text += describeChanges(r.Queues) +
		describePods("No pod would be evicted.", evictions,
			"WOULD BE EVICTED", "UNDER", "QUEUE", "AFTER", "RULE", "FOR") +
		describePods("No waiting pod would start.", starts, "WOULD START", "UNDER", "QUEUE", "NODE") +
		describePods("", stranded, "COULD NO LONGER START", "BECAUSE")
	paragraphs := []string{text}
	for _, note := range r.Notes {
		paragraphs = append(paragraphs, oneLine(note)+"\n")
	}
	return strings.Join(paragraphs, "\n")
}

func describeChanges(queues []preview.Queue) string {
	rows := [][]string{{"QUEUE", "RESOURCE", "USED", "CHANGE", "GUARANTEE", "MAXIMUM", "DEMAND"}}
	for _, q := range queues {
		rows = append(rows, changeRows(q)...)
	}
	if len(rows) == 1 {
		return "No queue would gain or lose, and demand would stay as it is.\n"
	}
	return columns(rows)
}

// changeRows has a row for each resource in which a queue differs. A queue that comes, goes or changes its state has
// at least one row.
func changeRows(q preview.Queue) (rows [][]string) {
	before, after := cmp.Or(q.Present, &view.Queue{}), cmp.Or(q.Proposed, &view.Queue{})
	name := q.Queue
	switch {
	case q.Present == nil:
		name += " (new)"
	case q.Proposed == nil:
		name += " (gone)"
	case before.State != after.State:
		name += " (" + after.State + ")"
	}
	isNews := name != q.Queue
	resources := namedIn(before.Used, after.Used, q.DemandChange,
		before.Guarantee, after.Guarantee, before.Maximum, after.Maximum)
	for _, of := range resources {
		differs := false
		both := func(before, after resource.Units, absent string) string {
			was, is := cmp.Or(cell(before, of), absent), cmp.Or(cell(after, of), absent)
			if was == is && before[of] == after[of] {
				return was
			}
			differs = true
			return was + " -> " + is
		}
		row := []string{
			name, of, both(before.Used, after.Used, "0"), signed(q.UsedChange, of),
			both(before.Guarantee, after.Guarantee, "-"),
			both(before.Maximum, after.Maximum, "-"),
			both(before.Demand, after.Demand, "0"),
		}
		if differs || isNews && len(rows) == 0 {
			rows = append(rows, row)
			name = " "
		}
	}
	return rows
}

func signed(change resource.Units, name string) string {
	if change[name] < 0 {
		return "-" + rough.Amount(name, -change[name])
	}
	return strings.TrimSuffix("+"+cell(change, name), "+")
}

func describePods(otherwise string, rows [][]string, header ...string) string {
	switch {
	case len(rows) > 0:
		return "\n" + firstRows(header, rows, maxPodsShown, "pod")
	case otherwise != "":
		return "\n" + otherwise + "\n"
	}
	return ""
}
