package lower

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/spirv"
)

// control is where the walk over structured control flow (2.11) stands.
//
// While a construct is being emitted, each block that it may leave for has a
// target, and a branch there is an Exit or a Repeat. A branch to any other block
// goes on emitting into the same body. Functions that return a block return the
// one to emit next, or none if they have ended the body.
type control struct {
	frame   *frame
	depth   int // of nested constructs and calls
	targets int // made so far
}

const none = -1

// frame is one inlined copy of a function.
type frame struct {
	*spirv.Function
	*graph
	name   string
	caller ir.SiteID

	targets []*target // by block
	emitted []bool
	pending []int            // joins that the innermost construct has branched to
	phis    map[int]*pointer // by place

	exit     *target
	returned *pointer // where its returns leave their value, unless
	result   value    // it has one return, whose value this is
}

// target is the end of a construct, or the start of a loop.
type target struct {
	construct *ir.Instr
	op        ir.Op // that goes there
	uses      int
	serial    int // an inner target's is greater
}

func (l *lowerer) newTarget(construct *ir.Instr, op ir.Op) *target {
	l.targets++
	return &target{construct: construct, op: op, serial: l.targets}
}

// blockTarget returns the end of a Block that is emitted only if it proves to be needed.
func (l *lowerer) blockTarget() *target {
	return l.newTarget(ir.NewInstr(ir.OpBlock, l.b.Site, 0), ir.OpExit)
}

func (l *lowerer) leave(t *target) {
	t.uses++
	l.b.Emit(t.op, 0).Target = t.construct
}

// aim makes t the target of a block while build runs.
func (l *lowerer) aim(block int, t *target, build func()) {
	outer := l.frame.targets[block]
	l.frame.targets[block] = t
	build()
	l.frame.targets[block] = outer
}

func (l *lowerer) nest() {
	l.depth++
	l.limit(uint64(l.depth), limits.KernelNesting, "levels of nesting")
}

// spend counts n operations that give no value, and refuses a kernel that has grown too large.
func (l *lowerer) spend(n int) {
	l.effects += n
	l.limit(uint64(l.effects+l.f.NumValues()), limits.KernelOperations, "operations once its calls are inlined and its composites split")
}

// body returns what build emits, which is one way through a construct.
func (l *lowerer) body(build func()) []*ir.Instr {
	l.nest()
	mark := len(l.trail)
	body := l.b.Nested(build)
	l.forget(mark)
	l.depth--
	return body
}

// enclose emits build, which ends the body. If anything leaves for t, the body goes on from there.
func (l *lowerer) enclose(t *target, build func()) {
	l.nest()
	start, mark := len(l.b.Body), len(l.trail)
	l.joining(build)
	l.depth--
	l.closeBlock(t, start, mark)
}

// closeBlock wraps the body from start in t's Block, unless only its last instruction leaves for t.
func (l *lowerer) closeBlock(t *target, start, mark int) {
	switch body := l.b.Body; {
	case t.uses == 1 && body[len(body)-1].Target == t.construct:
		l.b.Body = body[:len(body)-1]
	case t.uses > 0:
		t.construct.Body = slices.Clone(body[start:])
		l.b.Body = append(body[:start], t.construct)
		l.forget(mark)
	}
}

// joining emits build, and then each join that it branches to, after a Block around all that came before.
func (l *lowerer) joining(build func()) {
	f := l.frame
	outer, start, mark, depth := f.pending, len(l.b.Body), len(l.trail), l.depth
	f.pending = nil
	for build(); len(f.pending) > 0; {
		first := slices.MinFunc(f.pending, func(a, b int) int { return f.joins[a] - f.joins[b] })
		f.pending = slices.DeleteFunc(f.pending, func(block int) bool { return block == first })
		l.nest()
		l.closeBlock(f.targets[first], start, mark)
		f.targets[first] = nil
		l.run(first)
	}
	f.pending, l.depth = outer, depth
}

// run emits blocks until the body ends.
func (l *lowerer) run(block int) {
	for f := l.frame; block != none; {
		if l.place = f.Blocks[block].Start - 1; f.emitted[block] {
			l.invalid("the control flow into block %s is not structured", l.nameOf(f.Blocks[block].Label))
		}
		f.emitted[block] = true
		if merge := f.Blocks[block].Merge(); merge != nil && merge.Op == spirv.OpLoopMerge {
			block = l.loop(block, merge)
		} else {
			block = l.block(block)
		}
	}
}

