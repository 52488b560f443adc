package opt

import "github.com/lockstep/lockstep/internal/ir"

// This file is the part of ssa that keeps its output linear in its input, by
// leaving in memory the variables that too many edges would have to carry.

const (
	// argumentsPerAccess is how many edges a variable may cross for each Get and Set of it.
	argumentsPerAccess = 16
	// argumentAllowance is how many more all variables may cross, so that only a vast function has any in memory.
	argumentAllowance = 1 << 15
)

// afford charges a variable for n arguments, or else gives it a place in memory and returns false.
func (s *ssaBuilder) afford(id ir.Var, n int) bool {
	switch v := &s.variables[id]; {
	case v.overflows:
		return false
	case n <= v.credit:
		v.credit -= n
	case n <= s.allowance:
		s.allowance -= n
	default:
		overflow := s.F.Overflow()
		region := &s.F.Regions[overflow]
		v.overflows, v.address = true, region.Size
		if region.Size += 4; s.F.Vars[id] == ir.B64 {
			region.Size += 4
		}
		return false
	}
	return true
}

// clearOverflow builds what gives the variables in memory their first value.
func (s *ssaBuilder) clearOverflow() {
	s.Site = 0
	for id, v := range s.variables {
		if !v.overflows {
			continue
		}
		if len(s.Body) == 0 {
			s.Emit(ir.OpReset, uint64(s.F.Overflow()))
		}
		if s.target == Checker { // to which memory that is only reset is unset
			s.storeVariable(ir.Var(id), s.F.Const(s.F.Vars[id], 0))
		}
	}
}

// wordOf returns the access to the low or high word of a variable.
func (s *ssaBuilder) wordOf(v ir.Var, half uint32) (ir.Access, ir.Address) {
	return ir.Access{Space: ir.Private, Size: 4, Disp: s.variables[v].address + 4*half},
		ir.Address{Region: s.U32(uint32(s.F.Overflow())), Index: s.U32(0), Offset: s.U32(0)}
}

func (s *ssaBuilder) loadVariable(v ir.Var) ir.Value {
	load := func(half uint32) ir.Value {
		access, at := s.wordOf(v, half)
		return s.Load(access, at, 1)[0]
	}
	switch s.F.Vars[v] {
	case ir.Bool:
		return s.Op(ir.OpNe, load(0), s.U32(0))
	case ir.B64:
		return s.Op(ir.OpPack, load(0), load(1))
	}
	return load(0)
}

func (s *ssaBuilder) storeVariable(v ir.Var, x ir.Value) {
	store := func(half uint32, word ir.Value) {
		access, at := s.wordOf(v, half)
		s.Store(access, at, word)
	}
	switch s.F.Vars[v] {
	case ir.Bool:
		store(0, s.Op(ir.OpSelect, x, s.U32(1), s.U32(0)))
	case ir.B64:
		store(0, s.Op(ir.OpLow, x))
		store(1, s.Op(ir.OpHigh, x))
	default:
		store(0, x)
	}
}
