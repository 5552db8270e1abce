package share

// Work is what paces preemption. It is counted in the tasks, queues and nodes that an answer rests on, whether or not
// they had to be looked at anew. So an answer that is remembered changes no pause, and thereby no decision.
const (
	// LooksPerWork nodes or tasks can have their resources looked at for the price of one.
	LooksPerWork = 32

	workPerIdeal  = 10 // for each leaf and resource
	workPerMaxMin = 20 // for each queue
)
