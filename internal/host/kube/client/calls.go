package client

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	requestTimeout = 40 * time.Second // longer than an admission webhook may take
	// RetryDelay is the time between two tries of a call.
	RetryDelay = time.Second
)

// WithTimeout gives one call as long as the API server may need.
func WithTimeout(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return call(ctx)
}

// Retry repeats a call while it fails in a way that may pass, so many times at most. It returns the last error.
func Retry(ctx context.Context, maxTries int, mayPass func(error) bool, call func(context.Context) error) error {
	var last error
	backoff := wait.Backoff{Duration: RetryDelay, Steps: maxTries}
	interrupted := wait.ExponentialBackoffWithContext(ctx, backoff, func(ctx context.Context) (bool, error) {
		last = call(ctx)
		return last == nil || !mayPass(last), nil
	})
	return cmp.Or(last, interrupted)
}

// Sleep reports whether the time has passed before ctx ended.
func Sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}

// StatusCode returns the HTTP status of the API server's answer, or 0 if there was no answer.
func StatusCode(err error) int32 {
	if status, answered := errors.AsType[*apierrors.StatusError](err); answered {
		return status.Status().Code
	}
	return 0
}

// MayPass reports whether a call has failed for a reason other than the API server's refusal of it.
func MayPass(err error) bool {
	code := StatusCode(err)
	return err != nil && (code/100 != 4 || code == http.StatusTooManyRequests)
}

// IsGone reports whether a call with a UID has failed because that object no longer exists.
func IsGone(err error) bool {
	cause, found := apierrors.StatusCause(err, metav1.CauseTypeFieldValueInvalid)
	return apierrors.IsNotFound(err) || apierrors.IsConflict(err) || found && cause.Field == "metadata.uid"
}

// CompareVersions orders two resource versions. The empty version is the oldest.
func CompareVersions(a, b string) int {
	if order, err := resourceversion.CompareResourceVersion(a, b); err == nil {
		return order
	}
	return cmp.Compare(a, b)
}
