package explain

import (
	"github.com/allot-scheduler/allot/internal/engine/model"
	"github.com/allot-scheduler/allot/internal/resource"
)

// Growth says which limit refuses the growth of a task, as a clause in which "it" is the task.
func Growth(reason model.Reason, names *resource.Names) string {
	return "its new size passes " + limit(reason, names)
}
