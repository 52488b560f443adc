package amber

import (
	"math"
	"path"
	"strings"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/internal/front/source"
)

// amberParser parses AmberScript, as docs/amber_script.md of google/amber has it.
type amberParser struct {
	parser
	shaders   scope[*shader]
	buffers   scope[*buffer]
	samplers  scope[*lockstep.Sampler]
	pipelines scope[*pipeline]
	structs   scope[structure]
	files     scope[source.Shader]
	scalars   int // in all structs
}

// scope holds the names of one kind of object.
type scope[T any] struct {
	kind  string
	names map[string]T
}

func newScope[T any](kind string) scope[T] { return scope[T]{kind, make(map[string]T)} }

func (s scope[T]) define(p *amberParser, name token, object T) {
	if _, taken := s.names[name.text]; taken {
		p.fail(name, "there is already a %s called %v", s.kind, name)
	}
	s.names[name.text] = object
}

func (s scope[T]) lookup(p *amberParser, name token) T {
	object, ok := s.names[name.text]
	if !ok {
		p.fail(name, "no %s called %v has been declared", s.kind, name)
	}
	return object
}

// parse consumes a name and returns its object.
func (s scope[T]) parse(p *amberParser) T { return s.lookup(p, p.name("the name of a "+s.kind)) }

func parseAmberScript(base parser) {
	p := amberParser{
		parser:  base,
		shaders: newScope[*shader]("shader"), buffers: newScope[*buffer]("buffer"),
		samplers: newScope[*lockstep.Sampler]("sampler"), pipelines: newScope[*pipeline]("pipeline"),
		structs: newScope[structure]("struct"), files: newScope[source.Shader]("virtual file"),
	}
	p.script.virtual = make(map[string]string)
	for t := p.nextWord(); t.text != ""; t = p.nextWord() {
		p.statement(t)
		p.endStatement()
	}
}

func (p *amberParser) statement(t token) {
	switch t.text {
	case "DEVICE_FEATURE", "DEVICE_PROPERTY", "DEVICE_EXTENSION", "INSTANCE_EXTENSION":
		p.require(p.name("a name"))
	case "SET":
		p.expect("ENGINE_DATA")
		p.expect("fence_timeout_ms")
		p.script.fenceTimeout = p.natural("milliseconds")
	case "VIRTUAL_FILE":
		name := p.virtualName()
		content := p.rawBlock(t)
		p.files.define(p, name, content)
		p.script.virtual[name.text] = content.Text
	case "SHADER":
		p.shader(t)
	case "STRUCT":
		p.structure(t)
	case "BUFFER":
		p.buffer()
	case "IMAGE":
		p.image()
	case "SAMPLER":
		p.sampler()
	case "PIPELINE", "DERIVE_PIPELINE":
		p.pipeline(t)
	case "REPEAT":
		r := repeat{at: t, count: p.positive("a count")}
		p.block(t, func(t token) {
			r.body = append(r.body, p.command(t))
			p.endStatement()
		})
		p.add(r)
	case "ACCELERATION_STRUCTURE":
		p.unsupported(t, "ray tracing is not supported")
	default:
		p.add(p.command(t))
	}
}

// command parses one of the commands that may be repeated.
func (p *amberParser) command(t token) command {
	switch t.text {
	case "RUN":
		p.accept("TIMED_EXECUTION")
		return dispatch{t, p.pipelines.parse(p), p.groups()}
	case "COPY":
		return p.copy(t)
	case "EXPECT":
		return p.expectation(t)
	case "CLEAR", "CLEAR_COLOR", "CLEAR_DEPTH", "CLEAR_STENCIL":
		p.fail(t, "%s needs a graphics pipeline", t.text)
	}
	p.fail(t, "unknown command %v", t)
	return nil
}

