package lower

import (
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// scope returns the scope that word i of in's operands names.
func (l *lowerer) scope(in *spirv.Instruction, i int) ir.Scope {
	switch spirv.Scope(l.literal(in, i)) {
	case spirv.ScopeInvocation, spirv.ScopeShaderCallKHR:
		return ir.ScopeInvocation
	case spirv.ScopeSubgroup:
		return ir.ScopeSubgroup
	case spirv.ScopeWorkgroup:
		return ir.ScopeWorkgroup
	}
	return ir.ScopeDevice
}

// order fills in a from the scope at word i of in's operands, and the memory
// semantics after it. Vulkan takes SequentiallyConsistent for AcquireRelease.
func (l *lowerer) order(a *ir.Access, in *spirv.Instruction, i int) {
	const both = spirv.MemorySemanticsAcquireRelease | spirv.MemorySemanticsSequentiallyConsistent
	s := spirv.MemorySemantics(l.literal(in, i+1))
	a.Scope = l.scope(in, i)
	a.Semantics = when(s, spirv.MemorySemanticsAcquire|both, ir.Acquire) | when(s, spirv.MemorySemanticsRelease|both, ir.Release) |
		when(s, spirv.MemorySemanticsMakeAvailable, ir.MakeAvailable) | when(s, spirv.MemorySemanticsMakeVisible, ir.MakeVisible)
	a.Classes = when(s, spirv.MemorySemanticsUniformMemory, ir.ClassBuffer) |
		when(s, spirv.MemorySemanticsWorkgroupMemory, ir.ClassWorkgroup) | when(s, spirv.MemorySemanticsImageMemory, ir.ClassImage)
	a.Flags |= when(s, spirv.MemorySemanticsVolatile, ir.Volatile)
}

func when[T ~uint8 | ~uint16](s, anyOf spirv.MemorySemantics, bit T) T {
	if s&anyOf == 0 {
		return 0
	}
	return bit
}

func (l *lowerer) barrier(in *spirv.Instruction) {
	a, op := &ir.Access{}, ir.OpFence
	l.order(a, in, len(in.Operands)-2)
	if in.Op == spirv.OpControlBarrier {
		switch l.scope(in, 0) {
		case ir.ScopeSubgroup:
			op = ir.OpSubgroupBarrier
		case ir.ScopeWorkgroup:
			op = ir.OpBarrier
		case ir.ScopeDevice:
			l.refuse("OpControlBarrier with an execution scope wider than Workgroup")
		}
	}
	l.b.Emit(op, 0).Access = a
	l.effects++
}

func (l *lowerer) atomic(t *typ, in *spirv.Instruction) value {
	if atomicOp(in.Op) == 0 {
		return l.unsupported(in)
	}
	s := t
	if in.Op == spirv.OpAtomicStore {
		s = l.Types.OfValue(in.ID(3))
	}
	p := l.pointerTo(s, in, 0)
	switch s = p.shape.Type; {
	case p.home != inMemory:
		l.refuse("%v on a variable of one invocation", in.Op)
	case s.Scalar().Width < 16 && in.Op != spirv.OpAtomicLoad && in.Op != spirv.OpAtomicStore:
		l.refuse("%v on 8 bits", in.Op)
	}
	return value{typ: t, parts: l.through(p, func(p *pointer) (old []ir.Value) {
		// A vector is atomic only component by component (SPV_NV_shader_atomic_fp16_vector).
		for i, c := range appendCells(nil, p.shape, p.disp, 0) {
			a := l.accessAt(p, c)
			a.Flags = a.Flags&ir.Volatile | ir.Atomic | ir.NonPrivate
			switch l.order(&a, in, 1); in.Op {
			case spirv.OpAtomicLoad:
				old = append(old, l.b.Load(a, p.Address, 1)...)
			case spirv.OpAtomicStore:
				l.b.Store(a, p.Address, l.operand(in, 3).parts[i])
			default:
				old = append(old, l.modify(s.Scalar(), in, i, a, p.Address))
			}
		}
		return old
	})}
}

// modify lowers a read-modify-write of component i, and returns the old value.
func (l *lowerer) modify(t *typ, in *spirv.Instruction, i int, a ir.Access, at ir.Address) ir.Value {
	b := l.b
	if t.Kind == types.Int && t.Width < 32 {
		l.refuse("%v on integers of fewer than 32 bits", in.Op)
	}
	switch in.Op {
	case spirv.OpAtomicIIncrement:
		return b.Atomic(ir.OpAdd, a, at, l.bits(t, 1))
	case spirv.OpAtomicIDecrement:
		return b.Atomic(ir.OpAdd, a, at, l.bits(t, t.Mask()))
	case spirv.OpAtomicCompareExchange:
		const acquires = spirv.MemorySemanticsAcquire | spirv.MemorySemanticsAcquireRelease | spirv.MemorySemanticsSequentiallyConsistent
		if a.Semantics&ir.Acquire != 0 && spirv.MemorySemantics(l.literal(in, 3))&acquires == 0 {
			a.Flags |= ir.RelaxedIfUnequal
		}
		return b.Atomic(ir.CompareExchange, a, at, l.scalarOperand(in, 4), l.scalarOperand(in, 5))
	case spirv.OpAtomicISub:
		return b.Atomic(ir.OpAdd, a, at, b.Op(ir.OpSub, l.bits(t, 0), l.scalarOperand(in, 3)))
	}
	op, x := atomicOp(in.Op), l.operand(in, 3).parts[i]
	switch {
	case op == ir.OpFMin || op == ir.OpFMax:
		return l.retry(a, at, func(old ir.Value) ir.Value { return l.extreme(op, t, old, x) })
	case op == ir.OpFAdd && !l.native(t):
		return l.retry(a, at, func(old ir.Value) ir.Value { return l.fadd(t, old, x) })
	case t.Width < 32: // an exchange
		return l.retry(a, at, func(ir.Value) ir.Value { return x })
	}
	return b.Atomic(op, a, at, x)
}

// atomicOp returns the operation that an atomic instruction does, or zero if it is not implemented.
func atomicOp(op spirv.Op) ir.Op {
	switch op {
	case spirv.OpAtomicLoad:
		return ir.OpLoad
	case spirv.OpAtomicStore:
		return ir.OpStore
	case spirv.OpAtomicCompareExchange:
		return ir.CompareExchange
	case spirv.OpAtomicExchange:
		return ir.Exchange
	case spirv.OpAtomicIAdd, spirv.OpAtomicISub, spirv.OpAtomicIIncrement, spirv.OpAtomicIDecrement:
		return ir.OpAdd
	case spirv.OpAtomicSMin:
		return ir.OpSMin
	case spirv.OpAtomicUMin:
		return ir.OpUMin
	case spirv.OpAtomicSMax:
		return ir.OpSMax
	case spirv.OpAtomicUMax:
		return ir.OpUMax
	case spirv.OpAtomicAnd:
		return ir.OpAnd
	case spirv.OpAtomicOr:
		return ir.OpOr
	case spirv.OpAtomicXor:
		return ir.OpXor
	case spirv.OpAtomicFAddEXT:
		return ir.OpFAdd
	case spirv.OpAtomicFMinEXT:
		return ir.OpFMin
	case spirv.OpAtomicFMaxEXT:
		return ir.OpFMax
	}
	return 0
}

// retry replaces an element by a function of it, with a compare-exchange loop.
// A relaxed update that changes nothing is only a load, which is the usual case
// for a minimum or a maximum. The checker must see the write all the same.
func (l *lowerer) retry(a ir.Access, at ir.Address, update func(old ir.Value) ir.Value) ir.Value {
	b, seen := l.b, l.f.NewVar(a.ElementType())
	relaxed := a
	relaxed.Semantics, relaxed.Classes = 0, 0
	b.Set(seen, b.Load(relaxed, at, 1)[0])
	b.Loop(func(loop *ir.Instr) {
		old := b.Get(seen)
		updated := update(old)
		if a.Semantics == 0 && !l.options.Check {
			b.If(b.Op(ir.OpEq, updated, old), func() { b.Exit(loop) }, nil)
		}
		found := b.Atomic(ir.CompareExchange, a, at, updated, old)
		b.Set(seen, found)
		b.If(b.Op(ir.OpEq, found, old), func() { b.Exit(loop) }, nil)
	})
	return b.Get(seen)
}
