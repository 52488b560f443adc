package builtin

import "github.com/lockstep/lockstep/internal/front/op"

// Signatures that many entries share.
const (
	float1    = "(e: genN<T>) -> genN<T> | T: float"
	float2    = "(e1: genN<T>, e2: genN<T>) -> genN<T> | T: float"
	float3    = "(e1: genN<T>, e2: genN<T>, e3: genN<T>) -> genN<T> | T: float"
	number2   = "(e1: genN<T>, e2: genN<T>) -> genN<T> | T: number"
	bits1     = "(e: genN<T>) -> genN<T> | T: i32 u32"
	signed1   = "(e: genN<T>) -> genN<T> | T: abstract-int i32 float"
	reduction = "(e: genN<bool>) -> bool"
	slope     = "(e: genN<f32>) -> genN<f32>"
	atomic2   = "(p: ptr<atomic<T>>, v: T) -> T | T: i32 u32"
	lanes1    = "(e: genN<T>) -> genN<T> | T: number"
	lanesAt   = "(e: genN<T>, id: I) -> genN<T> | T: number"
	lanesBy   = "(e: genN<T>, delta: u32) -> genN<T> | T: number"

	arithmetic = number2 + `
		(e1: vecN<T>, e2: T) -> vecN<T> | T: number
		(e1: T, e2: vecN<T>) -> vecN<T> | T: number`
	additive = arithmetic + `
		(e1: matCxR<T>, e2: matCxR<T>) -> matCxR<T> | T: float`
	bitwise  = "(e1: genN<T>, e2: genN<T>) -> genN<T> | T: bool integer"
	shift    = "(e1: genN<T>, e2: genN<u32>) -> genN<T> | T: integer"
	equality = "(e1: genN<T>, e2: genN<T>) -> genN<bool> | T: bool number"
	order    = "(e1: genN<T>, e2: genN<T>) -> genN<bool> | T: number"
	logical  = "(e1: bool, e2: bool) -> bool"
)

