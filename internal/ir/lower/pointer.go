package lower

import (
	"slices"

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

	trace *trace // if the lowerer traces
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

// logicalParts are the parts of a variable pointer: region, offset and trace.stray.
var logicalParts = [types.PointerScalars]ir.Type{ir.B32, ir.B32, ir.Bool}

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
		stray = l.strayed(p.trace)
	}
	return l.b.Values(p.Region, l.offsetOf(p), stray)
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
		if !l.options.Check && l.fillsRegion(p) {
			length = 0 // the engine's own test serves, and costs less
		}
		q.trace = l.traceStep(p, index, length)
		if t.Kind == types.Struct || t.Len == 0 || p.home != inMemory {
			q.trace.sized = nil
		} else if t.Kind == types.Array && p.trace.sized == nil {
			q.trace.sized = p
		}
		if t.Kind == types.Array && t.Len == 0 && p.home == inMemory {
			q.trace.array, q.trace.runtimeArray, q.trace.runtimeIndex = p.trace.variable(), p, index
		}
	}
	return q
}

func (l *lowerer) advanceAddress(address ir.Value, by value, stride uint64) ir.Value {
	return l.add(address, l.with(ir.OpMul, l.extend(by.typ, by.parts[0], ir.B64, true), stride))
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
	return l.newValue(t, l.resize(l.runtimeLength(l.at(p, int(in.Operands[last]))), held(t), false))
}

// runtimeLength returns the number of whole elements in the runtime array that p points to.
func (l *lowerer) runtimeLength(p *pointer) ir.Value {
	size := l.regionSize(p.Region)
	room := l.b.Op(ir.OpSub, size, l.b.Op(ir.OpUMin, size, l.offsetOf(p)))
	return l.with(ir.OpUDiv, room, p.shape.Stride)
}
