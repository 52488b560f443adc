// Package op names the operations of the source languages. Unless a comment
// says otherwise, one has the operands and meaning of the WGSL operator or
// built-in function of the same name.
package op

// Op is an operation.
type Op uint8

// Names, memory and the structure of values.
const (
	Constant    Op = iota // the expression's Value
	Variable              // a reference to a var, or the value of a let, parameter, override or handle
	Load                  // the value behind a reference
	AddressOf             // reference to pointer
	Dereference           // pointer to reference
	Index                 // a part of a vector, matrix or array, or of a reference to one
	Member                // the Field'th part of a composite, or of a reference to one
	Swizzle               // the Components of a vector, or of a reference to one that is being assigned to
	Construct             // a composite from all its parts; a vector may also be made of smaller vectors
	Splat                 // a vector from one scalar
	Convert               // a scalar, vector or matrix with another scalar type
	Bitcast
	Call // of the expression's Function

	// Operators. Multiply is that of linear algebra where it has a matrix. Here
	// and in the next group, a scalar operand applies to every component.
	Negate
	Not
	Complement
	Add
	Subtract
	Multiply
	Divide
	Remainder // has the sign of the dividend
	And       // bitwise, or logical without short circuit
	Or
	Xor
	ShiftLeft
	ShiftRight
	Equal
	NotEqual
	Less
	LessEqual
	Greater
	GreaterEqual
	LogicalAnd // short-circuits
	LogicalOr

	// Functions that apply to each component.
	Abs
	Acos
	Acosh
	Asin
	Asinh
	Atan
	Atan2
	Atanh
	Ceil
	Clamp
	Cos
	Cosh
	CountLeadingZeros
	CountOneBits
	CountTrailingZeros
	Degrees
	Exp
	Exp2
	ExtractBits
	FirstLeadingBit
	FirstTrailingBit
	Floor
	Fma
	Fract
	InsertBits
	InverseSqrt
	Ldexp
	Log
	Log2
	Max
	Min
	Mix
	Pow
	QuantizeToF16
	Radians
	ReverseBits
	Round // ties go to even
	Saturate
	Select // (if false, if true, condition)
	Sign
	Sin
	Sinh
	Smoothstep
	Sqrt
	Step
	Tan
	Tanh
	Trunc

	// Functions of whole vectors and matrices.
	All
	Any
	Cross
	Determinant
	Distance
	Dot
	FaceForward
	Frexp
	Inverse // of a matrix, as in GLSL
	Length
	Modf
	Normalize
	Reflect
	Refract
	Transpose

	// Packing.
	Dot4I8Packed
	Dot4U8Packed
	Pack2x16Float
	Pack2x16Snorm
	Pack2x16Unorm
	Pack4x8 // the low byte of each integer
	Pack4x8Clamp
	Pack4x8Snorm
	Pack4x8Unorm
	Unpack2x16Float
	Unpack2x16Snorm
	Unpack2x16Unorm
	Unpack4x8 // extends as the result's type does
	Unpack4x8Snorm
	Unpack4x8Unorm

	// Buffers. Nothing from here on has a value at compile time.
	ArrayLength
	BufferLength
	BufferView // (buffer, offset), or (buffer, offset, size)

	// Atomics, on a pointer.
	AtomicLoad
	AtomicStore
	AtomicAdd
	AtomicSub
	AtomicMax
	AtomicMin
	AtomicAnd
	AtomicOr
	AtomicXor
	AtomicExchange
	AtomicCompareExchange

	// Textures. The expression's Roles say which operand is which.
	TextureDimensions
	TextureNumLayers
	TextureNumLevels
	TextureNumSamples
	TextureLoad
	TextureStore
	TextureGather
	TextureSample // at a given level or gradient, or else at level 0
	TextureSampleClampToEdge

	// Derivative stands for every operation that needs neighbouring fragments.
	// It is checked but never emitted.
	Derivative
	// Print shows its operands, each after the text of its span.
	Print

	// Barriers.
	StorageBarrier
	TextureBarrier
	WorkgroupBarrier
	WorkgroupUniformLoad

	// Subgroup operations whose result is the same in every invocation.
	SubgroupAdd
	SubgroupAll
	SubgroupAnd
	SubgroupAny
	SubgroupBallot
	SubgroupBroadcast
	SubgroupBroadcastFirst
	SubgroupMax
	SubgroupMin
	SubgroupMul
	SubgroupOr
	SubgroupXor

	// The other subgroup operations.
	SubgroupElect
	SubgroupExclusiveAdd
	SubgroupExclusiveMul
	SubgroupInclusiveAdd
	SubgroupInclusiveMul
	SubgroupShuffle
	SubgroupShuffleDown
	SubgroupShuffleUp
	SubgroupShuffleXor
	QuadBroadcast
	QuadSwapX
	QuadSwapY
	QuadSwapDiagonal

	// Subgroup matrices. An offset and a stride are in elements of the array.
	MatrixFill     // from a scalar, which is clamped to the range of a component
	MatrixLoad     // (pointer, offset, constant: by columns, stride)
	MatrixStore    // (pointer, offset, matrix, constant: by columns, stride)
	MatrixMultiply // has a third operand too, of zeros
	MatrixMultiplyAccumulate
	MatrixAdd // these three work component by component
	MatrixSubtract
	MatrixScale

	// Count is the number of operations.
	Count
)

// IsPure reports whether o is an operator or function of its operands' values
// alone, and so can be evaluated at compile time.
func (o Op) IsPure() bool { return Index <= o && o < ArrayLength && o != Call }

// IsComparison reports whether o is one of the six relations.
func (o Op) IsComparison() bool { return Equal <= o && o <= GreaterEqual }

// IsAtomic reports whether o is an atomic access.
func (o Op) IsAtomic() bool { return AtomicLoad <= o && o <= AtomicCompareExchange }

// IsTexture reports whether o queries, reads or writes a texture.
func (o Op) IsTexture() bool { return TextureDimensions <= o && o <= TextureSampleClampToEdge }

// IsBarrier reports whether the whole workgroup must reach o together.
func (o Op) IsBarrier() bool { return StorageBarrier <= o && o <= WorkgroupUniformLoad }

// IsSubgroup reports whether o is a subgroup or quad operation.
func (o Op) IsSubgroup() bool { return SubgroupAdd <= o && o < Count }

// IsSubgroupUniform reports whether o gives one result to a whole subgroup.
func (o Op) IsSubgroupUniform() bool { return SubgroupAdd <= o && o <= SubgroupXor || o.IsMatrix() }

// IsMatrix reports whether o is a subgroup operation on a subgroup matrix.
func (o Op) IsMatrix() bool { return MatrixFill <= o && o <= MatrixScale }

// Role is the purpose of an operand of a texture operation.
type Role uint8

// The roles.
const (
	RoleNone Role = iota
	RoleTexture
	RoleSampler
	RoleCoords
	RoleLayer
	RoleLevel
	RoleSample
	RoleDepthRef
	RoleDDX
	RoleDDY
	RoleOffset    // a constant
	RoleComponent // a constant
	RoleTexel
	// RoleCount is the number of roles.
	RoleCount
)

// Roles holds the role of each operand, and RoleNone after the last.
type Roles [7]Role
