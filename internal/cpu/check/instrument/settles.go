package instrument

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// settles reports whether a loop soon ends if the memory that it reads stands still,
// whatever that holds. One that retries a compare-exchange does, as its second try expects
// what the first has found. That takes three iterations at most: to read, to succeed and to notice.
//
// The iterations are run on symbols, which are equal only if their values must be.
func settles(f *ir.Func, loop *ir.Instr) bool {
	r := symbolicRun{
		f: f, last: ir.Value(f.NumValues()),
		symbols: make(map[ir.Value]ir.Value), numbers: make(map[expression]ir.Value), passed: make(map[jump][]ir.Value),
	}
	for range 3 {
		r.body(loop.Body)
		if !r.receive(jump{ir.OpRepeat, loop}, loop.Params) {
			return true
		}
	}
	return false
}

// A symbol is a value that stands for itself, one of the two below, or a number past all values.
const (
	symbolFalse ir.Value = -1 - iota
	symbolTrue
)

type symbolicRun struct {
	f       *ir.Func
	last    ir.Value
	symbols map[ir.Value]ir.Value
	numbers map[expression]ir.Value
	passed  map[jump][]ir.Value // what all the terminators so far have agreed on
}

type jump struct {
	op     ir.Op
	target *ir.Instr
}

// expression is arithmetic, or what a buffer holds at an address.
type expression struct {
	op           ir.Op
	operands     [3]ir.Value
	stride, disp uint32
}

func (r *symbolicRun) unknown() ir.Value {
	r.last++
	return r.last
}

func (r *symbolicRun) symbol(v ir.Value) ir.Value {
	if bits, known := r.f.Constant(v); known && r.f.Type(v) == ir.Bool {
		return symbolFalse - ir.Value(bits)
	}
	if s, known := r.symbols[v]; known {
		return s
	}
	return v
}

// receive gives values what has been passed to them, and reports whether any terminator has run.
func (r *symbolicRun) receive(j jump, values []ir.Value) bool {
	passed, reached := r.passed[j]
	for i, s := range passed {
		r.symbols[values[i]] = s
	}
	delete(r.passed, j)
	return reached
}

func (r *symbolicRun) forget(values []ir.Value) {
	for _, v := range values {
		r.symbols[v] = r.unknown()
	}
}

func (r *symbolicRun) body(body []*ir.Instr) {
	for _, in := range body {
		x := slices.Clone(in.Args)
		for i, v := range x {
			x[i] = r.symbol(v)
		}
		switch r.forget(in.Results); {
		case in.Op.IsTerminator():
			for i, earlier := range r.passed[jump{in.Op, in.Target}] {
				if earlier != x[i] {
					x[i] = r.unknown()
				}
			}
			r.passed[jump{in.Op, in.Target}] = x
		case in.Op.IsConstruct():
			if r.forget(in.Params); in.Op != ir.OpIf || x[0] != symbolFalse {
				r.body(in.Body)
			}
			if in.Op == ir.OpIf && x[0] != symbolTrue {
				r.body(in.Else)
			}
			if !r.receive(jump{ir.OpExit, in}, in.Results) {
				return
			}
		case in.Op.IsAccess() && in.Access.Space == ir.Buffer && len(in.Results) == 1:
			r.symbols[in.Result()] = r.number(expression{ir.OpLoad, [3]ir.Value(x), in.Access.Stride, in.Access.Disp})
		case in.Op.IsArithmetic():
			e := expression{op: in.Op}
			copy(e.operands[:], x)
			r.symbols[in.Result()] = cmp.Or(foldSymbols(in.Op, x), r.number(e))
		}
	}
}

func (r *symbolicRun) number(e expression) ir.Value {
	if r.numbers[e] == 0 {
		r.numbers[e] = r.unknown()
	}
	return r.numbers[e]
}

// foldSymbols returns the result of an operation, or zero if it is not known.
func foldSymbols(op ir.Op, x []ir.Value) ir.Value {
	switch {
	case (op == ir.OpEq || op == ir.OpFEq) && x[0] == x[1], op == ir.OpOr && slices.Contains(x, symbolTrue):
		return symbolTrue
	case op == ir.OpNe && x[0] == x[1], op == ir.OpAnd && slices.Contains(x, symbolFalse):
		return symbolFalse
	case op == ir.OpXor && x[0] < 0 && x[1] == symbolTrue:
		return symbolFalse + symbolTrue - x[0]
	}
	return 0
}
