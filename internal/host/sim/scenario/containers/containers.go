// Package containers makes up tasks for an app of which only the totals are known.
//
// Left alone, the tasks run for as long as the app did, and use as much of each resource over that time.
package containers

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/allot-scheduler/allot/internal/resource"
)

const (
	core = 1000
	mib  = 1 << 20

	// usualMasterMemory is what the masters of MapReduce and Spark come to with their default settings.
	usualMasterMemory = 2048 * mib
	// loneMasterMargin allows for a master's container being counted from before its launch until after its end.
	loneMasterMargin = 1.05
	// rounding keeps a total that is a whole number of tasks from getting one more through floating-point error.
	rounding = 1e-9
	// maxCount is past any scenario's limit, and far from an overflow.
	maxCount = 1 << 40
)

var divisible = []string{resource.CPUName, resource.MemoryName}

// Totals is what is known of an app.
type Totals struct {
	// RunTime is above 0.
	RunTime time.Duration
	// Seconds is amount × seconds by resource. Every resource but CPU and memory is a device, in whole pieces.
	Seconds   map[string]float64
	HasMaster bool
}

// Sizes says how large an app's tasks are. In each of its amounts, a resource that is absent is left open.
type Sizes struct {
	// Master and Worker are the user's choice.
	Master, Worker resource.Amounts
	// Scale multiplies the size of a worker. It is at least 1.
	Scale float64
	// MasterNode is the capacity of a node for the master. WorkerNode has that for the workers of each device,
	// and under "" for the other workers.
	MasterNode resource.Amounts
	WorkerNode map[string]resource.Amounts
	// Largest is the most that the app's queue allows a task.
	Largest resource.Amounts
}

// Group is a number of alike workers.
type Group struct {
	// Device is the resource for which the group is there, or empty.
	Device  string
	Count   int
	Request resource.Amounts
	// Duration is the app's run time, unless the group has a device.
	Duration time.Duration
}

// Tasks is a master, which is nil if the app has none, and its workers. The master runs for the app's whole run time.
type Tasks struct {
	Master  resource.Amounts
	Workers []Group
}

// Count returns the number of tasks.
func (t Tasks) Count() (count int) {
	if t.Master != nil {
		count++
	}
	for _, g := range t.Workers {
		count += g.Count
	}
	return count
}

// division is the work on one app.
type division struct {
	Sizes
	runTime time.Duration
	// mean is the app's mean use of each resource, and left the part of that which no task has yet.
	mean, left map[string]float64
	master     resource.Amounts
}

// Divide makes up an app's tasks.
func Divide(totals Totals, sizes Sizes) Tasks {
	d := division{Sizes: sizes, runTime: totals.RunTime, mean: map[string]float64{}}
	var devices []string
	for name, seconds := range totals.Seconds {
		d.mean[name] = seconds / totals.RunTime.Seconds()
		if seconds > 0 && !slices.Contains(divisible, name) {
			devices = append(devices, name)
		}
	}
	slices.Sort(devices)
	d.left = maps.Clone(d.mean)
	if totals.HasMaster {
		d.takeMaster(len(devices) > 0)
	}
	tasks := Tasks{Master: d.master}
	for _, device := range devices {
		tasks.Workers = append(tasks.Workers, d.takeDeviceWorkers(device))
	}
	if rest := d.takeWorkers(); len(rest.Request) > 0 || tasks.Count() == 0 {
		tasks.Workers = append(tasks.Workers, rest)
	}
	return tasks
}

// UsualMaster returns the master of an app of which not even the totals are known.
func UsualMaster(sizes Sizes) resource.Amounts {
	d := division{Sizes: sizes}
	master := resource.Amounts{}
	for _, name := range divisible {
		put(master, name, d.masterSize(name), d.masterRoom(name, 1))
	}
	return master
}

// usualSize returns what the app's mean container has for each core. No container has less than a core, so the app had
// a container that was at least as large.
func (d *division) usualSize(name string) float64 {
	return d.mean[name] / max(d.mean[resource.CPUName]/core, 1)
}

func (d *division) masterSize(name string) float64 {
	if amount, chosen := d.Master[name]; chosen {
		return float64(amount)
	}
	if name == resource.CPUName {
		return core
	}
	if usual := d.usualSize(name); usual > 0 {
		return min(usual, usualMasterMemory)
	}
	return usualMasterMemory
}

// masterRoom returns the most that a master may have, if it may take the given share of its node.
func (d *division) masterRoom(name string, share float64) float64 {
	return min(bound(d.MasterNode, name)*share, bound(d.Largest, name))
}

