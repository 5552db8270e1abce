package loop

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

const (
	// A view is handed out again for freshFor, or for staleFactor times as long as it took to make.
	freshFor    = time.Second
	staleFactor = 2
	// A view that took slowSurvey is handed out for staleFor beyond that, while the next view is being made.
	slowSurvey    = 100 * time.Millisecond
	staleFor      = 5 * time.Second
	surveyTimeout = time.Minute
)

// Recent is the last view of a kind, which serves all readers for a while. Its zero value has no view yet.
type Recent[T any] struct {
	surveys singleflight.Group
	last    atomic.Pointer[surveyed[T]]
}

type surveyed[T any] struct {
	view    *T
	took    time.Duration
	staleAt time.Time
}

// Get returns the last view, or makes a new view with survey. Readers that ask at once share one survey.
func (r *Recent[T]) Get(ctx context.Context, survey func(context.Context) (*T, error)) (*T, error) {
	last := r.last.Load()
	if last != nil && time.Now().Before(last.staleAt) {
		return last.view, nil
	}
	next := r.surveys.DoChan("", func() (any, error) {
		// The survey outlasts its first reader, since other readers may be waiting for it too.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), surveyTimeout)
		defer cancel()
		began := time.Now()
		view, err := survey(ctx)
		if err == nil {
			took := time.Since(began)
			r.last.Store(&surveyed[T]{view, took, time.Now().Add(max(freshFor, staleFactor*took))})
		}
		return view, err
	})
	if last != nil && last.took > slowSurvey && time.Since(last.staleAt) < staleFor {
		return last.view, nil
	}
	select {
	case result := <-next:
		return result.Val.(*T), result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
