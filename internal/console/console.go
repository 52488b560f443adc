// Package console is how a command meets its user: standard streams, files that
// are replaced whole or not at all, diagnostics, Ctrl-C and the exit status.
package console

import (
	"io"
	"os"

	"github.com/lockstep/lockstep/internal/base/textfile"
)

// Streams are the standard streams of a command, which the path "-" stands for.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// StdinName stands for standard input in diagnostics.
const StdinName = "<stdin>"

// Open opens a file, and gives its name for diagnostics.
func (s Streams) Open(path string) (io.ReadCloser, string, error) {
	if path == "-" {
		return io.NopCloser(s.In), StdinName, nil
	}
	f, err := os.Open(path)
	return f, path, err
}

// Read returns all of a file that is within the limit on source, and its name
// for diagnostics.
func (s Streams) Read(path string) ([]byte, string, error) {
	r, name, err := s.Open(path)
	if err != nil {
		return nil, name, err
	}
	defer r.Close()
	content, err := textfile.ReadAll(name, r)
	return content, name, err
}
