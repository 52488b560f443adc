package mir

import (
	"hash/maphash"
	"slices"
)

// Builder makes Code. It reuses a pure instruction wherever that has surely run,
// and places it before the outermost loop in which its operands do not change.
//
// A register is one of three kinds. A plain one is defined once. A phi is
// assigned just before each jump to a label and bound just after that label. A
// variable is assigned freely, and sealed before pure instructions read it.
type Builder struct {
	chunks [][]Instr // every instruction made; chunks never move
	count  int32
	regs   []regInfo

	loops  []loop
	levels []level // the open loops, outermost first
	floor  int     // nothing is hoisted to a lower level

	flow    dominance
	table   []numbered // open addressing, a power of two long
	entries int
	seed    maphash.Seed
	inPlace bool
}

const chunkSize = 512

type loop struct {
	parent int32
	level  int32 // -1 once closed
}

type level struct {
	loop    int32
	order   []int32
	stretch int32 // that was current at the end of order, when the next level opened
}

type numbered struct {
	hash    uint32
	reg     Reg
	stretch int32
}

// NewBuilder returns an empty builder.
func NewBuilder() *Builder {
	return &Builder{
		regs:   append(make([]regInfo, 0, 1024), regInfo{def: -1}, regInfo{def: -1}),
		loops:  []loop{{}},
		levels: []level{{}},
		flow:   newDominance(),
		table:  make([]numbered, 1024),
		seed:   maphash.MakeSeed(),
	}
}

func (b *Builder) instr(i int32) *Instr { return &b.chunks[i/chunkSize][i%chunkSize] }

func (b *Builder) place(level int, in Instr) int32 {
	if b.count%chunkSize == 0 {
		b.chunks = append(b.chunks, make([]Instr, chunkSize))
	}
	*b.instr(b.count) = in
	b.levels[level].order = append(b.levels[level].order, b.count)
	b.count++
	return b.count - 1
}

func (b *Builder) depth() int { return len(b.levels) - 1 }

// Emit appends in.
func (b *Builder) Emit(in Instr) {
	b.place(b.depth(), in)
	if in.Op == OpLabel {
		b.flow.place(in.Label)
	} else if in.Label != 0 {
		b.flow.jump(in.Label)
	}
}

// Variable returns a new variable.
func (b *Builder) Variable(class Class) Reg {
	b.regs = append(b.regs, regInfo{def: -1, class: class, loop: b.levels[b.depth()].loop})
	return Reg(len(b.regs) - 1)
}

// Phi returns a new phi.
func (b *Builder) Phi(class Class) Reg {
	r := b.Variable(class)
	b.regs[r].phi = true
	return r
}

// Bind says that the phi or variable r has its value from here on.
func (b *Builder) Bind(r Reg) {
	b.regs[r].loop = b.levels[b.depth()].loop
	if b.regs[r].phi {
		b.Emit(Instr{Op: OpBind, Dst: r})
	}
}

// Pinned returns a copy of r that is never spilled, for the next instruction to read.
func (b *Builder) Pinned(r Reg) Reg {
	r = b.Copy(r)
	b.regs[r].pinned = true
	return r
}

// Class returns the register file of r.
func (b *Builder) Class(r Reg) Class { return b.regs[r].class }

// IsPhi reports whether r is a phi.
func (b *Builder) IsPhi(r Reg) bool { return b.regs[r].phi }

// Def returns the definition of a plain register, and an OpNop for another.
func (b *Builder) Def(r Reg) Instr {
	if i := b.regs[r].def; i >= 0 {
		return *b.instr(i)
	}
	return Instr{}
}

func (b *Builder) define(level int, class Class, in Instr) Reg {
	in.Dst = Reg(len(b.regs))
	b.regs = append(b.regs, regInfo{def: b.place(level, in), class: class, loop: b.levels[level].loop})
	return in.Dst
}

// Value appends in with a new plain register as its Dst.
func (b *Builder) Value(class Class, in Instr) Reg { return b.define(b.depth(), class, in) }

// Copy returns the present value of r.
func (b *Builder) Copy(r Reg) Reg { return b.Value(b.Class(r), Instr{Op: OpMove, Src: [4]Reg{r}}) }

// Pure returns the result of in, which depends on its operands alone and cannot fault.
// It may run as early as the start of the island, or as late as its first use.
func (b *Builder) Pure(class Class, in Instr) Reg {
	level := b.floor
	for _, r := range in.reads() {
		if r > Context {
			level = max(level, b.levelOf(r))
		}
	}
	r := b.number(level, class, in)
	b.regs[r].pure = !b.inPlace
	return r
}

// Anchor keeps the pure instructions that r comes from, and the memory that they
// read, from being put off beyond this point.
func (b *Builder) Anchor(r Reg) { b.Emit(Instr{Op: OpUse, Src: [4]Reg{r}}) }

// Shared is Value, except that it reuses an identical instruction that has surely run.
func (b *Builder) Shared(class Class, in Instr) Reg { return b.number(b.depth(), class, in) }

// Once appends in, which has the mode Keep and no result, unless it has surely run already.
func (b *Builder) Once(in Instr) { b.Shared(Scalar, in) }

func (b *Builder) levelOf(r Reg) int {
	info := &b.regs[r]
	for b.loops[info.loop].level < 0 {
		info.loop = b.loops[info.loop].parent
	}
	return int(b.loops[info.loop].level)
}

