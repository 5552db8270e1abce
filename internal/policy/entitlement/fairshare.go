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
		plain, pool := resource.SplitPool(name)
		if on := b.settings.ShareOn; on != nil && !slices.Contains(on, plain) {
			continue
		}
		for i, child := range children {
			parties[i] = Party{child.settings.Weight, child.Guarantee[name], resource.MaxTotal}
			if maximum, capped := child.Maximum[name]; capped {
				parties[i].Maximum = maximum
			}
			if pool != "" && !child.settings.Parent && !child.settings.MayUse(pool) {
				parties[i].Maximum = 0
			}
		}
		for i, amount := range Divide(total, parties) {
			shares[i][name] = amount
		}
	}
	return shares
}
