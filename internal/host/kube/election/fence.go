package election

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"k8s.io/client-go/rest"
)

var errNotLeading = errors.New("this copy of allot does not hold the Lease")

// Fence returns a configuration whose clients write only during the term, whose end cuts off the writes under way.
func (c *Candidate) Fence(cluster *rest.Config) *rest.Config {
	fenced := rest.CopyConfig(cluster)
	fenced.Wrap(func(next http.RoundTripper) http.RoundTripper { return &fence{next, c.term} })
	return fenced
}

type fence struct {
	next http.RoundTripper
	term *term
}

func (f *fence) RoundTrip(request *http.Request) (*http.Response, error) {
	// A question about a client's own rights is a POST, and changes nothing.
	asksForRights := strings.HasSuffix(request.URL.Path, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews")
	if request.Method == http.MethodGet || asksForRights {
		return f.next.RoundTrip(request)
	}
	if !f.term.holds() {
		if request.Body != nil {
			_ = request.Body.Close() // it is in memory
		}
		return nil, errNotLeading
	}
	ctx, cancel := context.WithCancel(request.Context())
	unlink := context.AfterFunc(f.term.ctx, cancel)
	done := func() {
		unlink()
		cancel()
	}
	response, err := f.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		done()
		return nil, err
	}
	response.Body = &body{response.Body, done}
	return response, nil
}

// body keeps a request's context alive until its answer has been read.
type body struct {
	io.ReadCloser
	done func()
}

func (b *body) Close() error {
	defer b.done()
	return b.ReadCloser.Close()
}
