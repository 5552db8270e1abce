package capacity

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/hadoop"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// vocabulary is a table of keys, made ready for searching.
type vocabulary struct {
	keys map[string]unread
	// plain is the keys without a *, and patterns the others, both in alphabetical order.
	plain, patterns []string
}

var (
	queueVocabulary      = newVocabulary(queueKeys)
	globalVocabulary     = newVocabulary(globalKeys)
	preemptionVocabulary = newVocabulary(preemptionKeys)
)

func newVocabulary(keys map[string]unread) vocabulary {
	v := vocabulary{keys: keys}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if strings.Contains(key, wildcard) {
			v.patterns = append(v.patterns, key)
		} else {
			v.plain = append(v.plain, key)
		}
	}
	return v
}

func (v vocabulary) find(key string) (unread, bool) {
	if u, known := v.keys[key]; known {
		return u.causedBy(key), true
	}
	for _, pattern := range v.patterns {
		start, end, _ := strings.Cut(pattern, wildcard)
		if strings.HasPrefix(key, start) && strings.HasSuffix(key[len(start):], end) {
			return v.keys[pattern].causedBy(pattern), true
		}
	}
	return unread{}, false
}

// explain is find that has something to say of an unknown key too.
func (v vocabulary) explain(key string) unread {
	if u, known := v.find(key); known {
		return u
	}
	return because("there is no such key" + suggest(key, v.plain)).causedBy(key)
}

// suggest returns the end of a message about a word that may be a slip for a known word.
func suggest(word string, known []string) string {
	if meant, found := diag.Nearest(word, known); found {
		return fmt.Sprintf(" (did you mean %q?)", meant)
	}
	return ""
}

// unusedKeys explains the keys that nothing has read.
type unusedKeys struct {
	source
	queues map[string]*queue // the declared queues, by path
}

// warn warns of every unused key that asks for something.
func (k unusedKeys) warn() {
	for _, v := range k.site.Unused(prefix) {
		warnIfAsking(v, k.explainKey(v.Key[len(prefix):]))
	}
	for _, v := range k.site.Unused(preemptionPrefix) {
		warnIfAsking(v, preemptionVocabulary.explain(v.Key[len(preemptionPrefix):]))
	}
	k.warnOfStrays()
}

// warnOfStrays warns of a queue's key whose beginning is missing or misspelt. Other programs' keys are passed over.
func (k unusedKeys) warnOfStrays() {
	for _, v := range k.site.Unused("") {
		isOfQueue := strings.Contains("."+v.Key, "."+policy.RootName+".")
		_, isKnown := queueVocabulary.find(v.Key[strings.LastIndexByte(v.Key, '.')+1:])
		if isOfQueue && isKnown && !strings.HasPrefix(v.Key, prefix) {
			v.WarnOncef("", "%.300s has no effect: the keys of queues begin with %s", v.Key, prefix)
		}
	}
}

func warnIfAsking(v hadoop.Value, u unread) {
	text := v.Trimmed()
	if text != "" && !slices.ContainsFunc(u.idle, func(idle string) bool { return sameValue(text, idle) }) {
		v.WarnOncef(cmp.Or(u.cause, v.Name())+": "+u.why, "%.300s has no effect: %s", v.Key, u.why)
	}
}

// sameValue compares two words in any letter case, or two numbers however they are written.
func sameValue(a, b string) bool {
	x, errX := strconv.ParseFloat(strings.TrimRight(a, "fFdD"), 64)
	y, errY := strconv.ParseFloat(b, 64)
	return strings.EqualFold(a, b) || errX == nil && errY == nil && x == y
}

func (k unusedKeys) explainKey(key string) unread {
	if u, known := globalVocabulary.find(key); known {
		return u
	}
	if q, rest := k.nearestQueue(key); q != nil {
		return k.explainQueueKey(q, rest)
	}
	if _, known := queueVocabulary.find(key); known || endsInQueueKey(key) {
		return because("the key of a queue has its full path, which begins with root").causedBy(policy.RootName)
	}
	return globalVocabulary.explain(key)
}

// nearestQueue splits a key into the deepest declared queue that it begins with, if any, and the rest.
func (k unusedKeys) nearestQueue(key string) (nearest *queue, rest string) {
	for i := range len(key) {
		if key[i] != '.' {
			continue
		}
		q := k.queues[key[:i]]
		if q == nil {
			break
		}
		nearest, rest = q, key[i+1:]
	}
	return nearest, rest
}

// explainQueueKey explains what follows the path of q.
func (k unusedKeys) explainQueueKey(q *queue, key string) unread {
	if u, known := queueVocabulary.find(key); known {
		// Where a global setting replaces YARN's default, the global value is what asks for nothing.
		if _, hasGlobal := globalKeys[key]; hasGlobal && key != "maximum-applications" && k.global(key).Set {
			u.idle = []string{k.global(key).Trimmed()}
		}
		return u
	}
	for _, template := range []string{managedTemplate, anyTemplate, leafTemplate, parentTemplate} {
		if _, own, found := strings.Cut(key, template); found {
			u := queueVocabulary.explain(own)
			if u.why == "" || u.why == notOnRoot || u.why == leavesOnly || u.why == noLabel {
				return because("no created queue takes it from this template").causedBy(q.path + "." + template)
			}
			return u
		}
	}
	name, _, _ := strings.Cut(key, ".")
	switch {
	case !endsInQueueKey(key):
		return queueVocabulary.explain(key)
	case name == wildcard:
		why := "a path may have a * only before the templates of " + strings.TrimSuffix(flexible, ".")
		return because(why).causedBy(name)
	}
	why := fmt.Sprintf("%s does not list a queue %.80q%s", q.path, name, suggest(name, childNames(q.Queue)))
	return because(why).causedBy(name)
}

// endsInQueueKey reports whether a key is one of a queue's, after some path.
func endsInQueueKey(key string) bool {
	for range policy.MaxDepth + 1 {
		_, key, _ = strings.Cut(key, ".")
		if _, known := queueVocabulary.find(key); known {
			return true
		}
	}
	return false
}

// childNames returns the names to suggest from. It stops early, since each misspelt key is compared with them all.
func childNames(q *policy.Queue) (names []string) {
	for _, child := range q.Children[:min(len(q.Children), 100)] {
		names = append(names, child.Name)
	}
	return names
}
