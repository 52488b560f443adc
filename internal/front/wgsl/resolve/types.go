package resolve

import (
	"math"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/internal/front/wgsl/builtin"
	"github.com/lockstep/lockstep/internal/front/wgsl/syntax"
)

var (
	spaceNames  = []string{"function", "private", "workgroup", "uniform", "storage", "immediate"}
	accessNames = []string{"read", "write", "read_write"}
)

// predeclaredTypes lists the names of types and type generators.
func predeclaredTypes() []string {
	names := []string{"bool", "i32", "u32", "f32", "f16", "array", "atomic", "ptr", "buffer", "sampler", "sampler_comparison"}
	for _, n := range []string{"2", "3", "4"} {
		names = append(names, "vec"+n, "vec"+n+"i", "vec"+n+"u", "vec"+n+"f", "vec"+n+"h")
		for _, shape := range []string{"x2", "x3", "x4"} {
			names = append(names, "mat"+n+shape, "mat"+n+shape+"f", "mat"+n+shape+"h")
		}
	}
	for _, image := range builtin.Textures {
		names = append(names, image.Generator())
	}
	return append(names, types.MatrixNames...)
}

// typeOf resolves an expression that must be a type.
func (r *resolver) typeOf(x syntax.Expr) *types.Type {
	name, ok := x.(*syntax.Ident)
	if !ok {
		r.Failf(x.Range(), "expected a type")
	}
	s, declared := r.lookup(name)
	if !declared {
		s.typ = r.predeclaredType(name)
	}
	if s.typ == nil {
		r.misuse(name, "a type")
	}
	return s.typ
}

// arity checks the number of x's template arguments.
func (r *resolver) arity(x *syntax.Ident, least, most int) {
	if n := len(x.Template); n < least || n > most {
		r.Failf(x.Span, "'%s' takes %s, not %d", x.Name, count(least, most, "template argument"), n)
	}
}

// predeclaredType returns nil if x names no such type.
func (r *resolver) predeclaredType(x *syntax.Ident) *types.Type {
	if t := plainType(x.Name); t != nil {
		r.arity(x, 0, 0)
		if t.HasHalf() {
			r.need(halfFloats, x.Span, "f16")
		}
		return t
	}
	if s, suffix := parseShape(x.Name); s.rows != 0 && suffix == "" {
		r.arity(x, 1, 1)
		return r.shapeOf(s, r.typeOf(x.Template[0]), x.Template[0].Range())
	}
	switch x.Name {
	case "array":
		return r.arrayType(x)
	case "buffer":
		return r.bufferType(x)
	case "atomic":
		r.arity(x, 1, 1)
		t := r.typeOf(x.Template[0])
		if t != types.Int && t != types.Uint {
			r.Failf(x.Template[0].Range(), "an atomic must hold i32 or u32, not %s", t)
		}
		return r.set.Atomic(t)
	case "ptr":
		r.arity(x, 2, 3)
		space, access := r.spaceAndAccess(x.Template[0], x.Template[2:])
		t := r.typeOf(x.Template[1])
		r.checkStoreType(t, space, access, x.Template[1].Range())
		return r.set.Pointer(space, t, access)
	}
	if t := r.matrixType(x); t != nil {
		return t
	}
	return r.textureType(x)
}

// plainType returns the predeclared type with no template arguments, or nil.
func plainType(name string) *types.Type {
	switch name {
	case "bool":
		return types.Bool
	case "i32":
		return types.Int
	case "u32":
		return types.Uint
	case "f32":
		return types.Float
	case "f16":
		return types.Half
	case "sampler":
		return types.Sampler
	case "sampler_comparison":
		return types.ComparisonSampler
	}
	switch s, suffix := parseShape(name); {
	case suffix == "f":
		return s.of(types.Float)
	case suffix == "h":
		return s.of(types.Half)
	case suffix == "i" && s.columns == 0:
		return s.of(types.Int)
	case suffix == "u" && s.columns == 0:
		return s.of(types.Uint)
	}
	return nil
}

// shape is a vector, which has no columns, or a matrix.
type shape struct{ columns, rows int }

// parseShape splits a name such as mat2x3f. It returns zeros for other names.
func parseShape(name string) (s shape, suffix string) {
	size := func(i int) bool { return '2' <= name[i] && name[i] <= '4' }
	switch {
	case len(name) >= 4 && name[:3] == "vec" && size(3):
		return shape{0, int(name[3] - '0')}, name[4:]
	case len(name) >= 6 && name[:3] == "mat" && size(3) && name[4] == 'x' && size(5):
		return shape{int(name[3] - '0'), int(name[5] - '0')}, name[6:]
	}
	return shape{}, ""
}

