package amber

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/front/source"
)

// vkParser parses VkScript, as docs/vk_script.md of google/amber has it.
//
// The language comes from vkrunner, which has since added the commands push,
// ubo and layout. A script that uses one cannot have been written for Amber, so
// it gets vkrunner's meanings where the two differ: sizes count bytes, values
// are laid out as an array, and hexadecimal floats are bits.
type vkParser struct {
	parser
	vkrunner bool

	base     pipeline             // what the pipelines of all entry points share
	entries  map[string]*pipeline // that are dispatched
	entry    string
	declared map[*buffer]declaredSize

	pushLayout, uboLayout, ssboLayout layout
	tolerances                        tolerances
}

type declaredSize struct {
	at    token
	count int
}

// section is a heading in brackets, and a scanner of the lines under it.
type section struct {
	heading token
	body    scanner
}

func parseVkScript(base parser) {
	p := vkParser{parser: base, entries: map[string]*pipeline{}, declared: map[*buffer]declaredSize{}, uboLayout: layout{std140: true}}
	p.base.bindings = &bindings{slots: map[slot][]descriptor{}}
	var tests []scanner
	for _, s := range p.sections() {
		p.scanner = s.body
		switch words := strings.Fields(s.heading.text); {
		case s.heading.text == "comment":
		case s.heading.text == "require":
			p.statements(p.requirement)
		case s.heading.text == "test":
			tests = append(tests, s.body)
			p.vkrunner = p.vkrunner || usesVkrunner(s.body)
		case len(words) >= 2 && words[0] == "compute" && words[1] == "shader":
			p.shader(s.heading, strings.Join(words[2:], " "))
		case strings.Contains(s.heading.text, " shader") || s.heading.text == "vertex data" || s.heading.text == "indices":
			p.unsupported(s.heading, "graphics is not supported")
		default:
			p.fail(s.heading, "unknown section %v", s.heading)
		}
	}
	p.hexIsBits = p.vkrunner
	for _, p.scanner = range tests {
		p.statements(p.command)
	}
	if p.base.shader != nil && len(p.entries) == 0 {
		p.pipeline()
	}
	p.sizeBuffers()
}

func (p *vkParser) sections() (all []section) {
	for p.at < p.end {
		line := p.rawLine()
		text := strings.TrimLeft(line.text, blanks)
		if !isHeading(line.text) {
			if len(all) == 0 && text != "" && text[0] != '#' {
				p.fail(line, "expected a section such as [compute shader]")
			}
			continue
		}
		name, _, closed := strings.Cut(text[1:], "]")
		if !closed {
			p.fail(line, "the section's name has no ']'")
		}
		if len(all) > 0 {
			all[len(all)-1].body.end = int(line.offset)
		}
		all = append(all, section{token{name, line.line, line.offset + 1}, p.scanner})
	}
	return all
}

// isHeading tells a section from an attribute, such as [[unroll]] or [numthreads(1, 1, 1)].
func isHeading(line string) bool {
	name, _, _ := strings.Cut(line, "]")
	return strings.HasPrefix(name, "[") && !strings.ContainsAny(name[1:], "[(")
}

func usesVkrunner(test scanner) bool {
	for test.at < test.end {
		var words []string
		for word := range strings.FieldsSeq(test.rawLine().text) {
			if words = append(words, word); len(words) == 2 {
				break
			}
		}
		if len(words) > 1 && (words[0] == "push" || words[0] == "ubo" || words[1] == "layout" && words[0] == "ssbo") {
			return true
		}
	}
	return false
}

func (p *vkParser) statements(statement func(token)) {
	for t := p.nextWord(); t.text != ""; t = p.nextWord() {
		statement(t)
		p.endStatement()
	}
}

func (p *vkParser) requirement(t token) {
	switch t.text {
	case "fence_timeout":
		p.script.fenceTimeout = p.natural("milliseconds")
	case "subgroup_size":
		p.base.subgroup.size = p.integer("a size", 1, 128)
	case "vulkan":
		p.name("a version")
	case "framebuffer", "depthstencil":
		p.name("a format")
	case "fbsize":
		p.natural("a width")
		p.natural("a height")
	default:
		p.require(t)
	}
}

func (p *vkParser) shader(heading token, form string) {
	if p.base.shader != nil {
		p.unsupported(heading, "linking several compute shaders is not supported")
	}
	s := &shader{name: heading, Shader: source.Shader{File: p.file.name, Line: p.line, Text: p.text[p.at:p.end]}}
	switch form {
	case "":
		s.Language = source.GLSL
	case "spirv":
		s.Language = source.Assembly
	case "spirv hex", "binary":
		s.Language = source.Hex
	default:
		if s.Language = source.Language(strings.ToUpper(form)); !s.Language.Known() {
			p.fail(heading, "unknown shader language %q", form)
		}
	}
	p.base.name, p.base.shader = heading, s
}

// pipeline returns the pipeline of the current entry point.
func (p *vkParser) pipeline() *pipeline {
	if p.entries[p.entry] == nil {
		out := p.base
		out.entry = p.entry
		p.entries[p.entry] = &out
		p.script.pipelines = append(p.script.pipelines, &out)
	}
	return p.entries[p.entry]
}

