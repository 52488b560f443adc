package sksl

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/types"
)

// intrinsic is a family of overloads of a built-in function: one for each type T
// that is made of one of its scalars in one of its shapes.
type intrinsic struct {
	name string
	// pattern has a letter for the result and for each parameter; see instantiate.
	pattern string
	scalars scalarSet
	shapes  shapeSet
	op      op.Op // or zero if callIntrinsic spells it out
}

// scalarSet has a bit for each of scalars.
type scalarSet uint8

const (
	floats   scalarSet = 3 << 0
	signed   scalarSet = 3 << 2
	unsigned scalarSet = 3 << 4
	bools    scalarSet = 1 << 6
	integers           = signed | unsigned
	numbers            = floats | integers
)

// shapeSet has bit 4×columns + rows for each shape, where a vector has no columns.
type shapeSet uint32

const (
	single   shapeSet = 1 << 1
	triples  shapeSet = 1 << 3
	quads    shapeSet = 1 << 4
	vectors  shapeSet = 7 << 2
	anyWidth          = single | vectors
	squares  shapeSet = 1<<10 | 1<<15 | 1<<20
	matrices          = vectors<<8 | vectors<<12 | vectors<<16
)

// intrinsics holds what Skia's shared and compute modules declare, and the
// numeric and atomic functions of its GPU module.
var intrinsics = [...]intrinsic{
	{"radians", "TT", floats, anyWidth, op.Radians},
	{"degrees", "TT", floats, anyWidth, op.Degrees},
	{"sin", "TT", floats, anyWidth, op.Sin},
	{"cos", "TT", floats, anyWidth, op.Cos},
	{"tan", "TT", floats, anyWidth, op.Tan},
	{"asin", "TT", floats, anyWidth, op.Asin},
	{"acos", "TT", floats, anyWidth, op.Acos},
	{"atan", "TT", floats, anyWidth, op.Atan},
	{"atan", "TTT", floats, anyWidth, op.Atan2},
	{"sinh", "TT", floats, anyWidth, op.Sinh},
	{"cosh", "TT", floats, anyWidth, op.Cosh},
	{"tanh", "TT", floats, anyWidth, op.Tanh},
	{"asinh", "TT", floats, anyWidth, op.Asinh},
	{"acosh", "TT", floats, anyWidth, op.Acosh},
	{"atanh", "TT", floats, anyWidth, op.Atanh},
	{"pow", "TTT", floats, anyWidth, op.Pow},
	{"exp", "TT", floats, anyWidth, op.Exp},
	{"log", "TT", floats, anyWidth, op.Log},
	{"exp2", "TT", floats, anyWidth, op.Exp2},
	{"log2", "TT", floats, anyWidth, op.Log2},
	{"sqrt", "TT", floats, anyWidth, op.Sqrt},
	{"inversesqrt", "TT", floats, anyWidth, op.InverseSqrt},

	{"abs", "TT", floats | signed, anyWidth, op.Abs},
	{"sign", "TT", floats | signed, anyWidth, op.Sign},
	{"floor", "TT", floats, anyWidth, op.Floor},
	{"ceil", "TT", floats, anyWidth, op.Ceil},
	{"fract", "TT", floats, anyWidth, op.Fract},
	{"trunc", "TT", floats, anyWidth, op.Trunc},
	{"round", "TT", floats, anyWidth, op.Round},
	{"roundEven", "TT", floats, anyWidth, op.Round},
	{"mod", "TTT", floats, anyWidth, 0},
	{"mod", "TTS", floats, vectors, 0},
	{"min", "TTT", numbers, anyWidth, op.Min},
	{"min", "TTS", numbers, vectors, op.Min},
	{"max", "TTT", numbers, anyWidth, op.Max},
	{"max", "TTS", numbers, vectors, op.Max},
	{"clamp", "TTTT", numbers, anyWidth, op.Clamp},
	{"clamp", "TTSS", numbers, vectors, op.Clamp},
	{"saturate", "TT", floats, anyWidth, op.Saturate},
	{"mix", "TTTT", floats, anyWidth, op.Mix},
	{"mix", "TTTS", floats, vectors, op.Mix},
	{"mix", "TTTB", numbers | bools, anyWidth, op.Select},
	{"step", "TTT", floats, anyWidth, op.Step},
	{"step", "TST", floats, vectors, op.Step},
	{"smoothstep", "TTTT", floats, anyWidth, op.Smoothstep},
	{"smoothstep", "TSST", floats, vectors, op.Smoothstep},
	{"fma", "TTTT", floats, anyWidth, op.Fma},
	{"isnan", "BT", floats, anyWidth, 0},
	{"isinf", "BT", floats, anyWidth, 0},
	{"modf", "TTt", floats, anyWidth, op.Modf},
	{"frexp", "TTi", floats, anyWidth, op.Frexp},
	{"ldexp", "TTI", floats, anyWidth, op.Ldexp},
	{"unpremul", "TT", floats, quads, 0},

	{"floatBitsToInt", "IT", floats, anyWidth, op.Bitcast},
	{"floatBitsToUint", "UT", floats, anyWidth, op.Bitcast},
	{"intBitsToFloat", "FT", signed, anyWidth, op.Bitcast},
	{"uintBitsToFloat", "FT", unsigned, anyWidth, op.Bitcast},
	{"bitCount", "IT", integers, anyWidth, op.CountOneBits},
	{"findLSB", "IT", integers, anyWidth, op.FirstTrailingBit},
	{"findMSB", "IT", integers, anyWidth, op.FirstLeadingBit},
	{"packUnorm2x16", "U2", floats, single, op.Pack2x16Unorm},
	{"packSnorm2x16", "U2", floats, single, op.Pack2x16Snorm},
	{"packHalf2x16", "U2", floats, single, op.Pack2x16Float},
	{"packUnorm4x8", "U4", floats, single, op.Pack4x8Unorm},
	{"packSnorm4x8", "U4", floats, single, op.Pack4x8Snorm},
	{"unpackUnorm2x16", "2U", floats, single, op.Unpack2x16Unorm},
	{"unpackSnorm2x16", "2U", floats, single, op.Unpack2x16Snorm},
	{"unpackHalf2x16", "2U", floats, single, op.Unpack2x16Float},
	{"unpackUnorm4x8", "4U", floats, single, op.Unpack4x8Unorm},
	{"unpackSnorm4x8", "4U", floats, single, op.Unpack4x8Snorm},

	{"length", "ST", floats, anyWidth, op.Length},
	{"distance", "STT", floats, anyWidth, op.Distance},
	{"dot", "STT", floats, single, op.Multiply},
	{"dot", "STT", floats, vectors, op.Dot},
	{"cross", "TTT", floats, triples, op.Cross},
	{"normalize", "TT", floats, single, op.Sign},
	{"normalize", "TT", floats, vectors, op.Normalize},
	{"faceforward", "TTTT", floats, anyWidth, op.FaceForward},
	{"reflect", "TTT", floats, anyWidth, op.Reflect},
	{"refract", "TTTS", floats, anyWidth, op.Refract},
	{"matrixCompMult", "TTT", floats, matrices, 0},
	{"outerProduct", "TCR", floats, matrices, 0},
	{"transpose", "XT", floats, matrices, op.Transpose},
	{"determinant", "ST", floats, squares, op.Determinant},
	{"inverse", "TT", floats, squares, op.Inverse},

	{"lessThan", "BTT", numbers, vectors, op.Less},
	{"lessThanEqual", "BTT", numbers, vectors, op.LessEqual},
	{"greaterThan", "BTT", numbers, vectors, op.Greater},
	{"greaterThanEqual", "BTT", numbers, vectors, op.GreaterEqual},
	{"equal", "BTT", numbers | bools, vectors, op.Equal},
	{"notEqual", "BTT", numbers | bools, vectors, op.NotEqual},
	{"any", "ST", bools, vectors, op.Any},
	{"all", "ST", bools, vectors, op.All},
	{"not", "TT", bools, vectors, op.Not},

	{"atomicLoad", "UA", bools, single, op.AtomicLoad},
	{"atomicStore", "vAU", bools, single, op.AtomicStore},
	{"atomicAdd", "UAU", bools, single, op.AtomicAdd},
	{"workgroupBarrier", "v", bools, single, op.WorkgroupBarrier},
	{"storageBarrier", "v", bools, single, op.StorageBarrier},
	{"workgroupUniformLoad", "TT", numbers | bools, anyWidth, op.WorkgroupUniformLoad},
	{"workgroupUniformLoad", "TT", floats, matrices, op.WorkgroupUniformLoad},
	{"textureRead", "hxp", bools, single, op.TextureLoad},
	{"textureWrite", "vxph", bools, single, op.TextureStore},
	{"textureWidth", "Ux", bools, single, op.TextureDimensions},
	{"textureHeight", "Ux", bools, single, op.TextureDimensions},
	{"sample", "hs2", bools, single, op.TextureSample},
	{"sample", "hs3", bools, single, op.TextureSample},
	{"sampleLod", "hs2F", bools, single, op.TextureSample},
	{"sampleLod", "hs3F", bools, single, op.TextureSample},
	{"sampleGrad", "hs222", bools, single, op.TextureSample},

	{"subgroupAll", "TT", bools, single, op.SubgroupAll},
	{"subgroupAny", "TT", bools, single, op.SubgroupAny},
	{"subgroupBallot", "bT", bools, single, op.SubgroupBallot},
	{"subgroupBroadcast", "TTu", numbers, anyWidth, op.SubgroupBroadcast},
	{"subgroupBroadcastFirst", "TT", numbers, anyWidth, op.SubgroupBroadcastFirst},
	{"subgroupShuffle", "TTu", numbers, anyWidth, op.SubgroupShuffle},
	{"subgroupAdd", "TT", numbers, anyWidth, op.SubgroupAdd},
	{"subgroupMin", "TT", numbers, anyWidth, op.SubgroupMin},
	{"subgroupMax", "TT", numbers, anyWidth, op.SubgroupMax},
	{"subgroupInclusiveAdd", "TT", numbers, anyWidth, op.SubgroupInclusiveAdd},
	{"subgroupExclusiveAdd", "TT", numbers, anyWidth, op.SubgroupExclusiveAdd},
}

