package explore

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/data"
)

// The number of workgroups is made up too, from made-up lengths. A shader that tells
// workgroups apart is meant for several, so most of what a grid causes stands: fewer
// workgroups would hide a local index in the place of a global one. This file has the
// two exceptions, and the trials that can be their witnesses.

// blamesGrid reports whether a finding may come of a grid that does not fit the shader.
func (s *searcher) blamesGrid(k key) bool {
	switch f := s.flow; k.kind {
	case diag.OutOfBounds: // of made-up arrays whose lengths it never asks
		return s.choosesGrid() && !slices.ContainsFunc(f.accesses[k.first], func(a access) bool {
			return a.where != 0 && !slices.ContainsFunc(s.inputs, func(in data.Input) bool {
				return in.Size != nil && slices.Contains(in.Resource.Variables, a.variable) && !f.isMeasured(in.Resource)
			})
		})
	case diag.DataRace: // where it takes a workgroup for the last, by a count that is not the grid's
		return (f.awaitsInput || s.choosesGrid() && len(f.awaited) > 0) &&
			f.racesBy(k.first, k.second, func(x, _ access) bool { return !f.isOwn(x.variable) })
	}
	return false
}

func (s *searcher) choosesGrid() bool { return s.Request.Auto && s.Request.Grid.IsSpread() }

// fittedTrials returns those like t whose grids fit, for a finding that blames the grid.
func (s *searcher) fittedTrials(kind diag.Kind, t trial) (all []trial) {
	withGroups := func(t trial, n uint32) trial {
		t.groups = [3]uint32{n, 1, 1}
		return t
	}
	if t.excuses = kind; kind == diag.OutOfBounds {
		return []trial{withGroups(t, 1)}
	}
	t = s.withZeroAtomics(t)
	for _, last := range s.flow.awaited {
		if s.choosesGrid() {
			all = append(all, withGroups(t, last+1))
		}
	}
	if s.flow.awaitsInput {
		// The count may be among the values that the finding needs, or among the rest.
		every, rest := t, t.clone()
		every.values = s.withZeroAtomics(s.plan(int(t.groups[0]*t.groups[1]*t.groups[2]), -1, "")).values
		for i, value := range every.values {
			rest.values[i] = cmp.Or(t.values[i], value)
		}
		all = append(all, rest, every)
	}
	return all
}
