package client

import (
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/utils/ptr"
)

const (
	contactInterval = 2 * time.Second
	// maxMissedContacts lets a restart of one API server, or a dropped connection, pass without a word.
	maxMissedContacts = 3
)

// Contact tells whether the API server answers, since informers retry in silence. It is safe for concurrent use.
type Contact struct {
	isLost     atomic.Bool
	lastAnswer atomic.Pointer[time.Time]
}

// LastAnswer returns when the API server last answered. It is zero until [Contact.Keep] has begun.
func (c *Contact) LastAnswer() time.Time { return ptr.Deref(c.lastAnswer.Load(), time.Time{}) }

// IsLost reports whether the API server has stopped answering.
func (c *Contact) IsLost() bool { return c.isLost.Load() }

// Keep asks the API server until ctx ends, and logs its loss and its return.
func (c *Contact) Keep(ctx context.Context, clients Clients, log *slog.Logger) {
	c.lastAnswer.Store(new(time.Now())) // the clients have just connected
	for missed := 0; Sleep(ctx, contactInterval); {
		err := clients.Typed.Discovery().RESTClient().Get().AbsPath("/version").Timeout(connectTimeout).Do(ctx).Error()
		if code := StatusCode(err); err == nil || code/100 == 4 && code != http.StatusUnauthorized {
			missed = 0
			c.lastAnswer.Store(new(time.Now()))
			wasLost := c.isLost.Swap(false)
			if wasLost {
				log.Info("the API server answers again")
			}
			continue
		}
		missed++
		if missed == maxMissedContacts && ctx.Err() == nil {
			c.isLost.Store(true)
			log.Error("the API server does not answer, and nothing is scheduled until it does", "error", err)
		}
	}
}
