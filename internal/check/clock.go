package check

import (
	"math"
	"math/bits"
	"slices"
	"sort"
)

const (
	fanShift = 3
	fan      = 1 << fanShift
)

// clock is a vector clock: for each invocation of the dispatch, a time before
// which its accesses are known. It is a trie on the workgroup, never modified, so
// that the clocks of a chain of workgroups share nearly all of their nodes. No
// node has an only child. Nil knows nothing.
type clock struct {
	group    uint32 // the first that it can cover
	height   uint8  // it covers fan to this power
	children *[fan]*clock
	steps    []step // of a leaf
}

func (c *clock) covers(group uint32) bool { return (c.group^group)>>(fanShift*c.height) == 0 }

// branch returns which child of a node of some height covers a workgroup.
func branch(group uint32, height uint8) uint32 { return group >> (fanShift * (height - 1)) % fan }

// newBranch returns a node and its children in one allocation.
func newBranch(group uint32, height uint8, children *[fan]*clock) *clock {
	both := &struct {
		clock
		array [fan]*clock
	}{clock{group: group >> (fanShift * height) << (fanShift * height), height: height}, *children}
	both.children = &both.array
	return &both.clock
}

// newLeaf does the same for steps, if they are few.
func newLeaf(group uint32, steps ...step) *clock {
	const few = 3
	if len(steps) > few {
		return &clock{group: group, steps: slices.Clone(steps)}
	}
	both := &struct {
		clock
		array [few]step
	}{clock: clock{group: group}}
	both.steps = both.array[:copy(both.array[:], steps)]
	return &both.clock
}

// step gives the time for the invocations from the end of the step before up to
// its own. Barriers keep whole ranges alike. Past the last step, the time is zero.
type step struct{ end, time uint32 }

// invocations is a range of local indices in a workgroup.
type invocations struct {
	group      uint64
	first, end uint32
}

// newClock returns the clock that knows only of who, up to time.
func newClock(who invocations, time uint32) *clock {
	switch {
	case time == 0:
		return nil
	case who.first == 0:
		return newLeaf(uint32(who.group), step{who.end, time})
	}
	return newLeaf(uint32(who.group), step{who.first, 0}, step{who.end, time})
}

// join returns what either clock knows, which is one of the two if possible.
func (c *clock) join(other *clock) *clock {
	switch {
	case c == other || other == nil:
		return c
	case c == nil:
		return other
	}
	height := max(c.height, other.height, uint8(bits.Len32(c.group^other.group)+fanShift-1)/fanShift)
	if height == 0 {
		var buffer [8]step
		steps := joinSteps(buffer[:0], c.steps, other.steps)
		if slices.Equal(steps, other.steps) {
			return other
		}
		if slices.Equal(steps, c.steps) {
			return c
		}
		return newLeaf(c.group, steps...)
	}
	mine, theirs := c.childrenAt(height), other.childrenAt(height)
	children := mine
	for i, child := range &theirs {
		if child != nil && child != children[i] {
			children[i] = children[i].join(child)
		}
	}
	switch children {
	case theirs:
		return other
	case mine:
		return c
	}
	return newBranch(c.group, height, &children)
}

// childrenAt returns the children that c would have as a node of at least its height.
func (c *clock) childrenAt(height uint8) (children [fan]*clock) {
	if c.height == height {
		return *c.children
	}
	children[branch(c.group, height)] = c
	return children
}

// leaf returns the part of c for a workgroup.
func (c *clock) leaf(group uint64) *clock {
	for ; c != nil && c.covers(uint32(group)); c = c.children[branch(uint32(group), c.height)] {
		if c.height == 0 {
			return c
		}
	}
	return nil
}

func joinSteps(joined, a, b []step) []step {
	head := func(steps []step) step {
		if len(steps) == 0 {
			return step{end: math.MaxUint32}
		}
		return steps[0]
	}
	for len(a)+len(b) > 0 {
		x, y := head(a), head(b)
		next := step{min(x.end, y.end), max(x.time, y.time)}
		if n := len(joined); n > 0 && joined[n-1].time == next.time {
			joined = joined[:n-1]
		}
		joined = append(joined, next)
		if x.end == next.end {
			a = a[1:]
		}
		if y.end == next.end {
			b = b[1:]
		}
	}
	return joined
}

// unknown returns the first of who whose accesses at time c does not know of, or else who.end.
func (c *clock) unknown(who invocations, time uint32) uint32 {
	if c = c.leaf(who.group); c == nil {
		return who.first
	}
	first := who.first
	for _, s := range c.steps[sort.Search(len(c.steps), func(i int) bool { return c.steps[i].end > first }):] {
		if first >= who.end || s.time <= time {
			break
		}
		first = s.end
	}
	return min(first, who.end)
}

// only returns what c knows of who.
func (c *clock) only(who invocations) *clock {
	if c = c.leaf(who.group); c == nil {
		return nil
	}
	var steps []step
	if who.first > 0 {
		steps = append(steps, step{end: who.first})
	}
	for _, s := range c.steps {
		if s.end > who.first {
			steps = append(steps, step{min(s.end, who.end), s.time})
		}
		if s.end >= who.end {
			break
		}
	}
	return newLeaf(c.group, steps...)
}
