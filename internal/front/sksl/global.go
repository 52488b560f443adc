package sksl

import (
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
)

// globals is what the declarations outside functions add up to.
type globals struct {
	main         *function
	size         [3]setting
	inputs       [len(inputs)]*tree.Variable // those that are used
	dispatchArgs *types.Type

	// Uniforms outside any block share one, which has no type until the end.
	uniforms       *tree.Variable
	uniformMembers []types.Member
}

func (c *compiler) program() {
	for c.peek().kind != endOfFile {
		c.recovering(c.globalDeclaration)
	}
	c.checkCalls()
	if c.Failed() {
		return
	}
	end := c.peek().Span
	if c.size == [3]setting{} {
		c.Errorf(end, "compute programs must specify a workgroup size").Hint("add, for example, layout(local_size_x = 64) in;")
	}
	if c.main == nil || !c.main.defined {
		c.Failf(end, "the program has no function 'main'")
	}
	if c.uniforms != nil {
		c.uniforms.Type = c.bounded(types.Struct("_UniformBuffer", c.uniformMembers), c.uniforms.Span)
	}
	c.module.Entries = []*tree.Entry{c.entry()}
}

func (c *compiler) globalDeclaration() {
	m := c.modifiers()
	switch {
	case c.accept(";"):
		c.workgroupSize(m)
	case c.current() == "struct":
		c.structure(m, c.declareGlobal)
	case c.peek().kind == word && c.Slice(c.tokens[c.next+1].Span) == "{":
		c.interfaceBlock(m)
	default:
		t := c.declaredType()
		if name := c.name(); c.accept("(") {
			c.permit(m, qualifierInline|qualifierNoInline, "a function")
			c.declareFunction(t, name)
		} else {
			c.declarators(m, t, name, c.declareGlobal)
		}
	}
}

// declaredType is parseType before a name. If it fails, later uses of the name
// are no further errors.
func (c *compiler) declaredType() (t typ) {
	start := c.next
	if !c.Try(func() { t = c.parseType() }) {
		if name := c.tokens[min(start+1, len(c.tokens)-1)]; name.kind == word && c.symbols[c.Slice(name.Span)] == nil {
			c.declare(name)
		}
		report.Abandon()
	}
	return t
}

func (c *compiler) workgroupSize(m modifiers) {
	for axis, name := range localSizes {
		switch s, given := m.layout[name]; {
		case !given:
		case m.qualifiers != qualifierIn:
			c.Failf(m.Span, "a workgroup size is declared as layout(%s = N) in;", name)
		case c.size[axis].n != 0:
			c.Errorf(s.Span, "'%s' was specified more than once", name).Also(c.size[axis].Span, "it was first specified here")
		case s.n == 0:
			c.Errorf(s.Span, "'%s' must be at least 1", name)
		default:
			c.size[axis] = s
		}
	}
}

func (c *compiler) checkMain(f *function) {
	switch c.main = f; {
	case f.result.Type == types.Vector(types.Float, 4):
		c.Refusef(diag.Unsupported, f.Span, "a 'main' that returns a colour makes this a runtime effect or a fragment program, and only compute programs are supported")
	case f.result != voidType:
		c.Errorf(f.Span, "'main' must return 'void'")
	case len(f.params) > 0:
		c.Errorf(f.Span, "'main' must have zero parameters")
	}
}

var inputs = [...]struct {
	name  string
	input tree.Input
	width int
}{
	{"sk_NumWorkgroups", tree.NumWorkgroups, 3},
	{"sk_WorkgroupID", tree.WorkgroupID, 3},
	{"sk_LocalInvocationID", tree.LocalInvocationID, 3},
	{"sk_GlobalInvocationID", tree.GlobalInvocationID, 3},
	{"sk_LocalInvocationIndex", tree.LocalInvocationIndex, 1},
	{"sk_SubgroupSize", tree.SubgroupSize, 1},
	{"sk_SubgroupID", tree.SubgroupID, 1},
	{"sk_SubgroupInvocationID", tree.SubgroupInvocationID, 1},
}

// input returns a built-in value. A tree has them as parameters of the entry
// point, which copies them to private variables for every function to see.
func (c *compiler) input(name token) value {
	for i, in := range inputs {
		if t := uintType.vector(in.width); in.name == c.Slice(name.Span) && c.symbols[in.name] == nil {
			if c.inputs[i] == nil {
				c.inputs[i] = c.addGlobal(in.name, t, types.Private, name.Span)
			}
			return c.readOnly(c.named(c.inputs[i], t))
		}
	}
	c.unknown(name, "variable")
	return value{}
}

