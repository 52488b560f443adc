package lower

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/ir"
)

// trace is what the checker tests when a pointer is followed. Forming a pointer
// is never a fault.
type trace struct {
	name    string     // as in a Check's message
	indices []ir.Value // that name shows
	bounds  []bound
	stray   ir.Value  // holds if it was out of bounds before it became a variable pointer
	unknown bool      // it may be null, or an address of nothing
	block   *variable // the aliased workgroup block that it points into
	align   uint32    // that an address is promised to have

	array        string   // the name of what its last index that may stray is into
	runtimeArray *pointer // that it is in, if any
	runtimeIndex ir.Value
	sized        *pointer // the array with a length, of any number of dimensions, that it is an element of
}

// variable returns the name without the indices that only a fault can show.
func (t *trace) variable() string {
	name, _, _ := strings.Cut(t.name, "[{")
	return name
}

// bound is an index that must be less than a length.
type bound struct {
	index  ir.Value
	length int
	of     *trace
	last   bool // nothing was selected after it
	picks  bool // a descriptor from an array of them
}

func (l *lowerer) checksBounds() bool { return l.traces() && !l.options.Robust }

func (l *lowerer) newTrace(name string) *trace {
	if !l.traces() {
		return nil
	}
	return &trace{name: quoteBraces(name), stray: l.b.Bool(false)}
}

// quoteBraces keeps a name in a Check's message from being taken for a placeholder.
func quoteBraces(name string) string { return strings.ReplaceAll(name, "{", "{ ") }

func (l *lowerer) outside(b bound) ir.Value {
	return l.b.Op(ir.OpULe, l.b.U32(uint32(b.length)), b.index)
}

func (l *lowerer) traceStep(p *pointer, index ir.Value, length int) *trace {
	const mostShown, longestName = 3, 200
	from, t := p.trace, p.shape.Type
	to := *from
	i, known := l.f.Constant(index)
	to.bounds = slices.Clone(from.bounds)
	for k := range to.bounds {
		to.bounds[k].last = false
	}
	if length > 0 && l.checksBounds() && (!known || i >= uint64(length)) {
		to.bounds, to.array = append(to.bounds, bound{index, length, from, true, p.home == inDescriptors}), from.variable()
	}
	switch {
	case len(from.name) > longestName:
	case known:
		to.name = strings.TrimPrefix(from.name+quoteBraces(Selector(t, i)), ".")
	case len(from.indices) < mostShown:
		to.indices = append(slices.Clip(from.indices), index)
		to.name += fmt.Sprintf("[{%d:s}]", len(to.indices))
	default:
		to.name += "[…]"
	}
	return &to
}

// follow emits the checks of an access through p. It returns a pointer that
// needs no more, and a Bool that holds if p points into no region or, where
// accesses are confined, outside its array.
func (l *lowerer) follow(p *pointer) (checked *pointer, dangling ir.Value) {
	t, dangling := p.trace, l.b.Bool(false)
	if t == nil {
		return p, dangling
	}
	if t.block != nil {
		l.result.aliases[l.b.Site] = *t.block
	}
	for _, b := range t.bounds {
		check := outOfBounds(p.robustness(), fmt.Sprintf("index {0:s} is outside %s, whose length is %d", b.of.name, b.length))
		if b.picks {
			check.Robustness = 0
		}
		l.checkAs(check, l.outside(b), append([]ir.Value{b.index}, b.of.indices...)...)
	}
	l.checkAs(outOfBounds(p.robustness(), "a pointer is followed that was formed with an index outside its array"), t.stray)
	switch {
	case p.address != 0:
		dangling = l.checkAddress(p)
	case t.unknown:
		dangling = l.with(ir.OpEq, p.Region, 0)
		l.check(diag.InvalidPointer, dangling, "a null pointer is followed")
	}
	q := *p
	q.trace = nil
	if l.confines {
		if dangling = l.strayed(t); isBig(p.shape.Type) { // which is copied in loops that nothing guards
			q.Offset = l.b.Op(ir.OpSelect, dangling, l.b.U32(ir.MaxRegionSize), q.Offset)
		}
	}
	return &q, dangling
}

var danglingAddress = ir.Check{
	Kind: diag.InvalidPointer, Cause: ir.DanglingAddress,
	Message: "a device address is followed that is in no buffer: its high word is {0} and its low word {1}",
}

func (l *lowerer) checkAddress(p *pointer) (dangling ir.Value) {
	b := l.b
	low, high := b.Op(ir.OpLow, p.address), b.Op(ir.OpHigh, p.address)
	null, dangling := l.with(ir.OpEq, high, 0), l.with(ir.OpEq, l.addressedSize(p.Region), 0)
	l.check(diag.InvalidPointer, b.Op(ir.OpAnd, dangling, null), "a null device address is followed, at offset {0}", low)
	l.checkAs(danglingAddress, b.Op(ir.OpAnd, dangling, b.Not(null)), high, low)
	align := max(uint64(p.trace.align), 1)
	if p.shape.Type.Scalars == 1 {
		align = max(align, p.shape.Size)
	}
	if align > 1 {
		misaligned := b.Op(ir.OpAnd, b.Not(dangling), l.with(ir.OpNe, l.with(ir.OpAnd, low, align-1), 0))
		l.check(diag.InvalidPointer, misaligned, fmt.Sprintf("a device address is followed at offset {0} of its buffer, which is not a multiple of %d", align), low)
	}
	return dangling
}

// through returns what access gives for p. Where the checker has reported p as
// dangling, the access would only be reported again, and is left out.
func (l *lowerer) through(p *pointer, access func(p *pointer) []ir.Value) []ir.Value {
	p, dangling := l.follow(p)
	return l.unless(dangling, func() []ir.Value { return access(p) })
}

// unless returns what access gives, or zeros where skip holds.
func (l *lowerer) unless(skip ir.Value, access func() []ir.Value) []ir.Value {
	if l.is(skip, 0) {
		return access()
	}
	var results []ir.Value
	return l.b.Choose(l.b.Not(skip), func() []ir.Value {
		results = access()
		return results
	}, func() (zeros []ir.Value) {
		for _, v := range results {
			zeros = append(zeros, l.f.Const(l.f.Type(v), 0))
		}
		return zeros
	})
}
