package engine

import "github.com/allot-scheduler/allot/internal/engine/model"

// abandonMoves gives up the places for which no successor is to be expected.
func (e *Engine) abandonMoves() {
	for _, p := range e.plans.Moves() {
		if e.plans.IsAbandoned(p) {
			e.cancel(p, model.Reason{})
		}
	}
}

// planSuccessors gives the places of moves to the successors that have come.
func (e *Engine) planSuccessors() {
	for _, move := range e.plans.Moves() {
		savepoint := e.state.Txn.Savepoint()
		entry, on := e.plans.TrySuccessor(move)
		if entry == nil {
			continue
		}
		e.state.Txn.Commit(savepoint)
		succession := model.Succession{Place: move.Move.ID, Task: entry.Tasks[0].ID}
		e.decided.Successions = append(e.decided.Successions, succession)
		e.plans.Succeed(move, entry, on)
		e.demand.Granted(entry)
		e.dequeue(entry.Unit)
		e.passOnChanges()
	}
}
