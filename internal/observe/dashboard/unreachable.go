package dashboard

import (
	"html/template"
	"io/fs"
	"net/http"

	"github.com/allot-scheduler/allot/internal/observe/page"
)

// Unreachable is a proxy's answer to a browser when allot gives none. The page needs no other file, and loads itself
// again until it is replaced.
func Unreachable(w http.ResponseWriter, status int, cause string) {
	style, _ := fs.ReadFile(page.Assets, "style.css") // it is embedded
	setHeaders(w)
	w.Header().Set("Refresh", "2")
	w.WriteHeader(status)
	content := map[string]any{"Style": template.CSS(style), "Cause": cause}
	_ = templates().ExecuteTemplate(w, "unreachable", content) // a client that has gone needs no answer
}
