package explore

import (
	"fmt"
	"math/rand/v2"

	"github.com/lockstep/lockstep"
)

const (
	// orders is how many are tried. Each is compiled.
	orders = 16
	// patience is how many trials in a row may have run before, until there are taken to be no others.
	patience = 2000
)

// subgroupSizes are those that common GPUs have, besides the default.
var subgroupSizes = []int{64, 16, 8}

// mutate varies the trials that have run something new, until the deadline. Only
// the seed and their outcomes decide what comes next, so a longer search extends a shorter.
func (s *searcher) mutate() {
	random, counts := rand.New(rand.NewPCG(s.Request.Seed, 0)), s.counts()
	// The checker's verdict depends on the order only by way of atomics.
	reorders := len(s.flow.atomic) > 0 && s.Options.Order == 0
	if reorders && !s.isLate() {
		reversed := s.first.clone()
		reversed.order = 1
		s.try(reversed)
	}
	for _, size := range subgroupSizes {
		if t := s.first.trial; s.OtherSizes && s.flow.seesSubgroups && !s.isLate() {
			t.subgroupSize = size
			s.try(t)
		}
	}
	for stale := 0; stale < patience && !s.isLate(); stale++ {
		t := s.corpus[max(random.IntN(len(s.corpus)), random.IntN(len(s.corpus)))].clone()
		for changes := 1 + random.IntN(1+random.IntN(4)); changes > 0 && len(s.inputs) > 0; changes-- {
			i := random.IntN(len(s.inputs))
			if !s.inputs[i].IsScalar() { // they steer less
				i = random.IntN(len(s.inputs))
			}
			t.values[i] = s.draw(random, i, counts)
		}
		if reorders && random.IntN(4) == 0 {
			t.order = random.Uint64N(orders)
		}
		before := s.trials
		if s.try(t); s.trials > before {
			stale = 0
		}
	}
}

// draw returns a value for an input.
func (s *searcher) draw(random *rand.Rand, i int, counts []int) string {
	in := &s.inputs[i]
	t := in.Type
	for t != nil && !t.IsScalar() && t.Kind != lockstep.KindStruct {
		t = t.Elem
	}
	constants := s.flow.integers
	if t != nil && t.Kind == lockstep.KindFloat {
		constants = s.flow.floats
	}
	var value string
	switch n := random.IntN(8); {
	case n < 4 && len(constants) > 0:
		value = pick(random, constants)
	case n < 6:
		value = fmt.Sprint(random.IntN(4))
	case n == 6:
		value = fmt.Sprint(pick(random, counts) * (1 + random.IntN(4)))
	default:
		value = fmt.Sprint(random.IntN(pick(random, counts) + 1))
	}
	switch {
	case !in.IsScalar():
		return pick(random, []string{"", "zeros", "iota", "fill:" + value, "fill:" + value, "random,min=0,max=" + value, "random,min=0,max=" + value})
	case t.Kind == lockstep.KindBool:
		return number(in, random.IntN(2))
	}
	return value
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }
