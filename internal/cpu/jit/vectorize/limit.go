package vectorize

import "github.com/lockstep/lockstep/internal/ir"

// limit says how many of the workgroup's first invocations have work in a
// segment. Waves past them are not run at all, which is what makes the late
// steps of a tree reduction cheap.
type limit struct {
	invocations int
	// exact is an If that every one of them enters.
	exact *ir.Instr
	// bound is a uniform value that no invocation with work reaches in its local index.
	bound ir.Value
}

func (c *compiler) findLimit(s *segment) limit {
	all := limit{invocations: c.f.Invocations()}
	if s.saves || len(s.to) > 0 {
		return all
	}
	l, guards := limit{invocations: 1}, 0
	for _, in := range s.instrs {
		if in.Op.IsArithmetic() || in.Op == ir.OpLoad && c.group.Uniform(in.Result()) {
			continue
		}
		taken, ok := busyArm(in)
		if !ok {
			return all
		}
		next := c.limitOf(in.Args[0], taken, in)
		if guards++; guards > 1 {
			next.bound, l.bound = 0, 0
		}
		if next.invocations >= l.invocations {
			l = next
		}
	}
	return l
}

// busyArm returns the condition under which in, an If with no results and one empty arm, does something.
func busyArm(in *ir.Instr) (taken, ok bool) {
	if in.Op != ir.OpIf || len(in.Results) > 0 {
		return false, false
	}
	return isEmpty(in, in.Else), isEmpty(in, in.Else) != isEmpty(in, in.Body)
}

// isEmpty reports whether an arm of in does nothing but leave it.
func isEmpty(in *ir.Instr, arm []*ir.Instr) bool {
	return len(arm) == 1 && arm[0].Op == ir.OpExit && arm[0].Target == in
}

// limitOf returns the invocations for which cond can equal want.
func (c *compiler) limitOf(cond ir.Value, want bool, guard *ir.Instr) limit {
	l := limit{invocations: c.f.Invocations()}
	def := c.f.Def(cond)
	if def.Op == ir.OpAnd && want || def.Op == ir.OpOr && !want {
		for _, arg := range def.Args {
			if c.f.Def(arg).Op.IsComparison() {
				l.invocations = min(l.invocations, c.limitOf(arg, want, nil).invocations)
			}
		}
		return l
	}
	op, a, b, ok := c.relation(cond, want)
	if !ok {
		return l
	}
	run := c.runOf(a)
	n, known := c.f.Constant(b)
	switch {
	case run == 1 && op == ir.OpULt && !known && c.group.Uniform(b):
		l.bound = b
	case run == 0 || !known || op == ir.OpNe || n >= uint64(l.invocations):
	default:
		count := int(n)
		if op != ir.OpULt && op != ir.OpSLt {
			count++
		}
		if count > 0 && (op != ir.OpEq || n == 0) {
			l.exact = guard
		}
		l.invocations = min(l.invocations, max(count*run, 1))
	}
	return l
}

// relation returns the comparison of integers that holds where cond equals want.
func (c *compiler) relation(cond ir.Value, want bool) (op ir.Op, a, b ir.Value, ok bool) {
	def := c.f.Def(cond)
	if def.Op < ir.OpEq || def.Op > ir.OpSLe {
		return 0, 0, 0, false
	}
	op, a, b = def.Op, def.Args[0], def.Args[1]
	if !want {
		op = [...]ir.Op{ir.OpEq: ir.OpNe, ir.OpNe: ir.OpEq, ir.OpULt: ir.OpULe, ir.OpULe: ir.OpULt, ir.OpSLt: ir.OpSLe, ir.OpSLe: ir.OpSLt}[op]
		if op >= ir.OpULt {
			a, b = b, a
		}
	}
	return op, a, b, true
}

// runOf returns n if v is the local index divided by n, and else zero.
func (c *compiler) runOf(v ir.Value) int {
	def, size := c.f.Def(v), c.f.Size
	if def.Op == ir.OpShr {
		if count, known := c.f.Constant(def.Args[1]); known && count < 16 && c.f.Def(def.Args[0]).Op == ir.OpBuiltin {
			return c.runOf(def.Args[0]) << count
		}
	}
	switch b := ir.Builtin(def.Imm); {
	case def.Op != ir.OpBuiltin:
	case b == ir.LocalIndex || b == ir.LocalX && size[1]*size[2] == 1:
		return 1
	case b == ir.LocalY && size[2] == 1:
		return int(size[0])
	}
	return 0
}
