package explore

import (
	"fmt"
	"math"
	"slices"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/spirv"
)

// flow is what values are computed from, whatever the order of the instructions. The
// node of a variable is all that it holds, and that of any other pointer is its address.
type flow struct {
	ix       *spirv.Index
	uses     map[spirv.ID][]spirv.ID
	roots    map[spirv.ID]spirv.ID // the variable of each pointer or image that is derived from one
	accesses map[place][]access
	compared map[spirv.ID]bool
	queries  map[spirv.ID][]spirv.ID // by variable: the results that give its size
	invented map[spirv.ID]bool       // what depends on made-up inputs

	// The numbers that the shader compares with, and their neighbours.
	integers, floats []string
	hasAtomics       bool
}

// access is one to a variable, at an address or a coordinate.
type access struct {
	variable, where spirv.ID
	writes          bool
}

func newFlow(ix *spirv.Index, inputs []data.Input) *flow {
	f := &flow{
		ix: ix, uses: map[spirv.ID][]spirv.ID{}, roots: map[spirv.ID]spirv.ID{}, accesses: map[place][]access{},
		compared: map[spirv.ID]bool{}, queries: map[spirv.ID][]spirv.ID{},
	}
	for _, function := range ix.Functions {
		for place := function.Start; place < function.End; place++ {
			f.instruction(place, function.Def.Result)
		}
	}
	var variables []spirv.ID
	for _, in := range inputs {
		variables = append(variables, in.Resource.Variables...)
	}
	f.invented = f.reach(variables, func(spirv.ID) bool { return true })
	slices.Sort(f.integers)
	slices.Sort(f.floats)
	f.integers, f.floats = slices.Compact(f.integers), slices.Compact(f.floats)
	return f
}

func (f *flow) root(id spirv.ID) spirv.ID {
	if root, derived := f.roots[id]; derived {
		return root
	}
	return id
}

func (f *flow) edge(from, to spirv.ID) { f.uses[from] = append(f.uses[from], to) }

func (f *flow) instruction(at int, function spirv.ID) {
	in := &f.ix.Module.Instructions[at]
	note := func(where spirv.ID, writes bool) {
		if where == f.root(where) && in.Op.Class() != spirv.ClassImage {
			where = 0 // all of a variable
		}
		p := placeOfInstruction(f.ix, at)
		f.accesses[p] = append(f.accesses[p], access{f.root(in.ID(0)), where, writes})
	}
	switch op := in.Op; {
	case op == spirv.OpAccessChain, op == spirv.OpInBoundsAccessChain, op == spirv.OpPtrAccessChain, op == spirv.OpImageTexelPointer:
		f.roots[in.Result] = f.root(in.ID(0))
		for _, id := range in.IDs(f.ix) {
			if id != f.roots[in.Result] {
				f.edge(id, in.Result)
			}
		}
		return
	case op == spirv.OpStore:
		note(in.ID(0), true)
		f.edge(in.ID(1), f.root(in.ID(0)))
	case op.Class() == spirv.ClassAtomic: // whose result is a ticket, whatever the count began at
		f.hasAtomics = true
		note(in.ID(0), op != spirv.OpAtomicLoad)
		return
	case op == spirv.OpArrayLength, op == spirv.OpImageQuerySize, op == spirv.OpImageQuerySizeLod:
		f.queries[f.root(in.ID(0))] = append(f.queries[f.root(in.ID(0))], in.Result)
		return
	case op == spirv.OpLoad:
		if f.edge(f.root(in.ID(0)), in.Result); f.ix.Def(in.Type).Op == spirv.OpTypeImage {
			f.roots[in.Result] = f.root(in.ID(0))
		} else {
			note(in.ID(0), false)
		}
	case op == spirv.OpImageRead, op == spirv.OpImageWrite:
		note(in.ID(1), op == spirv.OpImageWrite)
	case op == spirv.OpReturnValue:
		f.edge(in.ID(0), function)
	case op == spirv.OpFunctionCall:
		f.call(in)
		return
	case op == spirv.OpSwitch:
		for pair := range slices.Chunk(in.Operands[2:], f.ix.LiteralWords(in.ID(0))+1) {
			f.integers = append(f.integers, fmt.Sprint(spirv.DecodeNumber(pair[:len(pair)-1])))
		}
	case op == spirv.OpBitwiseAnd:
		f.collect(in.ID(0))
		f.collect(in.ID(1))
	case op >= spirv.OpIEqual && op <= spirv.OpFUnordGreaterThanEqual:
		for _, id := range in.IDs(f.ix) {
			f.compared[id] = true
			f.collect(id)
		}
	}
	for _, id := range in.IDs(f.ix) {
		if in.Result != 0 {
			f.edge(id, in.Result)
		}
	}
}

