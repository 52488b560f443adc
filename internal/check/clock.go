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
// that the clocks of a chain of workgroups share nearly all of their nodes.
// Nil knows nothing.
type clock struct {
	children *[fan]*clock
	steps    []step // of a leaf
}

// step gives the time for the invocations from the end of the step before up to
// its own. Barriers keep whole ranges alike. Past the last step, the time is zero.
type step struct{ end, time uint32 }

// clockDepth returns the height of the tries for a number of workgroups.
func clockDepth(groups uint64) int { return (bits.Len64(groups-1) + fanShift - 1) / fanShift }

// invocations is a range of local indices in a workgroup.
type invocations struct {
	group      uint64
	first, end uint32
}

// newClock returns the clock that knows only of who, up to time.
func newClock(depth int, who invocations, time uint32) *clock {
	if time == 0 {
		return nil
	}
	c := &clock{steps: []step{{who.first, 0}, {who.end, time}}}
	if who.first == 0 {
		c.steps = c.steps[1:]
	}
	for level := range depth {
		parent := &clock{children: new([fan]*clock)}
		parent.children[who.group>>(fanShift*level)%fan] = c
		c = parent
	}
	return c
}

// join returns what either clock knows, which is one of the two if possible.
func (c *clock) join(other *clock) *clock {
	switch {
	case c == other || other == nil:
		return c
	case c == nil:
		return other
	case c.children == nil:
		var buffer [8]step
		steps := joinSteps(buffer[:0], c.steps, other.steps)
		if slices.Equal(steps, other.steps) {
			return other
		}
		if slices.Equal(steps, c.steps) {
			return c
		}
		return &clock{steps: slices.Clone(steps)}
	}
	var children [fan]*clock
	for i := range children {
		children[i] = c.children[i].join(other.children[i])
	}
	switch children {
	case *other.children:
		return other
	case *c.children:
		return c
	}
	return &clock{children: new(children)}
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
func (c *clock) unknown(depth int, who invocations, time uint32) uint32 {
	for ; depth > 0 && c != nil; depth-- {
		c = c.children[who.group>>(fanShift*(depth-1))%fan]
	}
	if c == nil {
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
func (c *clock) only(depth int, who invocations) *clock {
	if c == nil {
		return nil
	}
	if depth > 0 {
		i := who.group >> (fanShift * (depth - 1)) % fan
		part := &clock{children: new([fan]*clock)}
		part.children[i] = c.children[i].only(depth-1, who)
		return part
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
	return &clock{steps: steps}
}
