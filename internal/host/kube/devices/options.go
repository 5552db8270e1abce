package devices

import (
	"fmt"
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/allot-scheduler/allot/internal/engine/model"
)

// Option is one way to meet all of a pod's claims and extended resources, with the most that it may cost.
type Option struct {
	// Claims has an entry for each claim, in their order.
	Claims []ClaimCost
	// Extended is the cost of the extended resources.
	Extended Cost

	picks []pick
}

// ClaimCost is one claim's part of an option.
type ClaimCost struct {
	Cost Cost
	// IsLocal is set if some of the devices have yet to be chosen, and will be those of a single node.
	IsLocal bool
}

// pick is one way to meet one request.
type pick struct {
	variant
	// claim is the index of the claim, or -1 for an extended resource.
	claim   int
	request string
	// alternatives has the names of those that are allowed, if the request lists any. asked has what they ask for.
	alternatives []string
	asked        []*request
}

func (p pick) or(other pick) pick {
	p.variant = p.variant.or(other.variant)
	p.alternatives, p.asked = slices.Concat(p.alternatives, other.alternatives), slices.Concat(p.asked, other.asked)
	return p
}

// Options returns the ways to meet some claims and extended resources, the preferred first. A claim that is allocated
// has one cost. There is at least one option, and at most [model.MaxOptions].
func (c *Catalog) Options(claims []*resourcev1.ResourceClaim, extended []Extended) []Option {
	var choices [][]pick // for each request
	fixed := Option{Claims: make([]ClaimCost, len(claims))}
	for i, claim := range claims {
		if claim.Status.Allocation != nil {
			fixed.Claims[i].Cost = c.CostOf(claim, claim.Status.Allocation)
			continue
		}
		for _, r := range claim.Spec.Devices.Requests {
			choices = append(choices, c.picksFor(i, &r))
		}
	}
	for _, e := range extended {
		choices = append(choices, c.picksForExtended(e))
	}
	choices = slices.DeleteFunc(choices, func(picks []pick) bool { return len(picks) == 0 })
	mergeDown(choices)
	options := []Option{fixed}
	for _, picks := range choices {
		var longer []Option
		for _, option := range options {
			for _, p := range picks {
				longer = append(longer, option.with(p))
			}
		}
		options = longer
	}
	return options
}

func (c *Catalog) picksFor(claim int, r *resourcev1.DeviceRequest) (picks []pick) {
	add := func(asked *request, alternatives ...string) {
		for _, v := range c.variantsOf(asked) {
			picks = append(picks, pick{v, claim, r.Name, alternatives, []*request{asked}})
		}
	}
	if r.Exactly != nil {
		add(r.Exactly)
	}
	for _, a := range r.FirstAvailable {
		add(&request{
			DeviceClassName: a.DeviceClassName, Selectors: a.Selectors, AllocationMode: a.AllocationMode,
			Count: a.Count, Capacity: a.Capacity,
		}, a.Name)
	}
	return picks
}

func (c *Catalog) picksForExtended(e Extended) []pick {
	asked := &request{DeviceClassName: e.Class, Count: e.Count}
	picks := c.picksFor(-1, &resourcev1.DeviceRequest{Name: e.Name, Exactly: asked})
	// A node with a device plugin meets the request under its own name, whatever the class counts as.
	plain := Pieces(e.Name, e.Count)
	isPlain := func(p pick) bool { return p.cost.Key() == plain.Key() }
	if !isImplicit(e.Name) && !slices.ContainsFunc(picks, isPlain) {
		picks = append(picks, pick{variant{cost: plain}, -1, e.Name, nil, []*request{asked}})
	}
	return picks
}

// mergeDown joins the least preferred picks into upper bounds, until their combinations are few enough.
func mergeDown(choices [][]pick) {
	for {
		combinations, longest := 1, 0
		for i, picks := range choices {
			combinations = min(combinations*len(picks), model.MaxOptions+1)
			if len(picks) >= len(choices[longest]) {
				longest = i
			}
		}
		if combinations <= model.MaxOptions {
			return
		}
		picks, last := choices[longest], len(choices[longest])-1
		picks[last-1] = picks[last-1].or(picks[last])
		choices[longest] = picks[:last]
	}
}

