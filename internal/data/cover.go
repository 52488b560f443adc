package data

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lockstep/lockstep"
)

// Grid is how a shader spreads its work.
type Grid struct {
	Workgroup [3]uint32 // its size
	Axes      [3]bool   // along which the shader tells workgroups apart
}

// IsSpread reports whether more workgroups would do more than repeat the first.
func (g Grid) IsSpread() bool { return g.Axes != [3]bool{} }

func (g Grid) usedAxes() (used []int) {
	for axis, isUsed := range g.Axes {
		if isUsed {
			used = append(used, axis)
		}
	}
	return used
}

// Invocations returns the size of a workgroup.
func (g Grid) Invocations() int { return int(g.Workgroup[0] * g.Workgroup[1] * g.Workgroup[2]) }

// FormatGroups spells counts as --groups takes them, without the ones at the end.
func FormatGroups(g [3]uint32) string {
	return strings.TrimSuffix(strings.TrimSuffix(fmt.Sprintf("%d,%d,%d", g[0], g[1], g[2]), ",1"), ",1")
}

func divideUp(n, by int) int { return (n + by - 1) / by }

// fit enlarges the size of seeded data to whole workgroups, and to two at least, so
// that a shader with no bounds check stays inside it.
func (g Grid) fit(size []int) {
	for axis := range size {
		step := int(g.Workgroup[axis])
		if len(size) == 1 {
			step = g.Invocations()
		}
		groups := divideUp(size[axis], step)
		if axis == g.usedAxes()[0] {
			groups = max(groups, 2)
		}
		size[axis] = groups * step
	}
}

// CoveringGroups returns workgroups that give an invocation to each element of the
// largest array or image. A grid that is spread gets at least two.
func (s *Set) CoveringGroups(g Grid) [3]uint32 {
	groups, used := [3]uint32{1, 1, 1}, g.usedAxes()
	if len(used) == 0 {
		return groups
	}
	extent := s.largestExtent(len(used) > 1)
	isFlat := len(used) == 1 || extent[1]*extent[2] == 1
	// Of flat data nothing tells the width, so it is taken for a square or a cube.
	left := divideUp(extent[0]*extent[1]*extent[2], g.Invocations())
	side := int(math.Round(math.Pow(float64(extent[0]), 1/float64(len(used)))))
	if given := s.givenSide(int(g.Workgroup[used[0]]), side); isFlat && len(used) > 1 && given > 0 {
		side, left = given, divideUp(int(math.Pow(float64(given), float64(len(used)))), g.Invocations())
	}
	for i, axis := range used {
		n := divideUp(extent[axis], int(g.Workgroup[axis]))
		if isFlat && i == len(used)-1 {
			n = left
		} else if isFlat {
			n = divideUp(side, int(g.Workgroup[axis]))
		}
		groups[axis] = uint32(max(n, 1))
		left = divideUp(left, int(groups[axis]))
	}
	if groups == [3]uint32{1, 1, 1} {
		groups[used[0]] = 2
	}
	return groups
}

// givenSide looks among the parameters for the side of a matrix that fills only a
// part of its buffer: the largest integer, up to a limit, that is several whole
// workgroups. A shader that has no bounds check would race with itself past that.
func (s *Set) givenSide(workgroup, limit int) (side int) {
	for _, v := range s.values {
		if kind := v.resource.Kind; v.from != nil || kind != lockstep.UniformBuffer && kind != lockstep.PushConstants {
			continue
		}
		for i := range v.form.tree().Scalars {
			x := v.at(i)
			if n := int(x.bits); x.typ.Kind != lockstep.KindFloat && n > workgroup && n <= limit && n%workgroup == 0 {
				side = max(side, n)
			}
		}
	}
	return side
}

// largestExtent can prefer data that has a shape, and then that which is written:
// a grid of several axes mostly follows its output.
func (s *Set) largestExtent(preferShaped bool) [3]int {
	largest, best := [3]int{1, 1, 1}, []int{0, 0, 0}
	for _, v := range s.values {
		if s.spare[v.descriptor] {
			continue
		}
		e := v.extent()
		rank := []int{0, 0, e[0] * e[1] * e[2]}
		if preferShaped && e[1]*e[2] > 1 {
			if rank[0] = 1; v.Writable {
				rank[1] = 1
			}
		}
		if slices.Compare(rank, best) > 0 {
			largest, best = e, rank
		}
	}
	return largest
}

// extent returns the elements or texels along x, y and z.
func (v *Value) extent() [3]int {
	switch f := v.form.(type) {
	case *picture:
		if f.Height == 1 {
			return [3]int{int(f.Width), int(f.Layers), int(f.Depth)}
		}
		return [3]int{int(f.Width), int(f.Height), int(f.Depth * f.Layers)}
	case *block:
		last := f.typ
		for len(last.Fields) > 0 {
			last = last.Fields[len(last.Fields)-1].Type
		}
		if len(v.shape) > 1 && v.shape[0]*v.shape[1] == last.Len {
			return [3]int{v.shape[1], v.shape[0], 1}
		}
		// An array in a uniform block or the push constants is a table, not the work.
		if last.Len > 4 && (v.Writable || v.from != nil || v.resource.Kind == lockstep.StorageBuffer) {
			return [3]int{last.Len, 1, 1}
		}
	}
	return [3]int{1, 1, 1}
}
