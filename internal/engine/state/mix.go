package state

import (
	"cmp"
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/resource"
)

// Mix is what the cluster's tasks with GPUs ask for, running and waiting alike. Nothing of it has to outlast a restart.
type Mix struct {
	// Common is the few sizes that ask for most GPUs, as of the last [Mix.Refresh].
	Common []CommonSize

	names          *resource.Names
	isGPU          []bool // by resource
	sizes          map[sizeKey]*sizeSum
	tasks, changes int
}

// CommonSize is the mean of the tasks that are about one size.
type CommonSize struct {
	Resource          resource.ID
	GPUs, CPU, Memory float64
	// Weight is their part of what all common sizes ask of the resource.
	Weight float64
}

// sizeKey is equal for requests of the same GPUs, with CPU and memory within a factor of √2.
type sizeKey struct {
	resource    resource.ID
	gpus        int64
	cpu, memory int
}

func (k sizeKey) compare(other sizeKey) int {
	return cmp.Or(cmp.Compare(k.gpus, other.gpus), cmp.Compare(k.cpu, other.cpu), cmp.Compare(k.memory, other.memory),
		cmp.Compare(k.resource, other.resource))
}

type sizeSum struct {
	sizeKey
	tasks       int
	cpu, memory float64
}

const (
	// maxCommonSizes is for each kind of GPU. More of them cost time, and pack no better.
	maxCommonSizes = 16
	// The mix is worked out anew once the tasks that have come and gone are this fraction of all.
	refreshFraction = 1.0 / 8
)

// gpusIn yields the resources of an amount that are GPUs of any kind.
func (m *Mix) gpusIn(amount *resource.Vector, yield func(resource.ID, int64)) {
	for id, count := range amount.All() {
		for int(id) >= len(m.isGPU) {
			m.isGPU = append(m.isGPU, resource.IsGPU(m.names.Name(resource.ID(len(m.isGPU)))))
		}
		if m.isGPU[id] {
			yield(id, count)
		}
	}
}

// HasGPUs reports whether an amount has GPUs of any kind.
func (m *Mix) HasGPUs(amount *resource.Vector) (has bool) {
	m.gpusIn(amount, func(resource.ID, int64) { has = true })
	return has
}

func sizeOf(amount *resource.Vector, gpu resource.ID) sizeKey {
	halfOctaves := func(id resource.ID) int { return int(2 * math.Log2(float64(amount.Get(id)+1))) }
	return sizeKey{gpu, amount.Get(gpu), halfOctaves(resource.CPU), halfOctaves(resource.Memory)}
}

// count adds a task's request, or with a delta of -1 takes it out.
func (m *Mix) count(request *resource.Vector, delta int) {
	m.gpusIn(request, func(gpu resource.ID, _ int64) {
		key := sizeOf(request, gpu)
		sum := m.sizes[key]
		if sum == nil {
			sum = &sizeSum{sizeKey: key}
			m.sizes[key] = sum
		}
		sum.tasks += delta
		sum.cpu += float64(int64(delta) * request.Get(resource.CPU))
		sum.memory += float64(int64(delta) * request.Get(resource.Memory))
		if sum.tasks == 0 {
			delete(m.sizes, key)
		}
		m.tasks += delta
		m.changes++
	})
}

// Refresh works out the common sizes if the tasks have changed enough, and reports whether it has. A choice of nodes
// that followed every task would undo its own packing.
func (m *Mix) Refresh() bool {
	if float64(m.changes) <= refreshFraction*float64(m.tasks) {
		return false
	}
	m.changes = 0
	gpusOf := func(s *sizeSum) float64 { return float64(s.tasks) * float64(s.gpus) }
	sums := make([]*sizeSum, 0, len(m.sizes))
	for _, sum := range m.sizes {
		sums = append(sums, sum)
	}
	slices.SortFunc(sums, func(a, b *sizeSum) int {
		return cmp.Or(cmp.Compare(gpusOf(b), gpusOf(a)), a.compare(b.sizeKey))
	})
	m.Common = m.Common[:0]
	counts, totals := map[resource.ID]int{}, map[resource.ID]float64{}
	for _, s := range sums {
		if tasks := float64(s.tasks); counts[s.resource] < maxCommonSizes {
			mean := CommonSize{s.resource, float64(s.gpus), s.cpu / tasks, s.memory / tasks, gpusOf(s)}
			m.Common = append(m.Common, mean)
			counts[s.resource]++
			totals[s.resource] += gpusOf(s)
		}
	}
	for i, size := range m.Common {
		m.Common[i].Weight /= totals[size.Resource]
	}
	return true
}
