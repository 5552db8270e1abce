package kube

import (
	"maps"
	"slices"
	"sync"
)

// mailbox holds the keys of the objects that have changed. The owner reads each one's latest state, so any number of
// changes cost one reading, and a slow owner never holds up an informer.
type mailbox struct {
	bell chan struct{}

	mu sync.Mutex
	mail
	// Gangs are taken after the pods have been read, which adds to them.
	gangs   keySet
	success bool
}

type mail struct{ nodes, namespaces, budgets, jobs, pods keySet }

// keySet keeps keys in the order in which they first came.
type keySet struct {
	keys []string
	has  map[string]bool
}

func (s *keySet) add(key string) {
	if s.has == nil {
		s.has = map[string]bool{}
	}
	if !s.has[key] {
		s.has[key], s.keys = true, append(s.keys, key)
	}
}

func (s *keySet) keep(wanted func(key string) bool) {
	maps.DeleteFunc(s.has, func(key string, _ bool) bool { return !wanted(key) })
	s.keys = slices.DeleteFunc(s.keys, func(key string) bool { return !s.has[key] })
}

func newMailbox() *mailbox { return &mailbox{bell: make(chan struct{}, 1)} }

func (m *mailbox) putNode(name string) { m.put(&m.nodes, name) }

func (m *mailbox) putNamespace(name string) { m.put(&m.namespaces, name) }

func (m *mailbox) putBudget(key string) { m.put(&m.budgets, key) }

func (m *mailbox) putJob(key string) { m.put(&m.jobs, key) }

func (m *mailbox) putPod(key string) { m.put(&m.pods, key) }

func (m *mailbox) putGang(key string) { m.put(&m.gangs, key) }

// putSuccess tells that some pod has succeeded, which may lower what a gang needs.
func (m *mailbox) putSuccess() { m.ring(func() { m.success = true }) }

func (m *mailbox) put(set *keySet, key string) { m.ring(func() { set.add(key) }) }

func (m *mailbox) ring(change func()) {
	m.mu.Lock()
	change()
	m.mu.Unlock()
	select {
	case m.bell <- struct{}{}:
	default:
	}
}

func (m *mailbox) take() (taken mail) {
	m.mu.Lock()
	defer m.mu.Unlock()
	taken, m.mail = m.mail, mail{}
	return taken
}

func (m *mailbox) takeGangs() (keys []string, anySuccess bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	keys, anySuccess = m.gangs.keys, m.success
	m.gangs, m.success = keySet{}, false
	return keys, anySuccess
}
