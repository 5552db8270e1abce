package diag

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the known word of which word is most likely a misspelling or a shortening.
func Nearest(word string, known []string) (meant string, found bool) {
	word = strings.ToLower(word)
	best := min(len(word)/3, 3) + 1
	for _, candidate := range known {
		folded := strings.ToLower(candidate)
		// The difference in length is a lower bound of the distance, and far cheaper to know.
		distance := max(len(word)-len(folded), len(folded)-len(word))
		if distance < best {
			distance = levenshtein.ComputeDistance(word, folded)
		}
		if len(word) >= 3 && strings.HasPrefix(folded, word) {
			distance = min(distance, 1)
		}
		if distance < best {
			best, meant, found = distance, candidate, true
		}
	}
	return meant, found
}
