package emit

import (
	"slices"

	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/spirv"
)

// function is one SPIR-V function under construction.
type function struct {
	*emitter
	*spirv.FunctionBuilder
	source   *tree.Function
	entry    *tree.Entry // if it is an entry point
	locals   []local     // by tree.Variable.Slot
	searched bool        // it is known which of them are indexed

	breakTo, continueTo spirv.ID
	assigning           *tree.Expr // the target of the current assignment
	assigned            place      // and where it is

	used    []spirv.ID // module-scope variables, with some repeats
	callees []*function
}

// local is a parameter or a declaration.
type local struct {
	value spirv.ID // of a let or parameter that is data
	place *place   // of a var, a pointer or a handle; or a copy of value, if indexed
	// indexed says that value is indexed at run time, which SPIR-V can do only in memory.
	indexed bool
}

func (e *emitter) newFunction(source *tree.Function, params []spirv.ID) *function {
	f := e.functions.New(function{emitter: e, source: source, locals: e.localLists.Make(source.Locals)})
	f.FunctionBuilder = e.b.Function(e.typeOf(source.Result), params...)
	e.b.Name(f.ID, source.Name)
	return f
}

// use notes that the function uses a module-scope variable, and returns it.
func (f *function) use(id spirv.ID) spirv.ID {
	if recent := f.used[max(0, len(f.used)-8):]; !slices.Contains(recent, id) {
		f.used = append(f.used, id)
	}
	return id
}

// at gives the instructions that follow the position of s.
func (f *function) at(s report.Span) {
	if f.source.Sourceless {
		return
	}
	f.position = s
	p := f.log.Origin(s)
	f.Line(f.files[p.File], p.Line, p.Column)
}

func isPlace(t *types.Type) bool { return t.Kind == types.KindPointer || t.IsHandle() }

// variantKey identifies a function and the shapes of the places that it is given.
type variantKey struct {
	source *tree.Function
	shapes string
}

func (f *function) call(x *tree.Expr) spirv.ID {
	var args []spirv.ID
	var shapes []byte
	places := make([]*place, len(x.Args))
	for i, arg := range x.Args {
		if !isPlace(arg.Type) {
			args = append(args, f.value(arg))
			continue
		}
		p := f.places.New(f.place(arg).passedAs(f, x.Function.Params[i].Type))
		places[i], shapes = p, p.appendShape(f, shapes)
		for _, id := range p.variableParts() {
			args = append(args, *id)
		}
	}
	key := variantKey{x.Function, string(shapes)}
	callee := f.variants[key]
	if callee == nil {
		callee = f.declareVariant(x.Function, args, places)
		f.variants[key] = callee
	}
	f.callees = append(f.callees, callee)
	f.at(x.Span)
	return f.Call(callee.ID, args...)
}

// declareVariant queues a function that takes arguments like the given ones.
// It takes over the places, and points them at its parameters.
func (e *emitter) declareVariant(source *tree.Function, args []spirv.ID, places []*place) *function {
	params := make([]spirv.ID, len(args))
	for i, arg := range args {
		params[i] = e.b.TypeOf(arg)
	}
	f := e.newFunction(source, params)
	next := f.Parameters
	for i, param := range source.Params {
		if places[i] == nil {
			e.describe(next[0], param)
			f.locals[param.Slot].value, next = next[0], next[1:]
			continue
		}
		f.locals[param.Slot].place = places[i]
		for _, id := range places[i].variableParts() {
			*id, next = next[0], next[1:]
		}
	}
	e.queue = append(e.queue, f)
	return f
}

func (f *function) body() {
	for _, param := range f.source.Params {
		f.copyIfIndexed(param)
	}
	f.statements(f.source.Body)
	switch {
	case f.Block() == 0:
	case f.source.Result == types.Void:
		f.Return(0)
	default:
		f.Op(spirv.OpUnreachable, 0)
	}
}

// copyIfIndexed copies a value to memory where it is declared, rather than in
// the loop that is likely to index it.
func (f *function) copyIfIndexed(v *tree.Variable) {
	if v.Type.Kind <= types.KindVector || isPlace(v.Type) {
		return
	}
	if !f.searched {
		f.findIndexed()
	}
	if l := &f.locals[v.Slot]; l.indexed {
		l.place = f.places.New(f.variableAt(v.Type, l.value, v.Span))
		f.describe(l.place.root, v)
	}
}

func (f *function) findIndexed() {
	f.searched = true
	tree.Walk(f.source.Body, nil, func(x *tree.Expr) {
		if !needsMemory(x) {
			return
		}
		if whole := outermost(x); whole.Op == op.Variable && !whole.Variable.Global {
			f.locals[whole.Variable.Slot].indexed = true
		}
	})
}

func (f *function) statements(stmts []tree.Stmt) {
	for _, s := range stmts {
		if f.Block() == 0 {
			return
		}
		f.spend()
		f.statement(s)
	}
}

