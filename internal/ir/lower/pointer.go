package lower

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// pointer is what is known of a pointer. It is never modified once it is shared.
type pointer struct {
	shape *shape
	home  home

	first ir.Var // in variables: that of the first part, which the others follow

	// In memory: the terms of an ir.Access. The outermost dynamic index is
	// index, later ones are in offset, and constant ones in disp.
	ir.Address
	stride uint32
	disp   uint64
	access ir.Access

	descriptor descriptor // of a resource, or of an array of them before it is indexed
	address    ir.Value   // the B64 that a device address converts to

	trace *trace // in check mode
}

// home says where a pointer's object lives.
type home uint8

const (
	inMemory home = iota
	inVariables
	inWords       // a Private region
	inTable       // a region of constants, laid out as a Private one is
	inDescriptors // an array of resources
)

// trace is what the checker tests when a pointer is followed. Forming a pointer
// is never a fault.
type trace struct {
	name    string     // as in a Check's message
	indices []ir.Value // that name shows
	bounds  []bound
	stray   ir.Value  // holds if it was out of bounds before it became a variable pointer
	unknown bool      // it may be null, or an address of nothing
	block   *variable // the aliased workgroup block that it points into
	align   uint32    // that an address is promised to have
}

// bound is an index that must be less than a length.
type bound struct {
	index  ir.Value
	length int
	of     *trace
	last   bool // nothing was selected after it
}

// logicalParts are the parts of a variable pointer: region, offset and trace.stray.
var logicalParts = [types.PointerScalars]ir.Type{ir.B32, ir.B32, ir.Bool}

func (l *lowerer) checksBounds() bool { return l.options.Check && !l.options.Robust }

func (l *lowerer) newTrace(name string) *trace {
	if !l.options.Check {
		return nil
	}
	return &trace{name: quoteBraces(name), stray: l.b.Bool(false)}
}

// quoteBraces keeps a name in a Check's message from being taken for a placeholder.
func quoteBraces(name string) string { return strings.ReplaceAll(name, "{", "{ ") }

// regionPointer returns a pointer to the start of a region.
func (l *lowerer) regionPointer(s *shape, region ir.Value, a ir.Access, name string) *pointer {
	zero := l.b.U32(0)
	return &pointer{shape: s, Address: ir.Address{Region: region, Index: zero, Offset: zero}, access: a, trace: l.newTrace(name)}
}

// texelPointer returns the value of an OpImageTexelPointer of type t.
func (l *lowerer) texelPointer(t *typ, at ir.Address, stride uint32) value {
	s := l.shapeOf(l.Types.Pointee(t), types.Packed)
	return value{typ: t, ptr: &pointer{shape: s, Address: at, stride: stride, access: l.classAccess(ir.Buffer, ir.ClassImage)}}
}

// pointerOf returns what is known of a pointer, which is little if it has been
// through memory, a phi or a selection.
func (l *lowerer) pointerOf(v value) *pointer {
	if v.ptr != nil {
		return v.ptr
	}
	t := l.Types.Pointee(v.typ)
	l.require(t)
	var p *pointer
	switch v.typ.Class {
	case spirv.StorageClassPhysicalStorageBuffer:
		p = l.regionPointer(l.shapeOf(t, types.Explicit), l.addressedRegion(v.parts[0]), l.classAccess(ir.Buffer, ir.ClassBuffer), "(*address)")
		p.Offset, p.address = l.b.Op(ir.OpLow, v.parts[0]), v.parts[0]
	case spirv.StorageClassStorageBuffer:
		p = l.regionPointer(l.shapeOf(t, types.Explicit), v.parts[0], l.classAccess(ir.Buffer, ir.ClassBuffer), "(*pointer)")
		p.access.Flags |= l.anyBufferFlags()
	case spirv.StorageClassWorkgroup:
		p = l.regionPointer(l.shapeOf(t, l.workgroupLayout()), v.parts[0], l.classAccess(ir.Workgroup, ir.ClassWorkgroup), "(*pointer)")
	default:
		l.refuseVariablePointer(v.typ)
	}
	if p.trace != nil {
		p.trace.unknown = true
	}
	if p.address == 0 {
		if p.Offset = v.parts[1]; p.trace != nil {
			p.trace.stray = v.parts[2]
		}
	}
	return p
}

