package kube

import "time"

// clock is the time that gangs go by, which in a forecast is not the real one.
type clock interface {
	now() time.Time
	// at has ring called from any goroutine, unless that is cancelled first.
	at(when time.Time, ring func()) (cancel func())
}

type realClock struct{}

func (realClock) now() time.Time { return time.Now() }

func (realClock) at(when time.Time, ring func()) (cancel func()) {
	timer := time.AfterFunc(time.Until(when), ring)
	return func() { timer.Stop() }
}
