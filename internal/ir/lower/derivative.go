package lower

import (
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/spirv"
)

// Derivatives (SPV_KHR_compute_shader_derivatives) are differences within a
// quad, which is always four consecutive lanes: the first two and the last two
// are neighbours along x. DerivativeGroupQuadsKHR has a quad be a square of
// local IDs, so under it the IDs are dealt to the lanes a square at a time.

// groupDerivatives takes in either execution mode. Specialisation may have
// given the workgroup a size that the validator could not see.
func (l *lowerer) groupDerivatives(mode spirv.ExecutionMode) {
	switch size := l.f.Size; {
	case mode == spirv.ExecutionModeDerivativeGroupQuadsKHR && (size[0]|size[1])%2 != 0:
		l.invalid("with %v, the workgroup's width and height must be even", mode)
	case l.f.Invocations()%4 != 0:
		l.invalid("with %v, the workgroup's size must be a multiple of 4", mode)
	}
	l.f.Squares = mode == spirv.ExecutionModeDerivativeGroupQuadsKHR
}

// indexInSquares returns the index of the ID that ir.Func.LocalID gives the invocation.
func (l *lowerer) indexInSquares() ir.Value {
	i, width := l.f.Builtin(ir.LocalIndex), uint64(l.f.Size[0])
	within := l.with(ir.OpURem, i, 2*width) // its pair of rows
	x := l.or(l.with(ir.OpShl, l.with(ir.OpShr, within, 2), 1), l.with(ir.OpAnd, i, 1))
	y := l.with(ir.OpAnd, l.with(ir.OpShr, i, 1), 1)
	return l.add(l.b.Op(ir.OpSub, i, within), l.add(l.with(ir.OpMul, y, width), x))
}

// The axes of a derivative, as the bit in which the lanes along each differ.
const (
	alongX = 1 << iota
	alongY
)

// difference returns the derivative of a float32. A coarse one is that of the
// quad's first lane.
func (l *lowerer) difference(x ir.Value, along uint64, coarse bool) ir.Value {
	cleared := along
	if coarse {
		cleared = alongX | alongY
	}
	from := l.with(ir.OpAnd, l.lane(), uint64(l.f.SubgroupSize-1)&^cleared)
	to := l.with(ir.OpOr, from, along)
	d := l.fsub(float32Type, l.fromLane(x, to), l.fromLane(x, from))
	if !l.options.Check {
		return d
	}
	absent := l.b.Not(l.b.Op(ir.OpAnd, l.isActive(from), l.isActive(to)))
	return l.taint(d, absent, "a derivative or an implicit level of detail needs an invocation of its quad that is inactive")
}

// derivative lowers the nine instructions. Those that leave the choice open are fine.
func (l *lowerer) derivative(t *typ, in *spirv.Instruction) value {
	v, coarse := l.operand(in, 0), in.Op >= spirv.OpDPdxCoarse
	return l.mapParts(t, func(i int) ir.Value {
		along := func(axis uint64) ir.Value { return l.difference(v.parts[i], axis, coarse) }
		switch in.Op {
		case spirv.OpDPdx, spirv.OpDPdxFine, spirv.OpDPdxCoarse:
			return along(alongX)
		case spirv.OpDPdy, spirv.OpDPdyFine, spirv.OpDPdyCoarse:
			return along(alongY)
		}
		return l.fadd(t, l.b.Op(ir.OpFAbs, along(alongX)), l.b.Op(ir.OpFAbs, along(alongY)))
	})
}

// gradients returns what the Grad operand would be for an implicit level of
// detail. They are coarse, so that a quad reads one level, as on GPUs.
func (l *lowerer) gradients(coordinate []ir.Value) (grad [2]value) {
	for i, along := range [...]uint64{alongX, alongY} {
		grad[i] = value{typ: float32Type, parts: collect(len(coordinate), func(k int) ir.Value { return l.difference(coordinate[k], along, true) })}
	}
	return grad
}