func (l *lowerer) refuseVariablePointer(t *typ) {
	l.refuse("a variable pointer to the storage class %v", t.Class)
}

func (l *lowerer) pointerOperand(in *spirv.Instruction, i int) *pointer {
	return l.asDeclared(l.pointerOf(l.operand(in, i)), in.ID(i))
}

// partsOf returns the parts of any value that is not big.
func (l *lowerer) partsOf(v value) []ir.Value {
	p := v.ptr
	switch {
	case v.typ.IsOpaque():
		l.refuse("choosing or storing an image or a sampler at run time")
	case p == nil:
		return v.parts
	case p.address != 0:
		return l.b.Values(p.address)
	case p.home != inMemory || v.typ.Class != spirv.StorageClassStorageBuffer && v.typ.Class != spirv.StorageClassWorkgroup:
		l.refuseVariablePointer(v.typ)
	}
	stray := l.b.Bool(false)
	if p.trace != nil {
		stray = p.trace.stray
		for _, b := range p.trace.bounds {
			stray = l.or(stray, l.outside(b))
		}
	}
	return l.b.Values(p.Region, l.offsetOf(p), stray)
}

func (l *lowerer) outside(b bound) ir.Value {
	return l.b.Op(ir.OpULe, l.b.U32(uint32(b.length)), b.index)
}

// scaled returns index×stride, or an offset that is past any region.
func (l *lowerer) scaled(index ir.Value, stride uint64) ir.Value {
	if stride == 0 {
		return l.b.U32(0)
	}
	return l.with(ir.OpMul, l.with(ir.OpUMin, index, (ir.MaxRegionSize+stride-1)/stride), stride)
}

// addOffsets returns x + y, or an offset that is past any region.
func (l *lowerer) addOffsets(x, y ir.Value) ir.Value {
	if !l.is(x, 0) && !l.is(y, 0) {
		x, y = l.with(ir.OpUMin, x, ir.MaxRegionSize), l.with(ir.OpUMin, y, ir.MaxRegionSize)
	}
	return l.add(x, y)
}

// offsetOf returns a pointer's address in its region as one value.
func (l *lowerer) offsetOf(p *pointer) ir.Value {
	return l.addOffsets(l.addOffsets(l.scaled(p.Index, uint64(p.stride)), p.Offset), l.b.U32(uint32(p.disp)))
}

// at returns a pointer to a member, or to an element that is known to exist.
func (l *lowerer) at(p *pointer, i int) *pointer {
	q, f := *p, p.shape.Child(i)
	q.shape, q.disp = f.Layout, min(p.disp+f.Offset, vast)
	q.access.Flags |= childFlags(p.shape.Type, i)
	if p.home == inVariables {
		_, first := p.shape.Type.Child(i)
		q.first += ir.Var(first)
	}
	return &q
}

// element returns a pointer to the element with a B32 index.
func (l *lowerer) element(p *pointer, index ir.Value) *pointer {
	if i, ok := l.f.Constant(index); ok {
		return l.at(p, int(i))
	}
	q := *p
	if q.shape = p.shape.Elem; p.stride == 0 {
		q.Index, q.stride = index, uint32(p.shape.Stride)
	} else {
		q.Offset = l.addOffsets(p.Offset, l.scaled(index, p.shape.Stride))
	}
	return &q
}

// step follows one index of an access chain.
func (l *lowerer) step(p *pointer, by value) *pointer {
	t, index := p.shape.Type, l.index(by)
	length := min(t.Len, vast)
	var q *pointer
	switch {
	case t.Kind == types.Struct:
		i, _ := l.f.Constant(index)
		if q = l.at(p, int(i)); p.address != 0 {
			q.address = l.add(p.address, l.b.U64(p.shape.Fields[i].Offset))
		}
	case p.home == inDescriptors:
		q, length = l.selectDescriptor(p, index), p.descriptor.binding.Count
	default:
		if q = l.element(p, index); p.address != 0 {
			q.address = l.advanceAddress(p.address, by, p.shape.Stride)
		}
	}
	if p.trace != nil {
		q.trace = l.traceStep(p.trace, t, index, length)
	}
	return q
}

