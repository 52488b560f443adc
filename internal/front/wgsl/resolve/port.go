package resolve

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/internal/front/wgsl/syntax"
)

// port is a parameter, result or member, seen as an input or output of a stage
// (specification, "Inter-stage Input and Output Interface").
type port struct {
	report.Span
	typ      *types.Type
	builtin  *builtinValue
	located  bool
	location int64
	blend    int64 // 1 more than the argument of @blend_src, or 0
	flat     bool
}

// use is a set of stages and directions.
type use uint8

func input(s Stage) use  { return 1 << s }
func output(s Stage) use { return 1 << (stages + s) }

const (
	computeIn use = 1 << iota
	vertexIn
	fragmentIn
	_
	vertexOut
	fragmentOut
)

type builtinValue struct {
	name, typ string
	uses      use
	needs     extension
	input     tree.Input // of a compute shader
}

var builtinValues = [...]builtinValue{
	{"local_invocation_id", "vec3<u32>", computeIn, 0, tree.LocalInvocationID},
	{"local_invocation_index", "u32", computeIn, 0, tree.LocalInvocationIndex},
	{"global_invocation_id", "vec3<u32>", computeIn, 0, tree.GlobalInvocationID},
	{"global_invocation_index", "u32", computeIn, 0, tree.GlobalInvocationIndex},
	{"workgroup_id", "vec3<u32>", computeIn, 0, tree.WorkgroupID},
	{"workgroup_index", "u32", computeIn, 0, tree.WorkgroupIndex},
	{"num_workgroups", "vec3<u32>", computeIn, 0, tree.NumWorkgroups},
	{"subgroup_invocation_id", "u32", computeIn | fragmentIn, subgroups, tree.SubgroupInvocationID},
	{"subgroup_size", "u32", computeIn | fragmentIn, subgroups, tree.SubgroupSize},
	{"subgroup_id", "u32", computeIn, subgroups, tree.SubgroupID},
	{"num_subgroups", "u32", computeIn, subgroups, tree.NumSubgroups},
	{name: "vertex_index", typ: "u32", uses: vertexIn},
	{name: "instance_index", typ: "u32", uses: vertexIn},
	{name: "clip_distances", typ: "array<f32, 1 to 8>", uses: vertexOut, needs: clipDistances},
	{name: "position", typ: "vec4<f32>", uses: vertexOut | fragmentIn},
	{name: "front_facing", typ: "bool", uses: fragmentIn},
	{name: "frag_depth", typ: "f32", uses: fragmentOut},
	{name: "primitive_index", typ: "u32", uses: fragmentIn, needs: primitiveIndex},
	{name: "sample_index", typ: "u32", uses: fragmentIn},
	{name: "sample_mask", typ: "u32", uses: fragmentIn | fragmentOut},
}

func (p *port) is(name string) bool { return p.builtin != nil && p.builtin.name == name }

// port applies the rules that hold wherever the attributes are.
func (r *resolver) port(attributes attributeList, t *types.Type, at report.Span) port {
	p := port{Span: at, typ: t}
	if a := attributes.find("builtin"); a != nil {
		p.builtin = r.builtinValue(a, t)
	}
	if a := attributes.find("location"); a != nil {
		if p.located, p.location = true, r.number(a, 0, math.MaxUint32); p.builtin != nil {
			r.Failf(a.Span, "@location and @builtin exclude each other")
		} else if t.Kind > types.KindVector || t.Scalar() == types.Bool {
			r.Failf(a.Span, "@location is only for numbers and vectors of them, not %s", t)
		}
	}
	for _, name := range []string{"blend_src", "interpolate"} {
		if a := attributes.find(name); a != nil && !p.located {
			r.Failf(a.Span, "@%s needs @location", name)
		}
	}
	if a := attributes.find("blend_src"); a != nil {
		r.need(dualSourceBlending, a.Span, "@blend_src")
		p.blend = 1 + r.number(a, 0, 1)
	}
	if a := attributes.find("interpolate"); a != nil {
		samplings := []string{"center", "centroid", "sample"}
		if p.flat = r.oneOf(a.Words[0], []string{"flat", "perspective", "linear"}, "interpolation type") == 0; p.flat {
			samplings = []string{"first", "either"}
		} else if t.Scalar().IsInteger() {
			r.Failf(a.Span, "the interpolation of integers must be flat")
		}
		for _, word := range a.Words[1:] {
			r.oneOf(word, samplings, "sampling")
		}
	}
	if a := attributes.find("invariant"); a != nil && !p.is("position") {
		r.Failf(a.Span, "@invariant is only for @builtin(position)")
	}
	return p
}

