package model

// Waits is the state of many waiting tasks. Neighbors that wait alike share one record, which keeps a backlog small.
type Waits []SharedWait

// SharedWait is one task's part of [Waits].
type SharedWait struct {
	Task  string
	alike *Wait // without its task
}

// With returns the waits and one more.
func (waits Waits) With(w Wait) Waits {
	task := w.Task
	w.Task = ""
	if len(waits) > 0 && *waits[len(waits)-1].alike == w {
		return waits.WithAlike(task)
	}
	return append(waits, SharedWait{task, new(w)})
}

// WithAlike returns the waits and one more task, which waits as the last does.
func (waits Waits) WithAlike(task string) Waits {
	return append(waits, SharedWait{task, waits[len(waits)-1].alike})
}

// All yields each wait in full.
func (waits Waits) All(yield func(Wait) bool) {
	for _, w := range waits {
		if !yield(w.Wait()) {
			return
		}
	}
}

// Wait returns the wait in full.
func (w SharedWait) Wait() Wait {
	full := *w.alike
	full.Task = w.Task
	return full
}

// NeedsNode reports whether the task has a scale-up request.
func (w SharedWait) NeedsNode() bool { return w.alike.Reason.NeedsNode() }

// ScaleUp returns the wait's field of that name.
func (w SharedWait) ScaleUp() *ScaleUp { return w.alike.ScaleUp }
