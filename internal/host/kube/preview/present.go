package preview

import (
	"context"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/allot-scheduler/allot/internal/host/kube/remote"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// Present is how a cluster is scheduled now.
type Present struct {
	Policy *policy.Policy
	// From says where the policy was found.
	From                string
	SchedulerNames      []string
	TrustUserAnnotation bool
	// Reloads is set if allot runs, and would be handed the new policy. Otherwise it would start with the new policy.
	Reloads bool
}

func (p *Present) schedules(pod *v1.Pod) bool {
	return slices.Contains(p.SchedulerNames, pod.Spec.SchedulerName) && !podutil.IsPodTerminal(pod)
}

// Assumed is what holds where no allot says otherwise. YuniKorn trusts the annotation, and so does allot's chart.
func Assumed() Present {
	return Present{SchedulerNames: []string{"allot", "yunikorn"}, TrustUserAnnotation: true}
}

// Ask has a running allot say how it schedules.
func Ask(ctx context.Context, allot *remote.Client) (Present, error) {
	const name = "the running allot's"
	text, err := allot.Policy(ctx)
	if err != nil {
		return Present{}, err
	}
	report := diag.Report{Files: diag.Memory(map[string]string{name: text})}
	p := policyfile.Read(policyfile.Source{Path: name}, &report)
	return Present{p, name, allot.About.SchedulerNames, allot.About.TrustUserAnnotation, true}, report.Err()
}

// Find takes the policy from the ConfigMaps of allot's chart or of YuniKorn. Of source it uses the resource names.
func (p *Present) Find(snapshot *Snapshot, source policyfile.Source, report *diag.Report) {
	files, names := policyfile.ConfigMap{}, []string{}
	for _, m := range snapshot.policyConfigMaps() {
		files.Override(m.Data, m.BinaryData)
		names = append(names, "configmap/"+m.Namespace+"/"+m.Name)
	}
	if len(names) == 0 {
		p.Policy = policy.PerNamespace()
		p.From = "taken to be a queue for each namespace, since none was found: see --present"
		return
	}
	p.Policy = policyfile.ReadConfigMap(names[len(names)-1], files, source, report)
	p.From = strings.Join(names, " and ")
}
