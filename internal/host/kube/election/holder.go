package election

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// AnotherMayLead reports whether the Lease has a holder that renews it, or cannot be read. It is for a replica that has
// not called [Candidate.Win] yet.
func (c *Candidate) AnotherMayLead(ctx context.Context) bool {
	record, _, err := c.lock.Interface.Get(ctx)
	if err != nil {
		return !apierrors.IsNotFound(err)
	}
	duration := time.Duration(record.LeaseDurationSeconds) * time.Second
	return record.HolderIdentity != "" && time.Since(record.RenewTime.Time) < duration
}