// instantiate returns the type that a letter of a pattern stands for. A texture
// is whichever one is given.
func (c *compiler) instantiate(letter byte, t, given typ) parameter {
	switch letter {
	case 'S':
		t = t.scalar()
	case 'B':
		t = t.of(boolType)
	case 'I', 'i':
		t = t.of(intType)
	case 'U':
		t = t.of(uintType)
	case 'F':
		t = t.of(floatType)
	case 'C':
		t = t.at(0)
	case 'R':
		t = t.vector(t.Count)
	case 'X':
		t = t.matrix(t.Elem.Count, t.Count)
	case '2', '3', '4':
		t = floatType.vector(int(letter - '0'))
	case 'u':
		t = uintType
	case 'p':
		t = uintType.vector(2)
	case 'b':
		t = uintType.vector(4)
	case 'h':
		t = halfType.vector(4)
	case 'v':
		t = voidType
	case 'A':
		t = typ{Type: c.set.Atomic(types.Uint)}
	case 's':
		t, _ = c.typeNamed("sampler2D")
	case 'x':
		if t = given; !t.IsHandle() || t.Image.Combined {
			t, _ = c.typeNamed("texture2D")
		}
	}
	if letter == 't' || letter == 'i' {
		return parameter{t, qualifierOut}
	}
	return parameter{t, qualifierIn}
}

