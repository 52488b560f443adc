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

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/alloc"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/base/littleendian"
	"github.com/lockstep/lockstep/internal/spv/types"
)

// readNPY reads a file of size bytes. The fields of a structured array go by
// name where they name those of t.
func (b *binder) readNPY(file io.Reader, size int, t *lockstep.Type) (*series, error) {
	r := bufio.NewReaderSize(file, 64<<10)
	if _, err := r.Peek(1); err != nil && err != io.EOF {
		return nil, err
	}
	h, err := readNPYHeader(r)
	if err != nil {
		return nil, err
	}
	items := product(h.shape)
	if have, want := size-h.size, types.Product(items, h.itemSize); have != want {
		return nil, fmt.Errorf("the file has %d bytes of data, and its header promises %d", have, want)
	}
	columns, err := b.pickFields(h, t)
	if err != nil {
		return nil, err
	}
	s := &series{count: types.Product(items, len(columns)), shape: append([]int{}, h.shape...), element: columns[0].typ}
	if s.count > limits.BufferBytes {
		return nil, b.limitf("the file has more than the limit of %d values", limits.BufferBytes)
	}
	if len(columns) > 1 {
		s.shape = append(s.shape, len(columns))
	}
	isRaw := !h.fortran && h.itemSize == len(columns)*s.element.Size
	for i, c := range columns {
		if isRaw = isRaw && !c.bigEndian && c.offset == i*c.typ.Size; !sameScalar(c.typ, columns[0].typ) {
			s.element, isRaw = nil, false
		}
	}
	if isRaw {
		s.raw = r
	}
	s.item = (&npyReader{npyHeader: h, file: r, picked: columns, items: items}).next
	return s, nil
}

// npyReader reads items in C order a few at a time, and those in Fortran's all at once.
type npyReader struct {
	*npyHeader
	file   *bufio.Reader
	picked []npyColumn
	items  int

	content, unread, item []byte
	taken, column         int
}

func (r *npyReader) next(_ int, t *lockstep.Type) (scalar, error) {
	c := &r.picked[r.column]
	if r.column == 0 {
		if err := r.nextItem(); err != nil {
			return scalar{c.typ, 0}, err
		}
	}
	if r.column++; r.column == len(r.picked) {
		r.column = 0
	}
	number := r.item[c.offset:][:c.typ.Size]
	if c.bigEndian {
		slices.Reverse(number)
	}
	return scalar{c.typ, littleendian.Load(number, c.typ.Size)}.to(t)
}

func (r *npyReader) nextItem() error {
	if len(r.unread) == 0 {
		if r.fortran {
			r.content = alloc.Bytes(r.items * r.itemSize)
		} else if r.content == nil {
			r.content = alloc.Bytes(min(r.items, r.file.Size()/r.itemSize+1) * r.itemSize)
		}
		r.unread = r.content[:min(len(r.content), (r.items-r.taken)*r.itemSize)]
		if _, err := io.ReadFull(r.file, r.unread); err != nil {
			return err
		}
	}
	if r.item, r.unread = r.unread, r.unread[r.itemSize:]; r.fortran {
		r.item = r.content[fortranIndex(r.taken, r.shape)*r.itemSize:]
	}
	r.taken++
	return nil
}

// pickFields returns the numbers of each item, in the order that t takes them.
func (b *binder) pickFields(h *npyHeader, t *lockstep.Type) ([]npyColumn, error) {
	columns := h.columns
	if h.structured {
		var names []string
		for _, c := range columns {
			names = append(names, c.name)
		}
		picked, unused, err := recordOf(t).pick(names)
		if err != nil {
			return nil, err
		}
		if b.warnOfUnused(unused); picked != nil {
			columns = nil
		}
		for _, i := range picked {
			columns = append(columns, h.columns[i])
		}
	}
	if len(columns) == 0 {
		return nil, errors.New("the dtype has no fields")
	}
	for _, c := range columns {
		if c.typ == nil {
			return nil, errDtype(c.descr)
		}
	}
	return columns, nil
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
	if p, ok := v.form.(*picture); ok && p.stored != nil {
		return p.stored, true, nil
	} else if dense := v.form.dense(); dense != nil {
		return dense, true, nil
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

// writeNPY writes version 1.0 of the format.
func (v *Value) writeNPY(w io.Writer) error {
	element, raw, err := v.npyElement()
	if err != nil {
		return err
	}
	if element.Encoding != lockstep.IEEE754 { // which NumPy lacks
		element, raw = lockstep.ScalarType(lockstep.KindFloat, 4), false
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
	out.Write(binary.LittleEndian.AppendUint16([]byte(npyMagic+"\x01\x00"), uint16(len(header))))
	out.WriteString(header)
	count := v.form.tree().Scalars
	if raw {
		out.Write(v.Bytes[:count*element.Size])
		return out.Flush()
	}
	var bytes [8]byte
	for i := range count {
		s, _ := v.at(i).to(element) // which is its own type, or wider
		littleendian.Store(bytes[:], element.Size, s.bits)
		out.Write(bytes[:element.Size])
	}
	return out.Flush()
}
