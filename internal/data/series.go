// Package data turns what a user writes after --bind into bytes, by the
// shader's own types, offsets and strides, and turns bytes back into text and
// files. A number keeps its value: one that does not fit is an error that names
// its element, and one that is rounded is a warning.
package data

import (
	"errors"
	"io"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/littleendian"
)

// series is numbers in order, from a file, the command line or a generator.
type series struct {
	count int
	shape []int // slowest axis first; nil if the numbers are just a list
	// item returns number i as type t. It is called once for each, in order.
	item func(i int, t *lockstep.Type) (scalar, error)
	// line, if set, gives the line of the file that held the last item.
	line func() int
	// scatter, if set, stands in for item where the texts come in another order.
	scatter func(put func(i int, text string, line int) error) error
	// element is the type of a binary file's numbers.
	element *lockstep.Type
	// raw, if set, may stand in for item: it has the numbers as little-endian elements.
	raw io.Reader
}

// textSeries reads each text as the type that it meets.
func textSeries(texts []string) *series {
	return &series{count: len(texts), item: func(i int, t *lockstep.Type) (scalar, error) {
		return parseScalar(t, texts[i])
	}}
}

// errChanged is for a second pass that does not find what the first did.
var errChanged = errors.New("the file changed while it was being read")

// filler sets the scalars of a value, and counts those that are rounded.
type filler struct {
	*binder
	dense                 *lockstep.Type
	rounded, firstRounded int
}

// fill sets the first s.count scalars of the value.
func (b *binder) fill(s *series) (err error) {
	v := b.value
	f := &filler{binder: b, dense: v.form.dense(), firstRounded: s.count}
	switch {
	case s.raw != nil && f.dense != nil && sameScalar(f.dense, s.element):
		_, err = io.ReadFull(s.raw, v.Bytes[:s.count*f.dense.Size])
	case s.raw != nil && f.dense != nil:
		err = f.convert(s)
	case s.scatter != nil:
		err = f.scatter(s)
	default:
		err = f.takeItems(s)
	}
	if err == nil && f.rounded > 0 && b.actual == nil { // a reference is often computed in wider floats
		b.warnf("%s rounded to the nearest %s, from %s on", plural(f.rounded, "value"), v.at(f.firstRounded).typ, v.path(f.firstRounded))
	}
	return err
}

func (f *filler) convert(s *series) error {
	const perRead = 8192
	size := s.element.Size
	elements := make([]byte, min(s.count, perRead)*size)
	for first := 0; first < s.count; first += perRead {
		n := min(s.count-first, perRead)
		if _, err := io.ReadFull(s.raw, elements[:n*size]); err != nil {
			return f.errorAtScalar(first, 0, err)
		}
		for i := range n {
			number, err := scalar{s.element, littleendian.Load(elements[i*size:], size)}.to(f.dense)
			if err = f.put(first+i, number, err); err != nil {
				return f.errorAtScalar(first+i, 0, err)
			}
		}
	}
	return nil
}

func (f *filler) scatter(s *series) error {
	return s.scatter(func(i int, text string, line int) error {
		if i >= s.count {
			return errChanged
		}
		number, err := parseScalar(f.value.form.typeOf(i), text)
		if err = f.put(i, number, err); err != nil {
			return f.errorAtScalar(i, line, err)
		}
		return nil
	})
}

func (f *filler) takeItems(s *series) error {
	for i := range s.count {
		t := f.dense
		if t == nil {
			t = f.value.form.typeOf(i)
		}
		number, err := s.item(i, t)
		if err = f.put(i, number, err); err != nil && s.line != nil {
			return f.errorAtScalar(i, s.line(), err)
		} else if err != nil {
			return f.errorAtScalar(i, 0, err)
		}
	}
	return nil
}

// put sets scalar i to the result of parsing or converting a number.
func (f *filler) put(i int, number scalar, err error) error {
	switch {
	case err == nil:
	case err == errRounded:
		f.rounded, f.firstRounded = f.rounded+1, min(f.firstRounded, i)
	default:
		return err
	}
	if f.dense == nil {
		return f.value.form.set(f.value.Bytes, i, number)
	}
	littleendian.Store(f.value.Bytes[i*f.dense.Size:], f.dense.Size, number.bits)
	return nil
}

func (f *filler) errorAtScalar(i, line int, err error) error {
	return diag.Errorf(diag.Usage, diag.Position{File: f.spec.file, Line: line}, "%s: %v", f.value.path(i), err)
}
