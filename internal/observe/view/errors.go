package view

import (
	"errors"
	"net/http"
)

var (
	// ErrNotScheduling is for any question to a copy that is starting or standing by.
	ErrNotScheduling = errors.New("this copy of allot is not scheduling: " +
		"it is still reading the cluster, or it stands by while another leads")
	// ErrUnknown is wrapped by the errors for a name that nothing has.
	ErrUnknown = errors.New("there is no")
	// ErrForbidden is wrapped by the errors for a right that a reader lacks.
	ErrForbidden = errors.New("you may not")
)

// BadParameter says what is wrong with a question.
type BadParameter string

func (b BadParameter) Error() string { return string(b) }

// StatusOf returns the HTTP status of the answer to a question that has failed.
func StatusOf(err error) int {
	_, isBad := errors.AsType[BadParameter](err)
	switch {
	case isBad:
		return http.StatusBadRequest
	case errors.Is(err, ErrUnknown):
		return http.StatusNotFound
	case errors.Is(err, ErrForbidden):
		return http.StatusForbidden
	}
	return http.StatusServiceUnavailable
}
