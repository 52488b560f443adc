package opt

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/ir"
)

// forward replaces a plain load of words by the values that an earlier load
// read from that address, or that an earlier store wrote there. It assumes SSA
// and a program without data races, so that only the invocation's own stores
// change memory between one barrier, fence or observed access and the next. A
// store must be InBounds, since one that is dropped reads back as zero.
//
//	store 1, v1, 0, v2 workgroup stride=4 flags=inbounds
//	store 1, v1, 0, v3 workgroup stride=4 disp=4 flags=inbounds
//	v4 = load 1, v1, 0 workgroup stride=4                          (v4 is v2)
func forward(e *editor) {
	f := forwarder{editor: e, known: map[word]content{}}
	f.summarise(e.F.Body)
	e.F.Body = f.body(e.F.Body)
}

type forwarder struct {
	*editor
	clock   int32
	known   map[word]content
	classes [numClasses]history
}

// Accesses in different classes never overlap.
const (
	bufferClass    = iota
	invariantClass // forgotten at barriers, where a reload is cheaper than saving each lane
	constantClass  // invariant and at a constant address, so never forgotten
	regionClasses  // Workgroup and Private regions share the rest
	numClasses     = 64

	synchronising uint64 = (1<<numClasses - 1) &^ (1 << constantClass)
)

// A base is an address without its displacement.
type base struct {
	region, index, offset ir.Value
	stride                uint32
}

type word struct {
	base
	disp uint32
}

// A content is what a word held at some time. It is in scope while its source is on the stack.
type content struct {
	source   *ir.Instr
	position int32
	time     int32
	value    ir.Value
}

// A history has the times of the last write to a class, and of the last that was not to whole words from base.
type history struct {
	base           base
	write, foreign int32
}

// class returns that of an access, unless it could be in several.
func (f *forwarder) class(in *ir.Instr) (int, bool) {
	if in.Access.Space != ir.Buffer {
		id, ok := f.F.Constant(in.Args[ir.ArgRegion])
		return regionClass(id), ok
	}
	if in.Op != ir.OpLoad || in.Access.Flags&ir.Invariant == 0 {
		return bufferClass, true
	}
	if _, ok := f.constantAddress(in); ok {
		return constantClass, true
	}
	return invariantClass, true
}

func regionClass(id uint64) int { return regionClasses + int(id%(numClasses-regionClasses)) }

// writes returns the set of classes that may hold other values after in.
func (f *forwarder) writes(in *ir.Instr) uint64 {
	switch {
	case in.Op == ir.OpReset:
		return 1 << regionClass(in.Imm)
	case in.Access == nil, in.Op == ir.OpLoad && !in.Access.Observed():
		return 0
	case in.Op == ir.OpStore && !in.Access.Observed():
		if class, ok := f.class(in); ok {
			return 1 << class
		}
	}
	return synchronising
}

// summarise returns what body writes, and leaves the same in the Imm of each construct.
func (f *forwarder) summarise(body []*ir.Instr) (classes uint64) {
	for _, in := range body {
		if in.Op.IsConstruct() {
			in.Imm = f.summarise(in.Body) | f.summarise(in.Else)
			classes |= in.Imm
		}
		classes |= f.writes(in)
	}
	return classes
}

func (f *forwarder) clobber(classes uint64) {
	f.clock++
	for ; classes != 0; classes &= classes - 1 {
		f.classes[bits.TrailingZeros64(classes)] = history{write: f.clock, foreign: f.clock}
	}
}

func (f *forwarder) body(body []*ir.Instr) []*ir.Instr {
	bottom := len(f.Body)
	for _, in := range body {
		f.visit(in)
		switch {
		case in.Op.IsConstruct():
			if in.Op == ir.OpLoop {
				f.clobber(in.Imm)
			}
			in.Body, in.Else = f.body(in.Body), f.body(in.Else)
		case !f.plainWords(in):
			f.clobber(f.writes(in))
		case in.Op == ir.OpStore:
			f.store(in)
		case f.load(in):
			continue
		}
		f.Body = append(f.Body, in)
	}
	return f.cut(bottom, body)
}

func (f *forwarder) plainWords(in *ir.Instr) bool {
	if !in.Op.IsAccess() || in.Access.Observed() || in.Access.Size != 4 || in.Access.Disp%4 != 0 || in.Access.Disp > ir.MaxRegionSize {
		return false
	}
	_, ok := f.class(in)
	return ok
}

func wordOf(in *ir.Instr, element int) word {
	b := base{in.Args[ir.ArgRegion], in.Args[ir.ArgIndex], in.Args[ir.ArgOffset], in.Access.Stride}
	return word{b, in.Access.Disp + 4*uint32(element)}
}

func (f *forwarder) remember(in *ir.Instr, values []ir.Value) {
	for i, v := range values {
		f.known[wordOf(in, i)] = content{in, int32(len(f.Body)), f.clock, v}
	}
}

func (f *forwarder) store(in *ir.Instr) {
	class, _ := f.class(in)
	h := &f.classes[class]
	if b := wordOf(in, 0).base; b != h.base {
		h.base, h.foreign = b, h.write
	}
	f.clock++
	h.write = f.clock
	if in.Access.Flags&ir.InBounds != 0 {
		f.remember(in, in.Args[ir.ArgData:])
		return
	}
	for i := range elements(in) {
		delete(f.known, wordOf(in, i))
	}
}

// load reports whether it could replace every result of in.
func (f *forwarder) load(in *ir.Instr) bool {
	class, _ := f.class(in)
	h := &f.classes[class]
	since := h.write
	if wordOf(in, 0).base == h.base {
		since = h.foreign
	}
	var values [4]ir.Value
	for i := range in.Results {
		c, ok := f.known[wordOf(in, i)]
		if !ok || c.time < since || int(c.position) >= len(f.Body) || f.Body[c.position] != c.source {
			f.remember(in, in.Results)
			return false
		}
		values[i] = c.value
	}
	for i, v := range in.Results {
		f.replace(v, values[i])
	}
	return true
}
