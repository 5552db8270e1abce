package sim

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"strings"
)

const jsonIndent = "  "

// WriteJSON writes what an indenting encoder would. It takes the rows of tasks one at a time, since an encoder has its
// whole text in memory twice, which for a long trace is more than the run has needed.
func (r *Result) WriteJSON(w io.Writer) error {
	rest, err := json.MarshalIndent(r.withoutTasks(), "", jsonIndent)
	if err != nil {
		return err
	}
	// A buffered writer keeps its first error for Flush.
	out := bufio.NewWriter(w)
	for part, depth := r, 1; part != nil; part, depth = part.Compared, depth+1 {
		indent := "\n" + strings.Repeat(jsonIndent, depth)
		// No string has a line break of its own, so this is found only where it is a key.
		opening := []byte(indent + `"tasks": [`)
		end := bytes.Index(rest, opening) + len(opening)
		_, _ = out.Write(rest[:end])
		rest = rest[end:]
		if err := writeRows(out, part.Tasks, indent); err != nil {
			return err
		}
	}
	_, _ = out.Write(append(rest, '\n'))
	return out.Flush()
}

func (r *Result) withoutTasks() *Result {
	if r == nil {
		return nil
	}
	rest := *r
	rest.Tasks = []TaskResult{}
	rest.Compared = r.Compared.withoutTasks()
	return &rest
}

// writeRows writes what stands between the brackets of a list. The list's own indent begins with a line break.
func writeRows(out *bufio.Writer, rows []TaskResult, indent string) error {
	rowIndent := indent + jsonIndent
	for i := range rows {
		text, err := json.MarshalIndent(&rows[i], rowIndent[1:], jsonIndent)
		if err != nil {
			return err
		}
		_, _ = out.WriteString(rowIndent)
		_, _ = out.Write(text)
		if i < len(rows)-1 {
			_ = out.WriteByte(',')
		} else {
			_, _ = out.WriteString(indent)
		}
	}
	return nil
}
