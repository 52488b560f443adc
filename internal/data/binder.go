package data

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/alloc"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
)

// binder makes one value from its spec.
type binder struct {
	set   *Set
	value *Value
	spec  *spec
	file  *os.File // the spec's, if it has one
	size  int      // of the file
	// actual is set if the value is what that one is expected to become.
	actual *Value
}

func (s *Set) makeValue(v *Value, sp *spec) error {
	return (&binder{set: s, value: v, spec: sp}).make()
}

// make is bind with every error described and placed.
func (b *binder) make() error {
	err := b.bind()
	if _, described := errors.AsType[*diag.Error](err); err != nil && !described {
		return b.errorf("%v", err)
	}
	return diag.Place(err, b.spec.file, 0)
}

func (b *binder) bind() error {
	kind := b.value.resource.Kind
	switch {
	case kind == lockstep.SamplerResource && b.spec.generator != "sampler":
		return b.errorf("a sampler is needed").WithHelp("write sampler:linear,clamp or the like")
	case kind != lockstep.SamplerResource && b.spec.generator == "sampler":
		return b.errorf("a %s needs data, not just a sampler", kind)
	case !kind.IsBlock() && b.spec.fields != "":
		return b.errorf("a %s has no fields to name, and there is no file %.200q", kind, b.spec.fields)
	case !kind.HasSampler() && b.spec.sampler != nil:
		return b.errorf("a %s takes no sampler options", kind)
	case (b.spec.least != "" || b.spec.most != "") && b.spec.generator != "random":
		return b.errorf("min= and max= are for random")
	case b.spec.tableOptions != tableOptions{} && !b.spec.isTable():
		return b.errorf("decimal=, thousands=, skip= and empty= are for CSV, TSV and TXT files")
	case b.spec.decimal != "" && b.spec.decimal == b.spec.thousands:
		return b.errorf("decimal= and thousands= name the same mark")
	case b.spec.array != "" && b.spec.extension() != ".npz":
		return b.errorf("array= is for .npz files")
	case b.spec.bits != 0:
		return b.errorf("bits= is for --out")
	}
	if kind.HasSampler() {
		b.value.sampler = b.newSampler()
	}
	if b.spec.file != "" {
		if err := b.open(); err != nil {
			return err
		}
		defer b.file.Close()
	}
	switch {
	case kind == lockstep.SamplerResource:
		return nil
	case kind.IsBlock():
		return b.bindBlock()
	}
	return b.bindImage()
}

func (b *binder) open() error {
	info, err := os.Stat(b.spec.file)
	switch {
	case err != nil:
		return errors.Unwrap(err)
	case !info.Mode().IsRegular():
		return errors.New("not a regular file")
	}
	b.size = int(info.Size())
	b.file, err = os.Open(b.spec.file)
	return errors.Unwrap(err)
}

func (b *binder) errorf(format string, args ...any) *diag.Error {
	return b.errorAt(0, format, args...)
}

func (b *binder) errorAt(line int, format string, args ...any) *diag.Error {
	return diag.Errorf(diag.Usage, diag.Position{File: b.spec.file, Line: line}, "%s: %s", b.value.Name, fmt.Sprintf(format, args...))
}

func (b *binder) limitf(format string, args ...any) *diag.Error {
	err := b.errorf(format, args...)
	err.Class = diag.Limit
	return err
}

func (b *binder) warnf(format string, args ...any) {
	b.set.Warnings = append(b.set.Warnings, warningf(b.spec.file, format, args...))
}

// allocate gives the value its bytes, within the limits.
func (b *binder) allocate(f form, size int) error {
	if size > limits.BufferBytes || f.tree().Scalars > limits.BufferBytes {
		return b.limitf("it would be larger than the limit of %d bytes for one buffer", limits.BufferBytes)
	}
	if b.set.allocated += size; b.set.allocated > limits.BoundBytes {
		return b.limitf("together the buffers and images would be larger than the limit of %d GiB", limits.BoundBytes>>30)
	}
	b.value.form, b.value.Bytes = f, alloc.Bytes(size)
	return nil
}

// readSeries reads values, or a file of numbers. An image has no type t.
func (b *binder) readSeries(t *lockstep.Type) (*series, error) {
	switch extension := b.spec.extension(); {
	case extension == ".npy":
		return b.readNPY(b.file, b.size, t)
	case extension == ".npz":
		return b.readNPZ(t)
	case b.spec.isTable():
		return b.readTable(t)
	case extension == ".json":
		return b.readJSON(t)
	}
	return textSeries(b.spec.values), nil
}