// each visits every type T of the intrinsic.
func (in *intrinsic) each(visit func(t typ)) {
	for i, s := range scalars {
		for bit := 1; in.scalars>>i&1 != 0 && in.shapes>>bit != 0; bit++ {
			switch columns, rows := (bit-1)/4, (bit-1)%4+1; {
			case in.shapes>>bit&1 == 0:
			case columns == 0:
				visit(s.vector(rows))
			default:
				visit(s.matrix(columns, rows))
			}
		}
	}
}

func isIntrinsic(name string) bool {
	return slices.ContainsFunc(intrinsics[:], func(in intrinsic) bool { return in.name == name })
}

// signatureOf returns the overload for the type T. Args, which may be nil, choose its textures.
func (c *compiler) signatureOf(in *intrinsic, t typ, args []arm) signature {
	s := signature{make([]parameter, len(in.pattern)-1), c.instantiate(in.pattern[0], t, t).typ}
	for n := range s.params {
		given := t
		if args != nil {
			given = args[n].typ
		}
		s.params[n] = c.instantiate(in.pattern[1+n], t, given)
	}
	return s
}

// builtinSignatures describes the overloads of a built-in function: the first and the last of each family.
func (c *compiler) builtinSignatures(name string) (lines []string) {
	for i := range intrinsics {
		var family []string
		if in := &intrinsics[i]; in.name == name {
			in.each(func(t typ) { family = append(family, c.signatureOf(in, t, nil).describe(name)) })
		}
		if family = slices.Compact(family); len(family) > 2 {
			family = []string{family[0] + ", and so on to " + family[len(family)-1]}
		}
		lines = append(lines, family...)
	}
	for _, f := range c.library()[name] {
		lines = append(lines, f.describe(name))
	}
	return lines
}