func (b *Builder) number(level int, class Class, in Instr) Reg {
	if b.inPlace {
		return b.Value(class, in)
	}
	hash := uint32(maphash.Comparable(b.seed, in))
	entry := b.probe(hash, func(r Reg) bool {
		in.Dst = r
		return b.regs[r].class == class && b.Def(r) == in
	})
	if entry.reg != 0 && b.flow.stretches[entry.stretch].open {
		return entry.reg
	}
	if entry.reg == 0 {
		b.entries++
	}
	r, stretch := b.define(level, class, in), b.flow.current
	if level < b.depth() {
		stretch = b.levels[level].stretch
	}
	*entry = numbered{hash, r, stretch}
	if 2*b.entries > len(b.table) {
		b.rehash()
	}
	return r
}

// probe returns the entry with the hash that matches, or else the free one where it belongs.
func (b *Builder) probe(hash uint32, matches func(Reg) bool) *numbered {
	for i := hash; ; i++ {
		entry := &b.table[i&uint32(len(b.table)-1)]
		if entry.reg == 0 || entry.hash == hash && matches(entry.reg) {
			return entry
		}
	}
}

func (b *Builder) rehash() {
	live := slices.DeleteFunc(b.table, func(e numbered) bool { return e.reg == 0 || !b.flow.stretches[e.stretch].open })
	size := len(b.table)
	if 4*len(live) > size {
		size *= 4
	}
	b.table, b.entries = make([]numbered, size), len(live)
	for _, e := range live {
		*b.probe(e.hash, func(Reg) bool { return false }) = e
	}
}

// Move assigns src to the phi or variable dst.
func (b *Builder) Move(dst, src Reg) { b.Emit(Instr{Op: OpMove, Dst: dst, Src: [4]Reg{src}}) }

// Update assigns to the variable dst what compute returns, which may read it.
func (b *Builder) Update(dst Reg, compute func() Reg) {
	before := b.count
	b.inPlace = true
	r := compute()
	b.inPlace = false
	if last := b.regs[r].def; last >= before && last == b.count-1 {
		b.instr(last).Dst = dst
	} else {
		b.Move(dst, r)
	}
}

// NewLabel returns a label that is yet to be placed.
func (b *Builder) NewLabel() Label {
	b.flow.sources = append(b.flow.sources, 0)
	return Label(len(b.flow.sources) - 1)
}

// Place puts l here.
func (b *Builder) Place(l Label) { b.Emit(Instr{Op: OpLabel, Label: l}) }

// Jump goes to l.
func (b *Builder) Jump(l Label) { b.Emit(Instr{Op: OpJump, Label: l}) }

// apart builds code whose values are not reused after it.
func (b *Builder) apart(build func()) {
	before := b.flow.current
	b.flow.fork()
	build()
	b.flow.retreat(before)
}

// Island builds code that nothing is hoisted out of, and whose values are not reused after it.
func (b *Builder) Island(build func()) {
	outer := b.floor
	b.floor = b.depth()
	b.apart(build)
	b.floor = outer
}

// Cold builds an Island that is rarely run, starts at entry and ends in a jump.
func (b *Builder) Cold(entry Label, build func()) {
	hot := b.flow.current
	b.Emit(Instr{Op: OpColdBegin})
	b.Place(entry)
	b.Island(build)
	b.Emit(Instr{Op: OpColdEnd})
	b.flow.resume(hot)
}

// Loop builds a loop that starts at head, where the caller has just assigned its phis.
func (b *Builder) Loop(head Label, build func()) {
	outer := b.depth()
	b.levels[outer].stretch = b.flow.current
	b.loops = append(b.loops, loop{parent: b.levels[outer].loop, level: int32(outer + 1)})
	b.levels = append(b.levels, level{loop: int32(len(b.loops) - 1)})
	b.Emit(Instr{Op: OpLoopBegin})
	b.Place(head)
	b.apart(build)
	b.Emit(Instr{Op: OpLoopEnd})
	inner := b.levels[outer+1]
	b.loops[inner.loop].level = -1
	b.levels = b.levels[:outer+1]
	b.levels[outer].order = append(b.levels[outer].order, inner.order...)
}

// Finish returns the code, without the instructions whose results nothing needs.
func (b *Builder) Finish() *Code {
	live, count := b.liveInstrs()
	code := &Code{Instrs: make([]Instr, 0, count), NumLabels: len(b.flow.sources), regs: b.regs}
	for _, i := range b.levels[0].order {
		if live[i] {
			code.Instrs = append(code.Instrs, *b.instr(i))
		}
	}
	code.sink()
	return code
}

func (b *Builder) liveInstrs() (live []bool, count int) {
	// The definitions of each register form a list, linked by index plus one.
	latest, earlier := make([]int32, len(b.regs)), make([]int32, b.count)
	var work []int32
	live = make([]bool, b.count)
	for i := range b.count {
		if in := b.instr(i); in.Dst == 0 || in.Mode&Keep != 0 {
			work = append(work, i)
		} else {
			earlier[i], latest[in.Dst] = latest[in.Dst], i+1
		}
	}
	for len(work) > 0 {
		i := work[len(work)-1]
		work = work[:len(work)-1]
		live[i] = true
		count++
		for _, r := range b.instr(i).reads() {
			for ; latest[r] != 0; latest[r] = earlier[latest[r]-1] {
				work = append(work, latest[r]-1)
			}
		}
	}
	return live, count
}
