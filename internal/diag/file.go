package diag

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

// ReadFile returns a file's content, or reports that it is unreadable or larger than maxBytes.
func (r *Report) ReadFile(path string, maxBytes int) (data []byte, ok bool) {
	f, err := os.Open(path)
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(f, int64(maxBytes)+1))
		err = errors.Join(err, f.Close())
	}
	if pathErr, isPath := errors.AsType[*fs.PathError](err); isPath {
		err = pathErr.Err // the place names the file already
	}
	switch {
	case err != nil:
		r.Errorf(Place{File: path}, "%v", err)
	case len(data) > maxBytes:
		r.Errorf(Place{File: path}, "the file is larger than %d MiB", maxBytes>>20)
	default:
		return data, true
	}
	return nil, false
}
