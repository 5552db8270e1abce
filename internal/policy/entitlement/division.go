package entitlement

import (
	"math"

	"github.com/allot-scheduler/allot/internal/resource"
)

// Division is [Divide] for parties that change one by one. It counts the parties that have the same terms together, so
// it costs by the distinct terms. Its zero value has no parties.
type Division struct {
	parties []Party
	kinds   []alikeParties
	indexOf map[Party]int // among the kinds
	divider divider

	total     int64
	multiple  float64
	isDivided bool
}

// Set gives the party with some number its terms. The zero Party takes no part.
func (d *Division) Set(number int, p Party) {
	if number >= len(d.parties) {
		d.parties = append(d.parties, make([]Party, number+1-len(d.parties))...)
	}
	if d.parties[number] == p {
		return
	}
	d.count(d.parties[number], -1)
	d.count(p, 1)
	d.parties[number], d.isDivided = p, false
}

func (d *Division) count(p Party, delta float64) {
	if p == (Party{}) {
		return
	}
	if d.indexOf == nil {
		d.indexOf = map[Party]int{}
	}
	i, isKnown := d.indexOf[p]
	if !isKnown {
		i = len(d.kinds)
		d.indexOf[p], d.kinds = i, append(d.kinds, alikeParties{Party: p})
	}
	d.kinds[i].count += delta
	if d.kinds[i].count > 0 {
		return
	}
	last := len(d.kinds) - 1
	d.kinds[i], d.indexOf[d.kinds[last].Party] = d.kinds[last], i
	d.kinds = d.kinds[:last]
	delete(d.indexOf, p)
}

// Divide shares out a total, unless it has done so already for these parties.
func (d *Division) Divide(total int64) {
	if d.isDivided && d.total == total {
		return
	}
	d.divider.reset()
	for _, kind := range d.kinds {
		d.divider.add(kind.Party, kind.count)
	}
	d.total, d.multiple, d.isDivided = total, d.divider.multiple(total), true
}

// Share returns a party's part of the last total.
func (d *Division) Share(number int) int64 {
	if number >= len(d.parties) {
		return 0
	}
	return d.parties[number].shareAt(d.multiple)
}

// Shared returns the sum of the shares.
func (d *Division) Shared() int64 { return d.sumAt(d.multiple) }

// Least returns what the parties get of any total.
func (d *Division) Least() int64 { return d.sumAt(0) }

// Most returns all that the parties could take.
func (d *Division) Most() int64 { return d.sumAt(math.MaxFloat32) }

// sumAt stays below [resource.MaxTotal].
func (d *Division) sumAt(multiple float64) (sum int64) {
	for i := range d.kinds {
		share, count := d.kinds[i].shareAt(multiple), int64(d.kinds[i].count)
		if float64(share)*float64(count) >= float64(resource.MaxTotal-sum) {
			return resource.MaxTotal - 1
		}
		sum += share * count
	}
	return min(sum, resource.MaxTotal-1)
}
