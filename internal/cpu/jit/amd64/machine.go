// Package amd64 selects and encodes x86-64 instructions, for AVX2 and AVX-512.
//
// A Machine is a target.Target, where its operations are documented. It hides
// how the two instruction sets differ: above all, a mask is a k register in one
// and a vector of all-ones lanes in the other.
package amd64

import (
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
)

// ISA is an instruction set.
type ISA struct {
	// AVX512 means its F, VL, DQ and BW parts. Without it code needs AVX2, FMA, F16C, BMI1 and BMI2.
	AVX512 bool
	// FastGather says that a gather beats a scalar load for each lane, which is
	// not so on AMD's cores, nor on Intel's that mitigate Gather Data Sampling.
	FastGather bool
	// VNNI says that AVX-512 has its dot products of bytes.
	VNNI bool
	// PopCount says that AVX-512 has VPOPCNTDQ.
	PopCount bool
}

// Machine is the target.Target of an instruction set.
type Machine struct {
	*target.Builder
	AVX512 bool

	vnni, popCount bool
	size           uint8 // of a vector, in bytes
}

var _ interface {
	target.Target
	target.MaskedMemory
	target.MaskedNarrowStorer
	target.Gatherer
	target.PackedArithmetic
	target.BitCounter
} = (*Machine)(nil)

// NewMachine returns a machine with no code.
func NewMachine(isa ISA) *Machine {
	// AVX2's masked store is slow on AMD's cores, and prefetching a stream costs a tiny kernel time on Zen 3.
	traits := target.Traits{Width: 8, MaskClass: mir.Vector}
	if isa.AVX512 {
		traits = target.Traits{
			Width: 16, MaskClass: mir.Mask,
			FastMasking: true, FastGather: isa.FastGather, FastPick: true, PrefetchStreams: true,
		}
	}
	traits.MixedDot = isa.AVX512 && isa.VNNI
	traits.Registers = 2*traits.Width - 2 // the last two are scratch
	return &Machine{
		Builder: target.NewBuilder(traits), AVX512: isa.AVX512, size: uint8(4 * traits.Width),
		vnni: isa.AVX512 && isa.VNNI, popCount: isa.AVX512 && isa.PopCount,
	}
}

// The macros of this target, beside those of package target.
const (
	opBranchMask  = numForms + iota // to Label if the test of the masks Src[0] and Src[1] gives Mode
	opGather                        // Dst = the words at Mem + Src[0]<<Imm in the lanes of Src[3], else zero
	opExchange                      // Dst = Mem, which becomes Src[0]; with the mode adding, their sum
	opCompareSwap                   // Dst = Mem, which becomes Src[0] if it was Src[1]
)

// Modes other than conditions.
const (
	modeBroadcast mir.Mode = 0x10 // Mem is one element
	modeZero      mir.Mode = 0x20 // lanes outside the mask Src[3] become zero
	modeLock      mir.Mode = 0x40
	modeDown      mir.Mode = 0x02 // round a float toward −∞
	modeUp        mir.Mode = 0x04 // or toward +∞
	modeAdding    mir.Mode = 0x01
)

// The machine's scalar registers that have a job.
const (
	rax = 0  // scratch
	r11 = 11 // scratch for addresses
	r14 = 14 // the frame of a coroutine
	r15 = 15 // mir.Context
)

// Scratch mask registers. Only the second can be a write mask.
const k0, k7 = 0, 7

var numbers = [...]uint8{
	0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
	16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
}

// registers describes the machine to the allocator.
func (m *Machine) registers() *mir.Target {
	t := &mir.Target{Tied: tiedOperands}
	t.Registers[mir.Scalar] = []uint8{1, 2, 3, 6, 7, 8, 9, 10, 5, 12, 13, r14}
	t.Registers[mir.Vector] = numbers[:m.Registers]
	t.SlotSize = [...]int32{mir.Scalar: 8, mir.Vector: int32(m.size), mir.Mask: 8}
	if m.AVX512 {
		t.Registers[mir.Mask] = numbers[1:k7]
	}
	return t
}

func isFMA(op mir.Op) bool { return op >= vfmadd231ps && op <= vfnmsub231pd }

func tiedOperands(in *mir.Instr) [3]mir.Reg {
	switch {
	case isFMA(in.Op):
		return [3]mir.Reg{in.Src[2], in.Src[0], in.Src[1]}
	case in.Op == vpermt2d, in.Op == vpermt2w, in.Op == vpdpbusd, in.Op == vpternlogd:
		return [3]mir.Reg{in.Src[2]}
	case in.Op >= add && in.Op <= sar:
		return [3]mir.Reg{in.Src[0]}
	}
	return [3]mir.Reg{}
}
