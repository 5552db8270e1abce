package kube

import "sync"

// mailbox holds the keys of the objects that have changed. The owner reads each one's latest state, so any number of
// changes cost one reading, and a slow owner never holds up an informer.
type mailbox struct {
	bell chan struct{}

	mu                      sync.Mutex
	nodes, namespaces, pods keySet
}

// keySet keeps keys in the order in which they first came.
type keySet struct {
	keys []string
	has  map[string]bool
}

func newMailbox() *mailbox { return &mailbox{bell: make(chan struct{}, 1)} }

func (m *mailbox) putNode(name string) { m.put(&m.nodes, name) }

func (m *mailbox) putNamespace(name string) { m.put(&m.namespaces, name) }

func (m *mailbox) putPod(key string) { m.put(&m.pods, key) }

func (m *mailbox) put(set *keySet, key string) {
	m.mu.Lock()
	if set.has == nil {
		set.has = map[string]bool{}
	}
	if !set.has[key] {
		set.has[key], set.keys = true, append(set.keys, key)
	}
	m.mu.Unlock()
	select {
	case m.bell <- struct{}{}:
	default:
	}
}

func (m *mailbox) take() (nodes, namespaces, pods []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	nodes, namespaces, pods = m.nodes.keys, m.namespaces.keys, m.pods.keys
	m.nodes, m.namespaces, m.pods = keySet{}, keySet{}, keySet{}
	return nodes, namespaces, pods
}
