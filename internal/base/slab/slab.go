// Package slab allocates small values that die together, such as the nodes of a
// tree, many at a time. That is several times as fast as one by one.
package slab

// Of is a source of values of one type. Its zero value is ready for use. Any
// value that is still in use keeps its neighbours from being collected.
type Of[T any] struct {
	chunk []T
	used  int // of chunk
}

// Chunks grow, so that a small program pays for little. They grow in few steps
// because the runtime takes fresh pages for each size that it is first asked for.
const shortest, growth, longest = 8, 8, 512

// New returns a pointer to a copy of v.
func (s *Of[T]) New(v T) *T {
	if s.used == len(s.chunk) {
		s.grow(1)
	}
	p := &s.chunk[s.used]
	*p = v
	s.used++
	return p
}

// Make returns n zero values, with no room for more.
func (s *Of[T]) Make(n int) []T {
	if n > len(s.chunk)-s.used {
		if n > longest/8 {
			return make([]T, n)
		}
		s.grow(n)
	}
	s.used += n
	return s.chunk[s.used-n : s.used : s.used]
}

// List returns a copy of values, or nil if there are none.
func (s *Of[T]) List(values ...T) []T {
	if len(values) == 0 {
		return nil
	}
	list := s.Make(len(values))
	copy(list, values)
	return list
}

func (s *Of[T]) grow(n int) {
	s.chunk, s.used = make([]T, max(n, min(max(growth*len(s.chunk), shortest), longest))), 0
}

// Stack builds lists whose lengths are not known in advance, and which nest as
// the calls of a recursive descent do. Its zero value is ready for use.
type Stack[T any] struct {
	open []T
	done Of[T]
}

// Mark is where a list begins in a Stack.
type Mark int

// Begin starts a list.
func (s *Stack[T]) Begin() Mark { return Mark(len(s.open)) }

// Push adds to the innermost list.
func (s *Stack[T]) Push(v T) { s.open = append(s.open, v) }

// End returns all that was pushed since m and is in no other list, or nil.
func (s *Stack[T]) End(m Mark) []T {
	list := s.done.List(s.open[m:]...)
	s.open = s.open[:m]
	return list
}
