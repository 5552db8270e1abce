package dashboard

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/observe/view"
	"github.com/allot-scheduler/allot/internal/resource"
)

// present returns the resources of which there is some amount, in the order in which they are shown.
func present(units resource.Units) []string {
	return slices.DeleteFunc(view.InOrder(units), func(name string) bool { return units[name] == 0 })
}

// mainResources returns the resources that get a tile and a chart: all that are present but storage, huge pages and the
// count of pods. A pool's resource is among them only if no node outside a separate pool has it.
func mainResources(units resource.Units) []string {
	return slices.DeleteFunc(present(units), func(name string) bool {
		plain := resource.Plain(name)
		return plain == resource.PodsName || isStorage(name) || name != plain && units[plain] > 0
	})
}

// gaugedOn returns the resources in a node's row. Every node has storage, so that shows only where it is used.
func gaugedOn(node *view.Node) []string {
	return slices.DeleteFunc(present(node.Capacity), func(name string) bool {
		return isStorage(name) && node.Used[name]+node.Reserved[name] == 0
	})
}

func isStorage(name string) bool {
	return resource.Plain(name) != resource.MemoryName && resource.IsBytes(name)
}
