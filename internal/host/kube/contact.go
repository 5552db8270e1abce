package kube

import (
	"context"
	"net/http"
	"time"
)

// Informers retry in silence, so contact with the API server is tested apart.
const (
	contactInterval = 2 * time.Second
	// mostMissedContacts lets a restart of one API server, or a dropped connection, pass without a word.
	mostMissedContacts = 3
)

// keepContact logs the loss and the return of the API server. The scheduler is not ready in between.
func (s *Scheduler) keepContact(ctx context.Context) {
	for missed := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(contactInterval):
		}
		err := s.client.Discovery().RESTClient().Get().AbsPath("/version").Timeout(connectTimeout).Do(ctx).Error()
		if code := statusCode(err); err == nil || code/100 == 4 && code != http.StatusUnauthorized {
			if missed = 0; s.cutOff.Swap(false) {
				s.log.Info("the API server answers again")
			}
		} else if missed++; missed == mostMissedContacts && ctx.Err() == nil {
			s.cutOff.Store(true)
			s.log.Error("the API server does not answer, and nothing is scheduled until it does", "error", err)
		}
	}
}
