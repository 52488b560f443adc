package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/diag"
)

// stdinName stands for standard input in diagnostics.
const stdinName = "<stdin>"

// openInput opens a file, or standard input for "-", and gives its name for
// diagnostics.
func openInput(cmd *cobra.Command, path string) (io.ReadCloser, string, error) {
	if path == "-" {
		return io.NopCloser(cmd.InOrStdin()), stdinName, nil
	}
	f, err := os.Open(path)
	return f, path, err
}

// readInput returns all of a file, or of standard input for "-", and its name
// for diagnostics. It refuses more than limit bytes.
func readInput(cmd *cobra.Command, path string, limit int64) ([]byte, string, error) {
	r, name, err := openInput(cmd, path)
	if err != nil {
		return nil, name, err
	}
	defer r.Close()
	content, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(content)) > limit {
		return nil, name, diag.Errorf(diag.Limit, diag.Position{File: name}, "the file is longer than the limit of %d bytes", limit)
	}
	return content, name, err
}

// output is a file to write; the path "-" is standard output.
type output struct {
	path  string
	write func(io.Writer) error
}

// writeBytes is writeOutputs for one file whose content is at hand.
func writeBytes(cmd *cobra.Command, path string, content []byte) error {
	return writeOutputs(cmd, output{path, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}})
}

// writeOutputs writes each output to a temporary file beside it, and renames
// them only when all are complete, so that a failure or an interruption leaves
// every existing file as it was.
func writeOutputs(cmd *cobra.Command, outputs ...output) error {
	var staged []stagedFile
	defer func() {
		for _, s := range staged {
			s.discard()
		}
	}()
	for _, o := range outputs {
		var err error
		switch info, statErr := os.Stat(o.path); {
		case o.path == "-":
			err = o.writeTo(cmd.OutOrStdout())
		case statErr == nil && !info.Mode().IsRegular():
			err = o.writeInPlace()
		default:
			s := newStagedFile(o.path)
			staged = append(staged, s)
			err = s.fill(o, info)
		}
		if err != nil {
			return writeError(o.path, err)
		}
	}
	if err := cmd.Context().Err(); err != nil {
		return err
	}
	for _, s := range staged {
		if err := os.Rename(s.temporary, s.final); err != nil {
			return writeError(s.final, err)
		}
	}
	return nil
}

// writeError names the file that the user asked for, not the temporary one.
func writeError(path string, err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

func (o output) writeTo(w io.Writer) error {
	buffered := bufio.NewWriterSize(w, 1<<16)
	if err := o.write(buffered); err != nil {
		return err
	}
	return buffered.Flush()
}

// writeInPlace serves devices and pipes, which a rename would replace.
func (o output) writeInPlace() error {
	f, err := os.OpenFile(o.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(o.writeTo(f), f.Close())
}

type stagedFile struct{ temporary, final string }

// temporaries holds the paths to remove if the process has to exit in mid-write.
var temporaries sync.Map

func newStagedFile(path string) stagedFile {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	s := stagedFile{filepath.Join(filepath.Dir(path), ".lockstep-"+strconv.FormatUint(rand.Uint64(), 36)), path}
	temporaries.Store(s, nil)
	return s
}

// fill writes the temporary file, with the permissions of the file that it
// will replace, if there is one.
func (s stagedFile) fill(o output, replaced fs.FileInfo) error {
	f, err := os.OpenFile(s.temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if replaced != nil {
		_ = f.Chmod(replaced.Mode().Perm()) // some file systems have no permissions to keep
	}
	return errors.Join(o.writeTo(f), f.Close())
}

func (s stagedFile) discard() {
	os.Remove(s.temporary)
	temporaries.Delete(s)
}

func removeTemporaries() {
	for s := range temporaries.Range {
		s.(stagedFile).discard()
	}
}

// checkFolder tells early that a file could not be written.
func checkFolder(path string) error {
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return writeError(path, err)
	}
	return nil
}
