package opt

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// A Parameter is a word that no dispatch changes while it runs, at a fixed place:
// a push constant, a member of a uniform buffer, or the size of an image.
type Parameter struct {
	Region  ir.RegionID
	Address uint32
}

// Parameters returns those that f's addresses, branches and integer divisions
// depend on, in the order of their first loads. Giving their values in
// Options.Known is what makes better code; the others are only operands.
func Parameters(f *ir.Func) (parameters []Parameter) {
	e := editor{Builder: ir.NewBuilder(f)}
	steers := steering(f)
	ir.Walk(f.Body, func(in *ir.Instr) {
		for i, v := range in.Results {
			for word := range e.parameterWords(in) {
				if p := e.parameter(in, i, word); steers[v] && !slices.Contains(parameters, p) && len(parameters) < maxParameters {
					parameters = append(parameters, p)
				}
			}
		}
	})
	return parameters
}

// maxParameters bounds what a caller has to compare before each dispatch.
const maxParameters = 64

// steering marks the values that decide an address or a branch.
func steering(f *ir.Func) []bool {
	var work []ir.Value
	sources := make(map[ir.Value][]ir.Value) // of the parameters and results of constructs
	supply := func(to, from []ir.Value) {
		for i, v := range to {
			sources[v] = append(sources[v], from[i])
		}
	}
	ir.Walk(f.Body, func(in *ir.Instr) {
		switch {
		case in.Op.IsAccess():
			work = append(work, in.Args[:ir.ArgData]...)
		case in.Op == ir.OpIf, isDivision(in.Op):
			work = append(work, in.Args...)
		case in.Op == ir.OpLoop:
			supply(in.Params, in.Args)
		case in.Op == ir.OpRepeat:
			supply(in.Target.Params, in.Args)
		case in.Op == ir.OpExit:
			supply(in.Target.Results, in.Args)
		}
	})
	steers := make([]bool, f.NumValues())
	for len(work) > 0 {
		v := work[len(work)-1]
		if work = work[:len(work)-1]; steers[v] {
			continue
		}
		if steers[v] = true; f.Def(v).Op.IsArithmetic() {
			work = append(work, f.Def(v).Args...)
		} else {
			work = append(work, sources[v]...)
		}
	}
	return steers
}

// parameterWords returns how many parameters each result of in is made of, if any.
func (e *editor) parameterWords(in *ir.Instr) int {
	if in.Op != ir.OpLoad || !e.isParameter(in) || e.region(in).Data != nil {
		return 0
	}
	return int(in.Access.Size / 4)
}

// parameter returns a word of an element of a load that has parameterWords.
func (e *editor) parameter(load *ir.Instr, element, word int) Parameter {
	region, _ := e.F.Constant(load.Args[ir.ArgRegion])
	address, _ := e.F.ConstantAddress(load)
	return Parameter{ir.RegionID(region), uint32(address) + uint32(element*int(load.Access.Size)+4*word)}
}

// foldParameters gives later uses of a load the values that are known. The load is left for dead.
func (s *simplifier) foldParameters(load *ir.Instr) {
	words := s.parameterWords(load)
	for i, v := range load.Results {
		value, known := uint64(0), words > 0
		for word := range words {
			bits, ok := s.known[s.parameter(load, i, word)]
			value, known = value|uint64(bits)<<(32*word), known && ok
		}
		if known {
			s.replace(v, s.F.Const(s.F.Type(v), value))
		}
	}
}