func (o Option) with(p pick) Option {
	o.picks = append(slices.Clip(o.picks), p)
	if p.claim < 0 {
		o.Extended = o.Extended.Plus(p.cost)
		return o
	}
	o.Claims = slices.Clone(o.Claims)
	own := &o.Claims[p.claim]
	own.Cost, own.IsLocal = own.Cost.Plus(p.cost), own.IsLocal || !p.isShared
	return o
}

// Key tells apart the options that pods with the same claims may have, now or under another catalog.
func (o *Option) Key() string {
	var key strings.Builder
	for _, claim := range o.Claims {
		fmt.Fprint(&key, claim.Cost.Key(), claim.IsLocal, ";")
	}
	for _, p := range o.picks {
		fmt.Fprint(&key, p.alternatives, p.kind, ";")
	}
	return key.String() + o.Extended.Key()
}

// Narrow returns the claim with an index, with only those alternatives that the option allows.
func (o *Option) Narrow(index int, claim *resourcev1.ResourceClaim) *resourcev1.ResourceClaim {
	for _, p := range o.picks {
		if p.claim == index && len(p.alternatives) > 0 {
			claim = Narrow(claim, p.request, p.alternatives)
		}
	}
	return claim
}

// Narrow returns a claim in which a request has only some of its alternatives, unless that would leave it none.
func Narrow(claim *resourcev1.ResourceClaim, request string, alternatives []string) *resourcev1.ResourceClaim {
	narrowed := *claim
	narrowed.Spec.Devices.Requests = slices.Clone(claim.Spec.Devices.Requests)
	isRuledOut := func(a resourcev1.DeviceSubRequest) bool { return !slices.Contains(alternatives, a.Name) }
	for i, r := range claim.Spec.Devices.Requests {
		if left := slices.DeleteFunc(slices.Clone(r.FirstAvailable), isRuledOut); r.Name == request && len(left) > 0 {
			narrowed.Spec.Devices.Requests[i].FirstAvailable = left
		}
	}
	return &narrowed
}

// Slices returns a pool as the allocator is to see it. The allocator takes the first devices that will do, whatever
// they cost, so the free devices of other kinds than the option's are left out.
func (o *Option) Slices(p *Pool, used Usage) []*resourcev1.ResourceSlice {
	if !slices.ContainsFunc(o.picks, func(p pick) bool { return p.kind != "" }) {
		return p.slices
	}
	inUse := used.devices()
	isHidden := func(d resourcev1.Device) bool {
		return p.byName[d.Name] != nil && !inUse.Has(d.Name) && !o.allows(p.byName[d.Name])
	}
	shown := make([]*resourcev1.ResourceSlice, len(p.slices))
	for i, slice := range p.slices {
		shown[i] = new(*slice)
		shown[i].Spec.Devices = slices.DeleteFunc(slices.Clone(slice.Spec.Devices), isHidden)
	}
	return shown
}

func (o *Option) allows(d *device) bool {
	for _, p := range o.picks {
		for _, r := range p.asked {
			isOfKind := p.kind == "" || d.costOf(d.consumedBy(r.Capacity)).Key() == p.kind
			if isOfKind && slices.Contains(d.classes, r.DeviceClassName) {
				return true
			}
		}
	}
	return false
}

// ClassesOf returns the classes that some claims ask for.
func ClassesOf(claims ...*resourcev1.ResourceClaim) (classes []string) {
	for _, claim := range claims {
		for _, r := range claim.Spec.Devices.Requests {
			if r.Exactly != nil {
				classes = append(classes, r.Exactly.DeviceClassName)
			}
			for _, alternative := range r.FirstAvailable {
				classes = append(classes, alternative.DeviceClassName)
			}
		}
	}
	slices.Sort(classes)
	return slices.Compact(classes)
}

// TakesAll reports whether a claim may ask for all the devices that match, whichever there are.
func TakesAll(claim *resourcev1.ResourceClaim) bool {
	isAll := func(a resourcev1.DeviceSubRequest) bool {
		return a.AllocationMode == resourcev1.DeviceAllocationModeAll
	}
	return slices.ContainsFunc(claim.Spec.Devices.Requests, func(r resourcev1.DeviceRequest) bool {
		return r.Exactly != nil && takesAll(r.Exactly) || slices.ContainsFunc(r.FirstAvailable, isAll)
	})
}
