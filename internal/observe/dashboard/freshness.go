package dashboard

import (
	"context"
	"errors"
	"time"

	"github.com/allot-scheduler/allot/internal/observe/view"
)

// maxSilence is how long the API server may be silent before it counts as lost. allot calls it every 2 s.
const maxSilence = 6 * time.Second

var errNoAnswer = errors.New("the scheduler does not answer: it is stuck, or overloaded")

// freshness is what the header says of a page's figures. The script keeps it true while the page is open.
type freshness struct {
	// AsOf is zero if the page has no figures.
	AsOf time.Time
	// Age is by the server's clock, since the browser's may differ.
	Age     time.Duration
	Trouble string
}

// freshnessOf takes a nil cluster for a scheduler that has failed to answer.
func freshnessOf(cluster *view.Cluster, about view.About, failure error, now time.Time) (f freshness) {
	if cluster == nil {
		return freshness{Trouble: failure.Error()}
	}
	f.AsOf = cluster.At
	// A scheduler without its API server goes on answering at once, from what it last heard.
	if heard := about.LastContact; !heard.IsZero() && now.Sub(heard) > maxSilence {
		f.Trouble = "allot has lost contact with the API server"
		if heard.Before(f.AsOf) {
			f.AsOf = heard
		}
	}
	f.Age = now.Sub(f.AsOf)
	return f
}

// inWords replaces the error of a question that has had no answer in time.
func inWords(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return errNoAnswer
	}
	return err
}