func (l *lowerer) advanceAddress(address ir.Value, by value, stride uint64) ir.Value {
	return l.add(address, l.with(ir.OpMul, l.extend(by.typ, by.parts[0], ir.B64, true), stride))
}

func (l *lowerer) traceStep(from *trace, t *typ, index ir.Value, length int) *trace {
	const mostShown, longestName = 3, 200
	to := *from
	i, known := l.f.Constant(index)
	to.bounds = slices.Clone(from.bounds)
	for k := range to.bounds {
		to.bounds[k].last = false
	}
	if length > 0 && l.checksBounds() && (!known || i >= uint64(length)) {
		to.bounds = append(to.bounds, bound{index, length, from, true})
	}
	switch {
	case len(from.name) > longestName:
	case known:
		to.name = strings.TrimPrefix(from.name+quoteBraces(selector(t, i)), ".")
	case len(from.indices) < mostShown:
		to.indices = append(slices.Clip(from.indices), index)
		to.name += fmt.Sprintf("[{%d:s}]", len(to.indices))
	default:
		to.name += "[…]"
	}
	return &to
}

func (l *lowerer) accessChain(t *typ, in *spirv.Instruction) value {
	chain, _ := l.Types.Chain(in)
	base := l.value(chain.Base)
	p := l.pointerOf(base)
	if t.IsUntyped() {
		if p = l.reinterpret(p, chain.Type); chain.Element != 0 {
			p = leavingArray(p)
		}
	}
	if chain.Element != 0 {
		p = l.sibling(p, l.pointerStride(base.typ, chain.Type), l.value(chain.Element))
	}
	for _, index := range chain.Indices {
		p = l.step(p, l.value(spirv.ID(index)))
	}
	return value{typ: t, ptr: p}
}

// pointerStride returns the distance between the elements that pointers of type t step over.
func (l *lowerer) pointerStride(t, element *typ) uint64 {
	rule := types.Explicit
	if t.Class == spirv.StorageClassWorkgroup {
		rule = l.workgroupLayout()
	}
	if t.Stride != 0 && rule == types.Explicit {
		return min(uint64(t.Stride), vast)
	}
	return min(l.shapeOf(element, rule).Size, vast)
}

// sibling follows the Element of an OpPtrAccessChain, which may be negative.
// So may the offset that results, which is then past any region.
func (l *lowerer) sibling(p *pointer, stride uint64, by value) *pointer {
	n := l.index(by)
	if l.is(n, 0) || stride == 0 {
		return p
	}
	if p.home != inMemory || p.descriptor.binding != nil && p.shape == p.descriptor.binding.block {
		l.refuse("OpPtrAccessChain on a whole resource or a private variable")
	}
	q, reach := *p, int64((ir.MaxRegionSize+stride-1)/stride)
	q.Offset = l.add(l.offsetOf(p), l.with(ir.OpMul, l.clampSigned(n, -reach, reach), stride))
	q.Index, q.stride, q.disp = l.b.U32(0), 0, 0
	if p.address != 0 {
		q.address = l.advanceAddress(p.address, by, stride)
	}
	if p.trace != nil {
		moved := *p.trace
		moved.stray, moved.bounds = l.b.Bool(false), slices.Clone(moved.bounds)
		if k := len(moved.bounds) - 1; k >= 0 && moved.bounds[k].last {
			moved.bounds[k].index = l.add(moved.bounds[k].index, n)
		}
		q.trace = &moved
	}
	return &q
}

func (l *lowerer) comparePointers(t *typ, in *spirv.Instruction) value {
	b, left := l.b, l.operand(in, 0)
	x, y := l.partsOf(left), l.partsOf(l.operand(in, 1))
	at := min(1, len(x)-1) // an address has one part, which serves for its region and its offset
	if in.Op == spirv.OpPtrDiff {
		distance := b.Op(ir.OpSub, x[at], y[at])
		if !left.typ.IsUntyped() {
			distance = l.with(ir.OpSDiv, distance, l.pointerStride(left.typ, l.Types.Pointee(left.typ)))
		}
		return l.newValue(t, l.wrap(t, l.resize(distance, held(t), true)))
	}
	equal := b.Op(ir.OpAnd, b.Op(ir.OpEq, x[0], y[0]), b.Op(ir.OpEq, x[at], y[at]))
	if in.Op == spirv.OpPtrNotEqual {
		equal = b.Not(equal)
	}
	return l.newValue(t, equal)
}

