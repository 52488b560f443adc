// Package amd64 selects and encodes x86-64 instructions, for AVX2 and AVX-512.
//
// A Machine offers the operations that the vectorizer needs, and hides how the
// two instruction sets differ: above all, a mask is a k register in one and a
// vector of all-ones lanes in the other.
package amd64

import (
	"encoding/binary"
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
)

// ISA is an instruction set.
type ISA struct {
	// AVX512 means its F, VL, DQ and BW parts. Without it code needs AVX2, FMA, F16C, BMI1 and BMI2.
	AVX512 bool
	// FastGather says that a gather beats a scalar load for each lane, which is
	// not so on AMD's cores, nor on Intel's that mitigate Gather Data Sampling.
	FastGather bool
}

// MaxWidth is the most 32-bit lanes in a vector.
const MaxWidth = 16

// Lanes holds a constant for each lane.
type Lanes [MaxWidth]uint32

// Machine builds code for an instruction set.
type Machine struct {
	*mir.Builder
	ISA
	Width     int       // 32-bit lanes in a vector
	Registers int       // vector registers that values can have
	MaskClass mir.Class // where masks live
	AllLanes  uint32    // a bit for each lane

	size      uint8 // of a vector, in bytes
	pool      []byte
	constants map[Lanes]int32
	splats    map[uint32]int32 // nearly all constants, under a far smaller key
	epoch     mir.Label
}

// NewMachine returns a machine with no code.
func NewMachine(isa ISA) *Machine {
	m := &Machine{Builder: mir.NewBuilder(), ISA: isa, Width: 8, MaskClass: mir.Vector}
	m.constants, m.splats = make(map[Lanes]int32), make(map[uint32]int32)
	if isa.AVX512 {
		m.Width, m.MaskClass = 16, mir.Mask
	}
	m.size, m.AllLanes = uint8(4*m.Width), 1<<m.Width-1
	m.Registers = len(m.target().Registers[mir.Vector])
	return m
}

// Macros expand to several instructions when they are emitted, so that flags
// and fixed registers never show in mir.
const (
	opConstant    = numForms + iota // Dst = Imm
	opBranch                        // to Label if Src[0] Mode (Src[1] or Imm)
	opSet                           // Dst = Src[0] Mode (Src[1] or Imm)
	opSelect                        // Dst = Src[2] if Src[0] Mode (Src[1] or Imm), else Src[3]
	opBranchMask                    // to Label if the test of the masks Src[0] and Src[1] gives Mode
	opPoll                          // to Label unless the dispatch is cancelled
	opHost                          // calls the host for site Imm
	opReturn                        // ends the kernel
	opGather                        // Dst = the words at Mem + Src[0]<<Imm in the lanes of Src[3], else zero
	opExchange                      // Dst = Mem, which becomes Src[0]; with the mode adding, their sum
	opCompareSwap                   // Dst = Mem, which becomes Src[0] if it was Src[1]
)

// Modes other than conditions.
const (
	modeBroadcast mir.Mode = 0x10 // Mem is one element
	modeZero      mir.Mode = 0x20 // lanes outside the mask Src[3] become zero
	modeLock      mir.Mode = 0x40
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

// target describes the registers. The last two vector registers are scratch.
func (m *Machine) target() *mir.Target {
	t := &mir.Target{Tied: tiedOperands}
	t.Registers[mir.Scalar] = []uint8{1, 2, 3, 6, 7, 8, 9, 10, 5, 12, 13, r14}
	t.Registers[mir.Vector] = numbers[:2*m.Width-2]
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
	case in.Op == vpermt2d:
		return [3]mir.Reg{in.Src[2]}
	case in.Op >= add && in.Op <= sar:
		return [3]mir.Reg{in.Src[0]}
	}
	return [3]mir.Reg{}
}

// poolEntry returns where the pool holds the vector x.
func (m *Machine) poolEntry(x *Lanes) mir.Mem {
	var key Lanes
	lanes := key[:m.Width]
	copy(lanes, x[:])
	if slices.Equal(lanes[1:], lanes[:m.Width-1]) {
		return intern(m, m.splats, lanes[0], lanes)
	}
	return intern(m, m.constants, key, lanes)
}

func intern[K comparable](m *Machine, offsets map[K]int32, key K, lanes []uint32) mir.Mem {
	offset, ok := offsets[key]
	if !ok {
		offset = int32(len(m.pool))
		offsets[key] = offset
		for _, word := range lanes {
			m.pool = binary.LittleEndian.AppendUint32(m.pool, word)
		}
	}
	return mir.Mem{Kind: mir.Pool, Disp: offset}
}

// Fixed returns what is at mem, which does not change while the current island runs.
func (m *Machine) Fixed(class mir.Class, mem mir.Mem) mir.Reg {
	return m.Pure(class, mir.Instr{Op: mir.OpFixed, Mem: mem})
}

// Constant returns the vector x.
func (m *Machine) Constant(x *Lanes) mir.Reg { return m.Fixed(mir.Vector, m.poolEntry(x)) }

// Splat returns the vector with x in every lane.
func (m *Machine) Splat(x uint32) mir.Reg { return m.Constant(m.Each(func(int) uint32 { return x })) }

// Each returns the constants that lane gives.
func (m *Machine) Each(lane func(i int) uint32) *Lanes {
	var x Lanes
	for i := range m.Width {
		x[i] = lane(i)
	}
	return &x
}

// Repeat goes back to head, or to cancelled if the dispatch has been.
func (m *Machine) Repeat(head, cancelled mir.Label) {
	m.Emit(mir.Instr{Op: opPoll, Label: head})
	m.Jump(cancelled)
}

// Return ends the kernel.
func (m *Machine) Return() { m.Emit(mir.Instr{Op: opReturn}) }

// Switch runs each other coroutine until it switches too.
func (m *Machine) Switch() { m.Emit(mir.Instr{Op: mir.OpSwitch}) }

// Host returns to Go, which finds the given number in the context, reads the
// registers uses and writes defs. All other registers are preserved.
func (m *Machine) Host(site int, uses, defs []mir.Reg) {
	for _, r := range uses {
		m.Emit(mir.Instr{Op: mir.OpUse, Src: [4]mir.Reg{r}})
	}
	m.Emit(mir.Instr{Op: opHost, Imm: int32(site)})
	for _, r := range defs {
		m.Emit(mir.Instr{Op: mir.OpDef, Dst: r})
	}
}
