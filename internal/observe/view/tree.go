package view

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Depth is 0 for root.
func (q *Queue) Depth() int { return strings.Count(q.Path, ".") }

// Name is the last part of the path.
func (q *Queue) Name() string {
	_, name := policy.SplitPath(q.Path)
	return name
}

// Subtree returns a queue and then all below it. The path may be in any letter case, and may lack "root.".
func (t *Tree) Subtree(path string) ([]Queue, error) {
	for _, full := range []string{path, policy.RootName + "." + path} {
		first := slices.IndexFunc(t.Queues, func(q Queue) bool { return strings.EqualFold(q.Path, full) })
		if first >= 0 {
			return firstSubtree(t.Queues[first:]), nil
		}
	}
	return nil, fmt.Errorf("%w queue %.200q", ErrUnknown, path)
}

// Children yields the subtree of each child of a subtree's first queue.
func Children(subtree []Queue) iter.Seq[[]Queue] {
	return func(yield func([]Queue) bool) {
		for rest := subtree[1:]; len(rest) > 0; {
			child := firstSubtree(rest)
			if !yield(child) {
				return
			}
			rest = rest[len(child):]
		}
	}
}

func firstSubtree(queues []Queue) []Queue {
	end := 1
	for end < len(queues) && IsWithin(queues[end].Path, queues[0].Path) {
		end++
	}
	return queues[:end]
}

// IsWithin reports whether a path is that of a queue, or of a queue below it.
func IsWithin(path, queue string) bool {
	rest, found := strings.CutPrefix(path, queue)
	return found && (rest == "" || rest[0] == '.')
}

// Topmost returns no more than so many queues, level by level. It is for whatever must stay bounded in a large tree.
func (t *Tree) Topmost(count int) []*Queue {
	queues := make([]*Queue, len(t.Queues))
	for i := range queues {
		queues[i] = &t.Queues[i]
	}
	slices.SortStableFunc(queues, func(a, b *Queue) int { return cmp.Compare(a.Depth(), b.Depth()) })
	return queues[:min(len(queues), count)]
}

// Resources returns the resources that nodes offer or queues are limited in, sorted by [InOrder]. It leaves out what
// pods ask for, since they can ask for any number of names.
func (t *Tree) Resources() []string {
	named := resource.Units{}
	maps.Copy(named, t.Capacity)
	for _, q := range t.Queues {
		maps.Copy(named, q.Guarantee)
		maps.Copy(named, q.Maximum)
	}
	return InOrder(named)
}

// CheckResource refuses a name that is not among [Tree.Resources].
func (t *Tree) CheckResource(name string) error {
	if known := t.Resources(); !slices.Contains(known, name) {
		return fmt.Errorf("%w resource %.200q: there are %s", ErrUnknown, name, strings.Join(known, ", "))
	}
	return nil
}

// InOrder returns the names of some amounts: CPU, memory and GPUs first, and pods last.
func InOrder(units resource.Units) []string {
	rank := func(name string) int {
		plain, _ := resource.SplitPool(name)
		if plain == resource.PodsName {
			return 1
		}
		return -1 - slices.Index([]string{resource.GPUName, resource.MemoryName, resource.CPUName}, plain)
	}
	names := units.Names()
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
	return names
}
