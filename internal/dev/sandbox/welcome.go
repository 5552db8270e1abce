package sandbox

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"text/template"
)

// welcome is what a launch prints once the sandbox is ready. A policy of the user's own may have no queue for the
// namespace default, so the welcome then suggests no Job.
var welcome = template.Must(template.New("").Funcs(template.FuncMap{"quote": shellWord}).Parse(`
The sandbox is ready, with {{.DescribeNodes}}.
{{- if not .NoDemo}} Three teams are competing for them.{{end}}
In another terminal, try:

  export KUBECONFIG={{quote .Kubeconfig}}
  kubectl get nodes
{{- if .NoScheduler}}
  allot serve --scheduler-name allot,default-scheduler
{{- end}}
{{- if not .OwnPolicy}}
  kubectl create job hello --image busybox -- sleep 5
{{- end}}
{{- if not (or .OwnPolicy .NoScheduler)}}
  kubectl apply -f examples/job.yaml    # from allot's source: six pods, and a queue that admits two
{{- if .DRANodes}}
  kubectl apply -f examples/devices.yaml    # claims for GPUs and for parts of them, under a maximum of 8
{{- end}}
{{- end}}
  kubectl get pods --all-namespaces --output wide
  kubectl get events --all-namespaces --field-selector reason=FailedScheduling
{{- if not .NoScheduler}}
  allot queues
{{- if not .NoDemo}}
  allot explain job/builds --namespace ci
{{- end}}

The policy is {{.Queues}}. Edits to it take effect in about a second.
The dashboard is at {{.URL}}/
{{- else}}

{{- end}}
{{- if .LacksAllot}}
There is no allot on the PATH. In allot's source, type "go run ./cmd/allot" in its place.
{{- end}}
Kubernetes's logs are in {{.Directory}}. Ctrl-C stops the sandbox and removes them.

`))

// DescribeNodes lists the kinds of node that the sandbox has, as in "4 CPU nodes and 1 GPU node".
func (l *launch) DescribeNodes() string {
	var kinds []string
	add := func(count uint, kind string) {
		if count == 1 {
			kinds = append(kinds, fmt.Sprintf("1 %s node", kind))
		} else if count > 1 {
			kinds = append(kinds, fmt.Sprintf("%d %s nodes", count, kind))
		}
	}
	add(l.Nodes, "CPU")
	add(l.GPUNodes, "GPU")
	add(l.DRANodes, "DRA")
	return cmp.Or(strings.Join(kinds, " and "), "no nodes")
}

// LacksAllot reports whether the allot commands of the welcome would not be found, as after "go run".
func (*launch) LacksAllot() bool {
	_, err := exec.LookPath("allot")
	return err != nil
}

// shellWord quotes a path, if it needs that to be pasted into a shell.
func shellWord(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if strings.Trim(strings.ToLower(path), "abcdefghijklmnopqrstuvwxyz0123456789/._-") == "" {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
