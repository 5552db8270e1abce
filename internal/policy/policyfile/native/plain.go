package native

import (
	"time"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/text/yamlfile"
)

// keyed is a setting with its key. Lists of them serve both the reader and the writer.
type keyed[T any] struct {
	key   string
	value *T
}

// plainSettings are the settings that need nothing but their types to be read and written.
type plainSettings struct {
	switches  []keyed[bool]
	fractions []keyed[float64] // up to 1
	ratios    []keyed[float64]
	delays    []keyed[time.Duration]
}

// read returns the values that it has asked for, present or not.
func (s plainSettings) read(fields *yamlfile.Fields) (values []yamlfile.Value) {
	get := func(key string) yamlfile.Value {
		values = append(values, fields.Get(key))
		return values[len(values)-1]
	}
	for _, k := range s.switches {
		*k.value = get(k.key).Bool(*k.value)
	}
	for _, k := range s.fractions {
		*k.value = get(k.key).Float(*k.value, 0, 1)
	}
	for _, k := range s.ratios {
		*k.value = get(k.key).Float(*k.value, 0, policy.MaxWeight)
	}
	for _, k := range s.delays {
		*k.value = readDelay(get(k.key), *k.value)
	}
	return values
}

func (s plainSettings) write(m *mapping, usual plainSettings) {
	writeChanged(m, s.switches, usual.switches)
	writeChanged(m, s.fractions, usual.fractions)
	writeChanged(m, s.ratios, usual.ratios)
	writeChanged(m, s.delays, usual.delays)
}

func writeChanged[T comparable](m *mapping, settings, usual []keyed[T]) {
	for i, k := range settings {
		m.addIf(*k.value != *usual[i].value, k.key, *k.value)
	}
}
