package ir

import "github.com/lockstep/lockstep/internal/base/diag"

// These kinds of Check are no faults either, but tell the checker what it cannot see in the IR.
const (
	// Infinite takes the infinite result of a function of finite numbers.
	Infinite diag.Kind = "infinite"
	// Converted takes the result of a conversion that is not finite, its operand, and whether that was.
	Converted diag.Kind = "converted"
)

// IsAdvisory reports whether an OpCheck of a kind leaves a kernel's behaviour defined.
// One of the kind NonFinite takes the upper 32 bits, at most, of a float that is
// written out, and then the same of minus infinity.
func IsAdvisory(kind diag.Kind) bool {
	return kind == Trap || kind == Infinite || kind == Converted || kind == diag.NonFinite
}

// KindOf returns that of an OpCheck or an OpTaint, and "" for any other instruction.
func (f *Func) KindOf(in *Instr) diag.Kind {
	if in.Op != OpCheck && in.Op != OpTaint {
		return ""
	}
	return f.Checks[in.Imm].Kind
}
