package arm64

import (
	"github.com/lockstep/lockstep/internal/cpu/jit/abi"
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
)

// This file emits one instruction at a time, and makes up for operands that got
// no register: each is loaded into the next scratch register of its class.

var slotSizes = [mir.NumClasses]uint8{mir.Scalar: 8, mir.Vector: vectorSize}

// access transfers all of r at any distance from base. A load of a scalar
// overwrites no other register; anything else may take the last scalar scratch.
func (a *assembler) access(t transfer, class mir.Class, r, base register, disp int32) {
	temporary := scalarScratch[len(scalarScratch)-1]
	if t == loading && class == mir.Scalar {
		temporary = r
	}
	t = t.of(class, slotSizes[class])
	if near := t.near(disp); near != disp {
		a.offset(temporary, base, disp-near)
		base, disp = temporary, near
	}
	a.displaced(t, r, base, disp)
}

var bases = [...]register{mir.Direct: context, mir.Pool: pool, mir.Frame: frame}

func (a *assembler) scratch(class mir.Class) register {
	n := a.taken[class]
	a.taken[class]++
	if class == mir.Vector {
		return vectorScratch + register(n)
	}
	return scalarScratch[n]
}

func (a *assembler) copy(class mir.Class, to, from register) {
	switch {
	case to == from:
	case class == mir.Vector:
		a.encode(orr, 0, to, from, from, 0)
	default:
		const zero = 31
		a.encode(orrReg, 8, to, zero, from, 0)
	}
}

// fetch puts the value of r in the machine register to.
func (a *assembler) fetch(to register, r mir.Reg) {
	if l := &a.locations[r]; l.InMemory() {
		a.access(loading, l.Class, to, bases[l.Mem.Kind], l.Mem.Disp)
	} else {
		a.copy(l.Class, to, register(l.Number))
	}
}

// source returns a register that holds r, or zero if there is no r.
func (a *assembler) source(r mir.Reg) register {
	l := &a.locations[r]
	if !l.InMemory() {
		return register(l.Number)
	}
	n := a.scratch(l.Class)
	a.fetch(n, r)
	return n
}

// result returns the register to compute dst in, for commit to finish. It may be one that holds a source.
func (a *assembler) result(dst mir.Reg) register {
	switch l := &a.locations[dst]; {
	case !l.InMemory():
		return register(l.Number)
	case l.Class == mir.Vector:
		return vectorScratch
	}
	return scalarScratch[0]
}

func (a *assembler) commit(dst mir.Reg, from register) {
	if l := &a.locations[dst]; l.InMemory() {
		a.access(storing, l.Class, from, frame, l.Mem.Disp)
	} else {
		a.copy(l.Class, register(l.Number), from)
	}
}

// shares reports whether x and y live in one place.
func (a *assembler) shares(x, y mir.Reg) bool { return a.locations[x] == a.locations[y] }

func (a *assembler) instruction(in *mir.Instr) {
	clear(a.taken[:])
	switch op := in.Op; {
	case op == mir.OpMove && a.shares(in.Dst, in.Src[0]):
	case op == mir.OpMove && a.locations[in.Dst].InMemory():
		a.commit(in.Dst, a.source(in.Src[0]))
	case op == mir.OpMove:
		a.fetch(a.result(in.Dst), in.Src[0])
	case op == mir.OpFixed:
		if l := &a.locations[in.Dst]; !l.InMemory() {
			a.access(loading, l.Class, register(l.Number), bases[in.Mem.Kind], in.Mem.Disp)
		}
	case op == mir.OpLabel:
		a.labels[in.Label], a.sealed = len(a.code), len(a.code)
	case op == mir.OpJump:
		a.jump(always, in.Label)
	case op == mir.OpSwitch:
		a.switchCoroutine()
	case op < mir.FirstTargetOp: // only a mark
	case op >= numForms:
		a.macro(in)
	case op == st1Word || op == st1Double:
		a.encode(op, 0, a.source(in.Src[0]), a.source(in.Mem.Base), 0, in.Imm)
	case op >= ld1Byte && op <= ld1Double:
		a.computing(op, in, in.Mem.Base, 0, in.Src[2])
	case op >= ld2 && op <= st4:
		a.encode(op, 0, vectorScratch, a.source(in.Src[0]), 0, 0)
	case op == cas: // which replaces the expected value by the old one
		old := a.scratch(mir.Scalar)
		a.fetch(old, in.Src[2])
		a.encode(op, in.Size, a.source(in.Src[1]), a.source(in.Src[0]), old, 0)
		a.commit(in.Dst, old)
	default:
		a.computing(op, in, in.Src[0], in.Src[1], in.Src[2])
	}
}

// computing emits a form with the operands x and y. If it is tied, its result starts as z.
func (a *assembler) computing(op mir.Op, in *mir.Instr, x, y, z mir.Reg) {
	n := a.source(x)
	m := n
	if y != x {
		m = a.source(y)
	}
	d := a.result(in.Dst)
	if forms[op].flags&tied != 0 {
		if a.locations[in.Dst].InMemory() || !a.shares(in.Dst, z) && (a.shares(in.Dst, x) || a.shares(in.Dst, y)) {
			d = a.scratch(mir.Vector)
		}
		a.fetch(d, z)
	}
	a.encode(op, in.Size, d, n, m, in.Imm)
	if in.Dst != 0 {
		a.commit(in.Dst, d)
	}
}

