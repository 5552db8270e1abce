package explain

import (
	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/resource"
)

// number rounds only the bytes that no short quantity can give.
func number(names *resource.Names, id resource.ID, value int64) string {
	name := names.Name(id)
	if text := names.Format(name, value); !resource.IsBytes(name) || len(text) <= len("10240Mi") {
		return text
	}
	return rough.Amount(name, float64(value))
}

// amount is a number with its resource.
func amount(names *resource.Names, id resource.ID, value int64) string {
	if id == resource.Pods {
		return rough.Count(int(value), "pod slot")
	}
	return number(names, id, value) + " " + rough.Resource(names.Name(id))
}
