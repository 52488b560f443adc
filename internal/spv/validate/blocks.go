package validate

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/spirv"
)

// This file has the rules for explicit layouts (Vulkan, "Offset and Stride Assignment").

// rules is one of the three ways to align a block's members.
type rules uint8

const (
	scalarRules   rules = iota
	baseRules           // std430
	extendedRules       // std140
)

func (r rules) String() string { return [...]string{"scalar", "storage buffer", "uniform buffer"}[r] }

// matrixLayout is the decorations of the member that a matrix is, or is in.
type matrixLayout struct {
	stride   uint32
	rowMajor bool
}

type extent struct{ align, size uint64 }

// layoutMemo keeps the work linear when a structure is used many times.
type layoutMemo struct {
	extents map[layoutKey]extent
	checked map[layoutKey]bool
}

type layoutKey struct {
	typ   *typ
	rules rules
	phase uint8 // the offset modulo 16, which decides whether vectors straddle
}

func (v *validator) checkBlocks() {
	for _, variable := range v.x.Variables {
		class, t := spirv.StorageClass(variable.Operands[0]), v.dataType(variable).unarrayed()
		if v.explicitlyLaidOut(class) && (v.isBlock(t) || v.hosted && isBuffer(class)) {
			v.visit(v.x.Place(variable.Result))
			v.checkLayout(t, matrixLayout{}, v.rulesFor(class, t), 0)
		}
	}
	if v.x.Addressing != spirv.AddressingModelPhysicalStorageBuffer64 {
		return
	}
	seen := map[*typ]bool{}
	for place := range v.all {
		n := &v.nodes[place]
		if n.flags&isValue == 0 || n.typ.class != spirv.StorageClassPhysicalStorageBuffer || seen[n.typ] {
			continue
		}
		seen[n.typ] = true
		if t := n.typ.elem; t.isStruct() || t.isArray() && t.holds&holdsMatrix == 0 {
			v.visit(place)
			v.checkLayout(t, matrixLayout{}, v.rulesFor(n.typ.class, t), 0)
		}
	}
}

// LayoutFeatures returns the fewest Vulkan features that make the layouts of a
// module's blocks legal. The module must have passed [ForExecution].
func LayoutFeatures(m *spirv.Module) []string {
	v := validator{hosted: true}
	if v.run(m) != nil {
		return nil
	}
	v.vulkan, v.exactMatrices = true, true
	fits := func(opts Options) bool {
		opts.RelaxBlockLayout = true
		v.opts, v.errors, v.layouts = opts, nil, layoutMemo{}
		v.checkBlocks()
		return len(v.errors) == 0
	}
	var features []string
	switch {
	case !fits(Options{ScalarBlockLayout: true, WorkgroupScalarBlockLayout: true}):
		return nil // no feature allows members to overlap
	case fits(Options{WorkgroupScalarBlockLayout: true}):
	case fits(Options{WorkgroupScalarBlockLayout: true, UniformBufferStandardLayout: true}):
		features = append(features, "uniformBufferStandardLayout")
	default:
		features = append(features, "scalarBlockLayout")
	}
	if !fits(Options{ScalarBlockLayout: true}) {
		features = append(features, "workgroupMemoryExplicitLayoutScalarBlockLayout")
	}
	return features
}

func (v *validator) rulesFor(class spirv.StorageClass, block *typ) rules {
	switch {
	case !v.vulkan || pick(class == spirv.StorageClassWorkgroup, v.opts.WorkgroupScalarBlockLayout, v.opts.ScalarBlockLayout):
		return scalarRules
	case class == spirv.StorageClassUniform && !v.opts.UniformBufferStandardLayout && v.x.HasDecoration(block.id, spirv.DecorationBlock):
		return extendedRules
	}
	return baseRules
}

// checksAlignment reports whether offsets and strides must be more than present.
// Execution needs them aligned, but can live with an overlap.
func (v *validator) checksAlignment() bool { return v.hosted && !v.opts.SkipBlockLayout }
func (v *validator) checksOverlap() bool   { return v.vulkan && !v.opts.SkipBlockLayout }

func (v *validator) matrixLayoutOf(t *typ, member int) matrixLayout {
	if v.member(t, member).holds&holdsMatrix == 0 {
		return matrixLayout{}
	}
	stride, _ := v.x.MemberDecoration(t.id, member, spirv.DecorationMatrixStride)
	return matrixLayout{stride, v.x.HasMemberDecoration(t.id, member, spirv.DecorationRowMajor)}
}

