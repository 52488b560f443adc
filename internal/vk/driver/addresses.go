package driver

import (
	"maps"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/internal/base/interval"
	"github.com/lockstep/lockstep/internal/cpu/engine"
)

// This file keeps what is known of the buffers behind device addresses.

// addressedBuffers is the live buffers whose device addresses the application has asked for.
type addressedBuffers struct {
	mu        sync.Mutex
	addresses map[*Buffer]uint64
}

func (a *addressedBuffers) add(b *Buffer, address uint64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.addresses == nil {
		a.addresses = map[*Buffer]uint64{}
	}
	a.addresses[b] = address
}

func (a *addressedBuffers) remove(b *Buffer) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.addresses, b)
}

// reach returns the bytes from an address to the end of the longest buffer that holds it.
func (a *addressedBuffers) reach(address uint64) (bytes []byte) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for b, start := range a.addresses {
		if offset := address - start; offset < uint64(b.size) && b.size-int(offset) > len(bytes) && b.hasMemory() {
			bytes = b.memory.Bytes()[b.offset:][offset:b.size]
		}
	}
	return bytes
}

// nameMemory is for findings through device addresses, which know only the memory and an offset.
func nameMemory(named anyObject) {
	switch o := named.(type) {
	case *Memory:
		o.SetName(o.debugName())
	case *Buffer:
		if o.hasMemory() {
			o.memory.allocation.Parts.Add(engine.Part{Name: o.debugName(), Start: o.offset, End: o.offset + o.size})
		}
	}
}

// liveBuffers is those that are bound to one memory, which are all that an address may reach.
type liveBuffers struct {
	mu      sync.Mutex
	ranges  map[*Buffer]interval.Range
	covered interval.Set // nil after a change
}

func (l *liveBuffers) add(b *Buffer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.covered = nil; l.ranges == nil {
		l.ranges = map[*Buffer]interval.Range{}
	}
	l.ranges[b] = interval.Range{Start: b.offset, End: b.offset + b.size}
}

func (l *liveBuffers) remove(b *Buffer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.covered = nil
	delete(l.ranges, b)
}

func (l *liveBuffers) bytes() interval.Set {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.covered == nil {
		l.covered = interval.Merge(slices.Collect(maps.Values(l.ranges)))
	}
	return l.covered
}
