package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
)

var errTooLong = errors.New("the row is too long")

// reader is a CSV reader that gives up on a row of more than maxRowBytes. Without that, a row of empty cells would take
// forty times its length in memory.
type reader struct {
	*csv.Reader
	source *source
}

// source hands out a file up to maxRowBytes past the start of the row that is being read.
type source struct {
	data             []byte
	offset, rowStart int
}

func newReader(data []byte, separator rune) reader {
	s := &source{data: data}
	r := csv.NewReader(s)
	r.Comma = separator
	r.FieldsPerRecord = -1
	r.TrimLeadingSpace = separator != '\t'
	r.ReuseRecord = true
	return reader{r, s}
}

// next returns the cells of the next row, in a slice that the next call overwrites.
func (r reader) next() ([]string, error) {
	rest := r.source.data[r.InputOffset():]
	r.source.rowStart = len(r.source.data) - len(bytes.TrimLeft(rest, "\r\n"))
	return r.Read()
}

// nextLine returns the line on which the row that was last asked for begins.
func (r reader) nextLine() int {
	return 1 + bytes.Count(r.source.data[:r.source.rowStart], []byte("\n"))
}

func (s *source) Read(into []byte) (int, error) {
	end := min(s.rowStart+maxRowBytes, len(s.data))
	switch {
	case s.offset == len(s.data):
		return 0, io.EOF
	case s.offset >= end:
		return 0, errTooLong
	}
	n := copy(into, s.data[s.offset:end])
	s.offset += n
	return n, nil
}
