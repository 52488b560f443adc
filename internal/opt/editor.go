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
	replacement table[ir.Value]
}

func newEditor(f *ir.Func, target Target) *editor {
	return &editor{Builder: ir.NewBuilder(f), target: target, replacement: newTable[ir.Value](f)}
}

// A table holds a T for each value, zero at first, values made later included.
type table[T any] []T

func newTable[T any](f *ir.Func) table[T] {
	return make(table[T], f.NumValues(), f.NumValues()*5/4)
}

func (t table[T]) get(v ir.Value) (x T) {
	if int(v) < len(t) {
		x = t[v]
	}
	return x
}

func (t *table[T]) set(v ir.Value, x T) {
	if missing := int(v) + 1 - len(*t); missing > 0 {
		*t = append(*t, make([]T, missing)...)
	}
	(*t)[v] = x
}

// replace makes later uses of old use v.
func (e *editor) replace(old, v ir.Value) { e.replacement.set(old, v) }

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
