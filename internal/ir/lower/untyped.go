package lower

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// A pointer is a region and an address whatever its type, so an untyped one
// (SPV_KHR_untyped_pointers) differs only in taking its shape from each
// instruction that uses it.

// pointerTo returns the pointer at word i of in's operands, to an object of type t.
func (l *lowerer) pointerTo(t *typ, in *spirv.Instruction, i int) *pointer {
	p := l.pointerOperand(in, i)
	if !l.operand(in, i).typ.IsUntyped() {
		return p
	}
	return l.reinterpret(p, t)
}

// reinterpret returns p as a pointer to a t. If it is one already, a matrix in
// it keeps the strides that its struct gave it.
func (l *lowerer) reinterpret(p *pointer, t *typ) *pointer {
	switch l.require(t); {
	case p.shape.Type == t:
		return p
	case p.home == inDescriptors && (t.Kind != types.Array || t.Stride != 0):
		p = l.selectDescriptor(p, l.b.U32(0))
	case p.home != inMemory && p.home != inDescriptors || t.IsOpaque():
		l.refuse("reinterpreting memory that has no explicit layout")
	}
	q := *p
	q.shape = l.shapeOf(t, l.layoutIn(p.access.Space))
	return &q
}

func (l *lowerer) layoutIn(space ir.Space) types.Rule {
	if space == ir.Workgroup {
		return l.workgroupLayout()
	}
	return types.Explicit
}

// leavingArray returns p without the bound of the array that it is an element
// of, since an untyped pointer may step by any other stride.
func leavingArray(p *pointer) *pointer {
	if p.trace == nil {
		return p
	}
	q, t := *p, *p.trace
	q.trace, t.bounds = &t, slices.DeleteFunc(slices.Clone(t.bounds), func(b bound) bool { return b.last })
	return &q
}

// strided returns a pointer like p, an unsigned index times a stride further on.
func (l *lowerer) strided(p *pointer, index ir.Value, stride uint64) *pointer {
	array := *p
	array.shape = &shape{Type: &typ{Kind: types.Array}, Elem: p.shape, Stride: min(stride, vast)}
	q := l.element(&array, index)
	if p.address != 0 {
		q.address = l.add(p.address, l.with(ir.OpMul, l.resize(index, ir.B64, false), stride))
	}
	return q
}

// rawAccessChain lowers OpRawAccessChainNV. Every scalar of every access is
// confined to its buffer, which is enough for either of its robustness operands.
func (l *lowerer) rawAccessChain(t *typ, in *spirv.Instruction) value {
	p := l.reinterpret(l.pointerOperand(in, 0), l.Types.Pointee(t))
	if stride := l.Constant(in.ID(1)); stride != 0 {
		p = l.strided(p, l.scalarOperand(in, 2), stride)
	}
	q := *p
	offset := l.scalarOperand(in, 3)
	if q.Offset = l.addOffsets(p.Offset, offset); p.address != 0 {
		q.address = l.add(p.address, l.resize(offset, ir.B64, false))
	}
	q.access.Flags |= accessFlags(l.ix.Decorations(in.Result))
	if len(in.Operands) > 4 && spirv.RawAccessChainOperands(in.Operands[4]) != spirv.RawAccessChainOperandsNone {
		q.access.Flags |= ir.Discardable // the shader has asked for what happens outside
	}
	return value{typ: t, ptr: &q}
}

// copySized copies size bytes. Vulkan has the size and both addresses be
// multiples of the narrowest type that the module can keep in memory.
func (l *lowerer) copySized(to, from *pointer, size value) {
	unit, bytes := l.narrowestAccess(), l.count(size.parts[0])
	if known, ok := l.f.Constant(bytes); ok && known != 0 {
		unit = min(unit, known&-known)
	}
	t := &typ{Kind: types.Int, Width: uint32(8 * unit), Scalars: 1}
	to, from = l.reinterpret(to, t), l.reinterpret(from, t)
	n := l.with(ir.OpUDiv, bytes, unit)
	l.b.If(l.with(ir.OpNe, n, 0), func() {
		l.repeatUpTo(n, func(i ir.Value) { l.copyMemory(l.strided(to, i, unit), l.strided(from, i, unit)) })
	}, nil)
}

func (l *lowerer) narrowestAccess() uint64 {
	unit := uint64(4)
	for _, c := range l.ix.Capabilities {
		switch c {
		case spirv.CapabilityStorageBuffer8BitAccess, spirv.CapabilityUniformAndStorageBuffer8BitAccess,
			spirv.CapabilityStoragePushConstant8, spirv.CapabilityWorkgroupMemoryExplicitLayout8BitAccessKHR, spirv.CapabilityInt8:
			return 1
		case spirv.CapabilityStorageBuffer16BitAccess, spirv.CapabilityUniformAndStorageBuffer16BitAccess,
			spirv.CapabilityStoragePushConstant16, spirv.CapabilityWorkgroupMemoryExplicitLayout16BitAccessKHR,
			spirv.CapabilityInt16, spirv.CapabilityFloat16:
			unit = 2
		}
	}
	return unit
}
