package diag

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"
)

// Files opens a user's files by path.
type Files func(path string) (io.ReadCloser, error)

// pipeTimeout is how long a named pipe may be without a writer. Once it has a writer, there is no timeout.
const pipeTimeout = 3 * time.Second

// Disk is the files of this machine.
func Disk(path string) (io.ReadCloser, error) {
	info, err := os.Stat(path)
	if err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		return openPipe(path)
	}
	return os.Open(path)
}

// openPipe gives up on a pipe that nothing writes to, for which the system would wait for ever.
func openPipe(path string) (io.ReadCloser, error) {
	type outcome struct {
		file *os.File
		err  error
	}
	opened := make(chan outcome, 1)
	go func() {
		f, err := os.Open(path)
		opened <- outcome{f, err}
	}()
	select {
	case o := <-opened:
		return o.file, o.err
	case <-time.After(pipeTimeout):
		return nil, limitError(fmt.Sprint("this is a pipe, and nothing has opened it for writing within ", pipeTimeout))
	}
}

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

// Open opens one of the report's files. The error does not name the file.
func (r *Report) Open(path string) (io.ReadCloser, error) {
	if r.Stopped() {
		return nil, errors.New("the reading has stopped")
	}
	open := r.Files
	if open == nil {
		open = Disk
	}
	f, err := open(path)
	return f, withoutPath(err)
}

// Load returns a file's content, unless it is unreadable or larger than maxBytes. The error does not name the file.
func (r *Report) Load(path string, maxBytes int) (data []byte, err error) {
	f, err := r.Open(path)
	if err != nil {
		return nil, err
	}
	data, err = ReadAll(f, maxBytes)
	return data, errors.Join(err, f.Close())
}

// ReadAll is Load for a file that is open.
func ReadAll(f io.Reader, maxBytes int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(f, int64(maxBytes)+1))
	if len(data) > maxBytes {
		return nil, limitError(fmt.Sprintf("the file is larger than %d MiB", maxBytes>>20))
	}
	return data, withoutPath(err)
}

func withoutPath(err error) error {
	if pathErr, isPath := errors.AsType[*fs.PathError](err); isPath {
		return pathErr.Err
	}
	return err
}

// ReadFile is Load that reports the error.
func (r *Report) ReadFile(path string, maxBytes int) (data []byte, ok bool) {
	data, err := r.Load(path, maxBytes)
	if err != nil {
		r.Errorf(Place{File: path}, "%v", err)
	}
	return data, err == nil
}
