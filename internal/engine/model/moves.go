package model

import "time"

// A move is an eviction for which a place is reserved elsewhere. The task that its job then asks for is its successor.

const (
	// MoveTimeout is how long a place is kept for a successor, after the moved task should have gone. A Job waits for
	// up to six minutes before it replaces a pod.
	MoveTimeout = 10 * time.Minute
	// MoveCooldown is how long a successor runs before it may be moved in turn.
	MoveCooldown = time.Hour
)

// Successor is what the successor of a placed task would ask for.
type Successor struct {
	Option
	// Discard, unless it is nil, is called when the engine has no more use for the option's claims.
	Discard func()
}

// PlaceFor returns the ID under which the place for a task's successor is planned. No task of a host's has such an ID.
func PlaceFor(task string) string { return task + "\x00successor" }

// Succession is a waiting task that has taken over the place of a move. It has a plan from then on.
type Succession struct{ Place, Task string }