func roundUp(n, multiple uint64) uint64 { return (n + multiple - 1) / multiple * multiple }

func vectorExtent(count, width uint32, r rules) extent {
	bytes := uint64(max(width/8, 1))
	if r == scalarRules || count == 1 {
		return extent{bytes, bytes * uint64(count)}
	}
	return extent{bytes * pick[uint64](count == 2, 2, 4), bytes * uint64(count)}
}

// extentOf returns a type's alignment, and its size without any padding at the end.
func (v *validator) extentOf(t *typ, m matrixLayout, r rules) extent {
	var e extent
	switch {
	case t.isPointer():
		return extent{8, 8}
	case t.is(matrix):
		vectors, count := t.count, t.elem.count
		if m.rowMajor {
			vectors, count = count, vectors
		}
		e = vectorExtent(count, t.width, r)
		e.size = uint64(vectors-1)*uint64(m.stride) + pick(m.rowMajor || v.exactMatrices, e.size, uint64(m.stride))
	case t.isArray():
		return v.arrayExtent(t, v.extentOf(t.elem, m, r), r)
	case t.isStruct():
		e = v.structExtent(t, r)
	default:
		return vectorExtent(max(t.count, 1), t.width, r)
	}
	return extent{r.aggregateAlign(e.align), e.size}
}

// aggregateAlign returns the alignment of a matrix, array or structure, given that of its parts.
func (r rules) aggregateAlign(align uint64) uint64 {
	return pick(r == extendedRules, roundUp(align, 16), align)
}

func (v *validator) arrayExtent(t *typ, element extent, r rules) extent {
	const huge = 1 << 31 // a length that is past any offset, and safe from overflow
	e := extent{align: r.aggregateAlign(element.align)}
	if n, known := v.length(t); known {
		stride, _ := v.x.Decoration(t.id, spirv.DecorationArrayStride)
		e.size = min(uint64(min(n-1, huge))*uint64(stride)+element.size, 4*huge)
	}
	return e
}

func (v *validator) structExtent(t *typ, r rules) extent {
	key := layoutKey{typ: t, rules: r}
	e, known := v.layouts.extents[key]
	if known {
		return e
	}
	e.align = 1
	for i := range t.operands {
		member := v.extentOf(v.member(t, i), v.matrixLayoutOf(t, i), r)
		offset, _ := v.x.MemberDecoration(t.id, i, spirv.DecorationOffset)
		e = extent{max(e.align, member.align), max(e.size, uint64(offset)+member.size)}
	}
	if v.layouts.extents == nil {
		v.layouts.extents = map[layoutKey]extent{}
	}
	v.layouts.extents[key] = e
	return e
}

// checkLayout checks a type that lies at an offset in a block.
func (v *validator) checkLayout(t *typ, m matrixLayout, r rules, offset uint64) {
	switch {
	case t.holds&holdsForeign != 0:
	case t.isStruct():
		key := layoutKey{t, r, uint8(pick(r == scalarRules, 0, offset%16))}
		if v.layouts.checked[key] {
			return
		}
		if v.layouts.checked == nil {
			v.layouts.checked = map[layoutKey]bool{}
		}
		v.layouts.checked[key] = true
		v.checkMembers(t, r, offset)
	case t.isArray():
		v.checkElements(t, m, r, offset)
	case t.is(boolean):
		v.errorf("a Boolean has no layout, so it cannot be in a block")
	}
}

// checkElements checks an array's element at each offset modulo 16 at which one lies.
func (v *validator) checkElements(t *typ, m matrixLayout, r rules, offset uint64) {
	_, phases := v.checkStrides(t, m, r)
	for ; phases != 0; phases &= phases - 1 {
		v.checkLayout(t.innermost(), m, r, offset+uint64(bits.TrailingZeros16(phases)))
	}
}