// table holds every operator and built-in function but the constructors,
// bitcast and the buffer views, whose results depend on template arguments.
// The notation is described in signature.go.
var table = [...]Builtin{
	{"+", op.Add, additive},
	{"-", op.Subtract, additive},
	{"*", op.Multiply, arithmetic + `
		(e1: matCxR<T>, e2: T) -> matCxR<T> | T: float
		(e1: T, e2: matCxR<T>) -> matCxR<T> | T: float
		(e1: matCxR<T>, e2: vecC<T>) -> vecR<T> | T: float
		(e1: vecR<T>, e2: matCxR<T>) -> vecC<T> | T: float
		(e1: matKxR<T>, e2: matCxK<T>) -> matCxR<T> | T: float`},
	{"/", op.Divide, arithmetic},
	{"%", op.Remainder, arithmetic},
	{"&", op.And, bitwise},
	{"|", op.Or, bitwise},
	{"^", op.Xor, "(e1: genN<T>, e2: genN<T>) -> genN<T> | T: integer"},
	{"<<", op.ShiftLeft, shift},
	{">>", op.ShiftRight, shift},
	{"==", op.Equal, equality},
	{"!=", op.NotEqual, equality},
	{"<", op.Less, order},
	{"<=", op.LessEqual, order},
	{">", op.Greater, order},
	{">=", op.GreaterEqual, order},
	{"&&", op.LogicalAnd, logical},
	{"||", op.LogicalOr, logical},
	{Negation, op.Negate, signed1},
	{"!", op.Not, "(e: genN<bool>) -> genN<bool>"},
	{"~", op.Complement, "(e: genN<T>) -> genN<T> | T: integer"},

	{"all", op.All, reduction},
	{"any", op.Any, reduction},
	{"select", op.Select, `(f: genN<T>, t: genN<T>, cond: bool) -> genN<T> | T: bool number
		(f: vecN<T>, t: vecN<T>, cond: vecN<bool>) -> vecN<T> | T: bool number`},
	{"arrayLength", op.ArrayLength, "(p: ptr<array>) -> u32"},
	{"bufferLength", op.BufferLength, "(p: ptr<buffer>) -> u32"},

	{"abs", op.Abs, lanes1},
	{"acos", op.Acos, float1},
	{"acosh", op.Acosh, float1},
	{"asin", op.Asin, float1},
	{"asinh", op.Asinh, float1},
	{"atan", op.Atan, float1},
	{"atan2", op.Atan2, float2},
	{"atanh", op.Atanh, float1},
	{"ceil", op.Ceil, float1},
	{"clamp", op.Clamp, "(e: genN<T>, low: genN<T>, high: genN<T>) -> genN<T> | T: number"},
	{"cos", op.Cos, float1},
	{"cosh", op.Cosh, float1},
	{"countLeadingZeros", op.CountLeadingZeros, bits1},
	{"countOneBits", op.CountOneBits, bits1},
	{"countTrailingZeros", op.CountTrailingZeros, bits1},
	{"cross", op.Cross, "(e1: vec3<T>, e2: vec3<T>) -> vec3<T> | T: float"},
	{"degrees", op.Degrees, float1},
	{"determinant", op.Determinant, "(e: matCxC<T>) -> T | T: float"},
	{"distance", op.Distance, "(e1: genN<T>, e2: genN<T>) -> T | T: float"},
	{"dot", op.Dot, "(e1: vecN<T>, e2: vecN<T>) -> T | T: number"},
	{"dot4I8Packed", op.Dot4I8Packed, "(e1: u32, e2: u32) -> i32"},
	{"dot4U8Packed", op.Dot4U8Packed, "(e1: u32, e2: u32) -> u32"},
	{"exp", op.Exp, float1},
	{"exp2", op.Exp2, float1},
	{"extractBits", op.ExtractBits, "(e: genN<T>, offset: u32, count: u32) -> genN<T> | T: i32 u32"},
	{"faceForward", op.FaceForward, "(e1: vecN<T>, e2: vecN<T>, e3: vecN<T>) -> vecN<T> | T: float"},
	{"firstLeadingBit", op.FirstLeadingBit, bits1},
	{"firstTrailingBit", op.FirstTrailingBit, bits1},
	{"floor", op.Floor, float1},
	{"fma", op.Fma, float3},
	{"fract", op.Fract, float1},
	{"frexp", op.Frexp, "(e: genN<T>) -> __frexp_result | T: float"},
	{"insertBits", op.InsertBits, "(e: genN<T>, newbits: genN<T>, offset: u32, count: u32) -> genN<T> | T: i32 u32"},
	{"inverseSqrt", op.InverseSqrt, float1},
	{"ldexp", op.Ldexp, `(e1: genN<T>, e2: genN<i32>) -> genN<T> | T: f32 f16
		(e1: genN<T>, e2: genN<abstract-int>) -> genN<T> | T: abstract-float`},
	{"length", op.Length, "(e: genN<T>) -> T | T: float"},
	{"log", op.Log, float1},
	{"log2", op.Log2, float1},
	{"max", op.Max, number2},
	{"min", op.Min, number2},
	{"mix", op.Mix, float3 + `
		(e1: vecN<T>, e2: vecN<T>, e3: T) -> vecN<T> | T: float`},
	{"modf", op.Modf, "(e: genN<T>) -> __modf_result | T: float"},
	{"normalize", op.Normalize, "(e: vecN<T>) -> vecN<T> | T: float"},
	{"pow", op.Pow, float2},
	{"quantizeToF16", op.QuantizeToF16, slope},
	{"radians", op.Radians, float1},
	{"reflect", op.Reflect, "(e1: vecN<T>, e2: vecN<T>) -> vecN<T> | T: float"},
	{"refract", op.Refract, "(e1: vecN<T>, e2: vecN<T>, e3: T) -> vecN<T> | T: float"},
	{"reverseBits", op.ReverseBits, bits1},
	{"round", op.Round, float1},
	{"saturate", op.Saturate, float1},
	{"sign", op.Sign, signed1},
	{"sin", op.Sin, float1},
	{"sinh", op.Sinh, float1},
	{"smoothstep", op.Smoothstep, "(edge0: genN<T>, edge1: genN<T>, x: genN<T>) -> genN<T> | T: float"},
	{"sqrt", op.Sqrt, float1},
	{"step", op.Step, "(edge: genN<T>, x: genN<T>) -> genN<T> | T: float"},
	{"tan", op.Tan, float1},
	{"tanh", op.Tanh, float1},
	{"transpose", op.Transpose, "(e: matCxR<T>) -> matRxC<T> | T: float"},
	{"trunc", op.Trunc, float1},

	{"dpdx", op.Derivative, slope},
	{"dpdxCoarse", op.Derivative, slope},
	{"dpdxFine", op.Derivative, slope},
	{"dpdy", op.Derivative, slope},
	{"dpdyCoarse", op.Derivative, slope},
	{"dpdyFine", op.Derivative, slope},
	{"fwidth", op.Derivative, slope},
	{"fwidthCoarse", op.Derivative, slope},
	{"fwidthFine", op.Derivative, slope},

	{"textureDimensions", op.TextureDimensions, `(t: any) -> size
		(t: mipmapped, level: L) -> size`},
	{"textureNumLayers", op.TextureNumLayers, "(t: arrayed) -> u32"},
	{"textureNumLevels", op.TextureNumLevels, "(t: mipmapped) -> u32"},
	{"textureNumSamples", op.TextureNumSamples, "(t: multisampled) -> u32"},
	{"textureLoad", op.TextureLoad, `(t: flat mipmapped, coords: texel, array_index: A, level: L) -> value
		(t: multisampled, coords: texel, sample_index: L) -> value
		(t: readable, coords: texel, array_index: A) -> value
		(t: external, coords: texel) -> value`},
	{"textureStore", op.TextureStore, "(t: writable, coords: texel, array_index: A, value: value)"},
	{"textureGather", op.TextureGather, `(component: I, t: color gatherable, s: sampler, coords: point, array_index: A, offset: step) -> values
		(t: depth gatherable, s: sampler, coords: point, array_index: A, offset: step) -> values`},
	{"textureGatherCompare", op.TextureGather,
		"(t: depth gatherable, s: sampler_comparison, coords: point, array_index: A, depth_ref: f32, offset: step) -> values"},
	{"textureSample", op.Derivative, "(t: filterable, s: sampler, coords: point, array_index: A, offset: step) -> value"},
	{"textureSampleBias", op.Derivative,
		"(t: color filterable wide, s: sampler, coords: point, array_index: A, bias: f32, offset: step) -> value"},
	{"textureSampleCompare", op.Derivative, compare},
	{"textureSampleCompareLevel", op.TextureSample, compare},
	{"textureSampleGrad", op.TextureSample,
		"(t: color filterable wide, s: sampler, coords: point, array_index: A, ddx: point, ddy: point, offset: step) -> value"},
	{"textureSampleLevel", op.TextureSample, `(t: color filterable, s: sampler, coords: point, array_index: A, level: f32, offset: step) -> value
		(t: depth filterable, s: sampler, coords: point, array_index: A, level: L, offset: step) -> value`},
	{"textureSampleBaseClampToEdge", op.TextureSampleClampToEdge, `(t: color filterable plain, s: sampler, coords: point) -> value
		(t: external, s: sampler, coords: point) -> value`},

	{"atomicLoad", op.AtomicLoad, "(p: ptr<atomic<T>>) -> T | T: i32 u32"},
	{"atomicStore", op.AtomicStore, "(p: ptr<atomic<T>>, v: T) | T: i32 u32"},
	{"atomicAdd", op.AtomicAdd, atomic2},
	{"atomicSub", op.AtomicSub, atomic2},
	{"atomicMax", op.AtomicMax, atomic2},
	{"atomicMin", op.AtomicMin, atomic2},
	{"atomicAnd", op.AtomicAnd, atomic2},
	{"atomicOr", op.AtomicOr, atomic2},
	{"atomicXor", op.AtomicXor, atomic2},
	{"atomicExchange", op.AtomicExchange, atomic2},
	{"atomicCompareExchangeWeak", op.AtomicCompareExchange, "(p: ptr<atomic<T>>, cmp: T, v: T) -> __atomic_compare_exchange_result | T: i32 u32"},

	{"pack2x16float", op.Pack2x16Float, "(e: vec2<f32>) -> u32"},
	{"pack2x16snorm", op.Pack2x16Snorm, "(e: vec2<f32>) -> u32"},
	{"pack2x16unorm", op.Pack2x16Unorm, "(e: vec2<f32>) -> u32"},
	{"pack4x8snorm", op.Pack4x8Snorm, "(e: vec4<f32>) -> u32"},
	{"pack4x8unorm", op.Pack4x8Unorm, "(e: vec4<f32>) -> u32"},
	{"pack4xI8", op.Pack4x8, "(e: vec4<i32>) -> u32"},
	{"pack4xU8", op.Pack4x8, "(e: vec4<u32>) -> u32"},
	{"pack4xI8Clamp", op.Pack4x8Clamp, "(e: vec4<i32>) -> u32"},
	{"pack4xU8Clamp", op.Pack4x8Clamp, "(e: vec4<u32>) -> u32"},
	{"unpack2x16float", op.Unpack2x16Float, "(e: u32) -> vec2<f32>"},
	{"unpack2x16snorm", op.Unpack2x16Snorm, "(e: u32) -> vec2<f32>"},
	{"unpack2x16unorm", op.Unpack2x16Unorm, "(e: u32) -> vec2<f32>"},
	{"unpack4x8snorm", op.Unpack4x8Snorm, "(e: u32) -> vec4<f32>"},
	{"unpack4x8unorm", op.Unpack4x8Unorm, "(e: u32) -> vec4<f32>"},
	{"unpack4xI8", op.Unpack4x8, "(e: u32) -> vec4<i32>"},
	{"unpack4xU8", op.Unpack4x8, "(e: u32) -> vec4<u32>"},

	{"storageBarrier", op.StorageBarrier, "()"},
	{"textureBarrier", op.TextureBarrier, "()"},
	{"workgroupBarrier", op.WorkgroupBarrier, "()"},
	{"workgroupUniformLoad", op.WorkgroupUniformLoad, "(p: ptr<workgroup>) -> pointee"},

	{"subgroupAdd", op.SubgroupAdd, lanes1},
	{"subgroupExclusiveAdd", op.SubgroupExclusiveAdd, lanes1},
	{"subgroupInclusiveAdd", op.SubgroupInclusiveAdd, lanes1},
	{"subgroupMul", op.SubgroupMul, lanes1},
	{"subgroupExclusiveMul", op.SubgroupExclusiveMul, lanes1},
	{"subgroupInclusiveMul", op.SubgroupInclusiveMul, lanes1},
	{"subgroupMax", op.SubgroupMax, lanes1},
	{"subgroupMin", op.SubgroupMin, lanes1},
	{"subgroupAnd", op.SubgroupAnd, bits1},
	{"subgroupOr", op.SubgroupOr, bits1},
	{"subgroupXor", op.SubgroupXor, bits1},
	{"subgroupAll", op.SubgroupAll, "(e: bool) -> bool"},
	{"subgroupAny", op.SubgroupAny, "(e: bool) -> bool"},
	{"subgroupBallot", op.SubgroupBallot, "(pred: bool) -> vec4<u32>"},
	{"subgroupBroadcast", op.SubgroupBroadcast, lanesAt},
	{"subgroupBroadcastFirst", op.SubgroupBroadcastFirst, lanes1},
	{"subgroupElect", op.SubgroupElect, "() -> bool"},
	{"subgroupShuffle", op.SubgroupShuffle, lanesAt},
	{"subgroupShuffleDown", op.SubgroupShuffleDown, lanesBy},
	{"subgroupShuffleUp", op.SubgroupShuffleUp, lanesBy},
	{"subgroupShuffleXor", op.SubgroupShuffleXor, "(e: genN<T>, mask: u32) -> genN<T> | T: number"},
	{"quadBroadcast", op.QuadBroadcast, lanesAt},
	{"quadSwapDiagonal", op.QuadSwapDiagonal, lanes1},
	{"quadSwapX", op.QuadSwapX, lanes1},
	{"quadSwapY", op.QuadSwapY, lanes1},
}

const compare = "(t: depth filterable, s: sampler_comparison, coords: point, array_index: A, depth_ref: f32, offset: step) -> value"
