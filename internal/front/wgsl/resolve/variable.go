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

// initializer resolves the type and value of a declaration, either of which may
// be missing. A type that is inferred is made concrete, except for a const.
func (r *resolver) initializer(d *syntax.Var) (t *types.Type, value *tree.Expr) {
	if d.Type != nil {
		t = r.typeOf(d.Type)
	}
	switch {
	case d.Init == nil && t == nil:
		r.Failf(d.Span, "'%s' needs a type or an initializer", d.Text)
	case d.Init == nil:
		return t, nil
	case t != nil:
		if value = r.value(d.Init); !r.coerces(value.Type, t) {
			r.mismatch(value, t, "the initializer of '"+d.Text+"'")
		}
		return t, r.convert(value, t)
	}
	if value = r.value(d.Init); d.Keyword != syntax.KeyConst {
		value = r.concrete(value)
	}
	return value.Type, value
}

// typeSpan returns where a declaration gets its type from.
func typeSpan(d *syntax.Var) report.Span {
	if d.Type != nil {
		return d.Type.Span
	}
	return d.Init.Range()
}

func (r *resolver) constDeclaration(d *syntax.Var) *constant.Value {
	_, value := r.initializer(d)
	return r.early(value, tree.Compile, "the initializer of a const").Value
}

func (r *resolver) assertion(d *syntax.Assert) {
	if !r.early(r.condition(d.Condition), tree.Compile, "an assertion").Value.Bool() {
		r.Failf(d.Span, "the assertion is false")
	}
}

// varDeclaration resolves what module-scope and local vars have in common.
func (r *resolver) varDeclaration(d *syntax.Var) *tree.Variable {
	v := r.variables.New(tree.Variable{Span: d.Span, Name: d.Text, Kind: tree.Var, Space: types.Function, Access: types.ReadWrite})
	if len(d.Template) > 2 {
		r.Failf(d.Template[2].Range(), "var takes only an address space and an access mode")
	} else if d.Template != nil {
		v.Space, v.Access = r.spaceAndAccess(d.Template[0], d.Template[1:])
	}
	if v.Type, v.Init = r.initializer(d); v.Init == nil && v.Space <= types.Private && !v.Type.IsHandle() {
		v.Init = r.literal(d.Span, constant.Zero(v.Type))
	}
	return v
}

func (r *resolver) globalVar(d *syntax.Var) *tree.Variable {
	v := r.varDeclaration(d)
	switch {
	case v.Type.IsHandle() && d.Template == nil:
		v.Space, v.Access = types.Handle, types.Read
	case v.Space == types.Function:
		r.Errorf(d.Span, "a module-scope var needs an address space other than function").
			Hint("write var<private>, var<workgroup>, var<uniform> or var<storage>").Abandon()
	default:
		r.checkStoreType(v.Type, v.Space, v.Access, typeSpan(d))
	}
	switch {
	case v.Type.IsRuntimeSized() && v.Space != types.Storage:
		r.Failf(typeSpan(d), "only a storage variable can be runtime-sized")
	case v.Space == types.Immediate && hasArray(v.Type, map[*types.Type]bool{}):
		r.Failf(typeSpan(d), "an immediate variable cannot hold arrays")
	case v.Init != nil && v.Space != types.Private:
		r.Failf(v.Init.Span, "a variable in the %s address space cannot have an initializer", v.Space)
	case v.Init != nil:
		r.early(v.Init, tree.Pipeline, "the initializer of a module-scope var")
	}
	r.bindResource(d, v)
	if v.Space == types.Workgroup {
		r.restrict(d.Span, "workgroup memory", Compute)
	} else if v.Space == types.Storage && v.Access != types.Read || v.Type.Access&types.Write != 0 {
		r.restrict(d.Span, "writable storage", Compute, Fragment)
	}
	return v
}