func (p *vkParser) command(t token) {
	switch t.text {
	case "compute":
		if p.accept("entrypoint") {
			p.entry = p.name("an entry point").text
			return
		}
		if p.base.shader == nil {
			p.fail(t, "the script has no [compute shader]")
		}
		p.add(dispatch{t, p.pipeline(), p.groups()})
	case "ssbo":
		p.bufferCommand(lockstep.StorageBuffer, &p.ssboLayout)
	case "ubo":
		p.bufferCommand(lockstep.UniformBuffer, &p.uboLayout)
	case "uniform", "push":
		p.uniform(t)
	case "tolerance":
		p.tolerances = p.scanner.tolerances()
	case "probe":
		if !p.accept("ssbo") {
			p.unsupported(t, "graphics is not supported")
		}
		p.probe(t)
	case "draw", "clear", "relative", "patch", "vertex", "fragment", "geometry", "tessellation":
		p.unsupported(t, "graphics is not supported")
	default:
		p.fail(t, "unknown command %v", t)
	}
}

// layoutCommand parses the rest of a layout command, if this is one.
func (p *vkParser) layoutCommand(l *layout) bool {
	if !p.accept("layout") {
		return false
	}
	*l = layout{std140: l == &p.uboLayout}
	for !p.peek().endsStatement() {
		if word := p.choose("std430", "std140", "column_major", "row_major"); word < 2 {
			l.std140 = word == 1
		} else {
			l.rowMajor = word == 3
		}
	}
	return true
}

func (p *vkParser) bufferCommand(kind lockstep.ResourceKind, l *layout) {
	if p.layoutCommand(l) {
		return
	}
	b := p.boundBuffer(kind)
	if p.accept("subdata") {
		p.write(b, *l)
	} else {
		p.declared[b] = declaredSize{p.peek(), max(p.declared[b].count, p.natural("subdata or a size"))}
	}
}

func (p *vkParser) uniform(t token) {
	switch bound := p.base.bindings; {
	case p.layoutCommand(&p.pushLayout):
	case p.accept("ubo"):
		p.write(p.boundBuffer(lockstep.UniformBuffer), p.uboLayout)
	default:
		if bound.push == nil {
			bound.push = p.newBuffer(t)
		}
		p.write(bound.push, p.pushLayout)
	}
}

// slot consumes "BINDING" or "SET:BINDING".
func (p *vkParser) slot() (token, slot) {
	t := p.next()
	first, second, hasSet := strings.Cut(t.text, ":")
	if !hasSet {
		first, second = "0", first
	}
	set, setErr := strconv.ParseUint(first, 10, 32)
	binding, bindingErr := strconv.ParseUint(second, 10, 32)
	if setErr != nil || bindingErr != nil {
		p.fail(t, "expected BINDING or SET:BINDING, found %v", t)
	}
	return t, slot{uint32(set), uint32(binding)}
}

// boundBuffer consumes a slot and returns its buffer, which the first mention makes.
func (p *vkParser) boundBuffer(kind lockstep.ResourceKind) *buffer {
	t, at := p.slot()
	slots := p.base.bindings.slots
	if slots[at] == nil {
		b := p.newBuffer(t)
		b.name.text = fmt.Sprintf("buffer %d:%d", at.set, at.binding)
		slots[at] = []descriptor{{at: t, kind: kind, buffer: b, length: -1}}
	}
	return slots[at][0].buffer
}

func (p *vkParser) dataType(l layout) *element {
	name := p.name("a type")
	t, ok := glslType(name.text)
	if !ok {
		p.fail(name, "unknown type %v", name)
	}
	t.array = p.vkrunner
	return t.layOut(l)
}

// vectors consumes values that fill whole vectors, or columns, of e.
func (p *vkParser) vectors(e *element, encode func(scalar, number) uint64) literals {
	values := p.values(e, encode)
	if n := len(values.bits); e.locate(n).component != 0 {
		p.fail(values.token(n-1), "%d values do not make a whole number of %s", n, e.name)
	}
	return values
}

func (p *vkParser) write(b *buffer, l layout) {
	e := p.dataType(l)
	if b.element == nil {
		b.element = e
	}
	at := p.peek()
	w := write{buffer: b, element: e, offset: p.natural("an offset")}
	w.values = p.vectors(e, scalar.encode).bits
	p.add(w)
	b.reach += p.reserve(at, max(w.end()-b.reach, 0))
}

func (p *vkParser) probe(at token) {
	e := p.dataType(p.ssboLayout)
	t, where := p.slot()
	bound := p.base.bindings.slots[where]
	if bound == nil {
		p.fail(t, "no buffer has been made at %d:%d", where.set, where.binding)
	}
	b := bound[0].buffer
	if b.element == nil {
		b.element = e
	}
	probe := &probeValues{at: at, buffer: b, element: e, offset: p.natural("an offset"), tolerances: p.tolerances}
	probe.relation = relation(p.choose("==", "!=", "<", "<=", ">", ">=", "~="))
	probe.values = p.vectors(e, encodeExpected)
	p.add(probe)
}

// sizeBuffers waits for the end of the script, since Amber counts a size in
// elements of the first type that the buffer is used with. There a buffer grows
// when a write passes its end; in vkrunner it has its final size from the start.
func (p *vkParser) sizeBuffers() {
	for _, b := range p.script.buffers {
		unit := 1
		if b.element != nil && !p.vkrunner {
			unit = b.element.size
		}
		b.size = p.reserve(p.declared[b].at, p.declared[b].count, unit)
		if p.vkrunner {
			b.size = max(b.size, b.reach)
		}
	}
}
