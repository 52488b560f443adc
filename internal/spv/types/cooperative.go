package types

import "github.com/lockstep/lockstep/spirv"

// Cooperation is what OpTypeCooperativeMatrixKHR says, besides the component type.
// A parameter that the table was not told is zero.
type Cooperation struct {
	Scope         spirv.Scope
	Rows, Columns int
	// Strip is how many of the columns each subgroup holds. The first holds the first, and the last may hold fewer.
	Strip int
}

// Scopes gives the invocations in a subgroup and in a workgroup, on which the
// length of a cooperative matrix depends. With zeros, no such length is known.
type Scopes struct{ Subgroup, Workgroup int }

func (tab *Table) declareCooperative(t *Type) {
	parameter := func(i int) int { return int(min(tab.length(t.Decl.ID(i)), 1<<30)) }
	c := &Cooperation{Scope: spirv.Scope(parameter(1)), Rows: parameter(2), Columns: parameter(3)}
	length := 0
	if lanes := tab.Scopes.Subgroup; lanes > 0 {
		if c.Strip = c.Columns; c.Scope == spirv.ScopeWorkgroup {
			subgroups := (tab.Scopes.Workgroup + lanes - 1) / lanes
			c.Strip = (c.Columns + subgroups - 1) / subgroups
		}
		length = (c.Rows*c.Strip + lanes - 1) / lanes
	}
	t.Cooperation = c
	t.repeat(CooperativeMatrix, tab.Of(t.Decl.ID(0)), uint64(length))
}