// memory emits t with the register r at mem, which reach has returned.
func (a *assembler) memory(t transfer, r register, mem mir.Mem) {
	if base := a.source(mem.Base); mem.Index != 0 {
		a.indexed(t, r, base, a.source(mem.Index), mem.Shift)
	} else {
		a.displaced(t, r, base, mem.Disp)
	}
}

var conditions = [...]condition{
	target.Equal: eq, target.NotEqual: ne,
	target.Below: lo, target.AboveOrEqual: hs, target.BelowOrEqual: ls, target.Above: hi,
	target.Less: lt, target.GreaterOrEqual: ge, target.LessOrEqual: le, target.Greater: gt,
}

// compare sets the flags for a macro, and returns its condition. It keeps no scratch register.
func (a *assembler) compare(in *mir.Instr) condition {
	x := a.source(in.Src[0])
	imm, fits := arithmeticImmediate(max(int64(in.Imm), -int64(in.Imm)))
	switch {
	case in.Src[1] != 0:
		a.encode(cmpReg, in.Size, 0, x, a.source(in.Src[1]), 0)
	case !fits:
		y := a.scratch(mir.Scalar)
		a.constant(in.Size, y, in.Imm)
		a.encode(cmpReg, in.Size, 0, x, y, 0)
	case in.Imm < 0:
		a.encode(cmnImm, in.Size, 0, x, 0, imm)
	default:
		a.encode(cmpImm, in.Size, 0, x, 0, imm)
	}
	clear(a.taken[:])
	return conditions[in.Mode]
}

func (a *assembler) macro(in *mir.Instr) {
	d, temporary := a.result(in.Dst), scalarScratch[0]
	switch in.Op {
	case opLoad:
		a.memory(loading.of(a.locations[in.Dst].Class, in.Size), d, in.Mem)
		a.commit(in.Dst, d)
	case opStore:
		a.memory(storing.of(a.locations[in.Src[0]].Class, in.Size), a.source(in.Src[0]), in.Mem)
	case opPrefetch:
		a.memory(prefetching, register(in.Imm), in.Mem)
	case opBlend:
		a.blend(in)
	case opFromScratch:
		a.commit(in.Dst, vectorScratch+register(in.Imm))
	case opToScratch:
		a.fetch(vectorScratch+register(in.Imm), in.Src[0])
	case opExclusiveAdd, opExclusiveSwap, opExclusiveCompareSwap:
		a.exclusive(in)
	case target.OpConstant, opSigned:
		a.constant(max(in.Size, 4), d, in.Imm)
		a.commit(in.Dst, d)
	case target.OpBranch:
		a.branch(in)
	case target.OpSet:
		a.encode(cset, 4, d, 0, 0, int32(a.compare(in)^1)<<12)
		a.commit(in.Dst, d)
	case target.OpSelect:
		c := a.compare(in)
		a.encode(csel, 8, d, a.source(in.Src[2]), a.source(in.Src[3]), int32(c)<<12)
		a.commit(in.Dst, d)
	case target.OpPoll:
		a.access(loading, mir.Scalar, temporary, context, abi.Stop)
		a.displaced(loading.of(mir.Scalar, 4), temporary, temporary, 0)
		a.jump(whenZero(4, temporary), in.Label)
	case target.OpHost:
		a.constant(4, scalarScratch[1], in.Imm)
		a.adr(scalarScratch[0], 2)
		a.skip(always, (a.leave-len(a.code))/4)
	case target.OpReturn:
		a.constant(4, temporary, 0)
		a.access(storing, mir.Scalar, temporary, context, abi.Site)
		a.encode(ret, 0, 0, 0, 0, 0)
	}
}

// blend picks the instruction that overwrites the operand whose place the result has.
func (a *assembler) blend(in *mir.Instr) {
	switch x, y, mask := in.Src[0], in.Src[1], in.Src[2]; {
	case a.shares(in.Dst, mask):
		a.computing(bsl, in, x, y, mask)
	case a.shares(in.Dst, x):
		a.computing(bif, in, y, mask, x)
	default:
		a.computing(bit, in, x, mask, y)
	}
}

func (a *assembler) branch(in *mir.Instr) {
	switch withZero := in.Src[1] == 0 && in.Imm == 0; {
	case withZero && in.Mode == target.Equal:
		a.jump(whenZero(in.Size, a.source(in.Src[0])), in.Label)
	case withZero && in.Mode == target.NotEqual:
		a.jump(whenZero(in.Size, a.source(in.Src[0])).negated(), in.Label)
	default:
		a.jump(when(a.compare(in)), in.Label)
	}
}

// switchCoroutine records where this coroutine goes on, and resumes the next.
func (a *assembler) switchCoroutine() {
	const length = 6 // of what follows, in instructions
	a.adr(scalarScratch[0], length)
	a.access(storing, mir.Scalar, scalarScratch[0], frame, abi.FrameResume)
	a.access(loading, mir.Scalar, frame, frame, abi.FrameNext)
	a.access(storing, mir.Scalar, frame, context, abi.Running)
	a.jumpThrough(frame, abi.FrameResume)
}
