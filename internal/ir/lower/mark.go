package lower

import (
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// A lowering for debugging adds two things, and changes no result. A marker is an
// OpCheck that never fails, which tells a monitor that its site is reached. A mirror
// (mirror.go) is a Private region that is written and read along with a named value
// or variable. So all that a debugger follows is accesses to memory.
//
//	let pair = a[i] + 1;    →    check false         a Statement
//	                             check false         a Read
//	                             v1 = load a
//	                             v2 = add v1, 1
//	                             check false         a Binding, which Uses the Read and i
//	                             store pair, v2

// Marking says how much a lowering tells a debugger.
type Marking uint8

// The markings. Each includes those before it.
const (
	Unmarked Marking = iota
	Statements
	Values
)

// Marker is the Kind of a marker's check.
const Marker diag.Kind = "marker"

// MarkKind says what happens at a site.
type MarkKind uint8

// The kinds of Mark.
const (
	Statement MarkKind = iota // a line starts, or starts again after a branch or a call
	Read                      // its accesses give a value; those of an atomic also write
	Write                     // has no marker
	Bind                      // a value gets a name
	Shuffle                   // as Bind, of a value from the lane that its OpShuffle reads
	Reduce                    // as Bind, of a value from every active lane of the subgroup
	Scan                      // as Reduce, up to this lane
)

// Mark describes a site.
type Mark struct {
	Kind MarkKind
	Uses []Use // that what it writes is computed from
}

// Use is the latest run of a marked site, in the same invocation.
type Use struct {
	Site  ir.SiteID
	Index bool // it only chose an element
}

// MostUses is where a list of uses stops growing, which keeps lowering linear.
const MostUses = 32

// marking is the state of a lowering for debugging.
type marking struct {
	lined bool // the module has lines; if not, each instruction is a statement
	bare  bool // it lacks lines or names, so values go by their ids

	line       diag.Position // of the last Statement in this block
	blockStart int
	uses       [][]Use // by place, as lowerer.values is

	mirrors
}

func (l *lowerer) startMarking() {
	all := l.ix.Module.Instructions
	m := &marking{uses: make([][]Use, len(all)), mirrors: l.newMirrors()}
	for place := range all {
		_, lined := l.ix.SourcePosition(place)
		m.lined = m.lined || lined
	}
	m.bare = !m.lined || len(m.declared) == 0 && !slices.ContainsFunc(all, func(in spirv.Instruction) bool { return in.Op == spirv.OpName })
	l.result.module = l.Module
	l.marking, l.result.Marks, l.result.Variables = m, map[ir.SiteID]Mark{}, map[ir.RegionID]Variable{}
}

// finishMarking gives the code of a compiler's own functions, which has no line or its call's, to the statement that calls them.
func (l *lowerer) finishMarking() {
	for i := range l.f.Sites {
		site := &l.f.Sites[i]
		call := &l.f.Sites[site.Caller]
		if _, lined := l.ix.SourcePosition(site.Instruction); l.marking.lined && site.Caller != 0 && site.Instruction != call.Instruction &&
			(!lined && site.Position.Line == 0 || site.Position == call.Position && site.Position.Column > 0) {
			site.Position, site.Function, site.Caller = call.Position, call.Function, call.Caller
		}
	}
}

// mark describes the current site.
func (l *lowerer) mark(kind MarkKind, uses []Use) {
	if l.result.Marks[l.b.Site] = (Mark{kind, uses}); kind != Write {
		l.b.Emit(ir.OpCheck, l.checkID(Marker, ""), l.b.Bool(false))
	}
}

// marked has build emit at a new site for the current instruction, and returns the use of it.
func (l *lowerer) marked(kind MarkKind, uses []Use, build func()) []Use {
	outer, site := l.b.Site, l.siteAt(l.place)
	if l.b.Site = site; l.marking.lined {
		l.f.Sites[site].Position = l.nearestPosition()
	}
	l.mark(kind, uses)
	build()
	l.b.Site = outer
	return []Use{{Site: site}}
}

// nearestPosition returns that of the current instruction, or else of the next in its block that has one.
func (l *lowerer) nearestPosition() diag.Position {
	const furthest = 64
	for place := l.place; ; place++ {
		if at, ok := l.ix.SourcePosition(place); ok || place == l.place+furthest || l.ix.Module.Instructions[place].Op.IsTerminator() {
			return at
		}
	}
}

// markStatement marks the current instruction if it starts a statement.
func (l *lowerer) markStatement() {
	m := l.marking
	at, ok := l.ix.SourcePosition(l.place)
	if at.Column = 0; !m.lined || ok && at != m.line {
		m.line = at
		l.marked(Statement, nil, func() {})
	}
}

// markTerminator ends a block.
func (l *lowerer) markTerminator(end *spirv.Instruction) {
	m := l.marking
	if m.lined || end.Op != spirv.OpBranch {
		l.markStatement()
	}
	if end.Op == spirv.OpReturnValue && l.options.Marking == Values {
		result := Variable{Name: FunctionName(l.frame.name) + "()"}
		if at, lined := l.ix.SourcePosition(l.place); !m.lined || lined && (at != l.f.Sites[l.frame.caller].Position || at.Column == 0) {
			result.Role = Returned
		}
		l.writeMirror(l.frame.Start, result, end.ID(0))
	}
}

// markedInstruction is instruction, for a debugger.
func (l *lowerer) markedInstruction(in *spirv.Instruction) value {
	m, place := l.marking, l.place
	if set, number := l.ix.ExtInst(in); in.Op == spirv.OpExtInst && set != spirv.SetGLSL && set != spirv.SetDebugPrintf {
		if isDebugInfo(set) && spirv.DebugOp(number) == spirv.DebugValue && l.options.Marking == Values {
			l.markStatement()
			l.debugValue(in)
		}
		return l.instruction(in)
	}
	if in.Op != spirv.OpVariable {
		l.markStatement()
	}
	if in.Op == spirv.OpFunctionCall {
		defer func() { m.line, m.blockStart = diag.Position{}, place }()
	}
	if l.options.Marking < Values {
		return l.instruction(in)
	}

	uses, class := l.usesOf(in), in.Op.Class()
	switch {
	case in.Op == spirv.OpStore, in.Op == spirv.OpImageWrite, in.Op == spirv.OpAtomicStore, in.Op == spirv.OpCooperativeMatrixStoreKHR,
		in.Op == spirv.OpExtInst: // Modf and Frexp store through a pointer
		l.mark(Write, uses)
	case in.Op == spirv.OpCopyMemory, in.Op == spirv.OpCopyMemorySized:
		l.mark(Read, append(uses, Use{Site: l.b.Site}))
	case in.Op == spirv.OpLoad && !l.typeOf(in.Type).IsOpaque(), in.Op == spirv.OpCooperativeMatrixLoadKHR,
		class == spirv.ClassAtomic, class == spirv.ClassImage && readsTexels(in.Op):
		l.mark(Read, uses)
		uses = addUses([]Use{{Site: l.b.Site}}, uses, true)
	}
	v := l.instruction(in)
	switch {
	case in.Op == spirv.OpPhi:
		uses = l.readMirror(place)
	case in.Op == spirv.OpFunctionCall:
		uses = l.readMirror(l.ix.Function(in.ID(0)).Start)
	case class == spirv.ClassNonUniform, class == spirv.ClassGroup:
		uses = l.bind(exchangeKind(in), Variable{Name: in.Op.String(), Role: Returned}, v, uses)
	}
	m.uses[place] = l.nameValue(in.Result, v, uses)
	return v
}

// usesOf returns what the operands of in come from.
func (l *lowerer) usesOf(in *spirv.Instruction) (uses []Use) {
	if in.Op == spirv.OpPhi {
		return nil
	}
	chooses := l.typeOf(in.Type).Kind == types.Pointer && in.Op != spirv.OpLoad
	for i, id := range in.IDs(l.ix) {
		if place := l.ix.Place(id); place >= 0 {
			uses = addUses(uses, l.marking.uses[place], chooses || in.Op == spirv.OpImageWrite && i < 2)
		}
	}
	return uses
}

func addUses(uses, more []Use, index bool) []Use {
	for _, u := range more {
		u.Index = u.Index || index
		if i := slices.IndexFunc(uses, func(other Use) bool { return other.Site == u.Site }); i >= 0 {
			uses[i].Index = uses[i].Index && u.Index
		} else if len(uses) < MostUses {
			uses = append(uses, u)
		}
	}
	return uses
}

func readsTexels(op spirv.Op) bool {
	return op != spirv.OpSampledImage && op != spirv.OpImage && op != spirv.OpImageSparseTexelsResident &&
		(op < spirv.OpImageQueryFormat || op > spirv.OpImageQuerySamples)
}

func exchangeKind(in *spirv.Instruction) MarkKind {
	switch op := in.Op; {
	case op == spirv.OpGroupNonUniformBroadcast, op == spirv.OpGroupNonUniformBroadcastFirst,
		op >= spirv.OpGroupNonUniformShuffle && op <= spirv.OpGroupNonUniformShuffleDown,
		op == spirv.OpGroupNonUniformQuadBroadcast, op == spirv.OpGroupNonUniformQuadSwap, op == spirv.OpGroupNonUniformRotateKHR,
		op == spirv.OpSubgroupFirstInvocationKHR, op == spirv.OpSubgroupReadInvocationKHR:
		return Shuffle
	case op >= spirv.OpGroupNonUniformInverseBallot && op <= spirv.OpGroupNonUniformBallotFindMSB:
		return Bind // these look only at their own operand
	case op >= spirv.OpGroupNonUniformIAdd && op <= spirv.OpGroupNonUniformLogicalXor:
		if how := spirv.GroupOperation(in.Operands[1]); how == spirv.GroupOperationInclusiveScan || how == spirv.GroupOperationExclusiveScan {
			return Scan
		}
	}
	return Reduce
}

// markParameters names the arguments of the frame that has just been entered, by a call.
func (l *lowerer) markParameters(call *spirv.Instruction) {
	first := len(l.f.Sites)
	for i, parameter := range l.frame.Parameters {
		place := l.ix.Place(parameter.Result)
		l.marking.uses[place] = l.nameValue(parameter.Result, l.values[place], l.marking.uses[l.ix.Place(call.ID(1+i))])
	}
	for i := first; i < len(l.f.Sites); i++ { // they have the call's line, but are the callee's
		l.f.Sites[i].Function, l.f.Sites[i].Caller = l.frame.name, l.frame.caller
	}
}

// Retries reports whether an access of a marked kernel is part of a compare-exchange loop that stands
// for one atomic. The loop starts with a load, and then has an attempt for each trip.
func (r *Result) Retries(access *ir.Instr) bool {
	if access.Access.Flags&ir.Atomic == 0 || access.Op != ir.OpLoad && (access.Op != ir.OpAtomic || ir.Op(access.Imm) != ir.CompareExchange) {
		return false
	}
	op := atomicOp(r.module.ix.Module.Instructions[r.Func.Sites[access.Site].Instruction].Op)
	return op != 0 && op != ir.OpLoad && op != ir.CompareExchange
}

// ScalarAt returns the type of the elements of an access in a marked kernel: that of its
// instruction's value, or if those are of another size, an unsigned integer.
func (r *Result) ScalarAt(access *ir.Instr) *types.Type {
	in := &r.module.ix.Module.Instructions[r.Func.Sites[access.Site].Instruction]
	t, width := r.module.typeOf(in.Type), 8*uint32(access.Access.Size)
	if in.Op == spirv.OpStore || in.Op == spirv.OpCooperativeMatrixStoreKHR {
		t = r.module.Types.OfValue(in.ID(1))
	}
	for t.Elem != nil {
		t = t.Elem
	}
	if t.Width != width {
		return &typ{Kind: types.Int, Width: width, Scalars: 1}
	}
	return t
}
