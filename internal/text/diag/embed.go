package diag

import (
	"fmt"
	"path/filepath"
)

// embedding is where a file's content stands within another file.
type embedding struct {
	at        Place
	sameLines bool
}

// Embed says that a file's content is the value at a place of another file, which is where its problems are.
// With sameLines, the reader numbers the content's lines as the outer file does. Otherwise, as for quoted or compressed
// text, each problem has the value's line, and its message gives the line within.
func (r *Report) Embed(file string, at Place, sameLines bool) {
	if r.embedded == nil {
		r.embedded = map[string]embedding{}
	}
	r.embedded[file] = embedding{at, sameLines}
}

// Locate returns where a place is in the file that the user can open.
func (r *Report) Locate(at Place) Place { return r.locate(at, "").At }

// locate moves a problem out to the file that the user can open.
func (r *Report) locate(at Place, message string) Problem {
	for {
		outer, embedded := r.embedded[at.File]
		switch {
		case !embedded:
			return Problem{at, message}
		case outer.sameLines:
			at = Place{outer.at.File, max(at.Line, outer.at.Line)}
		case at.Line == 0:
			message += fmt.Sprintf(" (in %s)", filepath.Base(at.File))
			at = outer.at
		default:
			message += fmt.Sprintf(" (on line %d of %s)", at.Line, filepath.Base(at.File))
			at = outer.at
		}
	}
}
