package types

// Layout is a rule for placing data in a buffer.
type Layout uint8

// The layouts (Vulkan specification, "Offset and Stride Assignment").
const (
	Std430 Layout = iota // also WGSL's, in every address space
	Std140               // arrays, matrices and structures are aligned to 16 bytes
	layouts
)

type extent struct{ size, align uint64 }

func roundUp(n, multiple uint64) uint64 { return (n + multiple - 1) / multiple * multiple }

// Size returns the bytes that t takes. A runtime-sized array counts as one element.
func (l Layout) Size(t *Type) uint64 { return t.extents[l].size }

// Align returns the alignment of t in bytes.
func (l Layout) Align(t *Type) uint64 { return t.extents[l].align }

// IsPacked reports whether t has scalars of one size, and no padding.
func (l Layout) IsPacked(t *Type) bool {
	smallest := Float
	if t.HasHalf() {
		smallest = Half
	}
	return l.Size(t) == t.Scalars()*l.Size(smallest)
}

// Stride returns the distance between the parts of a vector, matrix or array.
func (l Layout) Stride(t *Type) uint64 {
	if t.Kind == KindVector {
		return l.Size(t.Elem)
	}
	return roundUp(l.Size(t.Elem), l.Align(t))
}

// Offset returns where the i'th part of a composite starts.
func (l Layout) Offset(t *Type, i int) uint64 {
	if t.Kind == KindStruct {
		return t.Members[i].offsets[l]
	}
	return uint64(i) * l.Stride(t)
}

func (l Layout) compositeAlign(align uint64) uint64 {
	if l == Std140 {
		return max(align, 16)
	}
	return align
}

func (t *Type) layOut() {
	for l := range layouts {
		e := &t.extents[l]
		switch t.Kind {
		case KindVector:
			size := l.Size(t.Elem)
			*e = extent{size * uint64(t.Count), size * roundUp(uint64(t.Count), 2)}
		case KindMatrix, KindArray:
			e.align = l.compositeAlign(l.Align(t.Elem))
			e.size = l.Stride(t) * uint64(max(t.Count, 1))
		case KindStruct:
			*e = l.placeMembers(t.Members)
		case KindAtomic, KindSubgroupMatrix:
			*e = t.Elem.extents[l]
		case KindBuffer:
			*e = extent{uint64(t.Count), 16}
		}
	}
}

func (l Layout) placeMembers(members []Member) extent {
	e := extent{align: l.compositeAlign(1)}
	for i := range members {
		m := &members[i]
		align := max(m.Align, l.Align(m.Type))
		m.offsets[l] = roundUp(e.size, align)
		e = extent{m.offsets[l] + max(m.Size, l.Size(m.Type)), max(e.align, align)}
	}
	return extent{roundUp(e.size, e.align), e.align}
}

// Split returns the bytes of t that come before its runtime-sized array, and
// that array's stride. Without such an array they are the size of t and 0.
func (l Layout) Split(t *Type) (head, stride uint64) {
	switch {
	case !t.IsRuntimeSized():
		return l.Size(t), 0
	case t.Kind == KindStruct:
		return l.Offset(t, t.Count-1), l.Stride(t.At(t.Count - 1))
	}
	return 0, l.Stride(t)
}
