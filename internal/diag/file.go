package diag

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
)

// Files opens a user's files by path.
type Files func(path string) (io.ReadCloser, error)

// Disk is the files of this machine.
func Disk(path string) (io.ReadCloser, error) { return os.Open(path) }

// Memory returns files that have the given contents.
func Memory(contents map[string]string) Files {
	return func(path string) (io.ReadCloser, error) {
		content, exists := contents[path]
		if !exists {
			return nil, fs.ErrNotExist
		}
		return io.NopCloser(strings.NewReader(content)), nil
	}
}

// Load returns a file's content, unless it is unreadable or larger than maxBytes. The error does not name the file.
func (r *Report) Load(path string, maxBytes int) (data []byte, err error) {
	open := r.Files
	if open == nil {
		open = Disk
	}
	f, err := open(path)
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(f, int64(maxBytes)+1))
		err = errors.Join(err, f.Close())
	}
	if pathErr, isPath := errors.AsType[*fs.PathError](err); isPath {
		return nil, pathErr.Err
	}
	if len(data) > maxBytes {
		return nil, fmt.Errorf("the file is larger than %d MiB", maxBytes>>20)
	}
	return data, err
}

// ReadFile is Load that reports the error.
func (r *Report) ReadFile(path string, maxBytes int) (data []byte, ok bool) {
	data, err := r.Load(path, maxBytes)
	if err != nil {
		r.Errorf(Place{File: path}, "%v", err)
	}
	return data, err == nil
}
