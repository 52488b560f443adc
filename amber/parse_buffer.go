package amber

import (
	"math/bits"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/base/texel"
)

// dataType lays out the type that name stands for.
func (p *amberParser) dataType(name token, l layout) *element {
	if s, ok := p.structs.names[name.text]; ok {
		return s.layOut(l)
	}
	if t, ok := amberType(name.text); ok {
		return t.layOut(l)
	}
	e, ok := formatElement(name.text)
	if !ok {
		if _, depthStencil := texel.ParseFormat(name.text); depthStencil && name.text[0] == 'D' {
			p.unsupported(name, "combined depth and stencil formats are not supported")
		}
		p.fail(name, "unknown data type or format %v", name)
	}
	return e
}

func (p *amberParser) structure(opener token) {
	name := p.name("a name for the struct")
	stride := 0
	if p.accept("STRIDE") {
		stride = p.positive("a stride")
	}
	p.endStatement()
	s := structure{&element{name: name.text, align: 1}, &element{name: name.text, align: 16}}
	p.block(opener, func(t token) { p.member(s, t) })
	if len(s.std430.scalars) == 0 {
		p.fail(name, "the struct has no members")
	}
	if stride != 0 && stride < s.std430.extent {
		p.fail(name, "the members take %d bytes, which is more than the stride", s.std430.extent)
	}
	for _, e := range []*element{s.std430, s.std140} {
		if e.size = stride; stride < e.extent {
			e.size = roundUp(e.extent, e.align)
		}
		e.extent = e.size
	}
	if s.std140.size > limits.ScriptMemory {
		p.reserve(name, s.std140.size)
	}
	p.structs.define(p, name, s)
}

func (p *amberParser) member(s structure, typeName token) {
	name := p.name("a name for the member")
	offset, arrayStride, matrixStride := -1, 0, 0
	for !p.peek().endsStatement() {
		*[]*int{&offset, &arrayStride, &matrixStride}[p.choose("OFFSET", "ARRAY_STRIDE", "MATRIX_STRIDE")] = p.natural("a number of bytes")
	}
	for _, l := range []layout{{matrixStride: matrixStride}, {matrixStride: matrixStride, std140: true}} {
		member := p.dataType(typeName, l)
		if p.scalars += len(member.scalars); p.scalars > 2*limits.ScriptScalars {
			panic(bailout{p.errorf(diag.Limit, name, "the script's structs have more than the limit of %d scalars", limits.ScriptScalars)})
		}
		if !s.layOut(l).add(name.text, member, offset, max(member.extent, arrayStride)) && !l.std140 {
			p.fail(name, "the member overlaps the one before it")
		}
	}
}

func (p *amberParser) declareBuffer() *buffer {
	b := p.newBuffer(p.name("a name for the buffer"))
	p.buffers.define(p, b.name, b)
	return b
}

func (p *amberParser) buffer() {
	b := p.declareBuffer()
	if p.choose("DATA_TYPE", "FORMAT") == 1 {
		p.formatBuffer(b)
		return
	}
	typeName := p.name("a data type")
	b.element = p.dataType(typeName, layout{std140: !p.accept("STD430") && p.accept("STD140")})
	switch t := p.peek(); t.text {
	case "SIZE":
		p.next()
		b.size = p.reserve(t, p.natural("a number of items"), b.element.size)
		p.initializer(b)
	case "WIDTH":
		p.imageOptions(b)
	default:
		p.expect("DATA")
		p.setData(b, t, p.data(t, b.element))
	}
}

// formatBuffer parses a buffer that a file, a copy or a framebuffer gives its size.
func (p *amberParser) formatBuffer(b *buffer) {
	b.element = tight(p.dataType(p.name("a format"), layout{}))
	for !p.peek().endsStatement() {
		if t := p.next(); t.text == "FILE" {
			p.dataFile(b)
		} else if !p.imageCount(t, &b.image) {
			p.fail(t, "expected MIP_LEVELS, SAMPLES or FILE, found %v", t)
		}
	}
	if b.image.Width != 0 {
		p.shape(b, b.image.Width, b.image.Height, 1)
	}
}

// tight returns e without the padding of a vec3, which images do not have.
func tight(e *element) *element {
	packed := *e
	packed.size = e.extent
	return &packed
}

func (p *amberParser) image() { p.imageOptions(p.declareBuffer()) }

