package sksl

import (
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/types"
)

// typ is a type of SkSL, where half and short are float and int at a lower precision.
type typ struct {
	*types.Type
	precision precision
}

type precision uint8

const (
	full precision = iota
	relaxed
	literal // of a number that takes the type that its context wants
)

var (
	voidType   = typ{Type: types.Void}
	boolType   = typ{Type: types.Bool}
	intType    = typ{Type: types.Int}
	uintType   = typ{Type: types.Uint}
	floatType  = typ{Type: types.Float}
	halfType   = typ{types.Float, relaxed}
	shortType  = typ{types.Int, relaxed}
	ushortType = typ{types.Uint, relaxed}
)

// scalars names each scalar, and GLSL's vectors of it, which SkSL knows too.
var scalars = [...]struct {
	name, glsl string
	typ
}{
	{"float", "vec", floatType}, {"half", "", halfType}, {"int", "ivec", intType}, {"short", "", shortType},
	{"uint", "uvec", uintType}, {"ushort", "", ushortType}, {"bool", "bvec", boolType},
}

// builtinType finds void, or a scalar, vector or matrix.
func builtinType(name string) (typ, bool) {
	if shape, ok := strings.CutPrefix(name, "mat"); ok && len(shape) == 1 {
		name = "float" + shape + "x" + shape
	} else if ok && len(shape) == 3 {
		name = "float" + shape
	}
	isSize := func(b byte) bool { return '2' <= b && b <= '4' }
	for _, s := range scalars {
		shape, ok := strings.CutPrefix(name, s.name)
		if !ok && s.glsl != "" && len(name) == len(s.glsl)+1 {
			shape, ok = strings.CutPrefix(name, s.glsl)
		}
		switch {
		case !ok:
		case shape == "":
			return s.typ, true
		case len(shape) == 1 && isSize(shape[0]):
			return s.vector(int(shape[0] - '0')), true
		case len(shape) == 3 && isSize(shape[0]) && shape[1] == 'x' && isSize(shape[2]) && s.IsFloat():
			return s.matrix(int(shape[0]-'0'), int(shape[2]-'0')), true
		}
	}
	return voidType, name == "void"
}

func (t typ) scalar() typ      { return typ{t.Scalar(), t.precision} }
func (t typ) vector(n int) typ { return typ{types.Vector(t.Scalar(), n), t.precision} }

func (t typ) matrix(columns, rows int) typ {
	return typ{types.Matrix(t.Scalar(), columns, rows), t.precision}
}

// of returns a scalar, vector or matrix like t, made of the scalar s.
func (t typ) of(s typ) typ {
	if t.isMatrix() {
		return s.matrix(t.Count, t.Elem.Count)
	}
	return s.vector(t.Width())
}

func (t typ) at(i int) typ {
	if t.Kind != types.KindStruct {
		return typ{t.Elem, t.precision}
	}
	if t.Members[i].Relaxed {
		return typ{t.At(i), relaxed}
	}
	return typ{t.At(i), full}
}

func (t typ) isMatrix() bool { return t.Kind == types.KindMatrix }

// isBasic reports whether t is a scalar, a vector or a matrix.
func (t typ) isBasic() bool   { return t.Kind <= types.KindMatrix }
func (t typ) isNumeric() bool { return t.isBasic() && t.Scalar() != types.Bool }

// settled returns the type that a literal has where nothing asks for another.
func (t typ) settled() typ {
	switch {
	case t.precision != literal:
		return t
	case t.Type == types.AbstractInt:
		return intType
	}
	return typ{Type: t.Type}
}

func (t typ) String() string {
	switch t.Kind {
	case types.KindVector:
		return fmt.Sprintf("%v%d", t.scalar(), t.Count)
	case types.KindMatrix:
		return fmt.Sprintf("%v%dx%d", t.scalar(), t.Count, t.Elem.Count)
	case types.KindArray:
		return strings.Replace(fmt.Sprintf("%v[%d]", t.at(0), t.Count), "[0]", "[]", 1)
	case types.KindStruct:
		return t.Name
	case types.KindAtomic:
		return "atomicUint"
	case types.KindTexture:
		if t.Image.Combined {
			return "sampler2D"
		}
		var layout string
		for _, f := range pixelFormats {
			if f.format == t.Image.Format {
				layout = "layout(" + f.name + ") "
			}
		}
		return layout + [...]string{types.Read: "readonly ", types.Write: "writeonly ", types.ReadWrite: ""}[t.Access] + "texture2D"
	}
	for _, s := range scalars {
		if s.typ == t.settled() {
			return s.name
		}
	}
	return "void"
}

