package textfile

import (
	"bytes"
	"io"
	"io/fs"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
)

// ReadAll is io.ReadAll within the limit on the size of a source file.
func ReadAll(name string, file io.Reader) ([]byte, error) { return ReadRest(name, file, file) }

// ReadRest is ReadAll through a reader that wraps the file. If the file knows its
// size, too many bytes are refused before any is read.
func ReadRest(name string, r, file io.Reader) ([]byte, error) {
	size := sizeOf(file)
	if size > limits.SourceBytes {
		return nil, tooLarge(name)
	}
	data := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err := data.ReadFrom(io.LimitReader(r, limits.SourceBytes+1))
	if data.Len() > limits.SourceBytes {
		return nil, tooLarge(name)
	}
	return data.Bytes(), err
}

// sizeOf returns the size of a file that knows it, or else 0.
func sizeOf(r io.Reader) int64 {
	if f, ok := r.(fs.File); ok {
		if info, err := f.Stat(); err == nil {
			return max(info.Size(), 0)
		}
	}
	return 0
}

func tooLarge(name string) error {
	return diag.Errorf(diag.Limit, diag.Position{File: name}, "the file is larger than the limit of %d MiB", limits.SourceBytes>>20)
}