func (p *amberParser) imageOptions(b *buffer) {
	var extent [3]uint32
	dimensions := 1
	for !p.peek().endsStatement() && !isInitializer(p.peek().text) {
		switch t := p.next(); t.text {
		case "FORMAT", "DATA_TYPE":
			b.element = tight(p.dataType(p.name("a format"), layout{}))
		case "DIM_1D", "DIM_2D", "DIM_3D":
			dimensions = int(t.text[len("DIM_")] - '0')
		case "WIDTH":
			extent[0] = uint32(p.positive("a width"))
		case "HEIGHT":
			extent[1] = uint32(p.positive("a height"))
		case "DEPTH":
			extent[2] = uint32(p.positive("a depth"))
		default:
			if !p.imageCount(t, &b.image) {
				p.fail(t, "unknown option %v of an image", t)
			}
		}
	}
	if b.element == nil {
		p.fail(b.name, "the image needs a FORMAT or a DATA_TYPE")
	}
	for i, word := range []string{"WIDTH", "HEIGHT", "DEPTH"}[:dimensions] {
		if extent[i] == 0 {
			p.fail(b.name, "the image needs a %s", word)
		}
	}
	p.shape(b, extent[0], max(extent[1], 1), max(extent[2], 1))
	if !p.peek().endsStatement() {
		p.initializer(b)
	}
}

func (p *amberParser) imageCount(t token, l *texel.Layout) bool {
	switch t.text {
	case "MIP_LEVELS":
		l.Levels = uint32(p.integer("a number of levels", 1, texel.MaxLevels))
	case "SAMPLES":
		if l.Samples = uint32(p.integer("a number of samples", 1, 64)); bits.OnesCount32(l.Samples) != 1 {
			p.fail(t, "the number of samples must be a power of two")
		}
	default:
		return false
	}
	return true
}

// shape sizes b as an image, with all its levels and samples.
func (p *amberParser) shape(b *buffer, width, height, depth uint32) {
	b.image.Format, b.image.Width, b.image.Height, b.image.Depth = b.element.format, width, height, depth
	b.image, b.size = b.image.Normalized(), 0
	for level := range b.image.Levels {
		e := b.image.Extent(level)
		b.size += p.reserve(b.name, int(e[0]), int(e[1]), int(e[2]), int(b.image.Samples), b.element.size)
	}
}

func isInitializer(word string) bool {
	return word == "DATA" || word == "FILL" || word == "SERIES_FROM" || word == "FILE" || word == "UNSET"
}

func (p *amberParser) initializer(b *buffer) {
	t, e := p.peek(), b.element
	switch p.choose("FILL", "SERIES_FROM", "FILE", "DATA", "UNSET") {
	case 0:
		t := p.next()
		for _, s := range e.scalars {
			p.value(t, s)
		}
		b.fill = repeated(e, p.number(t))
	case 1:
		start := p.value(p.next(), e.scalars[0])
		p.expect("INC_BY")
		b.fill = series(e, start, p.value(p.next(), e.scalars[0]))
	case 2:
		p.dataFile(b)
	case 3:
		p.setData(b, t, p.data(t, e))
	case 4:
		b.fill, p.script.marked = lockstep.MarkUnset, true
	}
}

// repeated returns a function that sets all the scalars of a buffer to n.
func repeated(e *element, n number) func([]byte) {
	return func(data []byte) {
		if len(data) < e.size {
			return
		}
		for _, s := range e.scalars {
			s.store(data, s.encode(n))
		}
		for done := e.size; done < len(data); done *= 2 {
			copy(data[done:], data[:done])
		}
	}
}

// series returns a function that counts through the scalars of a buffer.
func series(e *element, start, step number) func([]byte) {
	return func(data []byte) {
		for n := start; len(data) >= e.size; data = data[e.size:] {
			for _, s := range e.scalars {
				s.store(data, s.encode(n))
				if step != (number{}) { // adding zero would lose the sign of -0.0
					n.float, n.bits = n.float+step.float, n.bits+step.bits
				}
			}
		}
	}
}

// data consumes values up to END or, without an opener, to the end of the text.
func (p *parser) data(opener token, e *element) (data []byte) {
	for count := 0; ; count++ {
		t := p.nextWord()
		if t.text == "" && opener.text != "" {
			p.fail(opener, "%s has no END", opener.text)
		}
		if t.text == "" || t.text == "END" {
			return data
		}
		if count%len(e.scalars) == 0 {
			data = append(data, make([]byte, p.reserve(t, e.size))...)
		}
		s := e.locate(count)
		s.store(data, s.encode(p.value(t, s)))
	}
}

// setData gives b its bytes. As in Amber they decide the size, except of an
// image, whose first level or whole chain of levels they must fill.
func (p *amberParser) setData(b *buffer, at token, data []byte) {
	b.fill = func(to []byte) { copy(to, data) }
	l := b.image
	if l.Width == 0 {
		b.size = len(data)
		return
	}
	if items := int(l.Width) * int(l.Height) * int(l.Depth); len(data) != b.size && len(data) != items*b.element.size {
		p.fail(at, "the image has %d texels, and the data is for %d", items, len(data)/b.element.size)
	}
}
