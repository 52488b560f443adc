// Package interval holds sets of integers, such as the bytes that a command touches, as sorted ranges.
package interval

import (
	"cmp"
	"iter"
	"slices"
	"sort"
)

// Range is the integers from Start up to but not including End.
type Range = struct{ Start, End int }

// Set is ranges in ascending order, none empty, and no two touching. Only Append
// changes a set in place, so the result of any other operation may share its operand's.
type Set []Range

// Of returns the set of one range, which may be empty.
func Of(start, end int) Set { return Set(nil).Append(start, end) }

// Merge makes a set of any ranges, in their memory.
func Merge(ranges []Range) Set {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
	s := Set(ranges[:0])
	for _, r := range ranges {
		s = s.Append(r.Start, r.End)
	}
	return s
}

// Append adds a range that starts no earlier than any in the set.
func (s Set) Append(start, end int) Set {
	switch last := len(s) - 1; {
	case start >= end:
	case last >= 0 && start <= s[last].End:
		s[last].End = max(s[last].End, end)
	default:
		s = append(s, Range{start, end})
	}
	return s
}

// Len returns the number of integers.
func (s Set) Len() (n int) {
	for _, r := range s {
		n += r.End - r.Start
	}
	return n
}

// Shift returns the set with an offset added to each integer.
func (s Set) Shift(offset int) Set {
	shifted := make(Set, len(s))
	for i, r := range s {
		shifted[i] = Range{r.Start + offset, r.End + offset}
	}
	return shifted
}

// from drops the ranges that lie wholly below an integer.
func (s Set) from(start int) Set {
	if len(s) == 0 || s[0].End > start {
		return s
	}
	return s[sort.Search(len(s), func(i int) bool { return s[i].End > start }):]
}

// common yields the ranges of the intersection.
func common(s, t Set, yield func(start, end int) bool) {
	for len(s) > 0 && len(t) > 0 {
		if s[0].End > t[0].End {
			s, t = t, s
		}
		if start := max(s[0].Start, t[0].Start); start < s[0].End && !yield(start, s[0].End) {
			return
		}
		s = s[1:].from(t[0].Start)
	}
}

// Overlaps reports whether the sets have an integer in common.
func (s Set) Overlaps(t Set) (found bool) {
	common(s, t, func(int, int) bool {
		found = true
		return false
	})
	return found
}

// Covers reports whether the set has all of a range that is not empty.
func (s Set) Covers(start, end int) bool {
	s = s.from(start)
	return len(s) > 0 && s[0].Start <= start && end <= s[0].End
}

// Intersect returns the integers that are in both sets.
func (s Set) Intersect(t Set) (both Set) {
	common(s, t, func(start, end int) bool {
		both = append(both, Range{start, end})
		return true
	})
	return both
}

// Subtract returns the integers of s that are not in t.
func (s Set) Subtract(t Set) (rest Set) {
	if !s.Overlaps(t) {
		return s
	}
	for _, r := range s {
		for t = t.from(r.Start); len(t) > 0 && t[0].Start < r.End; t = t[1:] {
			rest = rest.Append(r.Start, t[0].Start)
			if r.Start = t[0].End; r.Start >= r.End {
				break
			}
		}
		rest = rest.Append(r.Start, r.End)
	}
	return rest
}

// Union returns the integers that are in either set.
func (s Set) Union(t Set) (either Set) {
	for len(s)+len(t) > 0 {
		if len(s) == 0 || len(t) > 0 && t[0].Start < s[0].Start {
			s, t = t, s
		}
		either, s = either.Append(s[0].Start, s[0].End), s[1:]
	}
	return either
}

// Blocks yields the number of each block of some size that the set reaches into, and
// a copy of the part that lies in it. A large set that is kept in blocks is cheap to edit.
func (s Set) Blocks(size int) iter.Seq2[int, Set] {
	return func(yield func(int, Set) bool) {
		for rest, block := s, 0; len(rest) > 0; rest = rest.from(block * size) {
			block = max(block, rest[0].Start/size)
			if !yield(block, rest.Intersect(Set{{block * size, (block + 1) * size}})) {
				return
			}
			block++
		}
	}
}