func (r *resolver) builtinValue(a *syntax.Attribute, t *types.Type) *builtinValue {
	var names [len(builtinValues)]string
	for i := range builtinValues {
		names[i] = builtinValues[i].name
	}
	b := &builtinValues[r.oneOf(a.Words[0], names[:], "built-in value")]
	r.need(b.needs, a.Words[0].Span, b.name)
	fits := t.Kind <= types.KindVector && t.String() == b.typ
	if b.needs == clipDistances {
		fits = t.Kind == types.KindArray && t.Elem == types.Float && 1 <= t.Count && t.Count <= 8
	}
	if !fits {
		r.Failf(a.Words[0].Span, "%s must be of type %s, not %s", b.name, b.typ, t)
	}
	for _, word := range a.Words[1:] {
		if b.name != "frag_depth" {
			r.Failf(word.Span, "only frag_depth takes a second argument")
		}
		r.oneOf(word, []string{"less", "greater"}, "depth mode")
	}
	return b
}

// checkLocations checks ports that belong together.
func (r *resolver) checkLocations(ports []port) {
	seen := map[[2]int64]report.Span{}
	var located []port
	for _, p := range ports {
		if !p.located {
			continue
		}
		key := [2]int64{p.location, p.blend}
		if first, ok := seen[key]; ok {
			r.Errorf(p.Span, "@location(%d) is already taken", p.location).Also(first, "here").Abandon()
		}
		seen[key], located = p.Span, append(located, p)
	}
	for _, p := range located {
		if p.blend != 0 && (len(located) != 2 || located[0].blend+located[1].blend != 3 ||
			p.location != 0 || located[0].typ != located[1].typ) {
			r.Failf(p.Span, "@blend_src needs exactly two outputs, of one type, at @location(0)")
		}
	}
}

// portsOf returns the ports of one parameter or result.
func (r *resolver) portsOf(attributes []syntax.Attribute, t *types.Type, at report.Span) []port {
	if t.Kind == types.KindStruct {
		r.attributes(attributes, "a structure, only on its members")
		return r.ports[t]
	}
	checked := r.attributes(attributes, "an input or output", "builtin", "location", "interpolate", "invariant")
	return []port{r.port(checked, t, at)}
}

func (r *resolver) stageInterface(e *EntryPoint, d *syntax.Function) {
	var inputs, outputs []port
	for i, p := range d.Params {
		inputs = append(inputs, r.portsOf(p.Attributes, e.Function.Params[i].Type, p.Span)...)
	}
	r.checkPorts(inputs, e.Stage, input(e.Stage), "input")
	if d.Result != nil {
		if e.Stage == Compute {
			r.Failf(d.Result.Span, "a @compute entry point cannot return a value")
		}
		outputs = r.portsOf(d.ResultAttributes, e.Function.Result, d.Result.Span)
		r.checkPorts(outputs, e.Stage, output(e.Stage), "output")
	}
	switch e.Stage {
	case Vertex:
		if !slices.ContainsFunc(outputs, func(p port) bool { return p.is("position") }) {
			r.Failf(d.Span, "a @vertex entry point must return @builtin(position)")
		}
	case Compute:
		for _, p := range inputs {
			e.Inputs = append(e.Inputs, p.builtin.input)
		}
	}
}

func (r *resolver) checkPorts(ports []port, stage Stage, as use, direction string) {
	seen := map[*builtinValue]bool{}
	for _, p := range ports {
		switch {
		case p.builtin != nil && p.builtin.uses&as == 0:
			r.Failf(p.Span, "%s is not an %s of a %s shader", p.builtin.name, direction, stage)
		case p.builtin != nil && seen[p.builtin]:
			r.Failf(p.Span, "%s is already an %s", p.builtin.name, direction)
		case p.builtin != nil:
			seen[p.builtin] = true
		case stage == Compute:
			r.Failf(p.Span, "each input of a compute shader must be a @builtin")
		case !p.located:
			r.Failf(p.Span, "each %s of a %s shader needs @builtin or @location", direction, stage)
		case p.blend != 0 && as != fragmentOut:
			r.Failf(p.Span, "@blend_src is only for the outputs of a fragment shader")
		case as&(vertexOut|fragmentIn) != 0 && p.typ.Scalar().IsInteger() && !p.flat:
			r.Failf(p.Span, "an integer %s of a %s shader needs @interpolate(flat)", direction, stage)
		}
	}
	r.checkLocations(ports)
}
