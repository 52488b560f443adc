package mir

// Builder makes Code. It reuses a pure instruction wherever that has surely run,
// and places it before the outermost loop in which its operands do not change.
//
// A register is one of three kinds. A plain one is defined once. A phi is
// assigned just before each jump to a label and bound just after that label. A
// variable is assigned freely, and sealed before pure instructions read it.
type Builder struct {
	nodes paged[node] // every instruction made
	regs  paged[regInfo]

	loops  []loop
	levels []level // the open loops, outermost first
	floor  int     // nothing is hoisted to a lower level

	flow    dominance
	numbers numbering
	inPlace bool
}

// node is an instruction in the list of its level.
type node struct {
	Instr
	next int32
}

type loop struct {
	parent int32
	level  int32 // -1 once closed
}

type level struct {
	loop    int32
	last    int32 // of its nodes
	stretch int32 // that was current after the last node, when the next level opened
}

// NewBuilder returns an empty builder.
func NewBuilder() *Builder {
	b := &Builder{loops: []loop{{}}, levels: []level{{}}, flow: newDominance()}
	b.nodes.add(node{}) // heads the outermost list, and so zero can end a list
	for range Context + 1 {
		b.regs.add(regInfo{def: -1})
	}
	return b
}

func (b *Builder) instr(i int32) *Instr { return &b.nodes.at(i).Instr }

func (b *Builder) reg(r Reg) *regInfo { return b.regs.at(int32(r)) }

func (b *Builder) place(level int, in Instr) int32 {
	i := b.nodes.add(node{Instr: in})
	b.nodes.at(b.levels[level].last).next, b.levels[level].last = i, i
	return i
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
	return Reg(b.regs.add(regInfo{def: -1, class: class, loop: b.levels[b.depth()].loop}))
}

// Phi returns a new phi.
func (b *Builder) Phi(class Class) Reg {
	r := b.Variable(class)
	b.reg(r).phi = true
	return r
}

// Bind says that the phi or variable r has its value from here on.
func (b *Builder) Bind(r Reg) {
	b.reg(r).loop = b.levels[b.depth()].loop
	if b.reg(r).phi {
		b.Emit(Instr{Op: OpBind, Dst: r})
	}
}

// Pinned returns a copy of r that is never spilled, for the next instruction to read.
func (b *Builder) Pinned(r Reg) Reg {
	r = b.Copy(r)
	b.reg(r).pinned = true
	return r
}

// Class returns the register file of r.
func (b *Builder) Class(r Reg) Class { return b.reg(r).class }

// IsPhi reports whether r is a phi.
func (b *Builder) IsPhi(r Reg) bool { return b.reg(r).phi }

// Def returns the definition of a plain register, and an OpNop for another.
func (b *Builder) Def(r Reg) Instr {
	if i := b.reg(r).def; i >= 0 {
		return *b.instr(i)
	}
	return Instr{}
}

func (b *Builder) define(level int, class Class, in Instr) Reg {
	in.Dst = Reg(b.regs.len)
	return Reg(b.regs.add(regInfo{def: b.place(level, in), class: class, loop: b.levels[level].loop}))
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
	b.reg(r).pure = !b.inPlace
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
	info := b.reg(r)
	for b.loops[info.loop].level < 0 {
		info.loop = b.loops[info.loop].parent
	}
	return int(b.loops[info.loop].level)
}

// Move assigns src to the phi or variable dst.
func (b *Builder) Move(dst, src Reg) { b.Emit(Instr{Op: OpMove, Dst: dst, Src: [4]Reg{src}}) }

// Update assigns to the variable dst what compute returns, which may read it.
func (b *Builder) Update(dst Reg, compute func() Reg) {
	before := b.nodes.len
	b.inPlace = true
	r := compute()
	b.inPlace = false
	if last := b.reg(r).def; last >= before && last == b.nodes.len-1 {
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
	begin := b.nodes.add(node{Instr: Instr{Op: OpLoopBegin}})
	b.levels = append(b.levels, level{loop: int32(len(b.loops) - 1), last: begin})
	b.Place(head)
	b.apart(build)
	b.Emit(Instr{Op: OpLoopEnd})
	inner := b.levels[outer+1]
	b.loops[inner.loop].level = -1
	b.levels = b.levels[:outer+1]
	b.nodes.at(b.levels[outer].last).next, b.levels[outer].last = begin, inner.last
}

// Finish returns the code, without the instructions whose results nothing needs.
func (b *Builder) Finish() *Code {
	live, count := b.liveInstrs()
	s := newSinker(b, count)
	for i := b.nodes.at(0).next; i != 0; i = b.nodes.at(i).next {
		if live[i] {
			s.add(i)
		}
	}
	s.sink()
	return s.code()
}

func (b *Builder) liveInstrs() (live []bool, count int) {
	live = make([]bool, b.nodes.len)
	needed := make([]bool, b.regs.len)
	// Going backwards, most definitions come after all their uses. Those that are
	// not yet needed wait in a list for each register, linked by node.
	waiting, next := make([]int32, b.regs.len), make([]int32, b.nodes.len)
	var work []int32
	for i := b.nodes.len - 1; i > 0; i-- {
		if in := b.instr(i); in.Dst != 0 && in.Mode&Keep == 0 && !needed[in.Dst] {
			next[i], waiting[in.Dst] = waiting[in.Dst], i
			continue
		}
		for work = append(work, i); len(work) > 0; count++ {
			j := work[len(work)-1]
			live[j], work = true, work[:len(work)-1]
			for _, r := range b.instr(j).reads() {
				if needed[r] {
					continue
				}
				needed[r] = true
				for def := waiting[r]; def != 0; def = next[def] {
					work = append(work, def)
				}
			}
		}
	}
	return live, count
}
