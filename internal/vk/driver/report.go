package driver

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/interval"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/vk/journal"
)

// origin tells where the queue stands, in the application's words.
func (q *Queue) origin(p *Pipeline, number uint64) journal.Origin {
	return journal.Origin{Dispatch: number, Pipeline: cmp.Or(p.debugName(), p.module.debugName()), Labels: q.openLabels()}
}

func (q *Queue) openLabels() []string {
	return slices.DeleteFunc(slices.Concat(q.current.labels, q.commandLabels), func(label string) bool { return label == "" })
}

// keepInputs returns the inputs of the dispatch that is about to run, or nil if it will not be captured.
func (q *Queue) keepInputs(p *Pipeline, number uint64) *data.Saved {
	d := q.device
	if d.journal.Capture == "" || !d.journal.MayCapture(q.origin(p, number), p.module.fileName()) {
		return nil
	}
	inputs := data.Save(p.program.Interface(), p.options, &q.dispatch, d.addressed.reach)
	if timeout := d.journal.Timeout; timeout != 0 {
		inputs.Flags = append(inputs.Flags, []string{"--timeout", fmt.Sprint(timeout)})
	}
	return inputs
}

// report records the findings of a dispatch, and saves its inputs if they are wanted.
// Even without a check there may be some, such as a barrier that ended it early.
func (q *Queue) report(p *Pipeline, number uint64, found []diag.Diagnostic, inputs *data.Saved) {
	if len(found) == 0 && inputs == nil {
		return
	}
	j, origin := q.device.journal, q.origin(p, number)
	findings := j.Judge(p.module.place(found))
	if inputs != nil && j.ShouldCapture(findings) {
		origin.Capture = j.Save(origin, p.module.code, inputs)
	}
	j.Record(origin, findings)
}

// place names the module in lines whose file has no name, as wgpu leaves it without a label.
func (m *ShaderModule) place(findings []diag.Diagnostic) []diag.Diagnostic {
	for i := range findings {
		m.nameFile(&findings[i].Note)
		for j := range findings[i].Related {
			m.nameFile(&findings[i].Related[j])
		}
	}
	return findings
}

func (m *ShaderModule) nameFile(n *diag.Note) {
	if n.File == "" && n.Line > 0 {
		n.File = m.fileName()
	}
}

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