func (f *flow) call(in *spirv.Instruction) {
	f.edge(in.ID(0), in.Result)
	for i, parameter := range f.ix.Function(in.ID(0)).Parameters {
		argument := f.root(in.ID(1 + i))
		if f.edge(argument, parameter.Result); f.ix.Def(parameter.Type).Op == spirv.OpTypePointer {
			f.edge(parameter.Result, argument)
		}
	}
}

// collect notes a constant, with a number on each side of it.
func (f *flow) collect(id spirv.ID) {
	def := f.ix.Def(id)
	if def.Op == spirv.OpConstantComposite {
		for _, part := range def.IDs(f.ix) {
			f.collect(part)
		}
	}
	if def.Op != spirv.OpConstant {
		return
	}
	bits, _ := f.ix.Constant(id)
	t := f.ix.Def(def.Type)
	width := t.Operands[0]
	if t.Op == spirv.OpTypeInt {
		n := int64(bits)
		if signed := t.Operands[1] != 0; signed {
			n = n << (64 - width) >> (64 - width)
		}
		for _, near := range []int64{n - 1, n, n + 1} {
			if near >= 0 || n < 0 {
				f.integers = append(f.integers, fmt.Sprint(near))
			}
		}
		return
	}
	if width == 16 {
		bits = ir.Eval(ir.OpFromHalf, ir.B32, ir.B32, bits, 0, 0)
	}
	x := math.Float64frombits(bits)
	if width < 64 {
		x = float64(math.Float32frombits(uint32(bits)))
	}
	step := max(math.Abs(x)/2, 0.5)
	f.floats = append(f.floats, fmt.Sprint(x-step), fmt.Sprint(x), fmt.Sprint(x+step))
}

// reach returns the nodes that are computed from some, by way of those that pass a test.
func (f *flow) reach(work []spirv.ID, passes func(spirv.ID) bool) map[spirv.ID]bool {
	reached := map[spirv.ID]bool{}
	for work = slices.Clone(work); len(work) > 0; work = work[1:] {
		if id := work[0]; !reached[id] && passes(id) {
			reached[id], work = true, append(work, f.uses[id]...)
		}
	}
	return reached
}

// isMeasured reports whether the shader compares anything with a resource's size. It
// is then meant to cope with any.
func (f *flow) isMeasured(r *lockstep.Resource) bool {
	for _, variable := range r.Variables {
		for id := range f.reach(f.queries[variable], func(id spirv.ID) bool { return f.root(id) == id }) {
			if f.compared[id] {
				return true
			}
		}
	}
	return false
}

// racesByInput reports whether made-up inputs decide an address in each variable that two places could race on.
func (f *flow) racesByInput(a, b place) bool {
	decided := map[spirv.ID]bool{}
	for _, x := range f.accesses[a] {
		for _, y := range f.accesses[b] {
			if x.variable == y.variable && (x.writes || y.writes) && f.isShared(x.variable) {
				decided[x.variable] = decided[x.variable] || f.invented[x.where] || f.invented[y.where]
			}
		}
	}
	for _, byInput := range decided {
		if !byInput {
			return false
		}
	}
	return len(decided) > 0
}

func (f *flow) isShared(variable spirv.ID) bool {
	t := f.ix.Def(f.ix.TypeOf(variable))
	if t == nil || t.Op != spirv.OpTypePointer {
		return true
	}
	class := spirv.StorageClass(t.Operands[0])
	return class != spirv.StorageClassFunction && class != spirv.StorageClassPrivate
}
