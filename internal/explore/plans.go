package explore

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/data"
)

// scales are those by which made-up arrays grow, for a shader that reads several elements an invocation.
var scales = []int{4, 64, 1024}

// dataOf returns the DATA of each input, or nothing where --auto gives the same.
func (s *searcher) dataOf(t trial) []string {
	const mostScalars = 1 << 22
	all := slices.Clone(t.values)
	for i := range s.inputs {
		in := &s.inputs[i]
		size, grows := slices.Clone(in.Size), t.scale != 0 && in.Size != nil && !s.flow.isMeasured(in.Resource)
		if in.IsScalar() || all[i] == "" && (t.scale == 0 || size == nil) {
			continue
		}
		for axis := 0; grows && axis < len(size); axis++ {
			size[axis] *= int(math.Ceil(math.Pow(float64(t.scale), 1/float64(len(size)))))
		}
		if grows && in.Type != nil {
			size[0] = max(min(size[0], mostScalars/max(in.Type.Elem.Scalars, 1)), in.Size[0])
		}
		all[i] = in.Generated(cmp.Or(all[i], "random"), size)
	}
	return all
}

func isInteger(in *data.Input) bool { return in.IsScalar() && in.Type.Kind != lockstep.KindFloat }

// isParameter tells what the host sets from what an earlier dispatch leaves, such as a counter or a flag.
func isParameter(in *data.Input) bool {
	return in.Resource.Kind == lockstep.UniformBuffer || in.Resource.Kind == lockstep.PushConstants
}

// counts returns numbers that fit the dispatch, the likeliest first: twice a workgroup,
// so that a loop turns again; the sides of the grid and its size; and some that are ragged.
func (s *searcher) counts() []int {
	size := s.Program.Interface().WorkgroupSize
	side := func(axis int) int { return int(size[axis]) * int(s.Groups[axis]) }
	width, all := int(size[0]), side(0)*side(1)*side(2)
	candidates := []int{2 * width, side(0), all, 1, width, max(all-width/2, 1), 2*width + 1, 2 * int(size[0]*size[1]*size[2]), side(1)}
	for _, in := range s.inputs {
		candidates = append(candidates, in.Size...)
	}
	var counts []int
	for _, n := range candidates {
		if !slices.Contains(counts, n) {
			counts = append(counts, n)
		}
	}
	return counts
}

// number spells n for a scalar, which may be too narrow for it.
func number(in *data.Input, n int) string {
	if in.Type.Kind == lockstep.KindBool {
		return fmt.Sprint(n != 0)
	}
	return fmt.Sprint(min(n, 1<<min(8*in.Type.Size-1, 31)-1))
}

// plan returns the first trial with other values: one for the integers that are
// parameters, one for the other integers, and a generator. A negative one changes nothing.
func (s *searcher) plan(parameters, others int, generator string) trial {
	t := s.first.clone()
	for i := range s.inputs {
		switch in := &s.inputs[i]; {
		case !in.IsScalar():
			t.values[i] = generator
		case !isInteger(in):
		case isParameter(in) && parameters >= 0:
			t.values[i] = number(in, parameters)
		case !isParameter(in) && others >= 0:
			t.values[i] = number(in, others)
		}
	}
	return t
}

// plans returns the usual sets of inputs, the most telling first.
func (s *searcher) plans() []trial {
	counts := s.counts()
	all := []trial{s.plan(counts[0], 0, ""), s.plan(0, 0, ""), s.plan(-1, -1, "zeros"), s.plan(counts[0], 0, "zeros")}
	for _, n := range counts {
		all = append(all, s.plan(n, n, ""))
	}
	all = append(all, s.plan(-1, 0, "iota"), s.plan(counts[0], 0, "random,min=0,max=1"), s.plan(0, 0, "zeros"))
	// Without --groups, a shader that never asks which workgroup it is in gets one. With atomics alone it may be meant for more.
	if grid := s.Request.Grid; grid.Invocations() > 0 && !grid.IsSpread() && len(s.flow.atomic) > 0 && !s.flow.storesOut {
		t := s.withZeroAtomics(s.first.trial)
		t.groups[0] = 2
		all = append(all, t)
	}
	// Any one of them may be a flag or a mode among counts, or the only count.
	for _, values := range [][2]int{{counts[0], 0}, {0, counts[0]}, {counts[0], 1}} {
		for i := range s.inputs {
			if t := s.plan(values[0], values[0], ""); isInteger(&s.inputs[i]) {
				t.values[i] = number(&s.inputs[i], values[1])
				all = append(all, t)
			}
		}
	}
	return all
}

// isPlausible reports whether a trial has only the first inputs, or zeros for its arrays, as a
// real dispatch may. Any other can break what a shader takes for granted, such as a count that is not zero.
func (s *searcher) isPlausible(t trial) bool {
	return !slices.ContainsFunc(t.values, func(value string) bool { return value != "" && value != "zeros" })
}

func (s *searcher) hasZeroParameter(t trial) bool {
	for i, value := range t.values {
		if in := &s.inputs[i]; value == "0" && isParameter(in) {
			return true
		}
	}
	return false
}

// withZeroAtomics clears the made-up counters and flags of a trial, as hosts do.
func (s *searcher) withZeroAtomics(t trial) trial {
	t = t.clone()
	for i := range s.inputs {
		switch in := &s.inputs[i]; {
		case !s.flow.isAtomic(in.Resource):
		case in.IsScalar():
			t.values[i] = number(in, 0)
		default:
			t.values[i] = "zeros"
		}
	}
	return t
}

func (s *searcher) presetsAtomics(t trial) bool {
	return !slices.Equal(t.values, s.withZeroAtomics(t).values)
}

// hasFirstArrays reports whether a trial fills them as the first did.
func (s *searcher) hasFirstArrays(t trial) bool {
	for i, value := range t.values {
		if value != "" && !s.inputs[i].IsScalar() {
			return false
		}
	}
	return true
}
