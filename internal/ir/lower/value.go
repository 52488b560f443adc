package lower

import (
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// value is the result of a SPIR-V instruction. It is never modified.
type value struct {
	typ *typ
	// parts are its scalars in order, a matrix's by columns. Integers of 8 and 16
	// bits are extended with zeros, and so are the bits of a float16.
	parts []ir.Value

	ptr *pointer   // what is known of a pointer, in place of parts; see pointerOf
	big *aggregate // in place of parts, where the type is big; nil for all zeros

	image, sampler descriptor // a sampled image has both
}

// value returns the value of id. Constants and global variables are lowered at their first use.
func (l *lowerer) value(id spirv.ID) value {
	place := l.ix.Place(id)
	if l.values[place].typ == nil {
		in := &l.ix.Module.Instructions[place]
		l.require(l.typeOf(in.Type))
		if in.Op == spirv.OpVariable || in.Op == spirv.OpUntypedVariableKHR {
			l.values[place] = l.global(in)
		} else {
			l.values[place] = l.constant(in)
		}
	}
	return l.values[place]
}

// operand returns the value that word i of in's operands names.
func (l *lowerer) operand(in *spirv.Instruction, i int) value { return l.value(in.ID(i)) }

// scalarOperand returns an operand that has one part.
func (l *lowerer) scalarOperand(in *spirv.Instruction, i int) ir.Value {
	return l.operand(in, i).parts[0]
}

// literal returns an operand that must be a constant, such as a scope.
func (l *lowerer) literal(in *spirv.Instruction, i int) uint32 {
	bits, ok := l.f.Constant(l.scalarOperand(in, i))
	if !ok {
		l.refuse("%v with %s not a constant", in.Op, l.nameOf(in.ID(i)))
	}
	return uint32(bits)
}

// newValue returns the value of type t with the given parts.
func (l *lowerer) newValue(t *typ, parts ...ir.Value) value {
	return value{typ: t, parts: l.b.Values(parts...)}
}

// mapParts returns the value of type t whose i-th part is part(i).
func (l *lowerer) mapParts(t *typ, part func(i int) ir.Value) value {
	var room [16]ir.Value
	parts := room[:0]
	for i := range t.Scalars {
		parts = append(parts, part(i))
	}
	return l.newValue(t, parts...)
}

// part returns the i-th part of a vector, or a scalar whatever i is.
func (v value) part(i int) ir.Value {
	if len(v.parts) == 1 {
		return v.parts[0]
	}
	return v.parts[i]
}

// constant lowers a constant or an OpUndef.
func (l *lowerer) constant(in *spirv.Instruction) value {
	t := l.typeOf(in.Type)
	switch in.Op {
	case spirv.OpConstant, spirv.OpConstantTrue, spirv.OpConstantFalse:
		return l.newValue(t, l.bits(t, l.Constant(in.Result)))
	case spirv.OpSpecConstant, spirv.OpSpecConstantTrue, spirv.OpSpecConstantFalse, spirv.OpSpecConstantOp:
		scalars, parts := l.specialized[in.Result], appendParts(nil, t)
		if in.Op == spirv.OpSpecConstantOp && t.Scalar().Kind == types.Float && l.flushed|l.truncated != 0 {
			user := l.place
			scalars = l.fold(l.ix.Place(in.Result)) // again, under this entry point's float controls
			l.place = user
		}
		return l.mapParts(t, func(i int) ir.Value { return l.f.Const(parts[i], scalars[i]) })
	case spirv.OpConstantComposite, spirv.OpSpecConstantComposite:
		return l.construct(t, in)
	case spirv.OpConstantCompositeReplicateEXT, spirv.OpSpecConstantCompositeReplicateEXT:
		return l.replicate(t, l.operand(in, 0))
	case spirv.OpConstantNull:
		return l.zero(t)
	case spirv.OpUndef:
		return l.unset(t, "an OpUndef, which compilers emit for a variable or a result that nothing sets", l.siteAt(l.ix.Place(in.Result)))
	}
	l.refuse("%v", in.Op)
	return value{}
}

// bits returns the constant of scalar type t with the given bits.
func (l *lowerer) bits(t *typ, bits uint64) ir.Value {
	if t.Kind != types.Bool {
		bits &= t.Mask()
	}
	return l.f.Const(held(t), bits)
}

func (l *lowerer) zero(t *typ) value {
	if isBig(t) {
		return value{typ: t}
	}
	parts := appendParts(make([]ir.Type, 0, 16), t)
	return l.mapParts(t, func(i int) ir.Value { return l.f.Const(parts[i], 0) })
}

// unset returns zero, which the checker takes for what, left unset at site.
func (l *lowerer) unset(t *typ, what string, site ir.SiteID) value {
	zero := l.zero(t)
	if !l.options.Check || isBig(t) {
		return zero
	}
	check := l.checkID(diag.Uninitialized, what)
	return l.mapParts(t, func(i int) ir.Value { return l.f.Undef(l.f.Type(zero.parts[i]), site, check) })
}

func (l *lowerer) checkID(kind diag.Kind, message string) uint64 {
	return l.intern(ir.Check{Kind: kind, Message: message})
}

func (l *lowerer) intern(check ir.Check) uint64 {
	id, ok := l.checks[check]
	if !ok {
		if l.checks == nil {
			l.checks = map[ir.Check]uint64{}
		}
		id = l.f.AddCheck(check)
		l.checks[check] = id
	}
	return id
}

// is reports whether v is the constant with the given bits.
func (l *lowerer) is(v ir.Value, bits uint64) bool {
	known, ok := l.f.Constant(v)
	return ok && known == bits
}

// check has the checker report a fault where cond holds. The message may show
// up to four B32 values, as ir.Check describes.
func (l *lowerer) check(kind diag.Kind, cond ir.Value, message string, values ...ir.Value) {
	l.checkAs(ir.Check{Kind: kind, Message: message}, cond, values...)
}

func (l *lowerer) checkAs(check ir.Check, cond ir.Value, values ...ir.Value) {
	if (l.options.Check || l.confines && check.Kind == diag.OutOfBounds) && !l.is(cond, 0) {
		l.b.Emit(ir.OpCheck, l.intern(check), append([]ir.Value{cond}, values...)...)
		l.effects++
	}
}

// taint returns v, which the checker takes for undefined where cond holds.
func (l *lowerer) taint(v, cond ir.Value, message string) ir.Value {
	return l.taintAs(ir.Check{Kind: diag.UndefinedResult, Message: message}, v, cond)
}

// taintAs is taint for a given kind of finding.
func (l *lowerer) taintAs(check ir.Check, v, cond ir.Value) ir.Value {
	if !l.options.Check || l.is(cond, 0) {
		return v
	}
	return l.b.AddResult(l.b.Emit(ir.OpTaint, l.intern(check), v, cond), l.f.Type(v))
}

// or is OpOr, without the operation where either side is zero.
func (l *lowerer) or(x, y ir.Value) ir.Value { return l.combine(ir.OpOr, x, y) }

// add is OpAdd, without the operation where either side is zero.
func (l *lowerer) add(x, y ir.Value) ir.Value { return l.combine(ir.OpAdd, x, y) }

func (l *lowerer) combine(op ir.Op, x, y ir.Value) ir.Value {
	switch {
	case l.is(x, 0):
		return y
	case l.is(y, 0):
		return x
	}
	return l.b.Op(op, x, y)
}

// with returns x op k, for a constant k of x's type.
func (l *lowerer) with(op ir.Op, x ir.Value, k uint64) ir.Value {
	if op == ir.OpShl || op == ir.OpShr || op == ir.OpSar {
		if k == 0 {
			return x
		}
		return l.b.Op(op, x, l.b.U32(uint32(k)))
	}
	return l.b.Op(op, x, l.f.Const(l.f.Type(x), k))
}

// choose returns x where cond holds, and y elsewhere.
func (l *lowerer) choose(cond, x, y ir.Value) ir.Value { return l.b.Op(ir.OpSelect, cond, x, y) }

// boolBit returns 1 where cond holds and 0 elsewhere, as a B32.
func (l *lowerer) boolBit(cond ir.Value) ir.Value { return l.choose(cond, l.b.U32(1), l.b.U32(0)) }
