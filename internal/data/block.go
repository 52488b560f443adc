package data

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/littleendian"
)

// block is the form of a buffer.
type block struct {
	typ     *lockstep.Type // whose runtime array has its length
	element *lockstep.Type // the type of every scalar, if they lie end to end
}

// newBlock gives t's runtime array, if it has one, n elements.
func newBlock(t *lockstep.Type, n int) *block {
	if array, _ := t.RuntimeArray(); array != nil {
		t = withLength(t, n)
	}
	return &block{t, denseScalar(t)}
}

func withLength(t *lockstep.Type, n int) *lockstep.Type {
	if t.Kind == lockstep.KindArray {
		return lockstep.RepeatedType(lockstep.KindArray, t.Elem, n, t.Stride)
	}
	sized := *t
	sized.Fields = slices.Clone(t.Fields)
	last := &sized.Fields[len(sized.Fields)-1]
	last.Type = withLength(last.Type, n)
	sized.Size = max(sized.Size, last.Offset+last.Type.Size)
	sized.Scalars += last.Type.Scalars - t.Fields[len(t.Fields)-1].Type.Scalars
	return &sized
}

// denseScalar finds the common case, arrays and vectors of one scalar with no
// padding, in which no type needs to be walked.
func denseScalar(t *lockstep.Type) *lockstep.Type {
	for !t.IsScalar() {
		switch {
		case t.Kind != lockstep.KindStruct && t.Stride == t.Elem.Size && t.Size == t.Len*t.Stride:
			t = t.Elem
		case len(t.Fields) == 1 && t.Fields[0].Offset == 0:
			t = t.Fields[0].Type
		default:
			return nil
		}
	}
	return t
}

func (b *block) tree() *lockstep.Type  { return b.typ }
func (b *block) dense() *lockstep.Type { return b.element }

// locate returns the type and offset of scalar i.
func (b *block) locate(i int) (*lockstep.Type, int) {
	if b.element != nil {
		return b.element, i * b.element.Size
	}
	t, offset := b.typ, 0
	for !t.IsScalar() {
		var part int
		part, i = partWith(t, i)
		t, offset = partOf(t, offset, part)
	}
	return t, offset
}

// partOf returns the type and offset of a field or element of t, which lies at offset.
func partOf(t *lockstep.Type, offset, part int) (*lockstep.Type, int) {
	if t.Kind == lockstep.KindStruct {
		return t.Fields[part].Type, offset + t.Fields[part].Offset
	}
	return t.Elem, offset + part*t.Stride
}

// firstScalar returns the index, among the scalars of t, of the first of a field or element.
func firstScalar(t *lockstep.Type, part int) (first int) {
	if t.Kind != lockstep.KindStruct {
		return part * t.Elem.Scalars
	}
	for _, f := range t.Fields[:part] {
		first += f.Type.Scalars
	}
	return first
}

// partWith returns the field or element of t that holds scalar i, and the
// scalar's index in that.
func partWith(t *lockstep.Type, i int) (part, rest int) {
	if t.Kind != lockstep.KindStruct {
		return i / t.Elem.Scalars, i % t.Elem.Scalars
	}
	for i >= t.Fields[part].Type.Scalars {
		i -= t.Fields[part].Type.Scalars
		part++
	}
	return part, i
}

func (b *block) typeOf(i int) *lockstep.Type {
	t, _ := b.locate(i)
	return t
}

func (b *block) get(bytes []byte, i int) scalar {
	t, offset := b.locate(i)
	return scalar{t, littleendian.Load(bytes[offset:], t.Size)}
}

func (b *block) set(bytes []byte, i int, s scalar) error {
	t, offset := b.locate(i)
	littleendian.Store(bytes[offset:], t.Size, s.bits)
	return nil
}

func (b *block) path(i int) string { return pathIn(b.typ, i) }

// pathIn returns the way from t to its scalar i, such as ".points[3].y".
func pathIn(t *lockstep.Type, i int) string {
	var path strings.Builder
	for !t.IsScalar() {
		var part int
		part, i = partWith(t, i)
		switch {
		case t.Kind == lockstep.KindStruct:
			path.WriteString(selector(t, part))
			t = t.Fields[part].Type
			continue
		case t.Kind == lockstep.KindVector && t.Len <= 4:
			path.WriteString(components[part])
		default:
			fmt.Fprintf(&path, "[%d]", part)
		}
		t = t.Elem
	}
	return path.String()
}

func selector(t *lockstep.Type, field int) string {
	if t.IsWrapper() {
		return ""
	}
	return "." + t.Fields[field].Name
}

// unwrapped returns what lies inside structs of one field.
func unwrapped(t *lockstep.Type) *lockstep.Type {
	for len(t.Fields) == 1 {
		t = t.Fields[0].Type
	}
	return t
}