// findIntrinsic returns the overload that the arguments fit best, and its cost.
func (c *compiler) findIntrinsic(name string, args []arm) (found *intrinsic, best signature, least int) {
	least = impossible
	for i := range intrinsics {
		in := &intrinsics[i]
		if in.name != name || len(in.pattern) != 1+len(args) {
			continue
		}
		in.each(func(t typ) {
			s := c.signatureOf(in, t, args)
			if n := s.cost(args); n < least {
				found, best, least = in, s, n
			}
		})
	}
	return found, best, least
}

func (c *compiler) callIntrinsic(in *intrinsic, t typ, args []value, at report.Span) value {
	switch o := in.op; {
	case o == 0:
		return c.spellOut(in.name, t, args[0], args[len(args)-1], at)
	case o == op.TextureSample:
		return c.sample(t, args, at)
	case o == op.WorkgroupUniformLoad:
		return c.uniformLoad(args[0], at)
	case o.IsTexture():
		return c.texture(in, t, args, at)
	case o.IsAtomic():
		if place := args[0].expr.Type; place.Access != types.ReadWrite {
			c.Failf(args[0].span(), "an atomic must be in memory that can be both read and written")
		}
		args[0].expr = operation(op.AddressOf, c.set.Pointer(args[0].expr.Type.Space, args[0].Type, types.ReadWrite), at, args[0])
	case o == op.Modf || o == op.Frexp:
		pair := types.Struct("", []types.Member{{Name: "fract", Type: t.Type}, {Name: "rest", Type: args[1].Type}})
		both := c.apply(o, typ{Type: pair}, at, args[0])
		c.store(args[1], c.part(both, 1), at)
		return c.convert(c.part(both, 0), t)
	case o == op.CountOneBits || o == op.FirstTrailingBit || o == op.FirstLeadingBit:
		return c.convert(c.apply(o, args[0].typ, at, args[0]), t)
	case o == op.SubgroupBroadcast && !args[1].isConstant():
		c.Errorf(args[1].span(), "subgroupBroadcast id must be a constant expression")
	case o == op.SubgroupBroadcast && args[1].expr.Value.Int() >= 128:
		c.Errorf(args[1].span(), "subgroupBroadcast id must be less than 128")
	}
	return c.apply(in.op, t, at, args...)
}

