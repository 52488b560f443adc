package resolve

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/front/constant"
	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/internal/front/wgsl/syntax"
)

// Stage is a shader stage.
type Stage uint8

// The stages.
const (
	Compute Stage = iota
	Vertex
	Fragment
	stages
)

// String returns the name of the stage's attribute.
func (s Stage) String() string { return [...]string{"compute", "vertex", "fragment"}[s] }

// EntryPoint is an entry point of any stage. Of the embedded Entry, only
// Function is set unless the stage is Compute.
type EntryPoint struct {
	tree.Entry
	Stage        Stage
	SubgroupSize *tree.Expr // what @subgroup_size asks for, or nil
	// PipelineErrors are what the overrides' values, or their lack, lead to in
	// the declarations that it uses.
	PipelineErrors []*report.Problem

	declaration *global
}

// restriction is a use of something that some stages lack.
type restriction struct {
	at   report.Span
	what string
}

// restrict notes that only the given stages can use the current declaration.
func (r *resolver) restrict(at report.Span, what string, allowed ...Stage) {
	for stage := range stages {
		if barred := &r.current.barred[stage]; barred.what == "" && !slices.Contains(allowed, stage) {
			*barred = restriction{at, what}
		}
	}
}

// entryPoint checks the attributes that only an entry point may have.
func (r *resolver) entryPoint(g *global, d *syntax.Function, attributes attributeList) {
	var e *EntryPoint
	for stage := range stages {
		if a := attributes.find(stage.String()); a != nil && e != nil {
			r.Failf(a.Span, "'%s' is already a %s entry point", d.Text, e.Stage)
		} else if a != nil {
			e = &EntryPoint{Entry: tree.Entry{Function: g.function}, Stage: stage, declaration: g}
		}
	}
	for _, name := range []string{"workgroup_size", "subgroup_size"} {
		if a := attributes.find(name); a != nil && (e == nil || e.Stage != Compute) {
			r.Failf(a.Span, "@%s is only for a @compute entry point", name)
		}
	}
	if e == nil {
		for _, p := range d.Params {
			r.attributes(p.Attributes, "a parameter of a function that is not an entry point")
		}
		r.attributes(d.ResultAttributes, "the result of a function that is not an entry point")
		return
	}
	g.entry = true
	r.stageInterface(e, d)
	if e.Stage == Compute {
		r.workgroupSize(e, attributes)
	}
	r.program.EntryPoints = append(r.program.EntryPoints, e)
}

func (r *resolver) workgroupSize(e *EntryPoint, attributes attributeList) {
	a := attributes.find("workgroup_size")
	if a == nil {
		r.Failf(e.Function.Span, "a @compute entry point needs @workgroup_size")
	}
	const what = "each argument of @workgroup_size"
	for i := range e.WorkgroupSize {
		if i < len(a.Args) {
			e.WorkgroupSize[i] = r.positive(r.integer(a.Args[i], what), what)
		} else {
			e.WorkgroupSize[i] = r.literal(a.Span, constant.Int(types.AbstractInt, 1))
		}
	}
	r.unifyIntegers(e.WorkgroupSize[:], what)
	total, invocations := &tree.Expr{Span: a.Span}, 1.0
	for _, size := range e.WorkgroupSize {
		if size.Value != nil {
			total.Phase, invocations = max(total.Phase, size.Phase), invocations*size.Value.Float()
		}
	}
	if invocations > math.MaxUint32 {
		r.rejectf(total, "the workgroup has more invocations than a u32 can count")
	}

	if a = attributes.find("subgroup_size"); a == nil {
		return
	}
	r.need(subgroupSizeControl, a.Span, "@subgroup_size")
	size := r.positive(r.concrete(r.integer(a.Args[0], "the subgroup size")), "the subgroup size")
	e.SubgroupSize = size
	switch width := e.WorkgroupSize[0].Value; {
	case size.Value == nil || size.Value.Int() <= 0:
	case size.Value.Int()&(size.Value.Int()-1) != 0:
		r.rejectf(size, "the subgroup size must be a power of 2")
	case width != nil && width.Int()%size.Value.Int() != 0:
		r.lateErrorf(size.Span, "the workgroup's width, %s, must be a multiple of the subgroup size", width)
	}
}

// checkStaticUse checks all the declarations that an entry point uses
// (specification, "Shader Interface").
func (r *resolver) checkStaticUse(e *EntryPoint) {
	name := e.Function.Name
	bindings := map[[2]uint32]*tree.Variable{}
	var immediate *tree.Variable
	for queue := []*global{e.declaration}; len(queue) > 0; queue = queue[1:] {
		g := queue[0]
		for _, used := range g.uses {
			if used.visitor != e {
				used.visitor, queue = e, append(queue, used)
			}
		}
		e.PipelineErrors = append(e.PipelineErrors, g.late...)
		if barred := g.barred[e.Stage]; barred.what != "" {
			r.Errorf(barred.at, "a %s shader cannot use %s", e.Stage, barred.what).Also(e.Function.Span, "it is reached from '%s'", name)
		}
		switch v := g.variable; {
		case v == nil:
		case isResource(v):
			point := [2]uint32{v.Group, v.Binding}
			if other := bindings[point]; other != nil && !r.Failed() {
				r.Errorf(v.Span, "'%s' uses two resources at @group(%d) @binding(%d)", name, v.Group, v.Binding).Also(other.Span, "the other one")
			}
			bindings[point] = v
		case v.Space == types.Immediate:
			if immediate != nil {
				r.Errorf(v.Span, "'%s' uses two immediate variables", name).Also(immediate.Span, "the other one")
			}
			immediate = v
		}
	}
}
