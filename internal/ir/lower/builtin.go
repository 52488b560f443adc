package lower

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// input returns the value of an Input variable: a built-in, or a block of them.
func (l *lowerer) input(variable spirv.ID, t *typ) value {
	if which, ok := l.ix.Decoration(variable, spirv.DecorationBuiltIn); ok {
		return l.builtin(spirv.BuiltIn(which), t)
	}
	var parts []ir.Value
	for i, m := range t.Members {
		if which, ok := l.ix.MemberDecoration(t.ID(), i, spirv.DecorationBuiltIn); ok {
			parts = append(parts, l.builtin(spirv.BuiltIn(which), m.Type).parts...)
		}
	}
	if len(parts) != t.Scalars {
		l.refuse("an input that is not a built-in")
	}
	return value{typ: t, parts: parts}
}

func (l *lowerer) builtin(which spirv.BuiltIn, t *typ) value {
	s := t.Scalar()
	if s.Kind != types.Int || t.Scalars > 4 || t.Scalars > 3 && which < spirv.BuiltInSubgroupEqMask {
		l.refuse("the built-in %v with this type", which)
	}
	return l.mapParts(t, func(i int) ir.Value {
		if s.Width == 64 && which >= spirv.BuiltInSubgroupEqMask && which <= spirv.BuiltInSubgroupLtMask {
			return l.b.Op(ir.OpPack, l.builtinWord(which, 2*i), l.builtinWord(which, 2*i+1))
		}
		return l.wrap(s, l.resize(l.builtinWord(which, i), held(s), false))
	})
}

func (l *lowerer) builtinWord(which spirv.BuiltIn, i int) ir.Value {
	b, f, axis := l.b, l.f, ir.Builtin(i)
	switch which {
	case spirv.BuiltInLocalInvocationIndex:
		if f.Squares {
			return l.indexInSquares()
		}
		return f.Builtin(ir.LocalIndex)
	case spirv.BuiltInLocalInvocationId:
		return l.localID(i)
	case spirv.BuiltInWorkgroupId:
		return f.Builtin(ir.GroupX + axis)
	case spirv.BuiltInNumWorkgroups:
		return f.Builtin(ir.GroupsX + axis)
	case spirv.BuiltInWorkgroupSize:
		return b.U32(f.Size[i])
	case spirv.BuiltInGlobalInvocationId:
		if f.Size[i] == 1 {
			return f.Builtin(ir.GroupX + axis)
		}
		return l.add(l.with(ir.OpMul, f.Builtin(ir.GroupX+axis), uint64(f.Size[i])), l.localID(i))
	case spirv.BuiltInSubgroupSize:
		return b.U32(f.SubgroupSize)
	case spirv.BuiltInNumSubgroups:
		return b.U32((uint32(f.Invocations()) + f.SubgroupSize - 1) / f.SubgroupSize)
	case spirv.BuiltInSubgroupId:
		return l.with(ir.OpShr, f.Builtin(ir.LocalIndex), uint64(bits.TrailingZeros32(f.SubgroupSize)))
	case spirv.BuiltInSubgroupLocalInvocationId:
		return l.lane()
	case spirv.BuiltInDeviceIndex:
		return b.U32(0)
	case spirv.BuiltInSubgroupLtMask:
		return l.lanesBelow(l.lane(), i)
	case spirv.BuiltInSubgroupLeMask:
		return l.lanesBelow(l.with(ir.OpAdd, l.lane(), 1), i)
	case spirv.BuiltInSubgroupEqMask:
		return b.Op(ir.OpXor, l.builtinWord(spirv.BuiltInSubgroupLeMask, i), l.builtinWord(spirv.BuiltInSubgroupLtMask, i))
	case spirv.BuiltInSubgroupGeMask:
		return b.Op(ir.OpXor, l.lanesBelow(b.U32(f.SubgroupSize), i), l.builtinWord(spirv.BuiltInSubgroupLtMask, i))
	case spirv.BuiltInSubgroupGtMask:
		return b.Op(ir.OpXor, l.lanesBelow(b.U32(f.SubgroupSize), i), l.builtinWord(spirv.BuiltInSubgroupLeMask, i))
	}
	l.refuse("the built-in %v", which)
	return 0
}

func (l *lowerer) localID(axis int) ir.Value {
	switch size := l.f.Size; {
	case size[axis] == 1:
		return l.b.U32(0)
	case l.f.Squares && axis == 0:
		return l.with(ir.OpURem, l.indexInSquares(), uint64(size[0]))
	case l.f.Squares && axis == 1:
		return l.with(ir.OpURem, l.with(ir.OpUDiv, l.indexInSquares(), uint64(size[0])), uint64(size[1]))
	}
	return l.f.Builtin(ir.LocalX + ir.Builtin(axis))
}

// readClock lowers OpReadClockKHR. So that runs repeat, time passes only as the
// clock is read, and the invocations of a subgroup that read it together agree.
func (l *lowerer) readClock(t *typ) value {
	const ticks = 1000 // for each reading, so that a wait for a deadline is short
	if l.clock == nil {
		l.clock = l.variables(uint32Type)
	}
	readings := l.with(ir.OpAdd, l.groupPart(uint32Type, ir.OpUMax, ir.OpReduce, l.f.SubgroupSize, l.get(l.clock.first)), 1)
	l.set(l.clock.first, readings)
	low, high := l.halves(spirv.OpUMulExtended, uint32Type, readings, l.b.U32(ticks))
	if t.Kind == types.Vector {
		return l.newValue(t, low, high)
	}
	return l.newValue(t, l.b.Op(ir.OpPack, low, high))
}
