package amd64

import (
	"github.com/lockstep/lockstep/internal/cpu/jit/abi"
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
)

// This file emits one instruction at a time, and makes up for operands that got
// no register. Each class has two scratch registers: the first stands in for a
// result, the second for an operand. R11 also ends up holding any spilled address.

func (a *assembler) class(r mir.Reg) mir.Class { return a.locations[r].Class }

// place returns where r lives.
func (a *assembler) place(r mir.Reg) operand {
	if l := &a.locations[r]; l.InMemory() {
		return a.address(l.Mem)
	}
	return register(a.locations[r].Number)
}

// address resolves mem, which may take both scalar scratch registers but keeps only R11.
func (a *assembler) address(mem mir.Mem) operand {
	o := operand{kind: indirect, disp: mem.Disp, shift: uint8(mem.Shift), hasIndex: mem.Index != 0}
	switch {
	case mem.Kind == mir.Pool:
		o.kind = relative
		return o
	case mem.Kind == mir.Frame:
		return memory(a.frame.reg, a.frame.disp+mem.Disp)
	case mem.Base == 0:
		o.kind, o.index = absolute, a.inRegister(mem.Index, 1)
		return o
	}
	o.reg = a.inRegister(mem.Base, 1)
	switch {
	case !o.hasIndex:
	case o.reg == r11 && a.locations[mem.Index].InMemory():
		o.index = a.inRegister(mem.Index, 0)
		a.encode(&forms[lea], fields{size: 8, reg: r11, rm: o})
		return memory(r11, 0)
	default:
		o.index = a.inRegister(mem.Index, 1)
	}
	return o
}

// inRegister returns the register of r, or loads it into the given scratch register.
func (a *assembler) inRegister(r mir.Reg, scratch int) uint8 {
	l := &a.locations[r]
	if !l.InMemory() {
		return l.Number
	}
	n := a.scratch[l.Class][scratch]
	a.load(l.Class, n, a.place(r))
	return n
}

// result returns the register to compute dst in, for commit to finish.
func (a *assembler) result(dst mir.Reg) uint8 {
	l := &a.locations[dst]
	if l.InMemory() {
		return a.scratch[l.Class][0]
	}
	return l.Number
}

func (a *assembler) commit(dst mir.Reg, n uint8) {
	if to := a.place(dst); to.kind == direct {
		a.load(a.class(dst), to.reg, register(n))
	} else {
		a.store(a.class(dst), n, to)
	}
}

var moves = [...]struct{ load, store mir.Op }{
	mir.Scalar: {mov, movStore}, mir.Vector: {vmovups, vmovupsStore}, mir.Mask: {kmovw, kmovwStore},
}

func (a *assembler) sizeOf(class mir.Class) uint8 {
	return [...]uint8{mir.Scalar: 8, mir.Vector: a.size, mir.Mask: 0}[class]
}

func (a *assembler) load(class mir.Class, n uint8, from operand) {
	if from != register(n) {
		a.encode(&forms[moves[class].load], fields{size: a.sizeOf(class), reg: n, rm: from})
	}
}

func (a *assembler) store(class mir.Class, n uint8, to operand) {
	a.encode(&forms[moves[class].store], fields{size: a.sizeOf(class), reg: n, rm: to})
}

func (a *assembler) instruction(in *mir.Instr) {
	switch op := in.Op; {
	case op == mir.OpMove:
		a.move(in.Dst, in.Src[0])
	case op == mir.OpFixed:
		if to := a.place(in.Dst); to.kind == direct {
			a.load(a.class(in.Dst), to.reg, a.address(in.Mem))
		}
	case op == mir.OpLabel:
		a.labels[in.Label] = int32(len(a.code))
	case op == mir.OpJump:
		a.jump(always, in.Label)
	case op == mir.OpLoopBegin:
		a.align(16)
	case op == mir.OpSwitch:
		a.switchCoroutine()
	case op < mir.FirstTargetOp: // only a mark
	case op == prefetcht0 || op == prefetchw || op == movImmediate:
		a.encode(&forms[op], fields{size: in.Size, rm: a.address(in.Mem), imm: in.Imm})
	case op >= numForms:
		a.macro(in)
	case op >= add && op <= xor || op == imul || op >= shl && op <= sar:
		a.twoAddress(in)
	case forms[op].layout == mr || forms[op].layout == mvr:
		a.writing(in)
	case forms[op].flags&tied != 0:
		a.accumulating(in)
	default:
		a.computing(in)
	}
}

func (a *assembler) move(dst, src mir.Reg) {
	switch to, from := a.place(dst), a.place(src); {
	case to == from:
	case to.kind == direct:
		a.load(a.class(dst), to.reg, from)
	default:
		a.store(a.class(dst), a.inRegister(src, 0), to)
	}
}

// common returns the fields that do not depend on the layout.
func (a *assembler) common(in *mir.Instr) fields {
	o := fields{size: in.Size, imm: in.Imm, zero: in.Mode&modeZero != 0, broadcast: in.Mode&modeBroadcast != 0}
	o.rounding = uint8(in.Mode & (modeDown | modeUp) / modeDown)
	if in.Src[3] != 0 {
		o.mask = a.inRegister(in.Src[3], 1)
	}
	return o
}