func (d *division) takeMaster(hasDevices bool) {
	isAlone := !hasDevices && d.mean[resource.CPUName] <= d.masterSize(resource.CPUName)*loneMasterMargin
	for _, name := range divisible {
		_, chosen := d.Master[name]
		fitsChoice := !chosen || d.mean[name] <= d.masterSize(name)*loneMasterMargin
		isAlone = isAlone && fitsChoice && d.mean[name] <= d.masterRoom(name, 1)
	}
	d.master = resource.Amounts{}
	for _, name := range divisible {
		if isAlone {
			put(d.master, name, d.mean[name], d.masterRoom(name, 1))
			d.left[name] = 0
			continue
		}
		// A master leaves half of its node to a worker, so that an app can run on a cluster of one node.
		put(d.master, name, min(d.masterSize(name), d.mean[name]), d.masterRoom(name, 0.5))
		d.left[name] -= float64(d.master[name])
	}
}

// workerRoom returns the most that a worker may have of a resource, beside the master if the node is large enough.
func (d *division) workerRoom(node resource.Amounts, name string) float64 {
	capacity := bound(node, name)
	return min(max(capacity-float64(d.master[name]), capacity/2), bound(d.Largest, name))
}

// takeDeviceWorkers gives the workers of a device their share of a node's CPU and memory, as far as the app has that.
// A device cannot be divided, so they run for less than the whole run time.
func (d *division) takeDeviceWorkers(device string) Group {
	node := d.WorkerNode[device]
	pieces := max(math.Round(d.mean[device]/max(d.left[resource.CPUName]/core, 1)), 1)
	if chosen := d.Worker[device]; chosen > 0 {
		pieces = float64(chosen)
	}
	pieces = max(min(pieces*d.Scale, math.Ceil(d.mean[device]), d.workerRoom(node, device)), 1)
	busy := d.mean[device] / pieces // how many workers run, on average
	g := Group{Device: device, Count: countOf(busy), Request: resource.Amounts{device: int64(pieces)}}
	g.Duration = max(time.Duration(float64(d.runTime)*min(busy/float64(g.Count), 1)), 1)
	// These workers take the same part of the CPU that is left as of the memory, so all workers have a like shape.
	part := 1.0
	for _, name := range divisible {
		if d.left[name] > 0 {
			part = min(part, d.sizeBeside(device, pieces, name)*busy/d.left[name])
		}
	}
	for _, name := range divisible {
		put(g.Request, name, part*d.left[name]/busy, d.workerRoom(node, name))
		d.left[name] *= 1 - part
	}
	return g
}

// sizeBeside returns the most CPU or memory that a worker has beside some pieces of a device.
func (d *division) sizeBeside(device string, pieces float64, name string) float64 {
	node := d.WorkerNode[device]
	size := bound(node, name) * pieces / max(float64(node[device]), pieces)
	if chosen := d.Worker[name]; chosen > 0 {
		size = float64(chosen) * d.Scale
	}
	return min(size, d.workerRoom(node, name))
}

// takeWorkers divides all that is left among the fewest equal workers that are no larger than their size.
func (d *division) takeWorkers() Group {
	node := d.WorkerNode[""]
	g := Group{Count: 1, Request: resource.Amounts{}, Duration: d.runTime}
	for _, name := range divisible {
		if d.left[name] > 0 {
			size := max(min(d.workerSize(name)*d.Scale, d.workerRoom(node, name)), unitOf(name))
			g.Count = max(g.Count, countOf(d.left[name]/size))
		}
	}
	for _, name := range divisible {
		put(g.Request, name, d.left[name]/float64(g.Count), d.workerRoom(node, name))
	}
	return g
}

// workerSize leaves a resource open if the user has chosen only the other, which then decides the number of workers.
func (d *division) workerSize(name string) float64 {
	switch {
	case d.Worker[name] > 0:
		return float64(d.Worker[name])
	case d.Worker[resource.CPUName] > 0 || d.Worker[resource.MemoryName] > 0:
		return math.Inf(1)
	}
	return d.usualSize(name)
}

func countOf(tasks float64) int { return int(min(max(math.Ceil(tasks-rounding), 1), maxCount)) }

func bound(amounts resource.Amounts, name string) float64 {
	if amount, bounded := amounts[name]; bounded {
		return float64(amount)
	}
	return resource.MaxAmount
}

// unitOf returns the step in which a request is made: a millicore, or a mebibyte.
func unitOf(name string) float64 {
	if name == resource.MemoryName {
		return mib
	}
	return 1
}

// put sets a request to the nearest step that is within its room, unless that is nothing.
func put(request resource.Amounts, name string, amount, room float64) {
	unit := unitOf(name)
	if steps := min(math.Round(amount/unit), math.Floor(room/unit)); steps > 0 {
		request[name] = int64(steps * unit)
	}
}
