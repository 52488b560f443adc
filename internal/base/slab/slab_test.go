package slab

import (
	"slices"
	"testing"
)

func TestValuesAreApart(t *testing.T) {
	var s Of[int]
	var singles []*int
	var lists [][]int
	for n := range 2 * longest {
		list := s.Make(n % 100)
		if slices.ContainsFunc(list, func(v int) bool { return v != 0 }) || cap(list) != n%100 {
			t.Fatalf("list %d is %v, with room for %d", n, list, cap(list))
		}
		for i := range list {
			list[i] = n
		}
		singles, lists = append(singles, s.New(-n)), append(lists, list)
	}
	for n, list := range lists {
		if *singles[n] != -n || slices.ContainsFunc(list, func(v int) bool { return v != n }) {
			t.Fatalf("round %d has become %d and %v", n, *singles[n], list)
		}
	}
}

func TestListsNest(t *testing.T) {
	var s Stack[int]
	start := s.Begin()
	s.Push(1)
	middle := s.Begin()
	s.Push(2)
	inner, empty := s.End(middle), s.End(s.Begin())
	s.Push(3)
	if outer := s.End(start); !slices.Equal(outer, []int{1, 3}) || !slices.Equal(inner, []int{2}) || empty != nil {
		t.Errorf("got %v, %v and %v", outer, inner, empty)
	}
}
