package check

import (
	"context"
	"sync/atomic"
	"unsafe"

	"github.com/lockstep/lockstep/internal/cpu/check/instrument"
	"github.com/lockstep/lockstep/internal/cpu/engine"
)

// After a run, the cells that it has used are summed and then cleared. That takes a
// good part of the time of a simple kernel, so the run's threads share it, as a
// dispatch with a workgroup for each page.

// sweepBatch is how many pages are worth a thread.
const sweepBatch = 16

// sweeps is an arena's state for that.
type sweeps struct {
	pool  engine.Pool
	job   engine.Job
	visit func(page) uint32
	total atomic.Uint32
}

// sweep returns the sum of what visit gives for each dirty page.
func (a *arena) sweep(run *engine.Job, visit func(page) uint32) uint32 {
	a.visit = visit
	a.total.Store(0)
	a.job = engine.Job{Groups: [3]uint32{uint32(len(a.dirty)), 1, 1}, Workers: run.Workers, Threads: min(run.Threads, 1+len(a.dirty)/sweepBatch)}
	_, _ = a.pool.Run(context.Background(), &a.job) // which nothing can stop
	a.job.Workers = nil
	return a.total.Load()
}

// sweeper is the engine.Worker of a sweep.
type sweeper struct {
	*arena
	faults engine.Faults
}

func (s *sweeper) Begin(*engine.Job, *atomic.Uint32) {}
func (s *sweeper) End() *engine.Faults               { return &s.faults }

func (s *sweeper) Run(first, end uint64) {
	var sum uint32
	for _, p := range s.dirty[first:end] {
		sum += s.visit(p)
	}
	s.total.Add(sum)
}

// sumFlags returns what a page adds to the checksum.
func sumFlags(p page) uint32 {
	s := &p.memory.shadow
	if !s.summed {
		return 0
	}
	const mask = instrument.FlagMask<<32 | instrument.FlagMask
	cells, sum := s.cellsOf(s.planes[0], p.number), uint64(0)
	for ; len(cells) >= 8; cells = cells[8:] {
		pairs := (*[4]uint64)(unsafe.Pointer(&cells[0]))
		sum += pairs[0]&mask + pairs[1]&mask + pairs[2]&mask + pairs[3]&mask
	}
	for _, c := range cells {
		sum += uint64(c & instrument.FlagMask)
	}
	return uint32(sum) + uint32(sum>>32)
}

func clearCells(p page) uint32 {
	s := &p.memory.shadow
	s.pages[p.number] = 0
	for _, plane := range s.planes {
		clear(s.cellsOf(plane, p.number))
	}
	return 0
}
