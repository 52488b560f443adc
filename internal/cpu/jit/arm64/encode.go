package arm64

import (
	"encoding/binary"
	"math/bits"

	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
)

// register is the number of a machine register of either file.
type register uint32

// encoder appends instructions to code.
type encoder struct {
	code []byte
	// sealed is how much of code a jump may lead past, and so must stay as it is.
	sealed int
}

func (e *encoder) word(w uint32) { e.code = binary.LittleEndian.AppendUint32(e.code, w) }

// encode appends a form. Imm holds the fields other than registers.
func (e *encoder) encode(op mir.Op, size uint8, d, n, m register, imm int32) {
	f := &forms[op]
	w := f.bits | uint32(imm) | uint32(d|n<<5|m<<16)
	switch {
	case f.flags&atomic != 0:
		w = w&^(3<<30) | uint32(bits.TrailingZeros8(size))<<30
	case size != 8:
	case f.flags&sized != 0:
		w |= 1 << 31
	case f.flags&floating != 0:
		w |= 1 << 22
	}
	e.word(w)
}

// arithmeticImmediate returns the fields of x in an addition or a comparison, if it has them.
func arithmeticImmediate(x int64) (imm int32, ok bool) {
	if x&^0xfff == 0 {
		return int32(x << 10), true
	}
	return int32(1<<22 | x>>2), x&^0xfff000 == 0
}

// logicalImmediate returns the fields of x in a bitwise operation of the given
// size, if it has them: x must repeat a rotated run of ones.
func logicalImmediate(x uint64, size uint8) (imm int32, ok bool) {
	if size == 4 {
		x = uint64(uint32(x)) * (1<<32 + 1)
	}
	starts := x &^ bits.RotateLeft64(x, 1) // of the runs
	runs := bits.OnesCount64(starts)
	if runs == 0 || runs&(runs-1) != 0 || bits.RotateLeft64(x, 64/runs) != x {
		return 0, false
	}
	period := 64 / runs
	rotation := -bits.TrailingZeros64(starts) & (period - 1)
	length := -2*period&0x3f | (bits.OnesCount64(x)/runs - 1)
	return int32(period/64<<22 | rotation<<16 | length<<10), true
}

// bitfield returns the fields of ubfm or sbfm, which rotate bits 0 to top right by rotation.
func bitfield(size uint8, rotation, top int32) int32 {
	imm := rotation<<16 | top<<10
	if size == 8 {
		imm |= -1<<31 | 1<<22
	}
	return imm
}

// constant sets d to x, which for a size of 8 is extended by its sign.
func (e *encoder) constant(size uint8, d register, x int32) {
	const upperHalf = 1 << 21
	low, high := x&0xffff, x>>16&0xffff
	switch {
	case x < 0 && (size == 8 || high == 0xffff):
		e.encode(movn, size, d, 0, 0, int32(size/8)<<31|(low^0xffff)<<5)
		if high != 0xffff {
			e.encode(movk, size, d, 0, 0, upperHalf|high<<5)
		}
	case low == 0:
		e.encode(movz, 4, d, 0, 0, min(high, 1)*upperHalf|high<<5)
	default:
		e.encode(movz, 4, d, 0, 0, low<<5)
		if high != 0 {
			e.encode(movk, 4, d, 0, 0, upperHalf|high<<5)
		}
	}
}

// offset sets d to n + x. They must differ unless x is below 2²⁴ in magnitude.
func (e *encoder) offset(d, n register, x int32) {
	op, magnitude := addImm, int64(x)
	if x < 0 {
		op, magnitude = subImm, -magnitude
	}
	if magnitude >= 1<<24 {
		e.constant(8, d, x)
		e.encode(addReg, 8, d, n, d, 0)
		return
	}
	for _, part := range [...]int64{magnitude &^ 0xfff, magnitude & 0xfff} {
		if imm, _ := arithmeticImmediate(part); part != 0 || magnitude == 0 && d != n {
			e.encode(op, 8, d, n, 0, imm)
			n = d
		}
	}
}

// toStore is pstl1keep, in the field where a prefetch has no register.
const toStore = 0b10000

// transfer is a load or a store of one register, or a prefetch: its word, but for the address and the register.
type transfer uint32

