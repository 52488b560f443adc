package ir

import "github.com/lockstep/lockstep/internal/base/diag"

// These kinds of Check are no faults either, but tell the checker what it cannot see in the IR.
const (
	// Infinite is of an OpCheck whose value is the infinite result of a function of finite numbers.
	Infinite diag.Kind = "infinite"
	// Steered is of an OpTaint whose Bool is never true, but is unset where the branch
	// that chose the value was decided by an unset one. An OpCheck of this kind
	// does the same for all of the Private region that its value names.
	Steered diag.Kind = "steered"
)

// IsAdvisory reports whether an OpCheck of a kind leaves a kernel's behaviour defined.
// One of the kind NonFinite takes the upper 32 bits, at most, of a float that is
// written out, and then the same of minus infinity.
func IsAdvisory(kind diag.Kind) bool {
	return kind == Trap || kind == Infinite || kind == diag.NonFinite
}

// KindOf returns that of an OpCheck or an OpTaint, and "" for any other instruction.
func (f *Func) KindOf(in *Instr) diag.Kind {
	if in.Op != OpCheck && in.Op != OpTaint {
		return ""
	}
	return f.Checks[in.Imm].Kind
}
