package opt

import "github.com/lockstep/lockstep/internal/ir"

// An editor is what passes share to change a function in place.
//
// Definitions come before uses in program order, so a pass needs no use lists:
// it records that one value replaces another, and each instruction picks that
// up when the pass reaches it.
//
// The builder's Body is a stack that holds the finished part of every open
// body, outermost first. So it lists exactly the instructions in scope, and a
// body is spliced into its parent by leaving it there.
//
// The Imm of a construct means nothing in the IR, and passes number constructs in it.
type editor struct {
	*ir.Builder
	target      Target
	known       map[Parameter]uint32
	replacement table[ir.Value]
	changed     bool // since simplify last ran

	// These are kept between passes, to reuse their tables.
	simplifier *simplifier
	prover     prover
}

func newEditor(f *ir.Func, target Target) *editor {
	e := &editor{Builder: ir.NewBuilder(f), target: target, replacement: newTable[ir.Value](f)}
	e.prover.editor, e.Body = e, make([]*ir.Instr, 0, f.NumValues())
	return e
}

// A table holds a T for each value, zero at first, values made later included.
type table[T any] []T

func newTable[T any](f *ir.Func) table[T] {
	return make(table[T], f.NumValues()*5/4)
}

func (t *table[T]) reset(f *ir.Func) {
	if len(*t) < f.NumValues() {
		*t = newTable[T](f)
	}
	clear(*t)
}

func (t table[T]) get(v ir.Value) (x T) {
	if int(v) < len(t) {
		x = t[v]
	}
	return x
}

func (t *table[T]) set(v ir.Value, x T) {
	if int(v) >= len(*t) {
		*t = append(*t, make([]T, int(v)+1)...)
	}
	(*t)[v] = x
}

// replace makes later uses of old use v.
func (e *editor) replace(old, v ir.Value) {
	e.replacement.set(old, v)
	e.changed = true
}

// resolve returns the value that now stands for v.
func (e *editor) resolve(v ir.Value) ir.Value {
	for next := e.replacement.get(v); next != 0; next = e.replacement.get(v) {
		v = next
	}
	return v
}

// visit readies the editor for in: its arguments are brought up to date, and new instructions get its site.
func (e *editor) visit(in *ir.Instr) {
	e.Site = in.Site
	for i, v := range in.Args {
		in.Args[i] = e.resolve(v)
	}
}

// cut pops the stack down to base, and returns what it held in the storage of old if that fits.
func (e *editor) cut(base int, old []*ir.Instr) []*ir.Instr {
	body := append(old[:0], e.Body[base:]...)
	e.Body = e.Body[:base]
	return body
}

// rewrite calls edit for each instruction, a construct after its bodies. What
// edit builds goes before the instruction, which stays only if edit says so.
func (e *editor) rewrite(edit func(*ir.Instr) (keep bool)) { e.F.Body = e.rewriteBody(e.F.Body, edit) }

func (e *editor) rewriteBody(body []*ir.Instr, edit func(*ir.Instr) bool) []*ir.Instr {
	base := len(e.Body)
	for _, in := range body {
		if in.Op.IsConstruct() {
			in.Body = e.rewriteBody(in.Body, edit)
			in.Else = e.rewriteBody(in.Else, edit)
		}
		e.visit(in)
		if edit(in) {
			e.Body = append(e.Body, in)
		}
	}
	return e.cut(base, body)
}

// detached returns a new instruction that is in no body yet.
func (e *editor) detached(op ir.Op, args ...ir.Value) *ir.Instr {
	in := e.Emit(op, 0, args...)
	e.Body = e.Body[:len(e.Body)-1]
	return in
}

// exit returns a detached exit from target.
func (e *editor) exit(target *ir.Instr, results ...ir.Value) *ir.Instr {
	in := e.detached(ir.OpExit, results...)
	in.Target = target
	return in
}

// is reports whether v is the constant c.
func (e *editor) is(v ir.Value, c uint64) bool {
	bits, ok := e.F.Constant(v)
	return ok && bits == c
}

// region returns the declared region that an access names, or nil if that is known only at run time.
func (e *editor) region(in *ir.Instr) *ir.Region {
	if id, ok := e.F.Constant(in.Args[ir.ArgRegion]); ok && id < uint64(len(e.F.Regions)) {
		return &e.F.Regions[id]
	}
	return nil
}

// contains reports whether body has an instruction, at any depth, that match accepts.
func contains(body []*ir.Instr, match func(*ir.Instr) bool) bool {
	for _, in := range body {
		if match(in) || in.Op.IsConstruct() && (contains(in.Body, match) || contains(in.Else, match)) {
			return true
		}
	}
	return false
}

// countRepeats sets the Imm of each loop to the number of its repeats, for backEdge.
func countRepeats(body []*ir.Instr) {
	ir.Walk(body, func(in *ir.Instr) {
		switch in.Op {
		case ir.OpLoop:
			in.Imm = 0
		case ir.OpRepeat:
			in.Target.Imm++
		}
	})
}

// backEdge returns the repeat of a loop if there is only one and it ends the body, or else nil.
func backEdge(loop *ir.Instr) *ir.Instr {
	if end := last(loop.Body); loop.Imm == 1 && end.Op == ir.OpRepeat && end.Target == loop {
		return end
	}
	return nil
}
