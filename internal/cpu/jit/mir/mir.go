// Package mir is machine code on virtual registers, and what can be done to it
// without knowing the machine: numbering values, hoisting them out of loops,
// removing dead code and allocating registers.
//
// Code is a straight list with labels. It has no control-flow graph, because it
// comes from structured code: the only backward jumps are inside the LoopBegin
// and LoopEnd marks, and that is all that liveness needs to know.
package mir

// Reg is a virtual register. Zero is none.
type Reg int32

// Context is the register that points at the thread's memory.
const Context Reg = 1

// Class is a register file.
type Class uint8

// The classes.
const (
	Scalar Class = iota
	Vector
	Mask
	NumClasses
)

// Label is a place in the code. Zero is none.
type Label int32

// Op is one of the operations below, or the target's own from FirstTargetOp on.
type Op uint16

// The operations that every target has.
const (
	OpNop   Op = iota
	OpMove     // Dst = Src[0]
	OpFixed    // Dst = memory that never changes, where it stays if it gets no register
	OpLabel
	OpJump
	OpBind // the phi Dst is live from here
	OpUse  // needs Src[0] here, for the host to read or as an anchor
	OpDef  // the host wrote Dst
	// OpSwitch runs other coroutines, which overwrite every register.
	OpSwitch
	OpLoopBegin // in finished code, Imm is how much further on its end lies, here and in OpColdBegin
	OpLoopEnd
	// Code between OpColdBegin and OpColdEnd is rarely run. It is moved out of
	// line, so it is left only by jumps, and entered only by jumps to its start
	// from the section around it.
	OpColdBegin
	OpColdEnd
	FirstTargetOp
)

// MemKind says what a Mem is relative to.
type MemKind uint16

// The kinds of Mem.
const (
	NoMem  MemKind = iota
	Direct         // Base + Index<<Shift + Disp
	Pool           // Disp bytes into the constants
	Frame          // Disp bytes into the running coroutine's frame
)

// Mem is a memory operand.
type Mem struct {
	Base, Index Reg
	Disp        int32
	Shift       uint16
	Kind        MemKind
}

// At returns the operand disp bytes after base.
func At(base Reg, disp int32) Mem { return Mem{Kind: Direct, Base: base, Disp: disp} }

// Plus returns the operand disp bytes after m.
func (m Mem) Plus(disp int32) Mem {
	m.Disp += disp
	return m
}

// Indexed returns m, which has no index, plus index<<shift.
func (m Mem) Indexed(index Reg, shift int) Mem {
	if index != 0 {
		m.Index, m.Shift = index, uint16(shift)
	}
	return m
}

// Instr is an instruction. It reads all of Src and the registers of Mem before
// it writes Dst. One that has a Dst is removed if that is not needed, unless it
// has the mode Keep.
type Instr struct {
	Op    Op
	Size  uint8 // bytes operated on
	Mode  Mode
	Dst   Reg
	Src   [4]Reg
	Mem   Mem
	Imm   int32
	Label Label
}

// Mode holds Keep, and seven bits for the target.
type Mode uint8

// Keep marks an instruction that has an effect besides its Dst.
const Keep Mode = 0x80

// reads returns the registers that in reads, and zeros.
func (in *Instr) reads() [6]Reg {
	return [6]Reg{in.Src[0], in.Src[1], in.Src[2], in.Src[3], in.Mem.Base, in.Mem.Index}
}

// Code is a finished list of instructions.
type Code struct {
	Instrs    []Instr
	NumLabels int
	regs      paged[regInfo]
	reads     []uint8 // of each register, up to two
}

// finish appends in. Open holds the beginnings of loops and cold sections that have not ended.
func (c *Code) finish(in *Instr, open []int32) []int32 {
	switch at := int32(len(c.Instrs)); in.Op {
	case OpLoopBegin, OpColdBegin:
		open = append(open, at)
	case OpLoopEnd, OpColdEnd:
		begin := open[len(open)-1]
		c.Instrs[begin].Imm, open = at-begin, open[:len(open)-1]
	}
	for _, r := range in.reads() {
		if r != 0 {
			c.reads[r] = min(c.reads[r]+1, 2)
		}
	}
	c.Instrs = append(c.Instrs, *in)
	return open
}

type regInfo struct {
	def     int32 // index of its only definition while building, or -1
	loop    int32 // in which it becomes available
	stretch int32 // that defines it, if it is numbered
	user    Reg   // the result of the first numbered instruction whose newest operand it is
	class   Class
	phi     bool
	pure    bool
	pinned  bool
}

func (c *Code) reg(r Reg) *regInfo { return c.regs.at(int32(r)) }

// Class returns the register file of r.
func (c *Code) Class(r Reg) Class { return c.reg(r).class }

// ReadOnce reports whether just one operand of the finished code is r.
func (c *Code) ReadOnce(r Reg) bool { return c.reads[r] == 1 }

// Plain reports whether r has a single definition.
func (c *Code) Plain(r Reg) bool { return c.reg(r).def >= 0 }