func (b *binder) bindBlock() error {
	t, sp := b.value.resource.Type, b.spec
	switch {
	case sp.levels+sp.layers+sp.samples > 0 || sp.format != 0 && sp.extension() != ".png":
		return b.errorf("a %s takes no image options", b.value.resource.Kind)
	case sp.fields != "":
		return b.bindFields(t)
	case sp.generator != "":
		return b.generateBlock(t)
	case sp.extension() == ".bin":
		b.noteSize(t)
		if err := b.allocateRaw(t, b.size); err != nil {
			return err
		}
		_, err := io.ReadFull(b.file, b.value.Bytes)
		return err
	case sp.extension() == ".png":
		return b.readPNGBlock(t)
	}
	s, err := b.readSeries(t)
	if err != nil {
		return err
	}
	return b.fillBlock(t, s)
}

// noteSize keeps a size of several axes for the files that may be written.
// A matrix is rows by columns, and a picture width by height.
func (b *binder) noteSize(t *lockstep.Type) {
	if size := b.spec.size; len(size) > 1 {
		b.value.shape, b.value.frame = size, [2]int{size[0], size[1]}
		if array, _ := t.RuntimeArray(); array != nil && array.Elem.Scalars > 1 {
			b.value.shape = append(slices.Clone(size), array.Elem.Scalars)
		}
	}
}

func (b *binder) generateBlock(t *lockstep.Type) error {
	array, _ := t.RuntimeArray()
	if array != nil && b.spec.size == nil && b.actual != nil {
		b.spec.size = []int{b.actual.length()}
	}
	switch size := b.spec.size; {
	case array != nil && size == nil:
		return b.errorf("its runtime array needs a length").WithHelp("write %s:1024 or the like", b.spec.generatorText())
	case array == nil && size != nil && !describes(product(size), t):
		return b.errorf("it has no runtime array to give a length of %s", joinSizes(size)).WithHelp("write %s alone", b.spec.generatorText())
	}
	b.noteSize(t)
	f := newBlock(t, product(b.spec.size))
	if err := b.allocate(f, f.typ.Size); err != nil {
		return err
	}
	return b.generate(f.typ.Scalars)
}

// describes reports whether n is a harmless length for a block of fixed size.
func describes(n int, t *lockstep.Type) bool {
	return n == 1 || n == t.Scalars || n == unwrapped(t).Len
}

// allocateRaw sizes a block by its bytes.
func (b *binder) allocateRaw(t *lockstep.Type, size int) error {
	// Hosts pad a block to its alignment, which is at most that of a vec4.
	const padding = 16
	array, offset := t.RuntimeArray()
	switch {
	case size < t.Size:
		return b.errorf("%s are too few: it needs %d", plural(size, "byte"), t.Size)
	case array == nil && size >= t.Size+padding:
		b.warnf("%s has %d bytes, and the shader's type covers only the first %d", b.value.Name, size, t.Size)
		fallthrough
	case array == nil:
		return b.allocate(newBlock(t, 0), size)
	}
	n, rest := (size-offset)/array.Stride, (size-offset)%array.Stride
	if rest != 0 {
		return b.errorf("%d bytes end inside element %d of its %s, which starts at byte %d and has a stride of %d", size, n, array, offset, array.Stride)
	}
	f := newBlock(t, n)
	return b.allocate(f, max(size, f.typ.Size))
}

// fillBlock sizes a block by its scalars.
func (b *binder) fillBlock(t *lockstep.Type, s *series) error {
	n := 0
	if array, _ := t.RuntimeArray(); array != nil && array.Elem.Scalars > 0 && s.count > t.Scalars {
		n = (s.count - t.Scalars + array.Elem.Scalars - 1) / array.Elem.Scalars
	}
	f := newBlock(t, n)
	if err := rowsFit(s.shape, unwrapped(t)); err != nil {
		return err
	}
	switch want := f.typ.Scalars; {
	case s.count < want:
		return b.errorf("the data has %s and leaves %s unset", plural(s.count, "value"), b.value.Name+f.path(s.count))
	case s.count > want:
		return b.errorf("the data has %s, and there is room for %d", plural(s.count, "value"), want)
	}
	if b.value.shape = s.shape; len(s.shape) > 1 {
		b.value.frame = [2]int{s.shape[1], s.shape[0]}
	}
	b.noteSize(t)
	if err := b.allocate(f, f.typ.Size); err != nil {
		return err
	}
	return b.fill(s)
}

// rowsFit refuses rows that would straddle the elements of an array, such as
// three columns for a vec4, even where the total happens to fit.
func rowsFit(shape []int, t *lockstep.Type) error {
	if len(shape) < 2 || t.Kind != lockstep.KindArray || t.Elem.Scalars == 0 {
		return nil
	}
	if row, each := shape[len(shape)-1], t.Elem.Scalars; row > 0 && row%each != 0 && each%row != 0 {
		return fmt.Errorf("the data has rows of %d values, and each %s takes %d", row, t.Elem, each)
	}
	return nil
}
