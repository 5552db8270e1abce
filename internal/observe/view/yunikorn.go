package view

import (
	"math"
	"strings"

	"github.com/allot-scheduler/allot/internal/resource"
)

// InYuniKornUnits returns YuniKorn's name for a resource, and an amount as YuniKorn counts it. That is in whole
// numbers, so a part of a device is rounded up.
func InYuniKornUnits(name string, units float64) (string, int64) {
	amount := int64(math.Round(units * resource.PerUnit(name)))
	if resource.IsExtended(name) {
		amount = int64(math.Ceil(units))
	}
	if resource.Plain(name) == resource.CPUName {
		name = "vcore" + strings.TrimPrefix(name, resource.CPUName)
	}
	return name, amount
}
