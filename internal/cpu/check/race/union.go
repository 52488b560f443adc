package race

import "math"

// Merging clocks that have little in common takes time for every workgroup that
// they know of, and an invocation seldom asks about more than a few. So that is
// put off. A union is a root with two children, and knows what either does. Its
// count of nodes starts as that of the larger, which is about what merging would
// cost, and each look into it takes one away. When it runs out, or an atomic object
// is to keep the union, that is settled: merged after all.

// joinEffort is enough to merge clocks that differ along a few paths.
const joinEffort = 64

// join returns what either clock knows. If one knows all that the other does, it is often that one.
func (c *clock) join(other *clock) *clock {
	switch {
	case c == other || other == nil:
		return c
	case c == nil:
		return other
	case c.parts == 0 && other.parts == 0:
		effort := joinEffort
		if merged := c.merge(other, &effort); effort >= 0 {
			return merged
		}
	}
	parts := int64(max(c.parts, 1)) + int64(max(other.parts, 1))
	u := &clockBranch{clock{parts: uint16(min(parts, math.MaxUint16)), nodes: max(c.nodes, other.nodes)}, [fan]*clock{c, other}}
	if u.children = &u.array; parts > min(u.nodes, math.MaxUint16) {
		u.settle()
	}
	return &u.clock
}

// settle makes a union an ordinary clock, in place.
func (c *clock) settle() *clock {
	if c != nil && c.parts > 0 {
		parts, effort := c.children, math.MaxInt
		*c = *parts[0].settle().merge(parts[1].settle(), &effort)
		if clear(parts[:]); c.children != nil {
			*parts, c.children = *c.children, parts // so as not to keep the node that it copies
		}
	}
	return c
}

func (c *clock) stepsOfUnion(group uint32) []step {
	if c.nodes--; c.nodes < 0 {
		return c.settle().stepsOf(group)
	}
	a, b := c.children[0].stepsOf(group), c.children[1].stepsOf(group)
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return joinSteps(nil, a, b)
}
