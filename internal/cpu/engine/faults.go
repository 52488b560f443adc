package engine

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/ir"
)

// Faults collects faults, one for each kind and site. A check and the access that
// it guards share a site, but are kept apart. It belongs to one thread.
type Faults struct {
	list  []Fault
	index map[faultKey]int
}

type faultKey struct {
	site     ir.SiteID
	kind     diag.Kind
	isAccess bool
}

// Add records f, whose Count of zero means one.
func (s *Faults) Add(f Fault) {
	if a := f.Instr.Access; a != nil && a.Flags&ir.Discardable != 0 {
		return
	}
	f.Count = max(f.Count, 1)
	key := faultKey{f.Instr.Site, f.Kind, f.Instr.Op.IsAccess()}
	i, ok := s.index[key]
	if !ok {
		if s.index == nil {
			s.index = make(map[faultKey]int)
		}
		s.index[key] = len(s.list)
		s.list = append(s.list, f)
		return
	}
	kept := &s.list[i]
	total := kept.Count + f.Count
	if cmp.Or(cmp.Compare(f.Group, kept.Group), cmp.Compare(f.Invocation, kept.Invocation)) < 0 {
		*kept = f
	}
	kept.Count = total
}

// MergeFaults empties each set and returns their union, by site and then kind,
// which does not depend on how workgroups were shared among threads.
func MergeFaults(sets ...*Faults) []Fault {
	var all Faults
	for _, s := range sets {
		for _, f := range s.list {
			all.Add(f)
		}
		*s = Faults{}
	}
	slices.SortFunc(all.list, func(a, b Fault) int {
		return cmp.Or(cmp.Compare(a.Instr.Site, b.Instr.Site), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Instr.Op, b.Instr.Op))
	})
	return all.list
}