const (
	storing     transfer = 0x38000000
	loading              = storing | 1<<22
	prefetching transfer = 0xf8800000

	vectorFile  transfer = 1 << 26
	wholeVector          = vectorFile | 1<<23
)

// of returns t for size bytes of a register of the given class.
func (t transfer) of(class mir.Class, size uint8) transfer {
	switch {
	case size == vectorSize:
		return t | wholeVector
	case class == mir.Vector:
		t |= vectorFile
	}
	return t | transfer(bits.TrailingZeros8(size))<<30
}

// scale returns the logarithm of the size.
func (t transfer) scale() int {
	if t&wholeVector == wholeVector {
		return 4
	}
	return int(t >> 30)
}

func (t transfer) fitsScaled(disp int32) bool { return disp&^(0xfff<<t.scale()) == 0 }

// near returns the part of disp that an instruction can hold, chosen so that neighbours share the rest.
func (t transfer) near(disp int32) int32 {
	switch {
	case t.fitsScaled(disp) || disp >= -256 && disp < 256:
		return disp
	case t.fitsScaled(disp & 0xfff):
		return disp & 0xfff
	}
	return disp & 0xff
}

// displaced appends t at base + disp, where disp is near.
func (e *encoder) displaced(t transfer, r, base register, disp int32) {
	w := uint32(t) | uint32(r|base<<5)
	switch {
	case !t.fitsScaled(disp):
		e.word(w | uint32(disp&0x1ff)<<12)
	case !e.pair(t, r, base, disp):
		e.word(w | scaledOffset | uint32(disp>>t.scale())<<10)
	}
}

const scaledOffset = 1 << 24

// pair turns the last instruction into ldp or stp, if it transfers the vector just before this one.
func (e *encoder) pair(t transfer, r, base register, disp int32) bool {
	const stp, maxOffset = 0xad000000, 63
	last, offset := len(e.code)-4, uint32(disp/vectorSize-1)
	if t.scale() != 4 || last < e.sealed || offset > maxOffset {
		return false
	}
	w := binary.LittleEndian.Uint32(e.code[last:])
	first := register(w & 31)
	if w != uint32(t)|scaledOffset|offset<<10|uint32(first|base<<5) || first == r && t&loading == loading {
		return false
	}
	e.code = e.code[:last]
	e.word(stp | uint32(t&loading&^storing) | offset<<15 | uint32(first|base<<5|r<<10))
	return true
}

// indexed appends t at base + index<<shift, where shift is zero or t's scale.
func (e *encoder) indexed(t transfer, r, base, index register, shift uint16) {
	e.word(uint32(t) | 0x206800 | uint32(min(shift, 1))<<12 | uint32(r|base<<5|index<<16))
}

// adr sets d to the address of this instruction, plus a small number of instructions.
func (e *encoder) adr(d register, instructions int) {
	e.word(0x10000000 | uint32(instructions)<<5 | uint32(d))
}

// branch is a jump's word, but for its distance.
type branch uint32

const always branch = 0x14000000

// condition is how Arm numbers a test of the flags. The lowest bit negates.
type condition int32

const (
	eq, ne condition = 0x0, 0x1
	hs, lo condition = 0x2, 0x3
	hi, ls condition = 0x8, 0x9
	ge, lt condition = 0xa, 0xb
	gt, le condition = 0xc, 0xd
)

func when(c condition) branch { return 0x54000000 | branch(c) }

func whenZero(size uint8, r register) branch { return 0x34000000 | branch(size/8)<<31 | branch(r) }

func (b branch) negated() branch {
	if b&^0xf == when(0) {
		return b ^ 1
	}
	return b ^ 1<<24
}

// by returns the word that jumps the given number of bytes, and whether that is within reach.
func (b branch) by(distance int) (w uint32, ok bool) {
	width, at := 19, 5
	if b == always {
		width, at = 26, 0
	}
	n := distance / 4
	return uint32(b) | uint32(n&(1<<width-1))<<at, n >= -1<<(width-1) && n < 1<<(width-1)
}

// skip appends a jump by a small number of instructions.
func (e *encoder) skip(b branch, instructions int) {
	w, _ := b.by(4 * instructions)
	e.word(w)
}
