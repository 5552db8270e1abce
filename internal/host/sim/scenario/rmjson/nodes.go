package rmjson

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/allot-scheduler/allot/internal/text/diag"
)

// Node is a NodeManager, as of one download.
type Node struct {
	At diag.Place
	// ID is the host with a port. A NodeManager that restarts may get another port, and is then listed twice.
	ID, Host, Rack, State string
	// Label is its partition, or empty.
	Label string
	// Capacity is by YARN's name of the resource, and has no entries of 0.
	Capacity map[string]int64
}

// IsRunning reports whether the node takes new containers.
func (n *Node) IsRunning() bool { return n.State == "RUNNING" }

type nodeRecord struct {
	ID           text       `json:"id"`
	NodeHostName text       `json:"nodeHostName"`
	Rack         text       `json:"rack"`
	State        text       `json:"state"`
	NodeLabels   list[text] `json:"nodeLabels"`

	UsedMemoryMB          number `json:"usedMemoryMB"`
	AvailMemoryMB         number `json:"availMemoryMB"`
	UsedVirtualCores      number `json:"usedVirtualCores"`
	AvailableVirtualCores number `json:"availableVirtualCores"`

	TotalResource     optional[resourceRecord] `json:"totalResource"`
	UsedResource      optional[resourceRecord] `json:"usedResource"`
	AvailableResource optional[resourceRecord] `json:"availableResource"`
}

type resourceRecord struct {
	Memory               number                 `json:"memory"`
	VCores               number                 `json:"vCores"`
	ResourceInformations optional[resourceList] `json:"resourceInformations"`
}

type resourceList struct {
	ResourceInformation list[struct {
		Name  text   `json:"name"`
		Value number `json:"value"`
	}] `json:"resourceInformation"`
}

// ReadNodes returns the nodes of a file in the order of their IDs. Of several with one ID, it returns the last.
func ReadNodes(path string, report *diag.Report) []*Node {
	checkSizes([]string{path}, report)
	if report.Stopped() {
		return nil
	}
	byID := map[string]*Node{}
	readAnswers(path, nodeKind, report, func(at diag.Place, record *nodeRecord) {
		if err := record.check(); err != nil {
			report.Errorf(at, "%v", err)
			return
		}
		n := record.node(at)
		byID[n.ID] = n
	})
	return slices.SortedFunc(maps.Values(byID), func(a, b *Node) int { return cmp.Compare(a.ID, b.ID) })
}

func (r *nodeRecord) check() error {
	switch {
	case r.ID == "":
		return errors.New(`this node has no "id"`)
	case len(r.ID) > maxNameBytes || len(r.NodeHostName) > maxNameBytes:
		return fmt.Errorf("the name of node %.40q… is longer than %d bytes", r.ID, maxNameBytes)
	case r.State == "":
		return fmt.Errorf(`node %s has no "state"`, r.ID)
	case len(r.NodeLabels) > 1:
		return fmt.Errorf("node %s has %d labels, but YARN allows only one", r.ID, len(r.NodeLabels))
	case len(r.capacity()) > maxResources:
		return fmt.Errorf("node %s has more than %d resources", r.ID, maxResources)
	}
	return checkTexts(append([]text{r.Rack, r.State}, r.NodeLabels...)...)
}

func (r *nodeRecord) node(at diag.Place) *Node {
	host, _, _ := strings.Cut(string(r.ID), ":")
	n := &Node{
		At: at, ID: string(r.ID), Host: cmp.Or(string(r.NodeHostName), host), Rack: string(r.Rack),
		State: string(r.State), Capacity: r.capacity(),
	}
	if len(r.NodeLabels) > 0 {
		n.Label = labelOf(r.NodeLabels[0])
	}
	return n
}

// capacity adds up what is used and what is free where a release does not tell the total. Free cores may be negative.
func (r *nodeRecord) capacity() map[string]int64 {
	amounts := map[string]int64{}
	r.TotalResource.value.addTo(amounts)
	if amounts[Memory] <= 0 {
		clear(amounts)
		r.UsedResource.value.addTo(amounts)
		r.AvailableResource.value.addTo(amounts)
	}
	if amounts[Memory] <= 0 {
		amounts[Memory] = int64(r.UsedMemoryMB + r.AvailMemoryMB)
		amounts[Cores] = int64(r.UsedVirtualCores + r.AvailableVirtualCores)
	}
	maps.DeleteFunc(amounts, func(_ string, amount int64) bool { return amount <= 0 })
	return amounts
}

func (r resourceRecord) addTo(amounts map[string]int64) {
	amounts[Memory] += int64(r.Memory)
	amounts[Cores] += int64(r.VCores)
	for _, other := range r.ResourceInformations.value.ResourceInformation {
		if other.Name != Memory && other.Name != Cores {
			amounts[string(other.Name)] += int64(other.Value)
		}
	}
}