// convertAddress lowers OpConvertPtrToU and OpConvertUToPtr.
func (l *lowerer) convertAddress(t *typ, v value) value {
	if t.Scalar().Width == 0 || v.typ.Scalar().Width == 0 {
		l.refuse("converting between an integer and a logical pointer")
	}
	parts := l.partsOf(v)
	return l.mapParts(t, func(i int) ir.Value { return l.wrap(t, l.resize(parts[i], held(t.Scalar()), false)) })
}

func (l *lowerer) arrayLengthOf(t *typ, in *spirv.Instruction) value {
	last := len(in.Operands) - 1
	p := l.pointerOperand(in, last-1)
	if in.Op == spirv.OpUntypedArrayLengthKHR {
		p = l.reinterpret(p, l.typeOf(in.ID(0)))
	}
	p = l.at(p, int(in.Operands[last]))
	size := l.regionSize(p.Region)
	room := l.b.Op(ir.OpSub, size, l.b.Op(ir.OpUMin, size, l.offsetOf(p)))
	return l.newValue(t, l.resize(l.with(ir.OpUDiv, room, p.shape.Stride), held(t), false))
}

// follow emits the checks of an access through p. It returns a pointer that
// needs no more, and a Bool that holds if p points into no region.
func (l *lowerer) follow(p *pointer) (checked *pointer, dangling ir.Value) {
	t, dangling := p.trace, l.b.Bool(false)
	if t == nil {
		return p, dangling
	}
	if t.block != nil {
		l.result.aliases[l.b.Site] = *t.block
	}
	for _, b := range t.bounds {
		message := fmt.Sprintf("index {0:s} is outside %s, whose length is %d", b.of.name, b.length)
		l.check(diag.OutOfBounds, l.outside(b), message, append([]ir.Value{b.index}, b.of.indices...)...)
	}
	l.check(diag.OutOfBounds, t.stray, "a pointer is followed that was formed with an index outside its array")
	switch {
	case p.address != 0:
		dangling = l.checkAddress(p)
	case t.unknown:
		dangling = l.with(ir.OpEq, p.Region, 0)
		l.check(diag.InvalidPointer, dangling, "a null pointer is followed")
	}
	q := *p
	q.trace = nil
	return &q, dangling
}

func (l *lowerer) checkAddress(p *pointer) (dangling ir.Value) {
	b := l.b
	low, high := b.Op(ir.OpLow, p.address), b.Op(ir.OpHigh, p.address)
	null, dangling := l.with(ir.OpEq, high, 0), l.with(ir.OpEq, l.addressedSize(p.Region), 0)
	l.check(diag.InvalidPointer, b.Op(ir.OpAnd, dangling, null), "a null device address is followed, at offset {0}", low)
	l.check(diag.InvalidPointer, b.Op(ir.OpAnd, dangling, b.Not(null)), "a device address is followed that is in no buffer: its high word is {0} and its low word {1}", high, low)
	align := max(uint64(p.trace.align), 1)
	if p.shape.Type.Scalars == 1 {
		align = max(align, p.shape.Size)
	}
	if align > 1 {
		misaligned := b.Op(ir.OpAnd, b.Not(dangling), l.with(ir.OpNe, l.with(ir.OpAnd, low, align-1), 0))
		l.check(diag.InvalidPointer, misaligned, fmt.Sprintf("a device address is followed at offset {0} of its buffer, which is not a multiple of %d", align), low)
	}
	return dangling
}

// through returns what access gives for p. Where the checker has reported p as
// dangling, the access would only be reported again, and is left out.
func (l *lowerer) through(p *pointer, access func(p *pointer) []ir.Value) []ir.Value {
	p, dangling := l.follow(p)
	if l.is(dangling, 0) {
		return access(p)
	}
	var results []ir.Value
	return l.b.Choose(l.b.Not(dangling), func() []ir.Value {
		results = access(p)
		return results
	}, func() (zeros []ir.Value) {
		for _, v := range results {
			zeros = append(zeros, l.f.Const(l.f.Type(v), 0))
		}
		return zeros
	})
}
