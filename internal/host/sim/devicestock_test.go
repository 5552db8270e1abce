package sim

import (
	"path"
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/audit"
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/gang"
	"github.com/allot-scheduler/allot/internal/host/loop"
)

var deviceKinds = []string{"large", "small"}

// deviceStock stands before an engine, and gives each task a claim on devices of the kind that the task is named after.
// So a node may have enough devices free by count, and still refuse a task.
type deviceStock struct {
	audit.Engine
	// claimsPerShelf is how many claims of one kind a node can meet.
	claimsPerShelf int
	holders        map[shelf][]string
	claims         map[string]*deviceClaim // by task
	refusals       int
}

// shelf is a node's devices of one kind.
type shelf struct{ node, kind string }

// stockDevices must come before a simulation's first event.
func stockDevices(s *simulation, claimsPerShelf int) *deviceStock {
	stock := &deviceStock{
		Engine: s.engine, claimsPerShelf: claimsPerShelf,
		holders: map[shelf][]string{}, claims: map[string]*deviceClaim{},
	}
	s.engine = stock
	s.loop = loop.New(stock)
	s.gangs = gang.NewManager(s.loop, gangHost{s})
	return stock
}

func (s *deviceStock) Submit(tasks ...model.Task) error {
	for i, t := range tasks {
		s.claims[t.ID] = &deviceClaim{stock: s, task: t.ID, shelf: shelf{kind: path.Base(t.ID)}}
		tasks[i].Claims = s.claims[t.ID]
	}
	return s.Engine.Submit(tasks...)
}

func (s *deviceStock) Remove(id string) {
	s.claims[id].Release()
	delete(s.claims, id)
	s.Engine.Remove(id)
}

// deviceClaim is a [model.Claims] in memory. Its shelf has no node while it has no devices.
type deviceClaim struct {
	stock *deviceStock
	task  string
	shelf
}

func (c *deviceClaim) Key() string { return c.kind }

func (c *deviceClaim) Holders(node string) []string { return c.stock.holders[shelf{node, c.kind}] }

func (c *deviceClaim) Refuses(node string, gone model.Gone) string {
	staying := 0
	for _, holder := range c.Holders(node) {
		if gone == nil || !gone(holder) {
			staying++
		}
	}
	if staying < c.stock.claimsPerShelf {
		return ""
	}
	c.stock.refusals++
	return "out of devices"
}

func (c *deviceClaim) Take(node string, _ model.Gone) {
	c.node = node
	c.stock.holders[c.shelf] = append(c.stock.holders[c.shelf], c.task)
}

func (c *deviceClaim) Release() {
	isOwn := func(holder string) bool { return holder == c.task }
	c.stock.holders[c.shelf] = slices.DeleteFunc(c.stock.holders[c.shelf], isOwn)
	c.node = ""
}
