package explore

import (
	"fmt"
	"maps"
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

	atomic    map[spirv.ID]bool // the variables that atomics reach
	storesOut bool              // whether anything else writes a resource

	// A ticket is what an atomic add gives. The shader may test one for equality with constants, or with made-up inputs.
	tickets     []spirv.ID
	equalities  [][2]spirv.ID
	awaited     []uint32
	awaitsInput bool

	seesSubgroups bool
}

// access is one to a variable, at an address or a coordinate.
type access struct {
	variable, where spirv.ID
	writes          bool
}

func newFlow(ix *spirv.Index, inputs []data.Input) *flow {
	f := &flow{
		ix: ix, uses: map[spirv.ID][]spirv.ID{}, roots: map[spirv.ID]spirv.ID{}, accesses: map[place][]access{},
		compared: map[spirv.ID]bool{}, atomic: map[spirv.ID]bool{}, queries: map[spirv.ID][]spirv.ID{},
	}
	for _, function := range ix.Functions {
		for place := function.Start; place < function.End; place++ {
			f.instruction(place, function.Def.Result)
		}
	}
	f.seesSubgroups = slices.ContainsFunc(ix.Module.Instructions, func(in spirv.Instruction) bool {
		return in.Op == spirv.OpCapability && spirv.Capability(in.Operands[0]) >= spirv.CapabilityGroupNonUniform &&
			spirv.Capability(in.Operands[0]) <= spirv.CapabilityGroupNonUniformQuad
	})
	var variables []spirv.ID
	for _, in := range inputs {
		variables = append(variables, in.Resource.Variables...)
	}
	f.invented = f.reach(variables, func(spirv.ID) bool { return true })
	f.findAwaited()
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
		f.storesOut = f.storesOut || writes && in.Op.Class() != spirv.ClassAtomic && !f.isOwn(f.root(in.ID(0)))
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
		if f.atomic[f.root(in.ID(0))] = true; op == spirv.OpAtomicIAdd || op == spirv.OpAtomicIIncrement {
			f.tickets = append(f.tickets, in.Result)
		}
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
		if op == spirv.OpIEqual || op == spirv.OpINotEqual {
			f.equalities = append(f.equalities, [2]spirv.ID{in.ID(0), in.ID(1)}, [2]spirv.ID{in.ID(1), in.ID(0)})
		}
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

// findAwaited looks for the tests by which a workgroup learns that it is the last. Those for the first or the second of two are not.
func (f *flow) findAwaited() {
	const mostGroups = 1 << 12
	drawn := f.reach(f.tickets, func(spirv.ID) bool { return true })
	for _, pair := range f.equalities {
		switch last, known := f.ix.Constant(pair[1]); {
		case !drawn[pair[0]]:
		case !known:
			f.awaitsInput = f.awaitsInput || f.invented[pair[1]]
		case last > 1 && last < mostGroups:
			f.awaited = append(f.awaited, uint32(last))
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

// racesBy reports whether a test holds of two accesses to each variable that two places could race on.
func (f *flow) racesBy(a, b place, test func(x, y access) bool) bool {
	holds := map[spirv.ID]bool{}
	for _, x := range f.accesses[a] {
		for _, y := range f.accesses[b] {
			if x.variable == y.variable && (x.writes || y.writes) && !f.isIn(x.variable, spirv.StorageClassFunction, spirv.StorageClassPrivate) {
				holds[x.variable] = holds[x.variable] || test(x, y)
			}
		}
	}
	return len(holds) > 0 && !slices.Contains(slices.Collect(maps.Values(holds)), false)
}

// isOwn reports whether a variable is the shader's, and not a resource.
func (f *flow) isOwn(variable spirv.ID) bool {
	return f.isIn(variable, spirv.StorageClassFunction, spirv.StorageClassPrivate, spirv.StorageClassWorkgroup)
}

func (f *flow) isIn(variable spirv.ID, classes ...spirv.StorageClass) bool {
	t := f.ix.Def(f.ix.TypeOf(variable))
	return t != nil && t.Op == spirv.OpTypePointer && slices.Contains(classes, spirv.StorageClass(t.Operands[0]))
}

func (f *flow) isAtomic(r *lockstep.Resource) bool {
	return slices.ContainsFunc(r.Variables, func(variable spirv.ID) bool { return f.atomic[variable] })
}