// spellOut expands the intrinsics that a tree has no operation for.
func (c *compiler) spellOut(name string, t typ, x, y value, at report.Span) value {
	switch name {
	case "mod":
		return c.apply(op.Subtract, t, at, x, c.apply(op.Multiply, t, at, y, c.apply(op.Floor, t, at, c.apply(op.Divide, t, at, x, y))))
	case "matrixCompMult":
		return c.compose(t, at, func(i int) value { return c.apply(op.Multiply, t.at(0), at, c.part(x, i), c.part(y, i)) })
	case "outerProduct":
		return c.compose(t, at, func(i int) value { return c.apply(op.Multiply, t.at(0), at, x, c.part(y, i)) })
	case "unpremul":
		alpha := c.part(x, 3)
		divisor := c.apply(op.Max, alpha.typ, at, alpha, number(t, 0.0001, at))
		rgb := c.compose(t.vector(3), at, func(i int) value { return c.part(x, i) })
		return c.apply(op.Construct, t, at, c.apply(op.Divide, rgb.typ, at, rgb, divisor), alpha)
	}
	// Testing the bits keeps a driver from assuming the answer.
	words, relation := x.of(uintType), op.Equal
	if name == "isnan" {
		relation = op.Greater
	}
	magnitude := c.apply(op.And, words, at, c.apply(op.Bitcast, words, at, x), number(uintType, math.MaxInt32, at))
	return c.apply(relation, t, at, magnitude, number(uintType, 0x7f800000, at))
}

func (c *compiler) texture(in *intrinsic, t typ, args []value, at report.Span) value {
	switch image := args[0]; {
	case in.op == op.TextureLoad && image.Access&types.Read == 0:
		c.Failf(image.span(), "'%s' is writeonly", c.Slice(image.span()))
	case in.op == op.TextureStore && image.Access&types.Write == 0:
		c.Failf(image.span(), "'%s' is readonly", c.Slice(image.span()))
	case in.op == op.TextureDimensions:
		t = uintType.vector(2)
	}
	x := operation(in.op, t.Type, at, args...)
	x.Roles = op.Roles{op.RoleTexture, op.RoleCoords, op.RoleTexel}
	clear(x.Roles[len(args):])
	switch result := c.bind(t, x); in.name {
	case "textureWidth":
		return c.part(result, 0)
	case "textureHeight":
		return c.part(result, 1)
	default:
		return result
	}
}

// sample reads a sampler2D. There are no derivatives to choose a level by, so
// without one it is the first, as in GLSL. Three coordinates are projective.
func (c *compiler) sample(t typ, args []value, at report.Span) value {
	if p := args[1]; p.Count == 3 {
		xy := c.compose(p.vector(2), at, func(i int) value { return c.part(p, i) })
		args[1] = c.apply(op.Divide, xy.typ, at, xy, c.part(p, 2))
	}
	x := operation(op.TextureSample, t.Type, at, args...)
	x.Roles = op.Roles{op.RoleTexture, op.RoleCoords, op.RoleLevel}
	if len(args) == 4 {
		x.Roles[2], x.Roles[3] = op.RoleDDX, op.RoleDDY
	}
	clear(x.Roles[len(args):])
	return c.bind(t, x)
}

// uniformLoad reads workgroup memory between two barriers.
func (c *compiler) uniformLoad(v value, at report.Span) value {
	if !v.isReference() || v.expr.Type.Space != types.Workgroup {
		c.Failf(v.span(), "workgroupUniformLoad takes a workgroup variable, or a part of one")
	}
	v.expr = operation(op.AddressOf, c.set.Pointer(types.Workgroup, v.Type, types.ReadWrite), at, v)
	return c.bind(v.typ, operation(op.WorkgroupUniformLoad, v.Type, at, v))
}