func (c *compiler) entry() *tree.Entry {
	f := c.main
	entry := &tree.Entry{Function: &f.Function}
	for axis, s := range c.size {
		entry.WorkgroupSize[axis] = number(uintType, float64(max(s.n, 1)), s.Span).expr
	}
	c.body = body{function: f}
	for i, v := range c.inputs {
		if v != nil {
			t := typ{Type: v.Type}
			param := c.newLocal(tree.Param, v.Name, t, f.Span)
			f.Params, entry.Inputs = append(f.Params, param), append(entry.Inputs, inputs[i].input)
			c.store(c.named(v, t), c.named(param, t), f.Span)
		}
	}
	f.Body = slices.Concat(c.block, f.Body)
	return entry
}

// declarer makes a variable, whose initial value may be nil.
type declarer func(m modifiers, t typ, name token, initial *value) value

// declarators parses the names that share a type, from after the first to the semicolon.
func (c *compiler) declarators(m modifiers, base typ, name token, declare declarer) {
	for ; ; name = c.name() {
		var v value
		ok := c.Try(func() { v = c.declarator(m, c.arrayOf(c.qualified(base, m, name)), name, declare) })
		if s := c.declare(name); ok {
			s.value = &v
		} else {
			report.Abandon()
		}
		if !c.accept(",") {
			c.expect(";")
			return
		}
	}
}

func (c *compiler) declarator(m modifiers, t typ, name token, declare declarer) value {
	constant := m.qualifiers&qualifierConst != 0
	if !c.accept("=") {
		if constant {
			c.Failf(name.Span, "the constant '%s' needs a value", c.Slice(name.Span))
		}
		return declare(m, t, name, nil)
	}
	initial := c.coerce(c.assignment(), t)
	if constant && initial.isConstant() {
		c.permit(m, qualifierConst, "a constant")
		return initial
	}
	return declare(m, t, name, &initial)
}

func (c *compiler) addGlobal(name string, t typ, space types.Space, at report.Span) *tree.Variable {
	v := &tree.Variable{
		Span: at, Name: name, Global: true, Slot: len(c.module.Globals),
		Type: t.Type, Relaxed: t.precision == relaxed, Space: space, Access: types.ReadWrite,
	}
	c.module.Globals = append(c.module.Globals, v)
	return v
}

func (c *compiler) declareGlobal(m modifiers, t typ, name token, initial *value) value {
	v := c.addGlobal(c.Slice(name.Span), t, types.Private, name.Span)
	switch {
	case m.qualifiers&(qualifierIn|qualifierOut) != 0:
		c.refuseKind(c.since(m.Span), "a vertex or fragment program")
	case initial != nil && (m.qualifiers&^qualifierConst != 0 || t.IsHandle()):
		c.Failf(initial.span(), "'%s' cannot have an initial value", v.Name)
	case initial != nil && !initial.isConstant():
		c.Failf(initial.span(), "the value of a global variable must be a constant expression")
	case t.IsHandle():
		c.permit(m, qualifierUniform|qualifierReadOnly|qualifierWriteOnly, "a texture")
		v.Space = types.Handle
		c.bindResource(v, m)
	case m.qualifiers&qualifierUniform != 0:
		c.permit(m, qualifierUniform, "a uniform")
		return c.looseUniform(v, t)
	case m.qualifiers&qualifierWorkgroup != 0 && t.IsFixed():
		c.permit(m, qualifierWorkgroup, "a workgroup variable")
		v.Space = types.Workgroup
	case t.HasAtomic():
		c.Failf(name.Span, "atomics are only permitted in workgroup variables and writable buffer blocks")
	case !t.IsConstructible():
		c.Failf(name.Span, "a global variable cannot have the type '%s'", t)
	default:
		if c.permit(m, 0, "a global variable"); initial != nil {
			v.Init = initial.expr
		}
	}
	return c.named(v, t)
}

// looseUniform moves a uniform into the block that Skia gathers them in, at set 0 and binding 0.
func (c *compiler) looseUniform(v *tree.Variable, t typ) value {
	if !t.IsConstructible() || !t.IsHostShareable() {
		c.Failf(v.Span, "a uniform cannot have the type '%s'", t)
	}
	member := types.Member{Name: v.Name, Type: t.Type, Relaxed: v.Relaxed}
	if c.uniforms == nil {
		c.uniforms, v.Name, v.Relaxed, v.Space, v.Access, v.Layout = v, "", false, types.Uniform, types.Read, types.Std140
	}
	x := operation(op.Member, c.set.Reference(types.Uniform, t.Type, types.Read), v.Span, c.named(c.uniforms, t))
	x.Field, c.uniformMembers = uint16(len(c.uniformMembers)), append(c.uniformMembers, member)
	return value{t, x}
}

func (c *compiler) bindResource(v *tree.Variable, m modifiers) {
	if !m.has("binding") {
		c.Errorf(v.Span, "'%s' has no binding", c.Slice(v.Span)).Hint("add, for example, layout(binding = 0)")
	}
	v.Group, v.Binding = m.layout["set"].n, m.layout["binding"].n
}