func (l *lowerer) block(index int) int {
	block := &l.frame.Blocks[index]
	last := block.Start + len(block.Body) - 1
	if l.marking != nil {
		l.marking.line, l.marking.blockStart = diag.Position{}, block.Start
	}
	for place := block.Start; place < last; place++ {
		l.statement(place)
		l.audit(place)
	}
	l.place = last
	end := block.Terminator()
	if l.marking != nil {
		l.markTerminator(end)
	}
	if end.Op != spirv.OpBranch {
		l.b.Site = l.siteAt(last)
	}
	l.markEdges(end)
	switch end.Op {
	case spirv.OpBranch:
		return l.edge(index, l.label(end, 0))
	case spirv.OpBranchConditional, spirv.OpSwitch:
		if merge := block.Merge(); merge != nil && merge.Op == spirv.OpSelectionMerge {
			return l.selection(index, end, l.label(merge, 0))
		}
		if end.Op == spirv.OpSwitch {
			return l.switchCases(index, end)
		}
		return l.conditional(index, end)
	case spirv.OpReturnValue:
		l.returnValue(l.operand(end, 0))
	case spirv.OpUnreachable:
		l.check(diag.UndefinedResult, l.b.Bool(true), "OpUnreachable is reached")
	case spirv.OpReturn:
	default:
		l.refuse("%v", end.Op)
	}
	l.leave(l.frame.exit)
	return none
}

func (l *lowerer) label(in *spirv.Instruction, i int) int { return l.ix.BlockIndex(in.ID(i)) }

// edge takes the branch from one block to another.
func (l *lowerer) edge(from, to int) int {
	l.setPhis(from, to)
	f := l.frame
	if f.joins != nil && f.joins[to] > 0 && f.targets[to] == nil {
		f.targets[to], f.pending = l.blockTarget(), append(f.pending, to)
	}
	return l.arrive(to)
}

func (l *lowerer) arrive(block int) int {
	if t := l.frame.targets[block]; t != nil {
		l.leave(t)
		return none
	}
	return block
}

func (l *lowerer) setPhis(from, to int) {
	for _, m := range l.frame.movesOn(from, to) {
		if l.store(l.phi(m.phi), l.valueOn(from, to, m.value)); l.options.Marking == Values {
			l.mirrorPhi(m.phi, m.value)
		}
	}
}

// phi returns where the edges into a block leave the value of the OpPhi at place.
func (l *lowerer) phi(place int) *pointer {
	f := l.frame
	p := f.phis[place]
	if p == nil {
		if p = l.temporary(l.typeOf(l.ix.Module.Instructions[place].Type), ^place); f.phis == nil {
			f.phis = map[int]*pointer{}
		}
		f.phis[place] = p
	}
	return p
}

// decided returns where a conditional branch goes, if that is known.
func (l *lowerer) decided(end *spirv.Instruction) (to int, ok bool) {
	bit, ok := l.f.Constant(l.scalarOperand(end, 0))
	if !ok {
		return l.label(end, 1), end.ID(1) == end.ID(2)
	}
	return l.label(end, 2-int(bit)), true
}

// conditional lowers a branch that has no merge of its own. The side that goes
// further out is nested in an If, and the other follows it.
func (l *lowerer) conditional(from int, end *spirv.Instruction) int {
	if to, ok := l.decided(end); ok {
		return l.edge(from, to)
	}
	nested, rest := l.label(end, 1), l.label(end, 2)
	in := l.b.Emit(ir.OpIf, 0, l.scalarOperand(end, 0))
	arm, empty := &in.Body, &in.Else
	if yes, no := l.frame.targets[nested], l.frame.targets[rest]; no != nil && (yes == nil || no.serial < yes.serial) {
		nested, rest, arm, empty = rest, nested, empty, arm
	}
	*arm = l.body(func() { l.run(l.edge(from, nested)) })
	*empty = l.b.Nested(func() { l.b.Exit(in) })
	return l.edge(from, rest)
}

