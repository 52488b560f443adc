package check

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/lockstep/lockstep/internal/cpu/engine"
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
				m.clock, m.times[group][lane] = m.join(newClock(new(tally), invocations{uint64(group), lane, lane + 1}, time)), time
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

// Each workgroup reads a word, and releases to its own choice of counters. The last acquires some and writes it.
func TestUnlikeCountersTakeLinearWork(t *testing.T) {
	work := func(groups uint32, acquired int, races bool) float64 {
		text := fmt.Sprintf(`
			vlast:bool = eq group.x, %d
			vchoice = mul group.x, 2654435761
			vleads:bool = eq local.index, 0
			if L0 vleads {
			vword = load 2, 0, 0 buffer flags=coherent
			`, groups-1)
		for c := range 16 {
			text += fmt.Sprintf(`
				vbit%[1]d = and vchoice, %[2]d
				vadds%[1]d:bool = %[3]s vbit%[1]d, 0
				if L1%[1]d vadds%[1]d {
					vold%[1]d = atomic add 1, %[1]d, 0, 1 buffer stride=4 flags=atomic scope=device semantics=release orders=buffer
				}`, c, 1<<(31-c/2), []string{"eq", "ne"}[c%2])
		}
		text += "\nif L2 vlast {\n"
		for c := range acquired {
			text += fmt.Sprintf("vgot%[1]d = load 1, %[1]d, 0 buffer stride=4 flags=atomic scope=device semantics=acquire orders=buffer\n", c*15%16)
		}
		f := parse(t, text+"store 2, 0, 0, 1 buffer flags=coherent\n}\n}")
		job := engine.Job{Groups: [3]uint32{groups, 1, 1}, Memory: [][]byte{nil, make([]byte, 64), make([]byte, 4)}}
		return float64(allocated(func() {
			if findings := mustCheck(t, f, job, Options{}); len(findings) > 0 != races {
				t.Errorf("%d workgroups, %d counters acquired: got %+v", groups, acquired, findings)
			}
		}))
	}
	work(1024, 2, true)
	if ratio := work(4096, 16, false) / work(1024, 16, false); ratio > 6 {
		t.Errorf("four times the workgroups allocate %.1f times as much", ratio)
	}
}
