package admission

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// What a real API server sends is tested in the sandbox.
func TestWhatIsNoReviewIsTurnedAway(t *testing.T) {
	for body, want := range map[string]int{
		"garbage":                            http.StatusBadRequest,
		"{}":                                 http.StatusBadRequest,
		`{"` + strings.Repeat("x", maxBytes): http.StatusRequestEntityTooLarge,
	} {
		answer := httptest.NewRecorder()
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/record", strings.NewReader(body))
		Handler().ServeHTTP(answer, request)
		if answer.Code != want {
			t.Errorf("%.20q gives %d, not %d", body, answer.Code, want)
		}
	}
}
