package opt

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// maxScalars is the most words of a local array that become values. Each may
// be a parameter of every loop around its stores, and far fewer fit in registers.
const maxScalars = 256

// maxSparsity is how many words a region's resets may set for each that is
// loaded or stored, which keeps the work linear in the program.
const maxSparsity = 16

// maxSelected is the most words of a region among which a load may choose by selects.
const maxSelected = 4

// scalarize turns each small Private region whose accesses all have constant
// addresses inside it into SSA values, and gives the region size zero. A tiny
// one may also be read at an index that is sure to be inside. It assumes and keeps SSA.
//
//	reset #1
//	store 1, 2, 0, v1 private stride=4          (v2 is 0 and v3 is v1)
//	v2, v3 = load 1, 1, 0 private stride=4
func scalarize(e *editor) {
	if !slices.ContainsFunc(e.F.Regions, isSmallArray) {
		return
	}
	first := e.allocateScalars()
	if !slices.ContainsFunc(first, func(v ir.Var) bool { return v >= 0 }) {
		return
	}
	e.rewrite(func(in *ir.Instr) bool {
		if in.Op == ir.OpReset && first[in.Imm] >= 0 {
			for word := range ir.Var(e.F.Regions[in.Imm].Size / 4) {
				e.Set(first[in.Imm]+word, e.U32(0))
			}
			return false
		}
		id, private := e.privateRegion(in)
		if !private || first[id] < 0 {
			return true
		}
		address, constant := e.F.ConstantAddress(in)
		if !constant {
			e.replace(in.Result(), e.selectWord(in, first[id]))
			return false
		}
		word := first[id] + ir.Var(address/4)
		for i, v := range in.Results {
			e.replace(v, e.Get(word+ir.Var(i)))
		}
		for i, v := range in.Args[ir.ArgData:] {
			e.Set(word+ir.Var(i), v)
		}
		return false
	})
	for id, v := range first {
		if v >= 0 {
			e.F.Regions[id].Size = 0
		}
	}
	buildSSA(e)
}

// selectable reports whether in is a load that selects can do.
func (e *editor) selectable(in *ir.Instr) bool {
	size, a := e.region(in).Size, in.Access
	if in.Op != ir.OpLoad || len(in.Results) > 1 || size > 4*maxSelected || a.Stride == 0 || !e.is(in.Args[ir.ArgOffset], 0) {
		return false
	}
	_, last := (&simulation{editor: e}).evaluate(in.Args[ir.ArgIndex], maxSlice).bounds(unsigned)
	return a.Address(uint64(last), 0)+4 <= uint64(size)
}

// selectWord does such a load, from the variables that start at first.
func (e *editor) selectWord(load *ir.Instr, first ir.Var) ir.Value {
	size, a := uint64(e.region(load).Size), load.Access
	v := e.Get(first + ir.Var(a.Disp/4))
	for index := uint64(1); a.Address(index, 0) < size; index++ {
		v = e.Op(ir.OpSelect, e.with(ir.OpEq, load.Args[ir.ArgIndex], index), e.Get(first+ir.Var(a.Address(index, 0)/4)), v)
	}
	return v
}

func isSmallArray(r ir.Region) bool {
	return r.Space == ir.Private && r.Size > 0 && r.Size <= 4*maxScalars
}

func (e *editor) privateRegion(in *ir.Instr) (id uint64, ok bool) {
	if !in.Op.IsAccess() || in.Access.Space != ir.Private {
		return 0, false
	}
	return e.F.Constant(in.Args[ir.ArgRegion])
}

// allocateScalars returns, by region, the first of the variables that will replace it, or -1.
func (e *editor) allocateScalars() []ir.Var {
	first := make([]ir.Var, len(e.F.Regions))
	for id, r := range e.F.Regions {
		if !isSmallArray(r) {
			first[id] = -1
		}
	}
	credit, accessed := make([]int, len(e.F.Regions)), make([]bool, len(e.F.Regions))
	ir.Walk(e.F.Body, func(in *ir.Instr) {
		if in.Op == ir.OpReset {
			credit[in.Imm] -= int(e.F.Regions[in.Imm].Size / 4)
		} else if id, private := e.privateRegion(in); private {
			credit[id] += maxSparsity * in.Elements()
			accessed[id] = true
			address, constant := e.F.ConstantAddress(in)
			inside := constant && address+4*uint64(in.Elements()) <= uint64(e.F.Regions[id].Size)
			if !inside && !e.selectable(in) || in.Access.Observed() {
				first[id] = -1
			}
		}
	})
	for id, r := range e.F.Regions {
		if first[id] >= 0 && !accessed[id] { // only its resets are left, which then set nothing
			e.F.Regions[id].Size = 0
			continue
		}
		if first[id] < 0 || credit[id] <= 0 {
			first[id] = -1
			continue
		}
		first[id] = ir.Var(len(e.F.Vars))
		for range r.Size / 4 {
			e.F.NewVar(ir.B32)
		}
	}
	return first
}
