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

// maxReuseDistance is how many instructions back the JIT takes a value in place
// of loading Workgroup or Private memory, which costs less than a spill.
const maxReuseDistance = 32

type forwarder struct {
	*editor
	clock   int32
	known   map[word]content
	classes [numClasses]history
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

func wordOf(in *ir.Instr, element int) word {
	return word{baseOf(in), in.Access.Disp + 4*uint32(element)}
}

func (f *forwarder) remember(in *ir.Instr, values []ir.Value) {
	for i, v := range values {
		f.known[wordOf(in, i)] = content{in, int32(len(f.Body)), f.clock, v}
	}
}

func (f *forwarder) store(in *ir.Instr) {
	class, _ := f.class(in)
	h := &f.classes[class]
	if b := baseOf(in); b != h.base {
		h.base, h.foreign = b, h.write
	}
	f.clock++
	h.write = f.clock
	if in.Access.Flags&ir.InBounds != 0 {
		f.remember(in, in.Args[ir.ArgData:])
		return
	}
	for i := range in.Elements() {
		delete(f.known, wordOf(in, i))
	}
}

// load reports whether it could replace every result of in.
func (f *forwarder) load(in *ir.Instr) bool {
	class, _ := f.class(in)
	h := &f.classes[class]
	since := h.write
	if baseOf(in) == h.base {
		since = h.foreign
	}
	var values [4]ir.Value
	for i := range in.Results {
		c, ok := f.known[wordOf(in, i)]
		distance := len(f.Body) - int(c.position)
		far := f.target == JIT && class >= regionClasses && distance > maxReuseDistance
		if !ok || c.time < since || far || distance <= 0 || f.Body[c.position] != c.source {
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