// The costs of implicit conversions. Those of literals are below the first.
const (
	widening   = 1 << 3
	narrowing  = 1 << 12
	impossible = 1 << 22
)

// cost ranks the implicit conversion from one type to another. Only precision
// can change, and an integer literal can become any number.
func cost(from, to typ) int {
	switch {
	case from == to:
		return 0
	case from.Kind == types.KindTexture:
		if to.Kind == types.KindTexture && from.Image == to.Image && to.Access&^from.Access == 0 {
			return 1
		}
	case from.precision == literal && to.IsScalar() && to.isNumeric() && (from.IsInteger() || to.IsFloat()):
		switch rank := int(to.precision & relaxed); {
		case to.IsFloat() && from.IsInteger():
			return rank + 4
		case to.Type == types.Uint:
			return rank + 2
		default:
			return rank
		}
	case from.Type == to.Type && to.precision == full:
		return widening
	case from.Type == to.Type && to.precision == relaxed:
		return narrowing
	}
	return impossible
}

// common returns the type that both a and b convert to most cheaply.
func common(a, b typ) (typ, bool) {
	switch toA, toB := cost(b, a), cost(a, b); {
	case a.precision == literal && b.precision == literal && a.Type == types.AbstractInt:
		return b, true
	case toB < toA:
		return b, true
	default:
		return a, toA < impossible
	}
}

// typeNamed finds the type that a name stands for.
func (c *compiler) typeNamed(name string) (typ, bool) {
	if s := c.symbols[name]; s != nil && s.typ != nil {
		return *s.typ, true
	} else if s != nil {
		return typ{}, false
	}
	switch name {
	case "atomicUint":
		return typ{Type: c.set.Atomic(types.Uint)}, true
	case "texture2D":
		return typ{Type: c.set.Texture(types.Image{Dim: types.Dim2D}, types.Float, types.ReadWrite)}, true
	case "sampler2D":
		return typ{Type: c.set.Texture(types.Image{Dim: types.Dim2D, Combined: true}, types.Float, types.Read)}, true
	case "IndirectDispatchArgs":
		if c.dispatchArgs == nil {
			c.dispatchArgs = types.Struct(name, []types.Member{{Name: "x", Type: types.Int}, {Name: "y", Type: types.Int}, {Name: "z", Type: types.Int}})
		}
		return typ{Type: c.dispatchArgs}, true
	}
	return builtinType(name)
}

// parseType parses a type's name and any array size after it.
func (c *compiler) parseType() typ {
	if c.peek().kind != word {
		c.unexpected("a type")
	}
	name := c.take()
	t, ok := c.typeNamed(c.Slice(name.Span))
	if !ok {
		c.unknown(name, "type")
	}
	return c.arrayOf(t)
}

// arrayOf parses an array size, if there is one.
func (c *compiler) arrayOf(t typ) typ {
	for open := c.peek(); c.accept("["); open = c.peek() {
		var count int64
		if c.current() != "]" {
			if count = c.constantInt(c.expression(), "an array's size"); count <= 0 {
				c.Failf(c.since(open.Span), "an array's size must be positive")
			}
		}
		switch c.expect("]"); {
		case t.Kind == types.KindArray:
			c.Failf(c.since(open.Span), "SkSL has no arrays of arrays")
		case !t.IsFixed():
			c.Failf(c.since(open.Span), "there are no arrays of '%s'", t)
		}
		t.Type = c.bounded(c.set.Array(t.Type, int(min(count, limits.SourceTypeBytes)), nil), c.since(open.Span))
	}
	return t
}

// bounded returns t, unless it is past a limit.
func (c *compiler) bounded(t *types.Type, at report.Span) *types.Type {
	switch {
	case t.Depth() > limits.CompositeNesting:
		c.Refusef(diag.Limit, at, "types nest deeper than the limit of %d", limits.CompositeNesting)
	case types.Std430.Size(t) > limits.SourceTypeBytes || len(t.Members) > limits.SourceOperands:
		c.Refusef(diag.Limit, at, "a type can have at most %d bytes and %d members", uint64(limits.SourceTypeBytes), limits.SourceOperands)
	}
	return t
}
