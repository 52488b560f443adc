package data

import (
	"io"
	"reflect"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
)

// Output is a file that a value is to be written to.
type Output struct {
	Path  string
	value *Value
	spec  *spec
}

// Output reads an ID=FILE argument. It refuses now, before the shader runs,
// what the file's format could not hold whatever the values.
func (s *Set) Output(argument string) (*Output, error) {
	id, text, ok := strings.Cut(argument, "=")
	if !ok {
		return nil, usagef("--out takes ID=FILE, not %q", argument)
	}
	values, err := s.Find(id)
	if err != nil {
		return nil, err
	}
	if len(values) > 1 {
		return nil, usagef("%s is an array of descriptors", id).WithHelp("name one of them, such as %s", values[0].Name)
	}
	if path, _ := splitOptions(text); !isDataFile(path) {
		return nil, usagef("the format of %q is not known", text).WithHelp("its name must end in one of %s", strings.Join(Extensions, ", "))
	}
	sp, err := parseData(text)
	if err != nil {
		return nil, err
	}
	_, isBuffer := values[0].form.(*block)
	allowed := spec{file: sp.file}
	switch sp.extension() {
	case ".npy", ".npz":
		_, _, err = values[0].npyElement()
	case ".png":
		if allowed.bits = sp.bits; isBuffer {
			allowed.size, allowed.format = sp.size, sp.format
		}
		_, err = values[0].canvas(sp)
	}
	if !reflect.DeepEqual(*sp, allowed) {
		return nil, usagef("%q has options that do not apply", text).WithHelp("a PNG takes bits=, and size= and format= if it is made of a buffer")
	}
	return &Output{sp.file, values[0], sp}, err
}

// Name returns that of the value which is written.
func (o *Output) Name() string { return o.value.Name }

// IsImage reports whether the value is an image or a texel buffer.
func (o *Output) IsImage() bool { return o.value.resource.Kind.HasTexels() }

// Write writes the value as it is now.
func (o *Output) Write(w io.Writer, warn func(diag.Diagnostic)) error {
	switch o.spec.extension() {
	case ".npy":
		return o.value.writeNPY(w)
	case ".npz":
		return o.value.writeNPZ(w)
	case ".csv", ".tsv", ".txt":
		return o.value.writeTable(w, separators[o.spec.extension()])
	case ".json":
		return o.value.writeJSON(w)
	case ".png":
		return o.value.writePNG(w, o.spec, warn)
	}
	_, err := w.Write(o.value.Bytes)
	return err
}
