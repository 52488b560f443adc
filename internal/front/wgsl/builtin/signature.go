package builtin

import (
	"strings"

	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/types"
)

// An entry of the table has one signature a line:
//
//	(e1: vecN<T>, e2: T) -> vecN<T> | T: number
//
// T is one of the scalars after the bar. I, A and L are each i32 or u32. N, C,
// R and K are 2, 3 or 4, and genN<T> is either T or vecN<T>.
//
// A parameter named t is a texture, described by the properties that it must
// have (see hasProperty). Other types then follow from the texture:
//
//	texel   its integer coordinates     size    what textureDimensions returns
//	point   its float coordinates       value   one texel
//	step    a constant texel offset     values  four gathered channels
//
// array_index is present exactly when the texture is arrayed. offset is
// optional, and absent for cubes and in one dimension.

type signature struct {
	params  []param
	result  pattern
	scalars scalarSet // that T may be
	texture int       // the index of parameter t, or -1
}

type param struct {
	name string
	pattern
}

// pattern is a parsed type of a signature.
type pattern struct {
	text          string
	form          form
	columns, rows byte        // a digit or a size variable
	variable      byte        // T, I, A or L, or else
	scalar        *types.Type // a fixed scalar
}

type form uint8

const (
	named form = iota // matched by its text
	scalar
	general
	vector
	matrix
	atomicPointer
)

// preference lists the scalars in the order in which an abstract number prefers
// them (specification, "Conversion Rank").
var preference = [...]*types.Type{
	types.Bool, types.AbstractInt, types.Int, types.Uint, types.AbstractFloat, types.Float, types.Half,
}

// scalarSet has a bit for each types.Kind of scalar.
type scalarSet uint8

const (
	integers  scalarSet = 1<<types.KindAbstractInt | 1<<types.KindInt | 1<<types.KindUint
	floats    scalarSet = 1<<types.KindAbstractFloat | 1<<types.KindFloat | 1<<types.KindHalf
	abstracts scalarSet = 1<<types.KindAbstractInt | 1<<types.KindAbstractFloat
)

func (s scalarSet) has(t *types.Type) bool { return s>>t.Kind&1 != 0 }

func scalarNamed(name string) *types.Type {
	for _, t := range preference {
		if t.String() == name {
			return t
		}
	}
	return nil
}

func parseSignature(line string) signature {
	line, classes, _ := strings.Cut(strings.TrimSpace(line), " | T: ")
	params, result, _ := strings.Cut(line[1:], ")")
	s := signature{result: parsePattern(strings.TrimPrefix(result, " -> ")), texture: -1}
	for text := range strings.SplitSeq(params, ", ") {
		if name, typ, ok := strings.Cut(text, ": "); ok {
			s.params = append(s.params, param{name, parsePattern(typ)})
		}
	}
	for i, p := range s.params {
		if p.name == "t" && p.form == named {
			s.texture = i
		}
	}
	for class := range strings.FieldsSeq(classes) {
		switch class {
		case "integer":
			s.scalars |= integers
		case "float":
			s.scalars |= floats
		case "number":
			s.scalars |= integers | floats
		default:
			s.scalars |= 1 << scalarNamed(class).Kind
		}
	}
	return s
}

func parsePattern(text string) pattern {
	p := pattern{text: text, form: scalar}
	inner := strings.TrimRight(text[strings.LastIndexByte(text, '<')+1:], ">")
	switch {
	case strings.HasPrefix(text, "gen"):
		p.form, p.rows = general, text[3]
	case strings.HasPrefix(text, "vec"):
		p.form, p.rows = vector, text[3]
	case strings.HasPrefix(text, "mat"):
		p.form, p.columns, p.rows = matrix, text[3], text[5]
	case strings.HasPrefix(text, "ptr<atomic"):
		p.form = atomicPointer
	}
	if len(inner) == 1 {
		p.variable = inner[0]
	} else if p.scalar = scalarNamed(inner); p.scalar == nil {
		p.form = named
	}
	return p
}

// hasProperty defines the words that describe a texture in a signature.
func hasProperty(t *types.Type, property string) bool {
	i := t.Image
	mipmapped := i.Format == "" && !i.Multisampled && !i.External
	switch property {
	case "arrayed":
		return i.Arrayed
	case "color":
		return !i.Depth
	case "depth":
		return i.Depth
	case "external":
		return i.External
	case "filterable":
		return mipmapped && t.Elem == types.Float
	case "flat":
		return i.Dim != types.DimCube
	case "gatherable":
		return mipmapped && (i.Dim == types.Dim2D || i.Dim == types.DimCube)
	case "mipmapped":
		return mipmapped
	case "multisampled":
		return i.Multisampled
	case "plain":
		return i.Dim == types.Dim2D && !i.Arrayed
	case "readable":
		return t.Access&types.Read != 0
	case "wide":
		return i.Dim != types.Dim1D
	case "writable":
		return t.Access&types.Write != 0
	}
	return property == "any"
}

// forTexture returns the plain signatures that s stands for when its texture
// is of type t: none, one, or two where an offset is optional.
func (s *signature) forTexture(t *types.Type) []signature {
	if t.Kind != types.KindTexture {
		return nil
	}
	for property := range strings.FieldsSeq(s.params[s.texture].text) {
		if !hasProperty(t, property) {
			return nil
		}
	}
	plain := signature{result: s.result.forTexture(t), scalars: integers &^ abstracts, texture: s.texture}
	var all []signature
	for i, p := range s.params {
		switch {
		case i == s.texture:
			p.text = t.String()
		case p.name == "array_index" && !t.Image.Arrayed:
			continue
		case p.name == "offset":
			if t.Image.Dim == types.Dim1D || t.Image.Dim == types.DimCube {
				continue
			}
			all = append(all, plain)
		}
		plain.params = append(plain.params, param{p.name, p.forTexture(t)})
	}
	return append(all, plain)
}

func (p pattern) forTexture(t *types.Type) pattern {
	n := t.Image.Dim.Coordinates()
	exactly := func(scalar *types.Type, n int) pattern { return parsePattern(types.Vector(scalar, n).String()) }
	switch p.text {
	case "texel":
		return parsePattern([]string{"T", "vec2<T>", "vec3<T>"}[n-1])
	case "point":
		return exactly(types.Float, n)
	case "step":
		return exactly(types.Int, n)
	case "size":
		if t.Image.Dim == types.DimCube {
			n = 2
		}
		return exactly(types.Uint, n)
	case "value":
		if t.Image.Depth {
			return exactly(t.Elem, 1)
		}
		fallthrough
	case "values":
		return exactly(t.Elem, 4)
	}
	return p
}

var roleNames = [op.RoleCount]string{
	op.RoleTexture: "t", op.RoleSampler: "s", op.RoleCoords: "coords", op.RoleLayer: "array_index",
	op.RoleLevel: "level", op.RoleSample: "sample_index", op.RoleDepthRef: "depth_ref", op.RoleDDX: "ddx",
	op.RoleDDY: "ddy", op.RoleOffset: "offset", op.RoleComponent: "component", op.RoleTexel: "value",
}