func (p *amberParser) virtualName() token {
	name := p.name("a path")
	name.text = path.Clean(strings.ReplaceAll(name.text, `\`, "/"))
	return name
}

// rawBlock consumes the lines after the current one, and the END that follows them.
func (p *amberParser) rawBlock(opener token) source.Shader {
	p.endStatement()
	start, first := p.at, p.line
	for p.at < p.end {
		line := p.restOfLine()
		rest := strings.TrimLeft(line, blanks+"}")
		if after, ok := strings.CutPrefix(rest, "END"); ok && (strings.Trim(after, blanks) + "#")[0] == '#' {
			end := p.at + len(line) - len(rest)
			p.at = end + len("END")
			return source.Shader{File: p.file.name, Line: first, Text: p.text[start:end]}
		}
		p.rawLine()
	}
	p.fail(opener, "%s has no END", opener.text)
	return source.Shader{}
}

func (p *amberParser) shaderStage() string {
	stages := []string{"compute", "multi", "vertex", "fragment", "geometry", "tessellation_evaluation", "tessellation_control",
		"ray_generation", "any_hit", "closest_hit", "miss", "intersection", "callable"}
	return stages[p.choose(stages...)]
}

// openCL is the one language of Amber's that lockstep cannot compile.
const openCL source.Language = "OPENCL-C"

func (p *amberParser) shader(opener token) {
	s := &shader{stage: p.shaderStage(), name: p.name("a name for the shader")}
	p.shaders.define(p, s.name, s)
	if s.stage == "vertex" && p.accept("PASSTHROUGH") {
		return
	}
	format := p.name("a language")
	language := source.Language(strings.ToUpper(format.text))
	if language == openCL {
		p.unsupported(format, "OpenCL C is not supported; compile it with clspv and give the SPIR-V")
	} else if !language.Known() {
		p.fail(format, "unknown shader language %v", format)
	}
	if p.accept("TARGET_ENV") {
		s.targetEnv = p.name("a target environment").text
	}
	switch {
	case p.accept("VIRTUAL_FILE"):
		s.Shader = p.files.lookup(p, p.virtualName())
	case p.accept("FILE"):
		name, data := p.readFile(p.name("a path"))
		if s.File, s.Text = name, string(data); language != source.Binary {
			s.Text = textfile.Decode(data)
		}
	case language == source.Binary:
		p.fail(format, "a shader in %s must come from a FILE", language)
	default:
		s.Shader = p.rawBlock(opener)
	}
	if s.Language = language; strings.TrimSpace(s.Text) == "" {
		p.fail(s.name, "the shader is empty")
	}
}

func (p *amberParser) sampler() {
	s := &lockstep.Sampler{MaxLOD: 1}
	name := p.name("a name for the sampler")
	p.samplers.define(p, name, s)
	filter := func() lockstep.Filter { return lockstep.Filter(p.choose("nearest", "linear")) }
	for !p.peek().endsStatement() {
		switch t := p.next(); t.text {
		case "MAG_FILTER":
			s.MagFilter = filter()
		case "MIN_FILTER":
			s.MinFilter = filter()
		case "ADDRESS_MODE_U", "ADDRESS_MODE_V", "ADDRESS_MODE_W":
			s.Address[t.text[len(t.text)-1]-'U'] = lockstep.AddressMode(
				p.choose("repeat", "mirrored_repeat", "clamp_to_edge", "clamp_to_border", "mirror_clamp_to_edge", "mirrored_clamp_to_edge"))
		case "BORDER_COLOR":
			s.Border = lockstep.BorderColor(p.choose("float_transparent_black", "int_transparent_black",
				"float_opaque_black", "int_opaque_black", "float_opaque_white", "int_opaque_white"))
		case "MIN_LOD":
			s.MinLOD = float32(p.float())
		case "MAX_LOD":
			s.MaxLOD = float32(p.float())
		case "NORMALIZED_COORDS", "UNNORMALIZED_COORDS":
			s.Unnormalized = t.text[0] == 'U'
		case "COMPARE":
			s.Compare = p.onOrOff()
		case "COMPARE_OP":
			s.CompareOp = lockstep.CompareOp(p.choose("never", "less", "equal", "less_or_equal", "greater", "not_equal", "greater_or_equal", "always"))
		default:
			p.fail(t, "unknown option %v of a sampler", t)
		}
	}
	for i, mode := range s.Address {
		s.Address[i] = min(mode, lockstep.MirrorClampToEdge) // Amber's parser and its manual spell this one differently
	}
	if s.Unnormalized {
		s.MinLOD, s.MaxLOD = 0, 0
	}
	if !(s.MinLOD <= s.MaxLOD) {
		p.fail(name, "the sampler's MAX_LOD is less than its MIN_LOD")
	}
}

func (p *amberParser) copy(at token) command {
	from := p.buffers.parse(p)
	p.expect("TO")
	to := p.buffers.parse(p)
	if from == to {
		p.fail(at, "a buffer cannot be copied to itself")
	}
	if to.size == 0 {
		to.size, to.image = p.reserve(at, from.size), from.image
	}
	if to.size != from.size {
		p.fail(at, "%s has %d bytes and %s has %d", from.name.text, from.size, to.name.text, to.size)
	}
	return copyBuffer{from, to}
}

func (p *amberParser) expectation(at token) command {
	b := p.buffers.parse(p)
	if m := metric(p.choose("EQ_BUFFER", "RMSE_BUFFER", "EQ_HISTOGRAM_EMD_BUFFER", "IDX")); m <= histogramDistance {
		c := compareBuffers{at: at, metric: m, actual: b, expected: p.buffers.parse(p)}
		if m != sameBytes {
			p.expect("TOLERANCE")
			c.tolerance = p.float()
		}
		return c
	}
	offset := p.natural("an offset")
	if _, hasY := parseNumber(p.peek().text); hasY {
		return p.texelProbe(at, b, offset)
	}
	probe := &probeValues{at: at, buffer: b, element: b.element, offset: offset, aligned: true}
	if p.accept("TOLERANCE") {
		probe.tolerances, probe.relation = p.tolerances(), near
		p.expect("EQ")
	} else {
		probe.relation = relation(p.choose("EQ", "NE", "LT", "LE", "GT", "GE"))
	}
	probe.values = p.values(b.element, encodeExpected)
	return probe
}

func (p *amberParser) texelProbe(at token, b *buffer, x int) command {
	probe := probeTexels{at: at, buffer: b, x: x, y: p.natural("a row")}
	p.expect("SIZE")
	probe.width, probe.height = p.positive("a width"), p.positive("a height")
	for range 3 + p.choose("EQ_RGB", "EQ_RGBA") {
		probe.colour = append(probe.colour, float64(p.integer("a channel", 0, math.MaxUint8))/math.MaxUint8)
	}
	if p.accept("TOLERANCE") {
		probe.tolerances = p.tolerances()
	}
	return probe
}
