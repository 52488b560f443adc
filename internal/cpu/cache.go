package cpu

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/ir/lower"
)

// mostVariants bounds the code that a pipeline keeps. The least recently used goes first.
const mostVariants = 256

// cache holds the variants of a pipeline.
type cache struct {
	mu      sync.Mutex
	entries map[string]*entry // by key
	clock   uint64
}

// entry is a variant, which may still be compiling.
type entry struct {
	variant *variant
	err     error
	ready   atomic.Bool // which says the same as done, to goroutines of any synctest bubble
	done    chan struct{}
	used    uint64 // the clock, when it was last looked up
}

// variant returns the code for s, and how long it took to get if it was not at hand.
// If ctx ends first, the compiler goes on for whoever asks next.
func (p *Pipeline) variant(ctx context.Context, s *specialization) (_ *variant, waited time.Duration, _ error) {
	s.encode()
	e, isNew := p.variants.lookUp(s.key)
	if e.ready.Load() {
		return e.variant, 0, e.err
	}
	start := time.Now()
	switch {
	case !isNew:
	case ctx.Done() == nil:
		e.compile(p, p.lowering(s))
	default:
		go e.compile(p, p.lowering(s))
	}
	select {
	case <-e.done:
		return e.variant, time.Since(start), e.err
	case <-ctx.Done():
		return nil, time.Since(start), context.Cause(ctx)
	}
}

func (e *entry) compile(p *Pipeline, how lower.Options) {
	defer close(e.done)
	defer e.ready.Store(true)
	defer diag.Recover(&e.err)
	e.variant, e.err = p.compile(how)
}

// lookUp returns the entry for a key. If it is new, the caller must compile it.
func (c *cache) lookUp(key []byte) (e *entry, isNew bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e = c.entries[string(key)]; e == nil {
		if c.entries == nil {
			c.entries = map[string]*entry{}
		}
		if len(c.entries) == mostVariants { // its code is freed when no dispatch has it
			delete(c.entries, slices.MinFunc(slices.Collect(maps.Keys(c.entries)), func(a, b string) int {
				return cmp.Compare(c.entries[a].used, c.entries[b].used)
			}))
		}
		e, isNew = &entry{done: make(chan struct{})}, true
		c.entries[string(key)] = e
	}
	c.clock++
	e.used = c.clock
	return e, isNew
}

func (c *cache) close() error {
	var errs []error
	for _, e := range c.entries {
		if e.ready.Load() && e.err == nil {
			errs = append(errs, e.variant.close())
		}
	}
	c.entries = nil
	return errors.Join(errs...)
}
