package lower

import "github.com/lockstep/lockstep/internal/ir"

// fuse contracts a product into the sums and differences that use it:
//
//	p = fmul a, b            r = fma a, b, c
//	r = fadd p, c      →
//
// A product with any other use is left alone. Fusing it would save nothing, and
// would make it two different numbers: x − floor(x) could be negative.
func (l *lowerer) fuse() {
	if len(l.fusable) < 2 {
		return
	}
	f, b := l.f, l.b
	fusable := make([]bool, f.NumValues())
	for _, v := range l.fusable {
		fusable[v] = true
	}
	isSum := func(in *ir.Instr) bool { return (in.Op == ir.OpFAdd || in.Op == ir.OpFSub) && fusable[in.Result()] }
	isProduct := func(v ir.Value) bool { return fusable[v] && f.Def(v).Op == ir.OpFMul }
	ir.Walk(f.Body, func(in *ir.Instr) {
		if in.Op == ir.OpCheck || l.isMirroring(in) || isSum(in) && in.Args[0] != in.Args[1] {
			return
		}
		for _, v := range in.Args {
			if isProduct(v) {
				fusable[v] = false
			}
		}
	})
	f.Body = l.rewrite(f.Body, func(in *ir.Instr) {
		if isSum(in) && (isProduct(in.Args[0]) || isProduct(in.Args[1])) {
			side := 0
			if isProduct(in.Args[1]) {
				side = 1
			}
			factors := f.Def(in.Args[side]).Args
			args := b.Values(factors[0], factors[1], in.Args[1-side])
			if negated := 2 - 2*side; in.Op == ir.OpFSub {
				args[negated] = b.Op(ir.OpFNeg, args[negated])
			}
			in.Op, in.Args = ir.OpFMA, args
		}
		b.Body = append(b.Body, in)
	})
}

// rewrite returns what replace appends for each instruction of body, whose own
// bodies are rewritten just before.
func (l *lowerer) rewrite(body []*ir.Instr, replace func(in *ir.Instr)) []*ir.Instr {
	if body == nil {
		return nil
	}
	return l.b.Nested(func() {
		l.b.Body = make([]*ir.Instr, 0, len(body))
		for _, in := range body {
			if in.Op.IsConstruct() {
				in.Body, in.Else = l.rewrite(in.Body, replace), l.rewrite(in.Else, replace)
			}
			l.b.Site = in.Site
			replace(in)
		}
	})
}
