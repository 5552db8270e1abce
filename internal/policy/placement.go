package policy

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/allot-scheduler/allot/internal/diag"
)

// The variables of a rule's queue.
const (
	RequestedVariable = "{requested}" // the queue that the task names
	NamespaceVariable = "{namespace}"
)

// Rule is one attempt to find a task's queue. Rules are tried in order, and the first that yields a leaf wins.
type Rule struct {
	At diag.Place
	// Queue is a path that may hold variables. A rule whose variable is empty is skipped.
	Queue string
	// Create allows a leaf that the policy does not declare, directly below a parent that it does.
	Create bool
	// Final makes the rule's failure the task's, so that a misspelt queue is reported and not replaced by a later rule's.
	Final bool
}

// Origin is what placement knows about a task.
type Origin struct {
	Requested string
	Namespace string
}

// Placer applies a policy's placement rules. Its answers depend on the policy and the origin alone.
type Placer struct {
	rules    []Rule
	declared map[string]declaredQueue // by lower-case path
}

type declaredQueue struct {
	path   string
	parent bool
}

// NewPlacer indexes the queues of p.
func NewPlacer(p *Policy) *Placer {
	placer := &Placer{rules: p.Placement, declared: map[string]declaredQueue{}}
	for path, q := range p.Queues() {
		placer.declared[strings.ToLower(path)] = declaredQueue{path, q.Parent}
	}
	return placer
}

// Place returns the full path of the leaf that takes a task, or says why none does. Letter case is ignored.
func (p *Placer) Place(o Origin) (string, error) {
	var firstFailure error
	for _, rule := range p.rules {
		name, applies := rule.expand(o)
		if !applies {
			continue
		}
		path, err := p.leaf(FullPath(name), rule.Create)
		if err == nil || rule.Final {
			return path, err
		}
		firstFailure = cmp.Or(firstFailure, err)
	}
	if o.Requested == "" || firstFailure == nil {
		return "", fmt.Errorf("it names no queue that a placement rule takes, and the policy has none for namespace %q", o.Namespace)
	}
	return "", firstFailure
}

// Nearest returns the deepest declared queue on the path that a task names. Tasks that run without a queue of their
// own are charged there, so that the limits above them go on counting them.
func (p *Placer) Nearest(o Origin) string {
	for path := FullPath(o.Requested); ; path, _ = SplitPath(path) {
		if q, found := p.declared[strings.ToLower(path)]; found {
			return q.path
		}
	}
}

func (r Rule) expand(o Origin) (name string, applies bool) {
	name = r.Queue
	if strings.Contains(name, NamespaceVariable) {
		if o.Namespace == "" {
			return "", false
		}
		name = strings.ReplaceAll(name, NamespaceVariable, o.Namespace)
	}
	if strings.Contains(name, RequestedVariable) {
		if o.Requested == "" {
			return "", false
		}
		// A full path needs no prefix from the rule.
		if isFullPath(o.Requested) && strings.HasSuffix(name, RequestedVariable) {
			return o.Requested, true
		}
		name = strings.ReplaceAll(name, RequestedVariable, o.Requested)
	}
	return name, true
}

func (p *Placer) leaf(path string, create bool) (string, error) {
	if q, found := p.declared[strings.ToLower(path)]; found {
		if q.parent {
			return "", fmt.Errorf("queue %q is a parent, and only leaves take work", q.path)
		}
		return q.path, nil
	}
	parentPath, name := SplitPath(strings.ToLower(path))
	parent := p.declared[parentPath]
	if !create || !parent.parent {
		return "", fmt.Errorf("queue %q is not in the policy", path)
	}
	if err := CheckName(name); err != nil {
		return "", err
	}
	return parent.path + "." + name, nil
}

// FullPath puts "root." before a name that lacks it.
func FullPath(name string) string {
	if isFullPath(name) {
		return name
	}
	return RootName + "." + name
}

func isFullPath(name string) bool {
	first, _, dotted := strings.Cut(name, ".")
	return dotted && strings.EqualFold(first, RootName)
}

// SplitPath separates a path's last name from its parent's path, which is empty for root.
func SplitPath(path string) (parent, name string) {
	dot := strings.LastIndexByte(path, '.')
	return path[:max(dot, 0)], path[dot+1:]
}
