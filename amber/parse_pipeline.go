package amber

import (
	"maps"
	"math"
	"math/bits"
	"strings"

	"github.com/lockstep/lockstep"
)

// pipelineParser parses the body of one pipeline.
type pipelineParser struct {
	*amberParser
	out *pipeline

	// A compute pipeline draws nothing, but its framebuffer still gives a size
	// to the buffers attached as colour.
	width, height int
	attachments   []*buffer
}

func (p *amberParser) pipeline(opener token) {
	out := &pipeline{constants: lockstep.Specialization{}, bindings: &bindings{slots: map[slot][]descriptor{}}}
	if t := p.peek(); opener.text == "PIPELINE" && p.choose("compute", "graphics", "ray_tracing") != 0 {
		p.unsupported(t, "%s pipelines are not supported", strings.ReplaceAll(t.text, "_", " "))
	}
	name := p.name("a name for the pipeline")
	if opener.text == "DERIVE_PIPELINE" {
		p.expect("FROM")
		*out = *p.pipelines.parse(p)
		out.constants = maps.Clone(out.constants)
		out.bindings = &bindings{maps.Clone(out.bindings.slots), out.bindings.push}
	}
	out.name = name
	p.endStatement()

	const defaultFramebuffer = 250
	body := pipelineParser{amberParser: p, out: out, width: defaultFramebuffer, height: defaultFramebuffer}
	p.block(opener, body.statement)
	if out.shader == nil {
		p.fail(name, "the pipeline has no shader")
	}
	for _, b := range body.attachments {
		p.shape(b, uint32(body.width), uint32(body.height), 1)
	}
	p.pipelines.define(p, name, out)
	p.script.pipelines = append(p.script.pipelines, out)
}

func (p *pipelineParser) statement(t token) {
	switch t.text {
	case "ATTACH":
		p.attach()
	case "SHADER_OPTIMIZATION":
		p.attached()
		p.out.optimization = nil
		p.block(t, p.optimizationFlag)
	case "SUBGROUP":
		p.attached()
		p.block(t, p.subgroupOption)
	case "BIND":
		p.bind()
	case "FRAMEBUFFER_SIZE":
		p.width, p.height = p.positive("a width"), p.positive("a height")
	case "COMPILE_OPTIONS", "SET":
		p.fail(t, "%s is only for OpenCL C", t.text)
	default:
		p.fail(t, "unknown command %v in a compute pipeline", t)
	}
	p.endStatement()
}

func (p *pipelineParser) attach() {
	at := p.peek()
	s := p.shaders.parse(p.amberParser)
	stage := s.stage
	if p.accept("TYPE") {
		stage = p.shaderStage()
	}
	if stage != "compute" {
		p.fail(at, "a compute pipeline cannot take a %s shader", stage)
	}
	p.out.shader = s // a derived pipeline keeps its parent's entry point and constants
	if p.accept("ENTRY_POINT") {
		p.out.entry = p.name("an entry point").text
	}
	for p.accept("SPECIALIZE") {
		id := p.natural("the id of a constant")
		p.expect("AS")
		typeName := p.name("a scalar type")
		t, ok := scalarType(typeName.text)
		if !ok {
			p.fail(typeName, "expected a scalar type, found %v", typeName)
		}
		s := scalar{kind: t.kind, size: t.size}
		p.out.constants[uint32(id)] = s.encode(p.value(p.next(), s))
	}
}

// attached consumes the name of the pipeline's shader.
func (p *pipelineParser) attached() {
	if at := p.peek(); p.shaders.parse(p.amberParser) != p.out.shader {
		p.fail(at, "the shader %v is not attached to this pipeline", at)
	}
}

// optimizationFlag takes passes, and nothing that makes spirv-opt read or write a file.
func (p *pipelineParser) optimizationFlag(t token) {
	if t.text != "-O" && t.text != "-Os" && (len(t.text) <= len("--") || !strings.HasPrefix(t.text, "--")) {
		p.fail(t, "expected -O, -Os or a pass such as --merge-return, found %v", t)
	}
	p.out.optimization = append(p.out.optimization, t.text)
}

