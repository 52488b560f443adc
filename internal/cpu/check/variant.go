package check

import (
	"errors"
	"io"
	"math/bits"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/check/instrument"
	"github.com/lockstep/lockstep/internal/cpu/check/race"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

// tuning is what a kernel has been found to need of its instrumentation. It starts
// as the cheapest, and false alarms refine it.
type tuning struct {
	traced    []bool // by region, as instrument.Options.Memories
	propagate bool
	unaligned bool // so that each byte needs a cell
	// writesInputs says that an address has been seen to write what a binding only reads.
	writesInputs bool
	patience     uint32
	arenaRoom    int // for the shadows that the code finds through the directory
}

func firstTuning(f *ir.Func) tuning {
	return tuning{traced: make([]bool, len(f.Regions)), patience: 1 << 16, arenaRoom: 64 << 20}
}

// set makes t a copy that shares nothing.
func (t *tuning) set(to tuning) {
	traced := append(t.traced[:0], to.traced...)
	*t = to
	t.traced = traced
}

// variant is the instrumented code for some options. It has no kernel if there can be none.
type variant struct {
	options instrument.Options
	*instrument.Kernel
	code engine.Kernel
}

// mostVariants bounds the code that a kernel keeps.
const mostVariants = 16

// chooseOptions sets d.wanted to what the dispatch's memories and its tuning call for.
func (d *dispatch) chooseOptions() {
	regions, dynamic := len(d.f.Regions), d.usage.isDynamic()
	d.wanted = instrument.Options{
		Memories:  slices.Grow(d.wanted.Memories[:0], regions)[:regions],
		Regions:   regions,
		Propagate: d.tuning.propagate, Robustness: d.options.Robustness, Patience: d.tuning.patience,
		Huge: d.job.NumGroups() > instrument.MostInvocations>>instrument.InvocationBits(d.f),
	}
	if extra := len(d.memories.bindings) - regions; extra > 0 {
		d.wanted.Regions += 1 << bits.Len(uint(extra-1))
	}
	// Where an access can reach any buffer, all must be shadowed alike.
	common := d.usage.of[0]
	for _, mem := range d.memories.all {
		if (mem.Written || mem.owner != nil) && !mem.Local && !mem.unchecked {
			common = common.With(mem.Usage)
		}
	}
	d.markRecorded(d.tuning.traced)
	describe := func(u race.Usage, written, traced, tracked bool) instrument.Memory {
		m := instrument.Memory{Usage: u, Mode: instrument.Filtered, Marked: tracked && d.footprint.marked}
		if d.tuning.unaligned {
			m.Granule = 0
		}
		switch {
		case !written && !m.Marked:
			return instrument.Memory{}
		case !written:
			m.Mode = instrument.Unwritten
		case traced:
			m.Mode = instrument.Traced
		}
		return m
	}
	for id := range d.wanted.Memories {
		m := &d.wanted.Memories[id]
		switch mem := d.memories.bindings[id].memory; {
		case id == 0 && dynamic:
			*m = describe(common, common.Written, d.tuning.traced[0], true)
		case mem == nil || !d.usage.has(ir.RegionID(id)):
			*m = instrument.Memory{}
		case mem.unchecked:
			*m = describe(mem.Usage, true, false, false)
			m.Mode = instrument.Unchecked
		case dynamic && !mem.Local:
			*m = describe(common, mem.Written && !d.isPresumedInput(id), mem.Recorded, mem.Written || mem.owner != nil)
		default:
			*m = describe(mem.Usage, mem.Written, mem.Recorded, mem.owner != nil)
		}
	}
}

// isPresumedInput reports whether a region that is only read is left unfiltered, though an
// address could write it. That seldom happens, and the run's cells show if it does.
func (d *dispatch) isPresumedInput(id int) bool {
	u, b := &d.usage, d.memories.bindings[id]
	return u.isDynamic() && !d.tuning.writesInputs && u.has(ir.RegionID(id)) && !u.of[id].Written && b.isWritten() && !b.memory.Local
}

// hasWrittenInput reports whether the latest run has proved that wrong.
func (d *dispatch) hasWrittenInput() bool {
	for id, b := range d.memories.bindings[:len(d.f.Regions)] {
		if d.isPresumedInput(id) && d.arena.hasWritten(b.memory, b.offset, b.offset+uint64(len(d.job.Memory[id]))) {
			return true
		}
	}
	return false
}

// markRecorded has the race detector record the memories of some regions. Region zero stands for all buffers.
func (d *dispatch) markRecorded(regions []bool) {
	d.memories.recordsBuffers = regions[0]
	for _, mem := range d.memories.all {
		mem.Recorded = regions[0] && !mem.Local && mem.Written && !mem.unchecked
	}
	for id, wanted := range regions {
		if mem := d.memories.bindings[id].memory; wanted && mem != nil && mem.Written && !mem.unchecked {
			mem.Recorded = true
		}
	}
}

// findVariant returns the code for d.wanted.
func (d *dispatch) findVariant() (*variant, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	o := d.wanted
	i := slices.IndexFunc(d.variants, func(v *variant) bool { return v.options.Equal(&o) })
	if i < 0 {
		o.Memories = slices.Clone(o.Memories)
		start := time.Now()
		v, err := d.newVariant(o)
		d.kept.compiling = time.Since(start)
		if d.job.Compiling += d.kept.compiling; err != nil {
			return nil, err
		}
		i = min(len(d.variants), mostVariants-1)
		d.variants = append(d.variants[:i], v)
	}
	v := d.variants[i]
	copy(d.variants[1:], d.variants[:i])
	d.variants[0] = v
	return v, nil
}

func (k *Kernel) newVariant(o instrument.Options) (v *variant, err error) {
	v = &variant{options: o, Kernel: instrument.Run(k.f, k.model, o)}
	if v.Kernel == nil {
		return v, nil
	}
	v.code, err = k.options.Generate(v.Func, func() *ir.Func { return instrument.Run(k.f, k.model, o).Func })
	v.Func = v.WithoutBody()
	if e, ok := errors.AsType[*diag.Error](err); ok && e.Class == diag.Limit {
		return &variant{options: o}, nil // the shadows make it too large
	}
	return v, err
}

// Close frees machine code now rather than when it is collected. No dispatch may be running.
func (k *Kernel) Close() error {
	var errs []error
	for _, v := range k.variants {
		if closer, ok := v.code.(io.Closer); ok {
			errs = append(errs, closer.Close())
		}
	}
	k.variants = nil
	return errors.Join(errs...)
}
