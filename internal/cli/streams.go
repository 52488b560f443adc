package cli

import (
	"cmp"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/base/textfile"
)

// stdio is the standard streams of a command, which the path "-" stands for.
type stdio struct {
	In       io.Reader
	Out, Err io.Writer
}

func streams(cmd *cobra.Command) stdio {
	return stdio{In: cmd.InOrStdin(), Out: cmd.OutOrStdout(), Err: cmd.ErrOrStderr()}
}

// stdinName stands for standard input in diagnostics.
const stdinName = "<stdin>"

// Open opens a file, and gives its name for diagnostics.
func (s stdio) Open(path string) (io.ReadCloser, string, error) {
	if path == "-" {
		return io.NopCloser(s.In), stdinName, nil
	}
	f, err := os.Open(path)
	return f, path, err
}

// Read returns all of a file that is within the limit on source, and its name
// for diagnostics.
func (s stdio) Read(path string) ([]byte, string, error) {
	r, name, err := s.Open(path)
	if err != nil {
		return nil, name, err
	}
	defer r.Close()
	content, err := textfile.ReadAll(name, r)
	return content, name, err
}

// watchedWriter keeps the first error, so that no command ends well whose report was lost.
type watchedWriter struct {
	io.Writer
	err error
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	w.err = cmp.Or(w.err, err)
	return n, err
}

// unwatched returns the stream itself, for those who need to know that it is a file.
func unwatched(w io.Writer) io.Writer {
	if watched, ok := w.(*watchedWriter); ok {
		return watched.Writer
	}
	return w
}
