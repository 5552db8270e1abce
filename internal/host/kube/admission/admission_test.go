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
		"garbage":                             http.StatusBadRequest,
		"{}":                                  http.StatusBadRequest,
		`{"` + strings.Repeat("x", mostBytes): http.StatusRequestEntityTooLarge,
	} {
		answer := httptest.NewRecorder()
		Handler().ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/record", strings.NewReader(body)))
		if answer.Code != want {
			t.Errorf("%.20q gives %d, not %d", body, answer.Code, want)
		}
	}
}
