package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"
)

// outputFile is a file to write; the path "-" is standard output.
type outputFile struct {
	Path  string
	Write func(io.Writer) error
}

// WriteBytes is Write for one file whose content is at hand.
func (s stdio) WriteBytes(ctx context.Context, path string, content []byte) error {
	return s.Write(ctx, outputFile{path, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}})
}

// Write writes each output to a temporary file beside it, and renames
// them only when all are complete, so that a failure or an interruption leaves
// every existing file as it was.
func (s stdio) Write(ctx context.Context, outputs ...outputFile) error {
	var staged []stagedFile
	defer func() {
		for _, f := range staged {
			f.discard()
		}
	}()
	for _, o := range outputs {
		var err error
		switch info, statErr := os.Stat(o.Path); {
		case o.Path == "":
			return errors.New("the name of the output is empty")
		case o.Path == "-":
			err = o.writeTo(s.Out)
		case statErr == nil && !info.Mode().IsRegular():
			err = o.writeInPlace()
		default:
			f := newStagedFile(o.Path)
			staged = append(staged, f)
			err = f.fill(o, info)
		}
		if err != nil {
			return writeError(o.Path, err)
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	for _, f := range staged {
		if err := os.Rename(f.temporary, f.final); err != nil {
			return writeError(f.final, err)
		}
	}
	return nil
}

// writeError names the file that the user asked for, not the temporary one.
func writeError(path string, err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	} else if e, ok := errors.AsType[*os.LinkError](err); ok {
		err = e.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

func (o outputFile) writeTo(w io.Writer) error {
	buffered := bufio.NewWriterSize(w, 1<<16)
	if err := o.Write(buffered); err != nil {
		return err
	}
	return buffered.Flush()
}

// writeInPlace serves devices and pipes, which a rename would replace.
func (o outputFile) writeInPlace() error {
	f, err := os.OpenFile(o.Path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(o.writeTo(f), f.Close())
}

type stagedFile struct{ temporary, final string }

// temporaries holds the paths to remove if the process has to exit in mid-write.
var temporaries sync.Map

// destination follows symbolic links, even to a file that is yet to be made.
func destination(path string) string {
	const mostLinks = 40 // as in Linux, which ends a cycle
	for range mostLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if folder, _ := filepath.Split(path); !filepath.IsAbs(target) {
			target = folder + target // Join would take "link/.." for "."
		}
		path = target
	}
	return path
}

func newStagedFile(path string) stagedFile {
	path = destination(path)
	folder, _ := filepath.Split(path)
	s := stagedFile{folder + ".lockstep-" + strconv.FormatUint(rand.Uint64(), 36), path}
	temporaries.Store(s, nil)
	return s
}

// fill writes the temporary file, with the permissions of the file that it
// will replace, if there is one.
func (s stagedFile) fill(o outputFile, replaced fs.FileInfo) error {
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
