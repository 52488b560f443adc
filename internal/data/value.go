// Package data turns what a user writes after --bind into bytes, by the
// shader's own types, offsets and strides, and turns bytes back into text and
// files. A number keeps its value: one that does not fit is an error that names
// its element, and one that is rounded is a warning.
package data

import (
	"errors"
	"fmt"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/spv/types"
)

// Value is what one descriptor, the push constants or a device address holds.
type Value struct {
	Name     string
	Bytes    []byte
	Writable bool

	// descriptor is what is bound, or nil for a pointee, and resource is the variable that gives its type.
	descriptor, resource *lockstep.Resource
	index                int // in an array of descriptors
	form                 form
	sampler              *lockstep.Sampler
	// shape and frame are what the input said of a buffer that the shader sees
	// as flat: its axes, slowest first, and its width and height as a picture.
	shape []int
	frame [2]int
	// from and offset say where the address of a pointee is written.
	from   *Value
	offset int
	// unnamed are the runs of scalars of which an expectation says nothing.
	unnamed [][2]int
	// seeded are those that --auto has made up.
	seeded [][2]int
}

// form says where the scalars of a value lie, in declaration order.
type form interface {
	// tree gives the nesting of the scalars.
	tree() *lockstep.Type
	typeOf(i int) *lockstep.Type
	// dense returns the type of all the scalars, if the bytes begin with an array of them; else nil.
	dense() *lockstep.Type
	get(bytes []byte, i int) scalar
	// set takes a scalar of the type that typeOf gives.
	set(bytes []byte, i int, s scalar) error
	// path names scalar i, after the value's name.
	path(i int) string
}

func (v *Value) at(i int) scalar   { return v.form.get(v.Bytes, i) }
func (v *Value) path(i int) string { return v.Name + v.form.path(i) }

// axes returns the shape that the value has in a NumPy or CSV file.
func (v *Value) axes() []int {
	t := v.form.tree()
	if v.shape != nil && product(v.shape) == t.Scalars {
		return v.shape
	}
	var shape []int
	for t = unwrapped(t); !t.IsScalar(); t = unwrapped(t.Elem) {
		if t.Kind == lockstep.KindStruct {
			return append(shape, t.Scalars)
		}
		shape = append(shape, t.Len)
	}
	return shape
}

func product(sizes []int) int {
	n := 1
	for _, size := range sizes {
		n = types.Product(n, size)
	}
	return n
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func usagef(format string, args ...any) *diag.Error {
	return diag.Errorf(diag.Usage, diag.Position{}, format, args...)
}

// errIn says which flag or field an error concerns.
func errIn(where string, err error) error {
	e, described := errors.AsType[*diag.Error](err)
	if !described {
		e = usagef("%v", err)
	}
	e.Diagnostics[0].Message = where + ": " + e.Diagnostics[0].Message
	return e
}

func warningf(file, format string, args ...any) diag.Diagnostic {
	return diag.Diagnostic{Warning: true, Note: diag.Note{Position: diag.Position{File: file}, Message: fmt.Sprintf(format, args...)}}
}