func (s shape) of(scalar *types.Type) *types.Type {
	if s.columns == 0 {
		return types.Vector(scalar, s.rows)
	}
	return types.Matrix(scalar, s.columns, s.rows)
}

func (r *resolver) shapeOf(s shape, scalar *types.Type, at report.Span) *types.Type {
	if s.columns != 0 && !scalar.IsFloat() {
		r.Failf(at, "a matrix must hold f32 or f16, not %s", scalar)
	} else if !scalar.IsScalar() {
		r.Failf(at, "a vector must hold scalars, not %s", scalar)
	}
	return s.of(scalar)
}

func (r *resolver) arrayType(x *syntax.Ident) *types.Type {
	r.arity(x, 1, 2)
	elem := r.typeOf(x.Template[0])
	if !elem.IsFixed() || elem.Kind == types.KindBuffer {
		r.Failf(x.Template[0].Range(), "%s cannot be an element of an array%s", elem, unsized(elem))
	}
	if len(x.Template) == 1 {
		return r.checkLimits(r.set.Array(elem, 0, nil), x.Span)
	}
	_, n, length := r.size(x.Template[1], "the length of an array")
	return r.checkLimits(r.set.Array(elem, n, length), x.Span)
}

// unsized explains why a type that holds data cannot be part of another.
func unsized(t *types.Type) string {
	if t.IsRuntimeSized() || t.Length != nil {
		return ", since its size is not fixed"
	}
	return ""
}

func (r *resolver) checkLimits(t *types.Type, at report.Span) *types.Type {
	if t.Depth() > limits.CompositeNesting {
		r.Refusef(diag.Limit, at, "the type is nested more than %d deep", limits.CompositeNesting)
	}
	if size := types.Std430.Size(t); size > limits.SourceTypeBytes {
		r.Failf(at, "the type takes %d bytes, more than a u32 can count", size)
	}
	return t
}

func (r *resolver) bufferType(x *syntax.Ident) *types.Type {
	if r.arity(x, 0, 1); x.Template == nil {
		return r.set.Buffer(0, nil)
	}
	e, n, length := r.size(x.Template[0], "the size of a buffer")
	unit := int64(4)
	if r.enabled&halfFloats != 0 {
		unit = 2
	}
	if e.Value != nil && e.Value.Int()%unit != 0 {
		r.rejectf(e, "the size of a buffer must be a multiple of %d", unit)
	}
	return r.set.Buffer(n, length)
}

// size resolves a length, which is a number or else depends on overrides. Two
// of the latter kind are the same only if both just name one override.
func (r *resolver) size(x syntax.Expr, what string) (*tree.Expr, int, *types.Length) {
	e := r.positive(r.concrete(r.integer(x, what)), what)
	if e.Phase == tree.Compile {
		return e, int(e.Value.Int()), nil
	}
	length := r.named[e.Variable]
	if length == nil {
		length = &types.Length{Name: r.Slice(x.Range())}
		r.program.Lengths[length] = e
	}
	if e.Op == op.Variable {
		r.named[e.Variable] = length
	}
	return e, 0, length
}

// positive checks an integer that must be known, and above zero, before a run.
func (r *resolver) positive(e *tree.Expr, what string) *tree.Expr {
	if r.early(e, tree.Pipeline, what); e.Value != nil && e.Value.Int() <= 0 {
		if e.Phase == tree.Compile {
			r.unevaluated = false // a type is needed even so
		}
		r.rejectf(e, "%s must be greater than 0, not %s", what, e.Value)
	}
	return e
}

// enumerant resolves a template argument that must be one of the given words.
func (r *resolver) enumerant(x syntax.Expr, known []string, what string) int {
	name, ok := x.(*syntax.Ident)
	if !ok {
		r.Failf(x.Range(), "expected the name of the %s", what)
	}
	if _, declared := r.lookup(name); declared {
		r.misuse(name, "the "+what)
	}
	r.arity(name, 0, 0)
	return r.oneOf(syntax.Name{Span: name.Span, Text: name.Name}, known, what)
}

func (r *resolver) accessMode(x syntax.Expr) types.Access {
	return types.Access(1 + r.enumerant(x, accessNames, "access mode"))
}

// spaceAndAccess resolves an address space and the optional access mode after it.
func (r *resolver) spaceAndAccess(x syntax.Expr, mode []syntax.Expr) (types.Space, types.Access) {
	space := types.Space(r.enumerant(x, spaceNames, "address space"))
	switch {
	case len(mode) == 0 && space <= types.Workgroup:
		return space, types.ReadWrite
	case len(mode) == 0:
		return space, types.Read
	case space != types.Storage:
		r.Failf(mode[0].Range(), "only the storage address space takes an access mode")
	}
	access := r.accessMode(mode[0])
	if access == types.Write {
		r.Failf(mode[0].Range(), "storage must be read or read_write")
	}
	return space, access
}