func (f *function) statement(s tree.Stmt) {
	if d, ok := s.(tree.Declare); !ok || d.Init != nil { // or else it has no code
		f.at(s.Range())
	}
	switch s := s.(type) {
	case tree.Declare:
		f.declare(s.Variable)
	case *tree.Assign:
		target := f.place(s.Target)
		f.assigning, f.assigned = s.Target, target
		value := f.value(s.Value)
		f.assigning = nil
		f.at(s.Span)
		f.store(target, value)
	case tree.Evaluate:
		if isPlace(s.Type) {
			f.place(s.Expr)
		} else {
			f.value(s.Expr)
		}
	case *tree.If:
		var otherwise func()
		if len(s.Else) > 0 {
			otherwise = func() { f.statements(s.Else) }
		}
		f.If(f.condition(s.Condition), func() { f.statements(s.Then) }, otherwise)
	case *tree.Switch:
		f.switchStatement(s)
	case *tree.Loop:
		f.loop(s)
	case *tree.Break:
		f.Branch(f.breakTo)
	case *tree.Continue:
		f.Branch(f.continueTo)
	case *tree.Return:
		var value spirv.ID
		if s.Value != nil {
			value = f.value(s.Value)
		}
		f.Return(value)
	}
}

// condition evaluates x, and gives its position to the branch that follows.
func (f *function) condition(x *tree.Expr) spirv.ID {
	value := f.value(x)
	f.at(x.Span)
	return value
}

func (f *function) declare(v *tree.Variable) {
	l := &f.locals[v.Slot]
	switch {
	case v.Kind == tree.Var:
		var value spirv.ID
		if v.Init != nil {
			value = f.value(v.Init)
		}
		l.place = f.places.New(f.variableAt(v.Type, value, v.Span))
		f.describe(l.place.root, v)
	case isPlace(v.Type):
		l.place = f.places.New(f.place(v.Init))
	default:
		if l.value = f.value(v.Init); v.Relaxed && !f.b.Def(l.value).Op.IsConstant() {
			f.b.Decorate(l.value, spirv.DecorationRelaxedPrecision)
		}
		f.nameValue(l.value, v)
		f.copyIfIndexed(v)
	}
}

// nameValue lets a debugger show the value of v. One that is a constant, or may have a
// name already, gets a copy that nothing uses.
func (f *function) nameValue(id spirv.ID, v *tree.Variable) {
	if v.Name == "" || f.source.Sourceless {
		return
	}
	if id <= f.lastNamed || f.b.Def(id).Op.IsConstant() {
		id = f.Op(spirv.OpCopyObject, f.b.TypeOf(id), id)
	}
	f.b.Name(id, v.Name)
	f.lastNamed = id
}

func (f *function) switchStatement(s *tree.Switch) {
	merge, labels := f.b.NewID(), make([]spirv.ID, len(s.Cases))
	operands := []uint32{uint32(f.condition(s.Selector)), 0}
	for i, c := range s.Cases {
		if labels[i] = f.b.NewID(); c.Default {
			operands[1] = uint32(labels[i])
		}
		for _, value := range c.Values {
			operands = append(operands, uint32(value), uint32(labels[i]))
		}
	}
	f.Emit(spirv.OpSelectionMerge, 0, uint32(merge), uint32(spirv.SelectionControlNone))
	f.Emit(spirv.OpSwitch, 0, operands...)
	outer := f.breakTo
	f.breakTo = merge
	for i, c := range s.Cases {
		f.Label(labels[i])
		if f.statements(c.Body); !c.Fallthrough {
			f.Branch(merge)
		}
	}
	f.breakTo = outer
	f.Label(merge)
}

func (f *function) loop(s *tree.Loop) {
	header, next, merge := f.b.NewID(), f.b.NewID(), f.b.NewID()
	f.Label(header)
	f.at(s.Span)
	f.Emit(spirv.OpLoopMerge, 0, uint32(merge), uint32(next), uint32(spirv.LoopControlNone))
	f.Label(f.b.NewID())
	if s.While != nil {
		inside := f.b.NewID()
		f.Op(spirv.OpBranchConditional, 0, f.condition(s.While), inside, merge)
		f.Label(inside)
	}
	outerBreak, outerContinue := f.breakTo, f.continueTo
	f.breakTo, f.continueTo = merge, next
	f.statements(s.Body)
	f.breakTo, f.continueTo = outerBreak, outerContinue

	f.Label(next)
	// A continuing block that is never reached may use values that were never emitted.
	if tree.BehaviorOf(s.Body...)&(tree.Falls|tree.Continues) != 0 {
		if f.statements(s.Continuing); s.Until != nil {
			f.Op(spirv.OpBranchConditional, 0, f.condition(s.Until), merge, header)
		}
	}
	f.Branch(header)
	f.Label(merge)
}
