package debug

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/lower"
)

// tidy puts the causes of what a compiler made up in its place, and drops those that say nothing new.
func (c *Cause) tidy() {
	var causes []*Cause
	for _, child := range c.Causes {
		if child.tidy(); child.role != lower.Hidden || child.Note != "" {
			causes = append(causes, child)
			continue
		}
		for _, inner := range child.Causes {
			inner.Index = inner.Index || child.Index
			causes = append(causes, inner)
		}
	}
	slices.SortStableFunc(causes, func(a, b *Cause) int { return a.rank() - b.rank() })
	c.Causes = nil
	for _, child := range causes {
		i := slices.IndexFunc(c.Causes, func(other *Cause) bool {
			return slices.Equal(other.Values, child.Values) && other.Invocation == child.Invocation && (child.Values != nil || other.Note == child.Note)
		})
		switch last := len(c.Causes) - 1; {
		case i < 0 && last >= 0 && c.Causes[last].continuesWith(child):
			c.Causes[last].Values = append(c.Causes[last].Values, child.Values...)
		case i >= 0 && c.Causes[i].Note == noteRepeated:
			child.Index, c.Causes[i] = c.Causes[i].Index, child
		case i >= 0, child.Index && (child.Note == noteRepeated || child.role == lower.BuiltIn):
		default:
			c.Causes = append(c.Causes, child)
		}
	}
	if len(c.Causes) == 1 && c.store != nil && c.store.Access.Space == ir.Private && c.Place != nil {
		c.absorb(c.Causes[0])
	}
}

// continuesWith reports whether next is more of the same value, which took several accesses to store.
func (c *Cause) continuesWith(next *Cause) bool {
	return c.store != nil && next.store != nil && c.store.Site == next.store.Site && c.store.who == next.store.who &&
		c.store.run == next.store.run &&
		(next.Note == noteRepeated || next.Causes == nil && next.Note == c.Note)
}

// absorb merges a variable with its only cause, if that is a counter's earlier trips or the same value again.
func (c *Cause) absorb(only *Cause) {
	switch {
	case only.store != nil && only.store.Site == c.store.Site && only.store.address == c.store.address:
		c.Causes, c.Repeats, c.Note = only.Causes, max(only.Repeats, 1)+1, only.Note
	case len(c.Values) != 1 || len(only.Values) != 1 || c.Values[0].Value != only.Values[0].Value:
	case only.role == lower.BuiltIn:
		c.Causes, c.Note, c.role = nil, only.Note, only.role
	case only.role == lower.Returned && only.Place != nil && *only.Place == *c.Place:
		c.Causes, c.Note = only.Causes, only.Note
	case only.Values[0].Name == c.Values[0].Name && only.Invocation == c.Invocation:
		only.Index = c.Index
		*c = *only
	}
}

// rank puts values before indices, and what is left out last.
func (c *Cause) rank() int {
	switch {
	case c.Values == nil:
		return 2
	case c.Index:
		return 1
	}
	return 0
}
