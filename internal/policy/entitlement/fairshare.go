package entitlement

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/resource"
)

// FairShares divides a parent's share among the given children, in the resources that it shares on. With all children
// it gives the steady shares, and with the children that have jobs the instantaneous shares. Root has the cluster.
func (b *Bounds) FairShares(share resource.Amounts, children []*Bounds) []resource.Amounts {
	shares := make([]resource.Amounts, len(children))
	for i := range shares {
		shares[i] = resource.Amounts{}
	}
	parties := make([]Party, len(children))
	for name, total := range share {
		if on := b.settings.ShareOn; on != nil && !slices.Contains(on, resource.Plain(name)) {
			continue
		}
		for i, child := range children {
			parties[i] = child.PartyTo(name)
		}
		for i, amount := range Divide(total, parties) {
			shares[i][name] = amount
		}
	}
	return shares
}

// PartyTo returns the terms on which a queue takes part in the fair shares of a resource.
func (b *Bounds) PartyTo(name string) Party {
	p := Party{b.settings.Weight, b.Guarantee[name], resource.MaxTotal}
	if maximum, capped := b.Maximum[name]; capped {
		p.Maximum = maximum
	}
	if _, pool := resource.SplitPool(name); pool != "" && !b.settings.Parent && !b.settings.MayUse(pool) {
		p.Maximum = 0
	}
	return p
}