func (l *lowerer) selection(header int, end *spirv.Instruction, merge int) int {
	var t *target
	if end.Op == spirv.OpSwitch {
		t = l.blockTarget()
		l.aim(merge, t, func() { l.enclose(t, func() { l.run(l.switchCases(header, end)) }) })
	} else if _, known := l.decided(end); known || l.frame.joins != nil {
		t = l.blockTarget()
		l.aim(merge, t, func() { l.enclose(t, func() { l.run(l.conditional(header, end)) }) })
	} else {
		t = l.ifElse(header, end, merge)
	}
	if t.uses == 0 {
		return none
	}
	return l.arrive(merge)
}

func (l *lowerer) ifElse(header int, end *spirv.Instruction, merge int) *target {
	in := l.b.Emit(ir.OpIf, 0, l.scalarOperand(end, 0))
	t := l.newTarget(in, ir.OpExit)
	l.aim(merge, t, func() {
		in.Body = l.body(func() { l.run(l.edge(header, l.label(end, 1))) })
		in.Else = l.body(func() { l.run(l.edge(header, l.label(end, 2))) })
	})
	if t.uses == 0 { // neither side merges, so the second can end the body
		l.b.Body = append(l.b.Body, in.Else...)
		in.Else = l.b.Nested(func() { l.b.Exit(in) })
	}
	return t
}

func (l *lowerer) loop(header int, instruction *spirv.Instruction) int {
	block := &l.frame.Blocks[header]
	l.b.Site = l.siteAt(block.Start + len(block.Body) - 1)
	in := l.b.Emit(ir.OpLoop, 0)
	merge, end, start := l.label(instruction, 0), l.newTarget(in, ir.OpExit), l.newTarget(in, ir.OpRepeat)
	outerMark := l.loopMark
	l.loopMark, l.loops = len(l.trail), l.loops+1
	l.aim(merge, end, func() {
		l.aim(header, start, func() {
			in.Body = l.body(func() { l.joining(func() { l.iteration(header, l.label(instruction, 1)) }) })
		})
	})
	l.loopMark, l.loops = outerMark, l.loops-1
	if end.uses == 0 {
		l.leave(l.frame.exit) // never reached, but every body needs an end
		return none
	}
	return l.arrive(merge)
}

// iteration emits a loop's body and then its continue construct, where all that continue meet.
func (l *lowerer) iteration(header, latch int) {
	body := func() { l.run(l.block(header)) }
	if latch == header {
		body()
		return
	}
	t := l.blockTarget()
	if l.aim(latch, t, func() { l.enclose(t, body) }); t.uses > 0 {
		l.run(latch)
	}
}

// inline emits a copy of a function, and returns its result.
func (l *lowerer) inline(function *spirv.Function, arguments []value) value {
	id, call, site := function.Def.Result, l.place, l.b.Site
	f := &frame{
		Function: function, graph: &l.usage.graphs[l.ix.FunctionIndex(id)], name: l.nameOf(id), caller: site,
		targets: make([]*target, len(function.Blocks)), emitted: make([]bool, len(function.Blocks)), exit: l.blockTarget(),
	}
	if l.frame != nil && strings.HasPrefix(f.name, "@"+l.frame.name+"(") { // glslang wraps an HLSL entry point, in a call that the source lacks
		f.name, f.caller = l.frame.name, l.frame.caller
	}
	t := l.typeOf(function.Def.Type)
	if f.returns > 1 || isBig(t) {
		f.returned = l.temporary(t, ^call)
	} else {
		f.result = l.zero(t)
	}
	for i, parameter := range function.Parameters {
		l.values[l.ix.Place(parameter.Result)] = arguments[i]
	}
	outer := l.frame
	if l.frame = f; l.options.Marking == Values {
		l.markParameters(&l.ix.Module.Instructions[call])
	}
	l.enclose(f.exit, func() { l.run(0) })
	l.frame, l.place, l.b.Site = outer, call, site
	if f.returned != nil {
		return l.load(f.returned)
	}
	return f.result
}

func (l *lowerer) returnValue(v value) {
	if f := l.frame; f.returned != nil {
		l.store(f.returned, v)
	} else {
		f.result = v
	}
}

func (l *lowerer) call(in *spirv.Instruction) value {
	arguments := make([]value, len(in.Operands)-1)
	for i := range arguments {
		arguments[i] = l.operand(in, 1+i)
	}
	return l.inline(l.ix.Function(in.ID(0)), arguments)
}
