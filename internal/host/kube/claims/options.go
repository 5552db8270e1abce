package claims

import (
	"fmt"
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/host/kube/devices"
)

// needs is the devices that a waiting pod asks for.
type needs struct {
	claims   []podClaim
	extended []devices.Extended
}

// choice is one way to meet a pod's needs, and what the pod is charged for it.
type choice struct {
	devices.Option
	// isFree says for each claim whether another pod pays for it.
	isFree []bool
	// isLocal is the same in all of a pod's choices, since the engine keeps a gang on one node under all or none.
	isLocal []bool
	charge  devices.Cost
	key     string
}

// choicesOf returns at least one choice for the pod with a key.
func (b *Broker) choicesOf(key string, n *needs) (choices []choice) {
	claims, isFree := make([]*resourcev1.ResourceClaim, len(n.claims)), make([]bool, len(n.claims))
	for i, c := range n.claims {
		claims[i] = b.claim(c.name)
		isFree[i] = b.isPaidFor(c.name, key)
		switch h := b.pending[c.name]; {
		case claims[i] == nil:
			claims[i] = &resourcev1.ResourceClaim{} // the pod is not ready
		case isFree[i] && h != nil && claims[i].Status.Allocation == nil:
			claims[i] = new(*claims[i])
			claims[i].Status.Allocation = h.allocation
		}
	}
	options, isLocal := b.catalog.Options(claims, n.extended), make([]bool, len(claims))
	for i := range claims {
		isLocal[i] = !slices.ContainsFunc(options, func(o devices.Option) bool { return !o.Claims[i].IsLocal })
	}
	for _, option := range options {
		c := choice{Option: option, isFree: isFree, isLocal: isLocal}
		c.charge, c.key = option.Extended, fmt.Sprint(option.Key(), isFree)
		for i, claim := range option.Claims {
			if !isFree[i] {
				c.charge = c.charge.Plus(claim.Cost)
			}
		}
		choices = append(choices, c)
	}
	return choices
}

func keyOf(choices []choice) string {
	var key strings.Builder
	for i := range choices {
		key.WriteString(choices[i].key + "|")
	}
	return key.String()
}

// isPaidFor reports whether a pod other than the one with a key has a claim, and will go on having it.
func (b *Broker) isPaidFor(name cache.ObjectName, key string) bool {
	for s := range b.takers[name] {
		if s.key != key {
			return true
		}
	}
	return b.hasLastingUser(name)
}

// isOnlyPlanned reports whether nothing but plans will go on having a claim.
func (b *Broker) isOnlyPlanned(name cache.ObjectName) bool {
	for s := range b.takers[name] {
		if !s.isPlan {
			return false
		}
	}
	return !b.hasLastingUser(name)
}

func (b *Broker) hasLastingUser(name cache.ObjectName) bool {
	return slices.ContainsFunc(b.claimUsers[name], func(p *boundPod) bool { return !p.isTerminating() })
}

// reviewSharers finds the waiting users of a claim that must now pay for it, or need not.
func (b *Broker) reviewSharers(name cache.ObjectName) {
	for s := range b.byName[claimName{name, true}] {
		i := slices.IndexFunc(s.claims, func(c podClaim) bool { return c.name == name })
		if s.taken == nil && s.options[0].isFree[i] != b.isPaidFor(name, s.key) {
			b.recounts.Insert(s.key)
		}
	}
}

func (b *Broker) countOf(n *needs, c *choice) *Count {
	if len(n.claims)+len(n.extended) == 0 {
		return nil
	}
	count := &Count{}
	for i, claim := range n.claims {
		if own := c.Claims[i]; claim.isOwn && !c.isFree[i] {
			count.add(own.Cost, b.Names)
		} else {
			shared := model.SharedClaim{Name: claim.name.String(), IsCharged: !c.isFree[i], IsLocal: c.isLocal[i]}
			count.addShared(shared, own.Cost, b.Names)
		}
	}
	count.add(c.Extended, b.Names)
	for _, e := range n.extended {
		count.replaced = append(count.replaced, b.Names.ID(e.Name))
	}
	return count
}

// option is a pod's claims under one choice. It implements the engine's Claims.
type option struct {
	set   *Set
	group *group
	choice
}

func (o *option) Key() string { return o.group.key }

func (o *option) Refuses(node string, gone model.Gone) string {
	return o.set.broker.refuses(o.group.key, node, gone)
}

func (o *option) Holders(node string) []string { return o.set.broker.holders(o.group.key, node) }

func (o *option) Take(node string, gone model.Gone) { o.set.take(o, node, gone) }

func (o *option) Release() { o.set.release() }

// Describe gives a task, whose spec has the pod's plain request, its claims and its options.
func (s *Set) Describe(task *model.Task) {
	plain := task.Spec
	for i, o := range s.options {
		described := model.Option{Spec: s.broker.countOf(&s.needs, &o.choice).Apply(plain), Claims: o}
		if i == 0 {
			task.Spec, task.Claims = described.Spec, described.Claims
		} else {
			task.Fallbacks = append(task.Fallbacks, described)
		}
	}
}

// Count returns what the pod's first option counts as. The set may be nil.
func (s *Set) Count() *Count {
	if s == nil {
		return nil
	}
	return s.broker.countOf(&s.needs, &s.options[0].choice)
}

// IsCountedAs reports whether the engine, which has started the pod, is sure to count it so.
func (s *Set) IsCountedAs(count *Count) bool {
	if s.taken == nil {
		return false
	}
	started := s.broker.countOf(&s.needs, &s.taken.choice)
	// The engine has decided which member of a gang pays for a shared claim.
	return started.Equal(count) && (started == nil || len(started.shared) == 0)
}
