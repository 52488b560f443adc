// Package arm64 selects and encodes AArch64 instructions, with NEON's vectors of four lanes.
//
// A Machine is a target.Target, where its operations are documented. A mask is
// a vector of all-ones lanes. Addresses are broken down into what one
// instruction can hold as they are selected, so that mir shares the sums between
// accesses and hoists them out of loops.
package arm64

import (
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
)

// ISA is what a processor has beyond Armv8.0.
type ISA struct {
	Atomics  bool // FEAT_LSE
	Half     bool // FEAT_FP16
	Dot      bool // FEAT_DotProd
	MixedDot bool // FEAT_I8MM
}

// Machine is the target.Target of an instruction set.
type Machine struct {
	*target.Builder
	ISA
}

var _ interface {
	target.Target
	target.Interleaver
	target.Fencer
	target.PackedArithmetic
} = (*Machine)(nil)

const (
	width      = 4
	vectorSize = 4 * width
)

// NewMachine returns a machine with no code.
func NewMachine(isa ISA) *Machine {
	traits := target.Traits{Width: width, Registers: int(vectorScratch), MaskClass: mir.Vector, SignedDot: isa.Dot, MixedDot: isa.MixedDot}
	return &Machine{target.NewBuilder(traits), isa}
}

// The macros of this target, beside those of package target.
const (
	opLoad         = numForms + iota // Dst = Size bytes at Mem
	opStore                          // Size bytes at Mem = Src[0]
	opPrefetch                       // of Mem, to load it unless Imm is toStore
	opSigned                         // Dst = Imm, extended by its sign
	opBlend                          // Dst = Src[0] in the lanes of Src[2], else Src[1]
	opFromScratch                    // Dst = scratch vector Imm, where ld2 to ld4 put their results
	opToScratch                      // scratch vector Imm = Src[0], for st2 to st4
	opExclusiveAdd                   // ldadd without FEAT_LSE
	opExclusiveSwap
	opExclusiveCompareSwap
)

// The registers that have a job. Code never touches X18, which is the platform's,
// X28, where Go's signal handlers find the goroutine, or X29, X30 and the stack.
const (
	frame   register = 25 // the spilled registers of the running coroutine, or of the kernel
	context register = 26 // mir.Context
	pool    register = 27 // the start of the image

	// The last four vectors are scratch. Structure accesses need as many in a row.
	vectorScratch register = 28
)

// scalarScratch stand in for spilled scalars. The last also reaches far slots.
var scalarScratch = [...]register{16, 17, 24}

// registers describes the machine to the allocator.
func registers() *mir.Target {
	t := &mir.Target{Tied: tiedOperands}
	t.Registers[mir.Scalar] = []uint8{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 19, 20, 21, 22, 23}
	for n := range uint8(vectorScratch) {
		t.Registers[mir.Vector] = append(t.Registers[mir.Vector], n)
	}
	t.SlotSize = [mir.NumClasses]int32{mir.Scalar: 8, mir.Vector: vectorSize}
	return t
}

func tiedOperands(in *mir.Instr) [3]mir.Reg {
	switch {
	case in.Op == opBlend:
		return [3]mir.Reg{in.Src[1], in.Src[0], in.Src[2]}
	case in.Op < numForms && forms[in.Op].flags&tied != 0:
		return [3]mir.Reg{in.Src[2]}
	}
	return [3]mir.Reg{}
}

// vector returns a form of up to three operands, with 32-bit lanes if it has a choice.
func (m *Machine) vector(op mir.Op, imm int32, src ...mir.Reg) mir.Reg {
	return m.compute(mir.Vector, op, 4, imm, src...)
}

func (m *Machine) compute(class mir.Class, op mir.Op, size uint8, imm int32, src ...mir.Reg) mir.Reg {
	in := mir.Instr{Op: op, Size: size, Imm: imm}
	copy(in.Src[:], src)
	return m.Pure(class, in)
}

// origin returns the definition of x, for an instruction that would rather read
// its operands. It is an OpNop if one of them is memory that may not last as long as x.
func (m *Machine) origin(x mir.Reg) mir.Instr {
	def := m.Def(x)
	for _, r := range def.Src {
		if from := m.Def(r); from.Op == mir.OpFixed && from.Mem.Kind != mir.Pool {
			return mir.Instr{}
		}
	}
	return def
}
