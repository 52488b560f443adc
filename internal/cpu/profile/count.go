// Package profile counts, for each line of a kernel, what costs time on a GPU: idle
// lanes, bank conflicts, sectors of buffer and atomics that collide. docs/profile.md
// states the model. The kernel runs unoptimised on the interpreter, so that each
// access of the source is one that is counted.
package profile

import (
	"cmp"
	"context"
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/debug"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/lower"
)

// The memory of the model.
const (
	banks       = 32
	bankBytes   = 4
	sectorBytes = 32
)

// tally is what the subgroups did at one instruction.
type tally struct {
	subgroups, lanes uint64
	// units are passes through the banks, or sectors.
	units, idealUnits uint64
	collisions        uint64
	worst             sample
}

// sample is one subgroup at an instruction.
type sample struct {
	debug.Invocation // its first
	time             uint64
	lanes            []request // nil if there is no sample
	size             uint64    // of each request

	units, idealUnits, collisions uint64
}

// request is an active lane, with its region in the high word of its address.
type request struct {
	lane    uint32
	address uint64
}

// compareSamples puts the worst first, and of equals the earliest, so that threads make no difference.
func compareSamples(a, b *sample) int {
	return cmp.Or(
		cmp.Compare(b.units-b.idealUnits+b.collisions, a.units-a.idealUnits+a.collisions), cmp.Compare(b.units, a.units),
		cmp.Compare(len(a.lanes), len(b.lanes)), cmp.Compare(a.Group, b.Group), cmp.Compare(a.time, b.time))
}

func (t *tally) offer(s *sample) {
	if s.lanes != nil && (t.worst.lanes == nil || compareSamples(s, &t.worst) < 0) {
		lanes := append(t.worst.lanes[:0], s.lanes...)
		t.worst = *s
		t.worst.lanes = lanes
	}
}

func (t *tally) add(other *tally) {
	t.subgroups += other.subgroups
	t.lanes += other.lanes
	t.units += other.units
	t.idealUnits += other.idealUnits
	t.collisions += other.collisions
	t.offer(&other.worst)
}

// counter is the monitor of one thread.
type counter struct {
	*debug.Kernel
	tallies []tally // by probe
	ways    []uint64

	requests  []request
	addresses []uint64
}

// Run does the dispatch, and returns its profile.
func Run(ctx context.Context, t *debug.Target) (*Profile, error) {
	k, err := t.Load(lower.Statements)
	if err != nil {
		return nil, err
	}
	program := k.Instrument(func(in *ir.Instr) bool { return k.IsStatement(in) || isCounted(k, in) })
	newCounter := func() *counter {
		return &counter{Kernel: k, tallies: make([]tally, len(program.Watched)), ways: make([]uint64, len(program.Watched))}
	}
	var counters []*counter
	pool := engine.Pool{Batch: program.Batch(), NewWorker: func() engine.Worker {
		counters = append(counters, newCounter())
		return program.NewWorker(counters[len(counters)-1].count)
	}}
	faults, err := pool.Run(ctx, &k.Job)
	if err != nil {
		return nil, err
	}
	total := newCounter()
	for _, c := range counters {
		for i := range c.tallies {
			total.tallies[i].add(&c.tallies[i])
			total.ways[i] = max(total.ways[i], c.ways[i])
		}
	}
	p := newProfile(t, total, program.Watched)
	p.Findings = t.Explain(k, faults)
	return p, nil
}

// isCounted picks the accesses to buffers and workgroup memory. How texels lie is each GPU's
// secret, so of an image only atomics count.
func isCounted(k *debug.Kernel, in *ir.Instr) bool {
	if in.Op == ir.OpAtomic || in.Op.IsAccess() && in.Access.Class == ir.ClassImage {
		return in.Access.Class != 0 && isAtomic(k, in)
	}
	return in.Op.IsAccess() && in.Access.Class&(ir.ClassBuffer|ir.ClassWorkgroup) != 0
}

// isAtomic reports whether an access counts as an atomic. Of one that lockstep makes a loop, only the first load does.
func isAtomic(k *debug.Kernel, in *ir.Instr) bool { return in.Op == ir.OpAtomic != k.Retries(in) }

func (c *counter) count(e *debug.Event) {
	size, base := c.Func.SubgroupSize, uint32(e.Base())
	for lanes := e.Lanes(); len(lanes) > 0; {
		first := (base + lanes[0]) &^ (size - 1)
		n, _ := slices.BinarySearch(lanes, first+size-base)
		s := sample{Invocation: debug.Invocation{Group: e.Group, Index: first}, time: e.Time}
		t := &c.tallies[e.Probe]
		t.subgroups, t.lanes = t.subgroups+1, t.lanes+uint64(n)
		if e.Op.IsAccess() {
			c.measure(e, lanes[:n], &s)
		} else if t.worst.lanes == nil || n < len(t.worst.lanes) {
			for _, lane := range lanes[:n] {
				s.lanes = append(s.lanes, request{lane: base + lane - first})
			}
		}
		t.units, t.idealUnits, t.collisions = t.units+s.units, t.idealUnits+s.idealUnits, t.collisions+s.collisions
		c.ways[e.Probe] = max(c.ways[e.Probe], s.units)
		t.offer(&s)
		lanes = lanes[n:]
	}
}

// measure fills in a sample of the access by some lanes of one subgroup. Those out of bounds want nothing.
func (c *counter) measure(e *debug.Event, lanes []uint32, s *sample) {
	a := e.Access
	regions, indices, offsets := e.Vector(e.Args[ir.ArgRegion]), e.Vector(e.Args[ir.ArgIndex]), e.Vector(e.Args[ir.ArgOffset])
	s.size, c.requests, c.addresses = debug.Size(e.Instr), c.requests[:0], c.addresses[:0]
	var limit uint64
	for i, lane := range lanes {
		region := regions.At(lane)
		if i == 0 || regions.Lanes != nil {
			limit = uint64(len(e.Memory(a.Space, ir.RegionID(region))))
		}
		if at := a.Address(uint64(indices.At(lane)), uint64(offsets.At(lane))); at+s.size <= limit {
			at |= uint64(region) << 32
			c.requests, c.addresses = append(c.requests, request{uint32(e.Base()) + lane - s.Index, at}), append(c.addresses, at)
		}
	}
	if len(c.requests) == 0 {
		return
	}
	slices.Sort(c.addresses)
	distinct := slices.Compact(c.addresses)
	if s.lanes = c.requests; isAtomic(c.Kernel, e.Instr) {
		s.collisions = uint64(len(c.requests) - len(distinct))
	}
	switch a.Class {
	case ir.ClassWorkgroup:
		var wanted [banks]uint64
		words := eachUnit(distinct, s.size, bankBytes, func(word uint64) { wanted[word%banks]++ })
		s.units, s.idealUnits = slices.Max(wanted[:]), (words+banks-1)/banks
	case ir.ClassBuffer:
		s.units, s.idealUnits = eachUnit(distinct, s.size, sectorBytes, nil), (eachUnit(distinct, s.size, 1, nil)+sectorBytes-1)/sectorBytes
	}
}

// eachUnit counts the aligned units that requests of a size touch, and visits each once. Their addresses are sorted.
func eachUnit(addresses []uint64, size, unit uint64, visit func(index uint64)) (n uint64) {
	var next uint64
	for _, at := range addresses {
		first, end := max(at/unit, next), (at+size-1)/unit+1
		for i := first; visit != nil && i < end; i++ {
			visit(i)
		}
		n, next = n+end-first, end
	}
	return n
}
