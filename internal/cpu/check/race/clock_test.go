package race

import (
	"math/rand/v2"
	"testing"
)

func TestJoinsKnowWhatEitherDid(t *testing.T) {
	const groups, lanes = 700, 3
	type model struct {
		*clock
		times [groups][lanes]uint32
	}
	r, unions := rand.New(rand.NewPCG(1, 8)), 0
	pool := make([]model, 12)
	for range 3000 {
		m, other := &pool[r.IntN(len(pool))], pool[r.IntN(len(pool))]
		if r.IntN(2) == 0 {
			*m = model{}
			first, end, gaps := r.IntN(groups/2), groups-r.IntN(groups/2), r.IntN(3)
			for group, lane, time := first, r.Uint32N(lanes), 1+r.Uint32N(4); group < end; group += 1 + r.IntN(gaps+1) {
				m.clock, m.times[group][lane] = m.join(newClock(invocations{uint64(group), lane, lane + 1}, time)), time
			}
		} else {
			m.clock = m.join(other.clock)
			for i := range groups * lanes {
				m.times[i/lanes][i%lanes] = max(m.times[i/lanes][i%lanes], other.times[i/lanes][i%lanes])
			}
		}
		if m.clock != nil && m.parts > 0 {
			unions++
		}
		for range 1 << r.IntN(10) {
			group, lane, time := r.IntN(groups), r.Uint32N(lanes), r.Uint32N(5)
			if known := m.unknown(invocations{uint64(group), lane, lane + 1}, time) > lane; known != (time < m.times[group][lane]) {
				t.Fatalf("workgroup %d, lane %d: time %d is known: %v, want all before %d", group, lane, time, known, m.times[group][lane])
			}
		}
	}
	if unions < 100 {
		t.Errorf("only %d unions", unions)
	}
}