// sources returns Src[0], and the rm operand, which is the one in memory if they commute.
func (a *assembler) sources(in *mir.Instr) (mir.Reg, operand) {
	x, y, f := in.Src[0], in.Src[1], &forms[in.Op]
	switch {
	case in.Mem.Kind != mir.NoMem:
		return x, a.address(in.Mem)
	case f.flags&noMemory != 0 || in.Mode&(modeDown|modeUp) != 0:
		return x, register(a.inRegister(y, 0))
	case f.flags&commutes != 0 && a.locations[x].InMemory():
		x, y = y, x
	}
	return x, a.place(y)
}

// computing emits the layouts rvm, rm and vm.
func (a *assembler) computing(in *mir.Instr) {
	if in.Op == vcmpps && in.Src[1] != 0 && a.locations[in.Src[0]].InMemory() {
		in.Src[0], in.Src[1], in.Imm = in.Src[1], in.Src[0], mirrored[in.Imm]
	}
	f, o, n := &forms[in.Op], a.common(in), a.result(in.Dst)
	var first mir.Reg
	first, o.rm = a.sources(in)
	switch f.layout {
	case rvm:
		o.vvvv = a.inRegister(first, 1)
	case vm:
		o.vvvv = n
	}
	if f.flags&is4 != 0 {
		o.imm = int32(a.inRegister(in.Src[2], 0)) << 4
	}
	o.reg = n
	a.encode(f, o)
	a.commit(in.Dst, n)
}

// accumulating emits a form that overwrites Src[2], or for FMA any operand.
func (a *assembler) accumulating(in *mir.Instr) {
	f, o, n := &forms[in.Op], a.common(in), a.result(in.Dst)
	first, second := a.sources(in)
	x, z, here := a.place(first), a.place(in.Src[2]), register(n)
	if isFMA(in.Op) && z != here && second == here {
		first, x, second = in.Src[1]^in.Src[0]^first, second, x
	}
	switch {
	case isFMA(in.Op) && z != here && x == here && second.kind == direct:
		f, o.vvvv, o.rm = variant(in.Op, order213), second.reg, z
	case isFMA(in.Op) && z != here && x == here:
		f, o.vvvv, o.rm = variant(in.Op, order132), a.inRegister(in.Src[2], 1), second
	case (in.Op == vpermt2d || in.Op == vpermt2w) && z != here && second != here: // this twin overwrites the index in place of a table
		a.load(mir.Vector, n, x)
		f, o.vvvv, o.rm = &forms[in.Op+1], a.inRegister(in.Src[2], 1), second
	default:
		if z != here && (x == here || second == here) {
			n = a.scratch[mir.Vector][0]
		}
		a.load(mir.Vector, n, z)
		o.vvvv, o.rm = a.inRegister(first, 1), second
	}
	o.reg = n
	a.encode(f, o)
	a.commit(in.Dst, n)
}

// writing emits the layouts mr and mvr.
func (a *assembler) writing(in *mir.Instr) {
	f, o := &forms[in.Op], a.common(in)
	if in.Dst == 0 {
		o.rm = a.address(in.Mem)
	} else {
		o.rm = register(a.result(in.Dst))
	}
	switch {
	case f.layout == mvr:
		o.vvvv, o.reg = a.inRegister(in.Src[0], 1), a.inRegister(in.Src[2], 0)
	case in.Src[0] == 0:
		f = withImmediate(in.Op)
	default:
		o.reg = a.inRegister(in.Src[0], 0)
	}
	if in.Mode&modeLock != 0 {
		a.bytes(lockPrefix)
	}
	a.encode(f, o)
	if in.Dst != 0 {
		a.commit(in.Dst, o.rm.reg)
	}
}

const lockPrefix = 0xf0

// twoAddress emits a scalar operation that overwrites its first operand.
func (a *assembler) twoAddress(in *mir.Instr) {
	f, n := &forms[in.Op], a.result(in.Dst)
	x, y := a.place(in.Src[0]), operand{kind: indirect}
	if in.Src[1] != 0 {
		y = a.place(in.Src[1])
	}
	if y == register(n) && f.flags&commutes != 0 {
		x, y = y, x
	}
	if in.Op == add && x.kind == direct && x.reg != n && (in.Src[1] == 0 || y.kind == direct) {
		sum := operand{kind: indirect, reg: x.reg, index: y.reg, hasIndex: in.Src[1] != 0, disp: in.Imm}
		a.encode(&forms[lea], fields{size: in.Size, reg: n, rm: sum})
		a.commit(in.Dst, n)
		return
	}
	if y == register(n) && x != y {
		n = rax
	}
	a.load(mir.Scalar, n, x)
	switch {
	case in.Src[1] != 0:
		a.encode(f, fields{size: in.Size, reg: n, rm: y})
	case f.layout == only:
		a.encode(f, fields{size: in.Size, rm: register(n), imm: in.Imm})
	default:
		a.encode(withImmediate(in.Op), fields{size: in.Size, rm: register(n), imm: in.Imm})
	}
	a.commit(in.Dst, n)
}

func (a *assembler) compare(in *mir.Instr) {
	if in.Src[1] == 0 {
		a.encode(withImmediate(cmp), fields{size: in.Size, rm: a.place(in.Src[0]), imm: in.Imm})
	} else {
		a.encode(&forms[cmp], fields{size: in.Size, reg: a.inRegister(in.Src[0], 0), rm: a.place(in.Src[1])})
	}
}

func (a *assembler) macro(in *mir.Instr) {
	switch in.Op {
	case target.OpConstant:
		n := a.result(in.Dst)
		a.encode(&forms[movImmediate], fields{size: 4, rm: register(n), imm: in.Imm})
		a.commit(in.Dst, n)
	case target.OpBranch:
		a.compare(in)
		a.jump(conditions[in.Mode], in.Label)
	case target.OpSet:
		a.compare(in)
		a.encode(variant(seto, int(conditions[in.Mode])), fields{rm: register(rax)})
		a.encode(&forms[movzxb], fields{size: 4, reg: a.result(in.Dst), rm: register(rax)})
		a.commit(in.Dst, a.result(in.Dst))
	case target.OpSelect:
		a.compare(in)
		n, x, y, condition := a.result(in.Dst), a.place(in.Src[2]), a.place(in.Src[3]), conditions[in.Mode]
		if x == register(n) {
			x, y, condition = y, x, condition^1
		}
		a.load(mir.Scalar, n, y)
		a.encode(variant(cmovo, int(condition)), fields{size: 8, reg: n, rm: x})
		a.commit(in.Dst, n)
	case opBranchMask:
		if a.evex {
			a.encode(&forms[ktestw], fields{reg: a.inRegister(in.Src[0], 0), rm: register(a.inRegister(in.Src[1], 1))})
		} else {
			a.encode(&forms[vtestps], fields{size: in.Size, reg: a.inRegister(in.Src[0], 0), rm: a.place(in.Src[1])})
		}
		a.jump(in.Mode, in.Label)
	case target.OpPoll:
		a.load(mir.Scalar, rax, memory(r15, abi.Stop))
		a.encode(withImmediate(cmp), fields{size: 4, rm: memory(rax, 0)})
		a.jump(equal, in.Label)
	case target.OpHost:
		a.encode(&forms[movImmediate], fields{size: 8, rm: memory(r15, abi.Site), imm: in.Imm})
		a.bytes(0xe8) // call
		a.int32(int32(a.leave - (len(a.code) + 4)))
	case target.OpReturn:
		a.encode(&forms[movImmediate], fields{size: 8, rm: memory(r15, abi.Site)})
		a.ret()
	case opGather:
		a.gather(in)
	case opExchange, opCompareSwap:
		a.atomic(in)
	}
}

// gather works in scratch registers, as the instruction consumes its mask and
// must not write its index.
func (a *assembler) gather(in *mir.Instr) {
	n, at := a.scratch[mir.Vector][0], a.address(in.Mem)
	at.hasIndex, at.index, at.shift = true, a.inRegister(in.Src[0], 1), uint8(in.Imm)
	a.load(mir.Mask, k7, a.place(in.Src[3]))
	a.encode(&forms[vpxor], fields{size: 16, reg: n, vvvv: n, rm: register(n)})
	a.encode(&forms[vpgatherdd], fields{size: in.Size, reg: n, rm: at, mask: k7})
	a.commit(in.Dst, n)
}

func (a *assembler) atomic(in *mir.Instr) {
	op, o, inRAX := xchg, fields{size: in.Size, reg: rax, rm: a.address(in.Mem)}, in.Src[0]
	switch {
	case in.Op == opCompareSwap:
		op, o.reg, inRAX = cmpxchg, a.locations[in.Src[0]].Number, in.Src[1]
	case in.Mode&modeAdding != 0:
		op = xadd
	}
	a.load(mir.Scalar, rax, a.place(inRAX))
	a.bytes(lockPrefix)
	a.encode(&forms[op], o)
	a.commit(in.Dst, rax)
}

// switchCoroutine records where this coroutine goes on, and resumes the next.
func (a *assembler) switchCoroutine() {
	a.labels = append(a.labels, 0)
	after := mir.Label(len(a.labels) - 1)
	a.encode(&forms[lea], fields{size: 8, reg: rax, rm: operand{kind: relative}})
	a.fixups = append(a.fixups, fixup{int32(len(a.code)), after})
	a.store(mir.Scalar, rax, memory(r14, abi.FrameResume))
	a.load(mir.Scalar, r14, memory(r14, abi.FrameNext))
	a.store(mir.Scalar, r14, memory(r15, abi.Running))
	a.encode(&forms[jmpIndirect], fields{rm: memory(r14, abi.FrameResume)})
	a.labels[after] = int32(len(a.code))
}
