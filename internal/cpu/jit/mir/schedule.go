package mir

import (
	"cmp"
	"slices"
)

// Schedule reorders each run of straight-line code that needs more than the given
// number of vector registers. No access passes a store, nor a load unless loadsCommute is set.
//
// Shaders unpack all their operands before they use any, and the parts of a wave
// take turns instruction by instruction. That hides latency while it fits, and else
// spills. So an instruction with one vector operand is first put off until its
// result is needed. If that is not enough, independent computations, such as the
// parts, go one after another, and the processor is left to overlap them.
func (c *Code) Schedule(registers int, loadsCommute bool) {
	s := scheduler{Code: c, registers: registers, loadsCommute: loadsCommute}
	start := 0
	for i := range c.Instrs {
		in := &c.Instrs[i]
		computes := in.Dst != 0 && in.Mode&Keep == 0 && c.Plain(in.Dst) && in.Op != OpMove
		stores := in.Dst == 0 && in.Label == 0 && in.Mem.Kind != NoMem
		if computes || stores || c.prefetches(in) {
			continue
		}
		if i-start > registers {
			s.schedule(c.Instrs[start:i])
		}
		start = i + 1
	}
}

// prefetches reports whether in came from Builder.Once.
func (c *Code) prefetches(in *Instr) bool {
	return in.Mode&Keep != 0 && in.Dst != 0 && in.Src == [4]Reg{} && c.reads[in.Dst] == 0
}

type scheduler struct {
	*Code
	registers    int
	loadsCommute bool
	uses         []int32 // of each register, in the whole code
	homed        []bool  // it may stay in memory that a later store changes, and be read there at each use
	position     []int32 // of each register's definition in the run, plus one

	run     []Instr
	tasks   []task
	ordered []int32
}

// task is an instruction of the run.
type task struct {
	operands      [6]int32 // the tasks that it reads, plus one
	weight        int32    // 1 if its result needs a vector register
	readers       int32    // in the run
	unread        int32
	set           int32 // a task of the same computation, in a forest of disjoint sets
	after         int32 // if it accesses memory: the last store before it, plus one
	loads, stores bool
	lazy          bool
	done          bool
}

func (s *scheduler) schedule(run []Instr) {
	s.describe(run)
	order := make([]int32, len(run))
	for i := range order {
		order[i] = int32(i)
	}
	best, least := order, s.pressure(order)
	for _, apart := range []bool{false, true} {
		if least <= s.registers {
			break
		}
		if apart {
			slices.SortStableFunc(order, func(i, j int32) int { return cmp.Compare(s.find(i), s.find(j)) })
		}
		if demanded := s.onDemand(order); s.pressure(demanded) <= max(s.registers, least*7/8) {
			best, least = demanded, s.pressure(demanded)
		}
		order = slices.Clone(order)
	}
	before := slices.Clone(run)
	for at, i := range best {
		run[at] = before[i]
	}
}

func (s *scheduler) describe(run []Instr) {
	if s.uses == nil {
		s.uses, s.position = make([]int32, s.regs.len), make([]int32, s.regs.len)
		s.homed = make([]bool, s.regs.len)
		for i := range s.Instrs {
			if in := &s.Instrs[i]; in.Op == OpFixed {
				s.homed[in.Dst] = in.Mem.Kind != Pool
			}
			for _, r := range s.Instrs[i].reads() {
				s.uses[r]++
			}
		}
	}
	s.run, s.tasks = run, append(s.tasks[:0], make([]task, len(run))...)
	var lastStore int32
	for i := range run {
		in, t, vectors := &run[i], &s.tasks[i], 0
		t.set = int32(i)
		if s.accesses(in) {
			t.after, t.loads = lastStore, in.Dst != 0 && s.loadsCommute
			if t.stores = !t.loads; t.stores {
				lastStore = int32(i + 1)
			}
		}
		if in.Dst != 0 && s.Class(in.Dst) == Vector && in.Op != OpFixed {
			t.weight = 1
		}
		for k, r := range in.reads() {
			if t.operands[k] = s.position[r]; t.operands[k] == 0 {
				continue
			}
			from := t.operands[k] - 1
			if s.tasks[from].readers++; s.Class(r) != Scalar && run[from].Op != OpFixed {
				vectors++
				x, y := s.find(from), s.find(int32(i))
				s.tasks[max(x, y)].set = min(x, y)
			}
		}
		if t.lazy = vectors <= 1; in.Dst != 0 {
			s.position[in.Dst] = int32(i + 1)
		}
	}
	for i := range run {
		s.position[run[i].Dst] = 0
	}
}

// accesses reports whether in may touch memory other than constants.
func (s *scheduler) accesses(in *Instr) bool {
	reads := in.reads()
	return !s.prefetches(in) && (in.Mem.Kind != NoMem && in.Mem.Kind != Pool || slices.ContainsFunc(reads[:], func(r Reg) bool { return s.homed[r] }))
}

// find returns the first task of i's computation.
func (s *scheduler) find(i int32) int32 {
	for s.tasks[i].set != i {
		s.tasks[i].set = s.tasks[s.tasks[i].set].set
		i = s.tasks[i].set
	}
	return i
}

// onDemand returns order, with each lazy task just before the first that reads it.
func (s *scheduler) onDemand(order []int32) []int32 {
	s.ordered = make([]int32, 0, len(order))
	for i := range s.tasks {
		s.tasks[i].done = false
	}
	for _, i := range order {
		if t := &s.tasks[i]; !t.lazy || t.readers == 0 {
			s.demand(i)
		}
	}
	return s.ordered
}

func (s *scheduler) demand(i int32) {
	t := &s.tasks[i]
	if t.done {
		return
	}
	if t.done = true; t.after != 0 {
		s.demand(t.after - 1)
	}
	for j := t.after; t.stores && j < i; j++ {
		if s.tasks[j].loads {
			s.demand(j)
		}
	}
	for _, operand := range t.operands {
		if operand != 0 {
			s.demand(operand - 1)
		}
	}
	s.ordered = append(s.ordered, i)
}

// pressure returns the most vectors of the run that are live at once in the given order.
func (s *scheduler) pressure(order []int32) int {
	var live, most int32
	for _, i := range order {
		t := &s.tasks[i]
		for _, operand := range t.operands {
			if operand == 0 {
				continue
			}
			from := &s.tasks[operand-1]
			if from.unread--; from.unread == 0 {
				live -= from.weight
			}
		}
		t.unread, live = s.uses[s.run[i].Dst], live+t.weight
		most = max(most, live)
	}
	return int(most)
}