func (p *pipelineParser) subgroupOption(t token) {
	control := &p.out.subgroup
	switch {
	case t.text == "FULLY_POPULATED":
		control.full = p.onOrOff()
	case t.text == "VARYING_SIZE":
		p.onOrOff() // a size that may vary may also stay the same
	case t.text != "REQUIRED_SIZE":
		p.fail(t, "expected FULLY_POPULATED, VARYING_SIZE or REQUIRED_SIZE, found %v", t)
	case p.accept("MIN"):
		control.size = minSubgroupSize
	case p.accept("MAX"):
		control.size = maxSubgroupSize
	default:
		if control.size = p.integer("MIN, MAX or a size", 1, 128); bits.OnesCount(uint(control.size)) != 1 {
			p.fail(t, "the size of a subgroup must be a power of two")
		}
	}
}

func (p *pipelineParser) bind() {
	form := p.choose("BUFFER", "BUFFER_ARRAY", "SAMPLER", "SAMPLER_ARRAY")
	isArray, isSampler := form%2 == 1, form >= 2
	var all []descriptor
	for len(all) == 0 || isArray && p.peek().text != "AS" && p.peek().text != "DESCRIPTOR_SET" {
		d := descriptor{at: p.peek(), kind: lockstep.SamplerResource, length: -1}
		if isSampler {
			d.sampler = p.samplers.parse(p.amberParser)
		} else {
			d.buffer = p.buffers.parse(p.amberParser)
		}
		all = append(all, d)
	}
	if isSampler {
		p.out.bindings.slots[p.slot()] = all
		return
	}
	p.expect("AS")
	switch {
	case p.accept("push_constant"):
		p.out.bindings.push = all[0].buffer
	case p.accept("color"):
		p.expect("LOCATION")
		p.natural("a location")
		p.attachments = append(p.attachments, all[0].buffer)
	default:
		p.bindBuffers(all)
	}
}

func (p *pipelineParser) slot() slot {
	p.expect("DESCRIPTOR_SET")
	set := p.natural("a set")
	p.expect("BINDING")
	return slot{uint32(set), uint32(p.natural("a binding"))}
}

func (p *pipelineParser) bindBuffers(all []descriptor) {
	// In the order of VkDescriptorType, which ResourceKind has up to the dynamic ones.
	kind := lockstep.CombinedImageSampler + lockstep.ResourceKind(p.choose("combined_image_sampler", "sampled_image", "storage_image",
		"uniform_texel_buffer", "storage_texel_buffer", "uniform", "storage", "uniform_dynamic", "storage_dynamic"))
	dynamic := kind > lockstep.StorageBuffer
	if dynamic {
		kind -= 2
	}
	var sampler *lockstep.Sampler
	if kind.HasSampler() {
		p.expect("SAMPLER")
		sampler = p.samplers.parse(p.amberParser)
	}
	p.out.bindings.slots[p.slot()] = all

	baseLevel := 0
	if kind.HasImage() && p.accept("BASE_MIP_LEVEL") {
		baseLevel = p.natural("a level")
	}
	for i := range all {
		all[i].kind, all[i].sampler, all[i].baseLevel = kind, sampler, baseLevel
	}
	if dynamic {
		p.expect("OFFSET")
		p.addOffsets(all)
	}
	if kind.IsBlock() && p.accept("DESCRIPTOR_OFFSET") {
		p.addOffsets(all)
	}
	if kind.IsBlock() && p.accept("DESCRIPTOR_RANGE") {
		for i := range all {
			all[i].length = p.integer("a range for each buffer", -1, math.MaxUint32)
		}
	}
}

func (p *pipelineParser) addOffsets(all []descriptor) {
	for i := range all {
		all[i].offset += p.natural("an offset for each buffer")
	}
}
