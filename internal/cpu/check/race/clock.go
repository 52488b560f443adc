package race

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
// that the clocks of a chain of workgroups share nearly all of their nodes. A leaf
// holds for every workgroup that it covers, so a run of them that are known alike
// takes only a few. No node has an only child. Nil knows nothing. A root may
// instead be a union, which supports only join, stepsOf and what is built on them.
type clock struct {
	group    uint32 // the first that it can cover
	height   uint8  // it covers fan to this power
	parts    uint16 // of a union, which any other node is not
	nodes    int64  // itself and all below it
	children *[fan]*clock
	steps    []step // of a leaf
}

// A node is one allocation, with its children or with steps that are few.
type (
	clockBranch struct {
		clock
		array [fan]*clock
	}
	clockLeaf struct {
		clock
		array [3]step
	}
)

func (c *clock) covers(group uint32) bool { return (c.group^group)>>(fanShift*c.height) == 0 }

// branch returns which child of a node of some height covers a workgroup.
func branch(group uint32, height uint8) uint32 { return group >> (fanShift * (height - 1)) % fan }

// newBranch returns the clock with these children, at a height above a workgroup.
func newBranch(group uint32, height uint8, children *[fan]*clock) *clock {
	var last *clock
	count, alike, nodes := 0, 0, int64(1)
	for _, child := range children {
		if child == nil {
			continue
		}
		if child.children == nil && child.height == height-1 && (last == nil || slices.Equal(child.steps, last.steps)) {
			alike++
		}
		last, count, nodes = child, count+1, nodes+child.nodes
	}
	switch group = group >> (fanShift * height) << (fanShift * height); {
	case count <= 1:
		return last
	case alike == fan:
		return newLeaf(group, height, last.steps...)
	}
	b := &clockBranch{clock{group: group, height: height, nodes: nodes}, *children}
	b.children = &b.array
	return &b.clock
}

func newLeaf(group uint32, height uint8, steps ...step) *clock {
	l := &clockLeaf{clock: clock{group: group, height: height, nodes: 1}}
	l.steps = append(l.array[:0], steps...)
	return &l.clock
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
		return newLeaf(uint32(who.group), 0, step{who.end, time})
	}
	return newLeaf(uint32(who.group), 0, step{who.first, 0}, step{who.end, time})
}

// merge is join for clocks that are not unions. Each pair of nodes that differ
// takes one from effort, and if that ends below zero the result is of no use.
func (c *clock) merge(other *clock, effort *int) *clock {
	if c == nil {
		return other
	}
	if *effort--; *effort < 0 {
		return c
	}
	// This is the least at which a node covers both.
	height := max(c.height, other.height, uint8(bits.Len32(c.group^other.group)+fanShift-1)/fanShift)
	if min(c.height, other.height) == height && c.children == nil && other.children == nil {
		var buffer [8]step
		steps := joinSteps(buffer[:0], c.steps, other.steps)
		if slices.Equal(steps, other.steps) {
			return other
		}
		if slices.Equal(steps, c.steps) {
			return c
		}
		return newLeaf(c.group, height, steps...)
	}
	mine, theirs := c.childrenAt(height), other.childrenAt(height)
	children := mine
	for i, child := range &theirs {
		if child != nil && child != children[i] {
			children[i] = children[i].merge(child, effort)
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

// childrenAt returns the children that c would have as a branch of at least its height.
func (c *clock) childrenAt(height uint8) (children [fan]*clock) {
	switch {
	case c.height < height:
		children[branch(c.group, height)] = c
	case c.children != nil:
		children = *c.children
	default:
		for i := range children {
			children[i] = newLeaf(c.group+uint32(i)<<(fanShift*(height-1)), height-1, c.steps...)
		}
	}
	return children
}

// stepsOf returns what c knows of a workgroup.
func (c *clock) stepsOf(group uint32) []step {
	if c != nil && c.parts > 0 {
		return c.stepsOfUnion(group)
	}
	for ; c != nil && c.covers(group); c = c.children[branch(group, c.height)] {
		if c.children == nil {
			return c.steps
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
	steps, first := c.stepsOf(uint32(who.group)), who.first
	for _, s := range steps[sort.Search(len(steps), func(i int) bool { return steps[i].end > first }):] {
		if first >= who.end || s.time <= time {
			break
		}
		first = s.end
	}
	return min(first, who.end)
}

// only returns what c knows of who.
func (c *clock) only(who invocations) *clock {
	known := c.stepsOf(uint32(who.group))
	if known == nil {
		return nil
	}
	var steps []step
	if who.first > 0 {
		steps = append(steps, step{end: who.first})
	}
	for _, s := range known {
		if s.end > who.first {
			steps = append(steps, step{min(s.end, who.end), s.time})
		}
		if s.end >= who.end {
			break
		}
	}
	return newLeaf(uint32(who.group), 0, steps...)
}