// checkStrides checks each dimension of an array. It returns the array's extent,
// and a bit for each offset modulo 16 that an innermost element has within it.
func (v *validator) checkStrides(t *typ, m matrixLayout, r rules) (e extent, phases uint16) {
	if !t.isArray() {
		return v.extentOf(t, m, r), 1
	}
	element, phases := v.checkStrides(t.elem, m, r)
	e = v.arrayExtent(t, element, r)
	stride, found := v.x.Decoration(t.id, spirv.DecorationArrayStride)
	switch {
	case !found:
		v.errorf("the array %v is in a block, so it needs an ArrayStride", t)
	case v.checksAlignment() && (stride == 0 || uint64(stride)%e.align != 0):
		v.errorf("the stride of %v is %d, but %v layout needs a positive multiple of %d", t, stride, r, e.align)
	case v.checksOverlap() && element.size > uint64(stride):
		v.errorf("the stride of %v is %d, which is less than the size of an element", t, stride)
	case element.size > uint64(stride):
		v.refuseGrowth(t.elem, "an element takes %d bytes and overlaps the next, which is %d bytes on", element.size, stride)
	}
	n, _ := v.length(t)
	for range min(n, 16) - 1 {
		phases |= bits.RotateLeft16(phases, int(stride%16))
	}
	return e, phases
}

// placed is a member with its offset.
type placed struct {
	member int
	offset uint64
}

func (v *validator) checkMembers(t *typ, r rules, base uint64) {
	outer := v.current
	defer func() { v.current = outer }()
	v.visit(v.x.Place(t.id))
	members := make([]placed, len(t.operands))
	for i := range members {
		offset, found := v.x.MemberDecoration(t.id, i, spirv.DecorationOffset)
		if !found {
			v.errorf("member %d is in a block, so it needs an Offset", i)
		}
		members[i] = placed{i, uint64(offset)}
	}
	slices.SortStableFunc(members, func(a, b placed) int { return cmp.Compare(a.offset, b.offset) })
	var end uint64
	for i, p := range members {
		member, m := v.member(t, p.member), v.matrixLayoutOf(t, p.member)
		e := v.extentOf(member, m, r)
		v.checkMatrixMember(t, p.member, e.align, r)
		if v.checksAlignment() {
			v.checkAlignment(p, member, e, r, base)
		}
		if v.checksOverlap() && p.offset < end {
			v.errorf("member %d is at offset %d, but in %v layout the member before it reaches %d", p.member, p.offset, r, end)
		}
		if v.checksOverlap() && member.op == spirv.OpTypeRuntimeArray && i < len(members)-1 {
			v.violate(4680, "the runtime array must have the highest offset")
		}
		if i+1 < len(members) && p.offset+e.size > members[i+1].offset {
			next := members[i+1]
			v.refuseGrowth(member, "%s ends at byte %d and overlaps %s, at offset %d", v.memberName(t, p.member), p.offset+e.size, v.memberName(t, next.member), next.offset)
		}
		v.checkLayout(member, m, r, base+p.offset)
		if end = p.offset + e.size; r != scalarRules && (member.isArray() || member.isStruct() || member.is(matrix) && v.exactMatrices) {
			end = roundUp(end, e.align)
		}
	}
}

func (v *validator) checkMatrixMember(t *typ, i int, align uint64, r rules) {
	if !v.member(t, i).innermost().is(matrix) {
		return
	}
	switch stride, found := v.x.MemberDecoration(t.id, i, spirv.DecorationMatrixStride); {
	case !found:
		v.errorf("member %d is a matrix in a block, so it needs a MatrixStride", i)
	case v.strict && !v.x.HasMemberDecoration(t.id, i, spirv.DecorationRowMajor) && !v.x.HasMemberDecoration(t.id, i, spirv.DecorationColMajor):
		v.errorf("member %d is a matrix in a block, so it must be RowMajor or ColMajor", i)
	case v.checksAlignment() && uint64(stride)%align != 0:
		v.errorf("the matrix stride of member %d is %d, but %v layout needs a multiple of %d", i, stride, r, align)
	}
}

func (v *validator) checkAlignment(p placed, member *typ, e extent, r rules, base uint64) {
	relaxed := r != scalarRules && member.is(vector) && (v.opts.RelaxBlockLayout || v.opts.Target.APIVersion >= 11)
	if relaxed {
		e.align = vectorExtent(1, member.width, r).align
	}
	switch phase := (base + p.offset) % 16; {
	case p.offset%e.align != 0:
		v.errorf("member %d is at offset %d, but %v layout needs a multiple of %d", p.member, p.offset, r, e.align)
	case relaxed && phase != 0 && phase+e.size > 16:
		v.errorf("member %d, at offset %d, is a vector that straddles a 16-byte boundary", p.member, p.offset)
	}
}
