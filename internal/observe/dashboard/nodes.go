package dashboard

import (
	"github.com/allot-scheduler/allot/internal/observe/view"
)

func (v *visit) nodes() (any, error) {
	return pageOf(v, view.SearchNodes(v.Cluster.Nodes, v.Param("search")))
}

func (v *visit) node() (any, error) {
	node, err := view.Find(v.Cluster.Nodes, "node", v.Param("name"))
	if err != nil {
		return nil, err
	}
	v.Title = node.Name
	pods, err := pageOf(v, node.Pods)
	return map[string]any{"Node": node, "Pods": pods}, err
}
