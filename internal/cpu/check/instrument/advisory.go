package instrument

import (
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/ir"
)

// CanOverflow reports whether op may give a NaN or an infinity that none of its operands is.
func CanOverflow(op ir.Op) bool {
	return op >= ir.OpFAdd && op <= ir.OpFMA || op == ir.OpFNarrow || op == ir.OpToHalf || op == ir.OpHalfFMA
}

// IsFloatProduct reports whether in multiplies matrices of floats, which can overflow too.
func IsFloatProduct(in *ir.Instr) bool {
	return in.Op == ir.OpMatMul && in.Product().Factors[0].Format.IsFloat()
}

// Computed returns the values that can hold a NaN or an infinity of the kernel's own making.
func Computed(f *ir.Func) map[ir.Value]bool {
	results := make(map[*ir.Instr]bool) // of functions
	ir.Walk(f.Body, func(in *ir.Instr) {
		if kind := f.KindOf(in); kind == ir.Infinite || kind == ir.Converted {
			results[f.Def(in.Args[1])] = true
		}
	})
	return Poisonable(f, func(in *ir.Instr) bool {
		return CanOverflow(in.Op) || IsFloatProduct(in) || results[in] || in.Op == ir.OpLoad && in.Access.Space != ir.Buffer
	})
}

// advise stands for an advisory check. Where a NaN came from is the replay's to find.
func (p *pass) advise(in *ir.Instr) {
	switch p.F.KindOf(in) {
	case ir.Trap:
		p.keep(in)
	case diag.NonFinite:
		if !p.computed[in.Args[1]] {
			return
		}
		// Masks have an alarm of their own, so that once it is explained it hides no NaN.
		p.If(in.Args[0], func() {
			isMask := p.Op(ir.OpEq, in.Args[1], in.Args[2])
			p.trap(Trap{Reason: MinusInfinity}, isMask)
			p.trap(Trap{Reason: NonFinite}, p.Not(isMask))
		}, nil)
	}
}
