package amd64

import (
	"encoding/binary"
	"math/bits"
)

// operand is ModRM.rm: a register, or memory.
type operand struct {
	kind     operandKind
	reg      uint8 // the register, or the base
	index    uint8
	hasIndex bool
	shift    uint8
	disp     int32
}

type operandKind uint8

const (
	direct   operandKind = iota
	indirect             // reg + index<<shift + disp
	absolute             // index<<shift + disp
	relative             // disp bytes into the code
)

func register(n uint8) operand { return operand{reg: n} }

func memory(base uint8, disp int32) operand { return operand{kind: indirect, reg: base, disp: disp} }

// fields are the operands of an encoding.
type fields struct {
	size      uint8 // of the vector, or of a sized form's operands
	reg, vvvv uint8
	rm        operand
	imm       int32
	mask      uint8 // the EVEX write mask; k0 is none
	zero      bool  // masked lanes become zero
	broadcast bool
	rounding  uint8 // of an EVEX instruction on whole registers: 1 is down and 2 up
}

// encoder appends machine code.
type encoder struct {
	code []byte
	evex bool // prefer the EVEX encoding of forms that have both
}

func (e *encoder) bytes(b ...byte) { e.code = append(e.code, b...) }

func (e *encoder) int32(x int32) { e.code = binary.LittleEndian.AppendUint32(e.code, uint32(x)) }

func fitsByte(x int32) bool { return x == int32(int8(x)) }

func bit(set bool) uint8 {
	if set {
		return 1
	}
	return 0
}

func (e *encoder) encode(f *form, o fields) {
	if f.layout == vm || f.layout == only {
		o.reg = f.digit
	}
	opcode, immediate := f.opcode, 0
	switch {
	case f.flags&(imm8|is4) != 0:
		immediate = 1
	case f.flags&imm32 != 0 && fitsByte(o.imm) && opcode != forms[movImmediate].opcode:
		opcode, immediate = opcode+2, 1
	case f.flags&imm32 != 0:
		immediate = 4
	}
	scale := int32(1)
	switch {
	case f.flags&evex != 0 && (e.evex || f.flags&vex == 0):
		e.evexPrefix(f, &o)
		scale = memoryBytes(f, &o)
	case f.flags&vex != 0:
		e.vexPrefix(f, &o)
	default:
		e.legacyPrefix(f, &o)
	}
	e.bytes(opcode)
	e.modRM(o.reg&7, o.rm, scale, immediate)
	switch immediate {
	case 1:
		e.bytes(uint8(o.imm))
	case 4:
		e.int32(o.imm)
	}
}

// memoryBytes returns the size of a vector form's memory operand, by which EVEX
// scales a short displacement.
func memoryBytes(f *form, o *fields) int32 {
	switch {
	case o.broadcast:
		return 4
	case f.memory == 0:
		return int32(o.size)
	case f.memory == half:
		return int32(o.size / 2)
	case f.memory == quarter:
		return int32(o.size / 4)
	}
	return int32(f.memory)
}

// rxb returns the fourth bits of the register numbers in ModRM and SIB.
func rxb(o *fields) uint8 { return o.reg>>3&1<<2 | o.rm.index>>3&1<<1 | o.rm.reg>>3&1 }

func (e *encoder) legacyPrefix(f *form, o *fields) {
	if f.flags&sized != 0 && o.size == 2 {
		e.bytes(0x66)
	}
	if f.prefix != 0 {
		e.bytes([...]byte{1: 0x66, 2: 0xf3, 3: 0xf2}[f.prefix])
	}
	// Without REX, byte registers 4 to 7 are AH to BH.
	if rex := bit(f.flags&sized != 0 && o.size == 8)<<3 | rxb(o); rex != 0 || f.flags&byteReg != 0 {
		e.bytes(0x40 | rex)
	}
	if f.opmap != 0 {
		e.bytes(0x0f)
	}
}

func (e *encoder) vexPrefix(f *form, o *fields) {
	w := bit(f.flags&vexW1 != 0 || f.flags&sized != 0 && o.size == 8)
	last := ^o.vvvv&15<<3 | bit(o.size == 32)<<2 | f.prefix
	if high := rxb(o); high&3 == 0 && w == 0 && f.opmap == 1 {
		e.bytes(0xc5, ^high&4<<5|last)
	} else {
		e.bytes(0xc4, ^high<<5|f.opmap, w<<7|last)
	}
}

func (e *encoder) evexPrefix(f *form, o *fields) {
	high := rxb(o)
	if o.rm.kind == direct {
		high |= o.rm.reg >> 4 << 1
	}
	// A gather has no vvvv, and takes the fifth bit of its index from there.
	fifth := (o.vvvv | o.rm.index) >> 4
	length := uint8(bits.TrailingZeros8(o.size) - 4)
	if o.rounding != 0 { // which takes the place of both
		length, o.broadcast = o.rounding, true
	}
	e.bytes(0x62,
		^high<<5|^o.reg&16|f.opmap,
		bit(f.flags&w1 != 0)<<7|^o.vvvv&15<<3|4|f.prefix,
		bit(o.zero)<<7|length<<5|bit(o.broadcast)<<4|^fifth&1<<3|o.mask)
}

// modRM appends ModRM, SIB and the displacement, before the given bytes of immediate.
func (e *encoder) modRM(reg uint8, rm operand, scale int32, immediate int) {
	const sib, noIndex, noBase = 4, 4, 5
	base := rm.reg & 7
	switch rm.kind {
	case direct:
		e.bytes(0xc0 | reg<<3 | base)
		return
	case relative:
		e.bytes(reg<<3 | noBase)
		e.int32(rm.disp - int32(len(e.code)+4+immediate))
		return
	case absolute:
		e.bytes(reg<<3|sib, rm.shift<<6|rm.index&7<<3|noBase)
		e.int32(rm.disp)
		return
	}
	var mod uint8 = 2
	switch {
	case rm.disp == 0 && base != noBase:
		mod = 0
	case rm.disp&(scale-1) == 0 && fitsByte(rm.disp/scale):
		mod = 1
	}
	switch {
	case rm.hasIndex:
		e.bytes(mod<<6|reg<<3|sib, rm.shift<<6|rm.index&7<<3|base)
	case base == sib:
		e.bytes(mod<<6|reg<<3|sib, noIndex<<3|base)
	default:
		e.bytes(mod<<6 | reg<<3 | base)
	}
	switch mod {
	case 1:
		e.bytes(uint8(rm.disp / scale))
	case 2:
		e.int32(rm.disp)
	}
}

// align pads with the recommended multi-byte NOPs up to a multiple of n.
func (e *encoder) align(n int) {
	nops := [...]string{
		1: "\x90", "\x66\x90", "\x0f\x1f\x00", "\x0f\x1f\x40\x00", "\x0f\x1f\x44\x00\x00", "\x66\x0f\x1f\x44\x00\x00",
		"\x0f\x1f\x80\x00\x00\x00\x00", "\x0f\x1f\x84\x00\x00\x00\x00\x00",
	}
	for len(e.code)%n != 0 {
		e.code = append(e.code, nops[min(n-len(e.code)%n, len(nops)-1)]...)
	}
}
