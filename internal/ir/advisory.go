package ir

import "github.com/lockstep/lockstep/internal/base/diag"

// Infinite is a kind of Check that is no fault either, but tells the checker what it cannot
// see in the IR: its value is the infinite result of a function of finite numbers.
const Infinite diag.Kind = "infinite"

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
