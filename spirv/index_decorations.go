package spirv

import (
	"cmp"
	"slices"
	"sort"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
)

// NoMember is the Member of a decoration that applies to an id as a whole.
const NoMember = -1

// Decorated is one decoration of an id or of a structure's member.
type Decorated struct {
	Target   ID
	Member   int // or NoMember
	Kind     Decoration
	Operands []uint32 // the decoration's own parameters
	Place    int      // of the instruction that gives it
}

// AllDecorations returns every decoration of id and of its members, those of
// decoration groups included, sorted by member with the id's own first.
func (x *Index) AllDecorations(id ID) []Decorated {
	place := x.Place(id)
	if place < 0 {
		return nil
	}
	f := &x.facts[place]
	return x.decorations[f.decorations:][:f.decorated:f.decorated]
}

// Decorations returns the decorations of id itself.
func (x *Index) Decorations(id ID) []Decorated { return x.MemberDecorations(id, NoMember) }

// MemberDecorations returns the decorations of one member of the structure id.
func (x *Index) MemberDecorations(id ID, member int) []Decorated {
	all := x.AllDecorations(id)
	all = all[sort.Search(len(all), func(i int) bool { return all[i].Member >= member }):]
	return all[:sort.Search(len(all), func(i int) bool { return all[i].Member > member })]
}

// Decoration reports whether id has the decoration, and returns its first
// parameter if it has one.
func (x *Index) Decoration(id ID, kind Decoration) (value uint32, ok bool) {
	return x.MemberDecoration(id, NoMember, kind)
}

// MemberDecoration is [Index.Decoration] for a member of the structure id.
func (x *Index) MemberDecoration(id ID, member int, kind Decoration) (value uint32, ok bool) {
	own := x.MemberDecorations(id, member)
	i := sort.Search(len(own), func(i int) bool { return own[i].Kind >= kind })
	if i == len(own) || own[i].Kind != kind {
		return 0, false
	}
	if len(own[i].Operands) > 0 {
		value = own[i].Operands[0]
	}
	return value, true
}

// HasDecoration reports whether id has the decoration.
func (x *Index) HasDecoration(id ID, kind Decoration) bool {
	_, ok := x.Decoration(id, kind)
	return ok
}

// HasMemberDecoration reports whether a member of the structure id has the decoration.
func (x *Index) HasMemberDecoration(id ID, member int, kind Decoration) bool {
	_, ok := x.MemberDecoration(id, member, kind)
	return ok
}

func (x *Index) indexDecorations() error {
	var groupUses []int
	x.decorations = make([]Decorated, 0, x.Module.count(OpDecorate, OpMemberDecorate))
	for i := range x.Module.Instructions {
		switch inst := &x.Module.Instructions[i]; inst.Op {
		case OpDecorate, OpDecorateId, OpDecorateString:
			x.decorations = append(x.decorations, Decorated{inst.ID(0), NoMember, Decoration(inst.Operands[1]), inst.Operands[2:], i})
		case OpMemberDecorate, OpMemberDecorateString, OpMemberDecorateIdEXT:
			x.decorations = append(x.decorations, Decorated{inst.ID(0), int(inst.Operands[1]), Decoration(inst.Operands[2]), inst.Operands[3:], i})
		case OpGroupDecorate, OpGroupMemberDecorate:
			groupUses = append(groupUses, i)
		}
	}
	x.sortDecorations()
	if len(groupUses) == 0 {
		return nil
	}
	direct := len(x.decorations)
	for _, place := range groupUses {
		if !x.applyGroup(&x.Module.Instructions[place], direct+limits.GroupDecorations) {
			return x.Module.errorAt(diag.Limit, place, "decoration groups expand to more than %d decorations", limits.GroupDecorations)
		}
	}
	x.sortDecorations()
	return nil
}

// applyGroup copies a group's decorations to its targets, unless that would
// take the total past limit.
func (x *Index) applyGroup(inst *Instruction, limit int) bool {
	group := x.Decorations(inst.ID(0))
	for i := 1; i < len(inst.Operands); i++ {
		target, member := inst.ID(i), NoMember
		if inst.Op == OpGroupMemberDecorate {
			i++
			member = int(inst.Operands[i])
		}
		if len(x.decorations)+len(group) > limit {
			return false
		}
		for _, d := range group {
			d.Target, d.Member = target, member
			x.decorations = append(x.decorations, d)
		}
	}
	return true
}

func (x *Index) sortDecorations() {
	slices.SortFunc(x.decorations, func(a, b Decorated) int {
		if a.Target != b.Target {
			return cmp.Compare(a.Target, b.Target)
		}
		return cmp.Or(cmp.Compare(a.Member, b.Member), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Place, b.Place))
	})
	for start, end := 0, 0; start < len(x.decorations); start = end {
		target := x.decorations[start].Target
		for end < len(x.decorations) && x.decorations[end].Target == target {
			end++
		}
		if place := x.Place(target); place >= 0 {
			x.facts[place].decorations, x.facts[place].decorated = int32(start), int32(end-start)
		}
	}
}