func hasArray(t *types.Type, seen map[*types.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	return t.Kind == types.KindArray || slices.ContainsFunc(t.Members, func(m types.Member) bool { return hasArray(m.Type, seen) })
}

func isResource(v *tree.Variable) bool {
	return v.Kind == tree.Var && (v.Space == types.Uniform || v.Space == types.Storage || v.Space == types.Handle)
}

func (r *resolver) bindResource(d *syntax.Var, v *tree.Variable) {
	if !isResource(v) {
		r.attributes(d.Attributes, "a variable that is not a resource")
		return
	}
	attributes := r.attributes(d.Attributes, "a resource", "group", "binding")
	group, binding := attributes.find("group"), attributes.find("binding")
	if group == nil || binding == nil {
		r.Errorf(d.Span, "the resource '%s' needs @group and @binding", d.Text)
		return
	}
	v.Group, v.Binding = uint32(r.number(group, 0, math.MaxUint32)), uint32(r.number(binding, 0, math.MaxUint32))
}

// numberOverrides gives each override its @id, or else the least free number.
// It comes first because values are supplied by number.
func (r *resolver) numberOverrides() {
	var unnumbered []*syntax.Var
	taken := map[uint32]*syntax.Var{}
	for _, g := range r.order {
		d, ok := g.Decl.(*syntax.Var)
		if !ok || d.Keyword != syntax.KeyOverride {
			continue
		}
		if len(d.Attributes) == 0 {
			unnumbered = append(unnumbered, d)
			continue
		}
		for _, use := range g.Uses {
			if used := r.globals[use.Symbol]; used != nil && use.Start < d.Start {
				r.require(used)
			}
		}
		r.current = g
		r.Try(func() {
			id := uint32(r.number(r.attributes(d.Attributes, "an override", "id").find("id"), 0, math.MaxUint16))
			if first := taken[id]; first != nil {
				r.Errorf(d.Attributes[0].Span, "@id(%d) is already taken", id).Also(first.Span, "by this override")
			}
			taken[id], r.specIDs[d] = d, id
		})
	}
	var next uint32
	for _, d := range unnumbered {
		for taken[next] != nil {
			next++
		}
		taken[next], r.specIDs[d] = d, next
	}
}

func (r *resolver) override(d *syntax.Var) *tree.Variable {
	v := r.variables.New(tree.Variable{Span: d.Span, Name: d.Text, Kind: tree.Override, SpecID: r.specIDs[d]})
	if v.Type, v.Init = r.initializer(d); !v.Type.IsScalar() {
		r.Failf(typeSpan(d), "an override must be a scalar, not %s", v.Type)
	}
	if v.Init != nil {
		r.early(v.Init, tree.Pipeline, "the initializer of an override")
	}
	switch raw, supplied := r.pipeline.Overrides[v.SpecID]; {
	case supplied:
		value, err := constant.FromBits(v.Type, uint32(raw))
		if err != nil {
			r.Failf(d.Span, "the value given to '%s' is not a finite number", d.Text)
		}
		v.Default, v.Init = &value, nil
		r.current.late, r.current.uses = nil, nil
	case v.Init == nil:
		r.lateErrorf(d.Span, "the override '%s' has no value", d.Text).Hint("give it one with --spec %s=VALUE", d.Text)
	case v.Init.Phase == tree.Compile || r.pipeline.Final:
		v.Default, v.Init = v.Init.Value, nil
	}
	return v
}

// local resolves a declaration in a function. A const leaves no variable.
func (r *resolver) local(d *syntax.Var) symbol {
	if d.Keyword == syntax.KeyConst {
		return symbol{value: r.constDeclaration(d)}
	}
	var v *tree.Variable
	if d.Keyword == syntax.KeyLet {
		v = r.variables.New(tree.Variable{Span: d.Span, Name: d.Text, Kind: tree.Let})
		if v.Type, v.Init = r.initializer(d); v.Type.Kind == types.KindPointer {
			v.Root = v.Init.Root()
		}
	} else {
		if v = r.varDeclaration(d); v.Space != types.Function {
			r.Failf(d.Template[0].Range(), "a var in a function must be in the function address space")
		}
		r.checkStoreType(v.Type, v.Space, v.Access, typeSpan(d))
	}
	v.Slot = d.Slot
	return symbol{variable: v}
}
