package state

// Service counts the replicas of one service that are placed and not ending.
type Service struct {
	Replicas int
	OnNode   map[*Node]int

	tasks int
}

// joinService leaves out a gang's members, which fail together wherever they are.
func (ts *Tasks) joinService(t *Task) {
	name := t.Spec.Service
	if name == "" || t.Gang {
		return
	}
	if ts.Services[name] == nil {
		ts.Services[name] = &Service{OnNode: map[*Node]int{}}
	}
	t.Service = ts.Services[name]
	t.Service.tasks++
}

func (ts *Tasks) leaveService(t *Task) {
	if t.Service == nil {
		return
	}
	t.Service.tasks--
	if t.Service.tasks == 0 {
		delete(ts.Services, t.Spec.Service)
	}
}

func (s *Service) count(n *Node, delta int) {
	s.Replicas += delta
	s.OnNode[n] += delta
	if s.OnNode[n] == 0 {
		delete(s.OnNode, n)
	}
}
