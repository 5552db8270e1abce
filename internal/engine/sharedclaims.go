package engine

import (
	"slices"

	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/policy"
)

// shareClaims returns a gang in which only one member is charged for each shared claim, and in which the members that
// share the devices of one node require one node.
func shareClaims(gang []model.Task) []model.Task {
	sharesAny := func(t model.Task) bool { return len(t.Spec.SharedClaims) > 0 }
	if len(gang) == 1 || !slices.ContainsFunc(gang, sharesAny) {
		return gang
	}
	gang = slices.Clone(gang)
	isCharged := map[string]bool{}
	for i := range gang {
		t, own := &gang[i], gang[i].Spec.SharedClaims
		t.Spec, t.Fallbacks = withoutCharges(t.Spec, isCharged), slices.Clone(t.Fallbacks)
		for n, option := range t.Fallbacks {
			t.Fallbacks[n].Spec = withoutCharges(option.Spec, isCharged)
		}
		for _, claim := range own {
			isCharged[claim.Name] = isCharged[claim.Name] || claim.IsCharged
			if claim.IsLocal {
				together := model.Group{Name: "claim " + claim.Name, Required: policy.HostnameLabel}
				t.Topology = append(slices.Clip(t.Topology), together)
			}
		}
	}
	return gang
}

// withoutCharges returns a spec that is not charged for some of its shared claims.
func withoutCharges(spec *model.Spec, names map[string]bool) *model.Spec {
	for i, claim := range spec.SharedClaims {
		if !claim.IsCharged || !names[claim.Name] {
			continue
		}
		spec = new(*spec)
		spec.Request, spec.Surcharge = spec.Request.Sub(claim.Request), spec.Surcharge.Sub(claim.Surcharge)
		spec.SharedClaims = slices.Clone(spec.SharedClaims)
		spec.SharedClaims[i].IsCharged = false
	}
	return spec
}
