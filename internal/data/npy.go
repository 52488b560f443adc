package data

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"codeberg.org/sbinet/npyio/npy"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/alloc"
	"github.com/lockstep/lockstep/internal/base/limits"
)

var errNotNPY = errors.New("not a NumPy file of version 1 or 2, or its header is damaged")

// readNPYHeader leaves r at the first element. The library trusts its input,
// so the header's length is checked first, and a panic means a malformed one.
func readNPYHeader(r *bufio.Reader, fileSize int) (header npy.Header, size int, err error) {
	start, err := r.Peek(12)
	if err != nil {
		return header, 0, errNotNPY
	}
	if size = 10 + int(binary.LittleEndian.Uint16(start[8:])); start[6] != 1 {
		size = 12 + int(binary.LittleEndian.Uint32(start[8:]))
	}
	if size > fileSize {
		return header, 0, errNotNPY
	}
	defer func() {
		if recover() != nil {
			err = errNotNPY
		}
	}()
	reader, err := npy.NewReader(r)
	if err != nil {
		return header, 0, errNotNPY
	}
	return reader.Header, size, nil
}

// dtype is a plain NumPy type. A complex number is two elements.
type dtype struct {
	element   *lockstep.Type
	bigEndian bool
	complex   bool
}

func parseDtype(descr string) (dtype, error) {
	code := strings.TrimLeft(strings.Trim(descr, `'"`), "<>|=")
	d := dtype{bigEndian: strings.Contains(descr, ">")}
	var kind lockstep.TypeKind
	switch code {
	case "b1":
		kind = lockstep.KindBool
	case "u1", "u2", "u4", "u8":
		kind = lockstep.KindUint
	case "i1", "i2", "i4", "i8":
		kind = lockstep.KindInt
	case "f2", "f4", "f8":
		kind = lockstep.KindFloat
	case "c8", "c16":
		kind, d.complex = lockstep.KindFloat, true
	default:
		return d, fmt.Errorf("the dtype %.60s is not a Boolean, integer, float or complex type of up to 64 bits", descr)
	}
	size, err := strconv.Atoi(code[1:])
	if d.complex {
		size /= 2
	}
	d.element = lockstep.ScalarType(kind, size)
	return d, err
}

func (b *binder) readNPY() (*series, error) {
	r := bufio.NewReader(b.file)
	header, headerSize, err := readNPYHeader(r, b.size)
	if err != nil {
		return nil, err
	}
	d, err := parseDtype(header.Descr.Type)
	if err != nil {
		return nil, err
	}
	shape, parts := header.Descr.Shape, 1
	if len(shape) > limits.DataNesting || slices.ContainsFunc(shape, func(n int) bool { return n < 0 }) {
		return nil, errNotNPY
	}
	s := &series{shape: append([]int{}, shape...), element: d.element}
	if d.complex {
		s.shape, parts = append(s.shape, 2), 2
	}
	s.count = product(s.shape)
	size := d.element.Size
	if have := b.size - headerSize; have != s.count*size {
		return nil, fmt.Errorf("the file has %d bytes of data, and its header promises %d", have, s.count*size)
	}
	if s.count > limits.BufferBytes {
		return nil, b.limitf("the file has more than the limit of %d values", limits.BufferBytes)
	}
	if !d.bigEndian && !header.Descr.Fortran {
		s.raw = func(bytes []byte) error {
			_, err := io.ReadFull(r, bytes)
			return err
		}
	}
	var content []byte
	s.item = func(i int, t *lockstep.Type) (scalar, error) {
		if content == nil {
			content = alloc.Bytes(s.count * size)
			if _, err := io.ReadFull(r, content); err != nil {
				return scalar{d.element, 0}, err
			}
		}
		if header.Descr.Fortran {
			i = fortranIndex(i/parts, shape)*parts + i%parts
		}
		element := content[i*size:][:size]
		if d.bigEndian {
			slices.Reverse(element)
		}
		return scalar{d.element, load(element, size)}.to(t)
	}
	return s, nil
}

// fortranIndex returns where element i in C order lies when the first axis is the fastest.
func fortranIndex(i int, shape []int) int {
	index := 0
	for _, n := range slices.Backward(shape) {
		index, i = index*n+i%n, i/n
	}
	return index
}

// npyElement returns the one type of a value's scalars, and whether its bytes
// are already an array of them. Normalised texels are written as their codes.
func (v *Value) npyElement() (element *lockstep.Type, raw bool, err error) {
	switch f := v.form.(type) {
	case *block:
		if f.dense != nil {
			return f.dense, true, nil
		}
	case *picture:
		if element := f.codeType(); element != nil {
			return element, true, nil
		}
	}
	count := v.form.tree().Scalars
	if count == 0 {
		return lockstep.ScalarType(lockstep.KindFloat, 4), false, nil
	}
	element = v.at(0).typ
	for i := range count {
		if t := v.at(i).typ; !sameScalar(t, element) {
			return nil, false, usagef("a NumPy file holds one type, but %s is %s and %s is %s", v.path(0), element, v.path(i), t).
				WithHelp("write .json, .csv or .bin")
		}
	}
	return element, false, nil
}

// writeNPY writes version 1.0 of the format. The library's writer takes its
// shape from a Go type, which one known only at run time does not have.
func (v *Value) writeNPY(w io.Writer) error {
	element, raw, err := v.npyElement()
	if err != nil {
		return err
	}
	code := [...]string{lockstep.KindBool: "u", lockstep.KindInt: "i", lockstep.KindUint: "u", lockstep.KindFloat: "f", lockstep.KindAddress: "u"}[element.Kind]
	var sizes []string
	for _, n := range v.axes() {
		sizes = append(sizes, strconv.Itoa(n))
	}
	shape := strings.Join(sizes, ", ")
	if len(sizes) == 1 {
		shape += ","
	}
	header := fmt.Sprintf("{'descr': '<%s%d', 'fortran_order': False, 'shape': (%s), }", code, element.Size, shape)
	const prefix, alignment = 10, 64
	header += strings.Repeat(" ", -(prefix+len(header)+1)&(alignment-1)) + "\n"
	out := bufio.NewWriter(w)
	out.Write(binary.LittleEndian.AppendUint16(append(npy.Magic[:], 1, 0), uint16(len(header))))
	out.WriteString(header)
	count := v.form.tree().Scalars
	if raw {
		out.Write(v.Bytes[:count*element.Size])
		return out.Flush()
	}
	var bytes [8]byte
	for i := range count {
		store(bytes[:], element.Size, v.at(i).bits)
		out.Write(bytes[:element.Size])
	}
	return out.Flush()
}