// checkStoreType applies the rules that variables and pointers share.
func (r *resolver) checkStoreType(t *types.Type, space types.Space, access types.Access, at report.Span) {
	sized := t.Kind == types.KindArray || t.Kind == types.KindBuffer
	switch {
	case t.Kind == types.KindPointer || t.IsHandle():
		r.Failf(at, "%s cannot be kept in the %s address space", t, space)
	case t.HasSubgroupMatrix() && space > types.Private:
		r.Failf(at, "a subgroup matrix can be kept only in the function and private address spaces")
	case space >= types.Uniform && !t.IsHostShareable():
		r.Errorf(at, "%s cannot be shared with the host, as the %s address space needs", t, space).
			Hint("bool has no layout in memory: use u32").Abandon()
	case t.HasAtomic() && space != types.Workgroup && (space != types.Storage || access != types.ReadWrite):
		r.Failf(at, "atomics must be in var<workgroup> or var<storage, read_write>")
	case sized && t.Length != nil && space != types.Workgroup:
		r.Failf(at, "only workgroup memory can have a size that depends on an override")
	case (space <= types.Private || space == types.Immediate) && !t.IsConstructible():
		r.Failf(at, "%s cannot be kept in the %s address space%s", t, space, unsized(t))
	}
}

// textureType returns nil if x names no texture.
func (r *resolver) textureType(x *syntax.Ident) *types.Type {
	if !strings.HasPrefix(x.Name, "texture_") {
		return nil
	}
	i := slices.IndexFunc(builtin.Textures[:], func(image types.Image) bool { return image.Generator() == x.Name })
	if i < 0 {
		return nil
	}
	switch image := builtin.Textures[i]; {
	case image.Depth || image.External:
		r.arity(x, 0, 0)
		return r.set.Texture(image, types.Float, 0)
	case image.Format != "":
		r.arity(x, 2, 2)
		image.Format = types.Format(types.Formats[r.enumerant(x.Template[0], types.Formats, "texel format")])
		return r.set.Texture(image, image.Format.Scalar(), r.accessMode(x.Template[1]))
	default:
		r.arity(x, 1, 1)
		texel := r.typeOf(x.Template[0])
		if texel != types.Float && texel != types.Int && texel != types.Uint {
			r.Failf(x.Template[0].Range(), "a texture must hold f32, i32 or u32, not %s", texel)
		}
		return r.set.Texture(image, texel, 0)
	}
}

func (r *resolver) structure(d *syntax.Struct) *types.Type {
	if len(d.Members) > limits.SourceOperands {
		r.Refusef(diag.Limit, d.Span, "a structure can have at most %d members", limits.SourceOperands)
	}
	members, ports := r.members.Make(len(d.Members)), r.portLists.Make(len(d.Members))
	first := make(map[string]report.Span, len(d.Members))
	complete := true
	for i, m := range d.Members {
		if at, ok := first[m.Text]; ok {
			r.Errorf(m.Span, "'%s' is already a member of '%s'", m.Text, d.Text).Also(at, "first declared here")
		}
		first[m.Text] = m.Span
		complete = r.Try(func() { members[i], ports[i] = r.memberDeclaration(m, i == len(members)-1) }) && complete
	}
	if !complete {
		report.Abandon()
	}
	r.checkLocations(ports)
	t := r.checkLimits(types.Struct(d.Text, members), d.Span)
	r.ports[t] = ports
	return t
}

func (r *resolver) memberDeclaration(d *syntax.Var, last bool) (types.Member, port) {
	t := r.typeOf(d.Type)
	switch open := t.Kind == types.KindArray && t.IsRuntimeSized(); {
	case open && !last:
		r.Failf(d.Span, "only the last member of a structure can be a runtime-sized array")
	case !open && !t.IsFixed(), t.Kind == types.KindBuffer:
		r.Failf(d.Type.Span, "%s cannot be a member of a structure%s", t, unsized(t))
	}
	m := types.Member{Name: d.Text, Type: t}
	attributes := r.attributes(d.Attributes, "a member", "align", "size", "builtin", "location", "blend_src", "interpolate", "invariant")
	if a := attributes.find("align"); a != nil {
		m.Align = uint64(r.number(a, int64(types.Std430.Align(t)), math.MaxUint32))
		if m.Align&(m.Align-1) != 0 {
			r.Failf(a.Args[0].Range(), "the argument of @align must be a power of 2")
		}
	}
	if a := attributes.find("size"); a != nil {
		if !t.IsFixed() {
			r.Failf(a.Span, "@size is not allowed on a runtime-sized array")
		}
		m.Size = uint64(r.number(a, int64(types.Std430.Size(t)), math.MaxUint32))
	}
	return m, r.port(attributes, t, d.Span)
}
