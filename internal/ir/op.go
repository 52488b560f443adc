package ir

// Op is an operation. Every one is total: Eval gives the result of each
// arithmetic operation for all operands.
type Op uint8

// The operations.
const (
	_ Op = iota

	// Leaves are in no body, and in scope everywhere.

	OpConst   // Imm is the bits
	OpBuiltin // Imm is a Builtin
	OpUndef   // zero, but unset to the checker; Imm is a check

	// Integer arithmetic on B32 or B64, both operands of the result's type.

	OpAdd
	OpSub
	OpMul
	OpUMulHi
	OpSMulHi
	OpUDiv // x/0 is 0, here and in the next three
	OpSDiv // the least integer over -1 is itself
	OpURem
	OpSRem // has the sign of the dividend
	OpAnd  // these three take Bool too
	OpOr
	OpXor
	OpShl // the count of a shift is a B32, taken modulo the width
	OpShr
	OpSar
	OpUMin
	OpUMax
	OpSMin
	OpSMax
	OpClz // of a B32; 32 for zero
	OpPopCount

	// IEEE 754 arithmetic on B32 or B64, rounding to nearest even, with denormals.

	OpFAdd
	OpFSub
	OpFMul
	OpFDiv
	OpFMA  // a×b + c, rounded once
	OpFMin // a if a < b, else b
	OpFMax // a if a > b, else b
	OpFNeg
	OpFAbs
	OpSqrt
	OpFloor
	OpCeil
	OpTrunc
	OpRoundEven

	// Comparisons of B32 or B64 give Bool. Those of floats are false if either is NaN.

	OpEq
	OpNe
	OpULt
	OpULe
	OpSLt
	OpSLe
	OpFEq
	OpFLt
	OpFLe

	// Conversions. The first four go from either width to either width.

	OpSToF
	OpUToF
	OpFToS // truncates and saturates; NaN gives 0
	OpFToU
	OpFWiden   // float32 to float64
	OpFNarrow  // float64 to float32
	OpToHalf   // float32 to the bits of the nearest float16
	OpFromHalf // the float16 in the low bits to float32
	OpPack     // (low, high B32) to B64
	OpLow
	OpHigh

	// Operations on what is packed in three B32.

	OpHalfFMA // OpFMA of the float16 in the low bits of each
	OpSDot    // c plus the products of the four signed bytes of a with those of b
	OpUSDot   // the same, with the bytes of a unsigned

	OpSelect // (Bool, a, b) of any type
	OpTaint  // (value, Bool) gives value, undefined to the checker where the Bool holds; Imm is a check

	// Subgroup operations involve the active lanes of each subgroup.

	OpBallot  // (Bool) gives four B32: bit i is set if lane i is active and true
	OpShuffle // (B32 value, B32 lane) gives that lane's value, or zero if it is inactive or past the subgroup
	// OpReduce combines a B32 over aligned clusters of lanes; Imm is a Reduction.
	// Inactive and absent lanes hold the identity. Then, for d = cluster/2, …, 2, 1,
	// every x[i] becomes x[i] op x[i^d].
	OpReduce
	// OpScan is an inclusive scan of a B32 over the subgroup; Imm is a Reduction.
	// Inactive lanes hold the identity. Then, for d = 1, 2, 4, …, every x[i] with
	// i ≥ d becomes x[i-d] op x[i].
	OpScan
	// OpScanExclusive gives lane i what OpScan computes in lane i-1, active or
	// not, and lane 0 the identity.
	OpScanExclusive
	// OpTranspose takes the fragment of a matrix (matrix.go) and gives that of its transpose; Imm is its Shape.
	OpTranspose
	// OpMatMul takes the fragments of A, B and C and gives that of A×B + C; Imm is a Product. Each sum
	// starts as the element of C, and gains its terms in order: by OpFMA, or else in wrapping integers.
	OpMatMul
	OpSubgroupBarrier // with the fence that Access describes

	// Memory. See Access for the first three arguments.

	OpLoad  // gives one to four consecutive elements
	OpStore // takes one to four consecutive elements
	// OpAtomic replaces an element of 4 or 8 bytes and gives its old value. Imm is
	// the Op that combines the old value with the operand (Add, And, Or, Xor, an
	// integer minimum or maximum, FAdd), or Exchange, or CompareExchange, whose
	// operands are the new value and the expected one. That kind alone may be of 2 bytes.
	// A misaligned element is out of bounds.
	OpAtomic
	OpReset   // makes the Private region Imm zero, and unset to the checker
	OpFence   // orders memory as Access describes
	OpBarrier // of the workgroup, with the fence that Access describes
	OpCheck   // (Bool, up to four B32 for the message) is a fault where the Bool holds; Imm is a check

	OpGet // reads the Var Imm
	OpSet // writes the Var Imm

	OpIf     // (Bool) runs Body or Else
	OpBlock  // runs Body
	OpLoop   // runs Body with Params set to its arguments
	OpExit   // leaves Target, whose Results become its arguments
	OpRepeat // starts the loop Target again with its arguments as Params

	NumOps
)

// The kinds of OpAtomic that combine nothing.
const (
	Exchange        = OpSet
	CompareExchange = OpSelect
)

var ops = [NumOps]struct {
	name        string
	arity       uint8 // of arithmetic
	commutative bool
}{
	OpConst: {name: "const"}, OpBuiltin: {name: "builtin"}, OpUndef: {name: "undef"},

	OpAdd: {"add", 2, true}, OpSub: {"sub", 2, false}, OpMul: {"mul", 2, true},
	OpUMulHi: {"umulhi", 2, true}, OpSMulHi: {"smulhi", 2, true},
	OpUDiv: {"udiv", 2, false}, OpSDiv: {"sdiv", 2, false}, OpURem: {"urem", 2, false}, OpSRem: {"srem", 2, false},
	OpAnd: {"and", 2, true}, OpOr: {"or", 2, true}, OpXor: {"xor", 2, true},
	OpShl: {"shl", 2, false}, OpShr: {"shr", 2, false}, OpSar: {"sar", 2, false},
	OpUMin: {"umin", 2, true}, OpUMax: {"umax", 2, true}, OpSMin: {"smin", 2, true}, OpSMax: {"smax", 2, true},
	OpClz: {"clz", 1, false}, OpPopCount: {"popcount", 1, false},

	OpFAdd: {"fadd", 2, true}, OpFSub: {"fsub", 2, false}, OpFMul: {"fmul", 2, true}, OpFDiv: {"fdiv", 2, false},
	OpFMA: {"fma", 3, false}, OpFMin: {"fmin", 2, false}, OpFMax: {"fmax", 2, false},
	OpFNeg: {"fneg", 1, false}, OpFAbs: {"fabs", 1, false}, OpSqrt: {"sqrt", 1, false},
	OpFloor: {"floor", 1, false}, OpCeil: {"ceil", 1, false}, OpTrunc: {"trunc", 1, false}, OpRoundEven: {"roundeven", 1, false},

	OpEq: {"eq", 2, true}, OpNe: {"ne", 2, true},
	OpULt: {"ult", 2, false}, OpULe: {"ule", 2, false}, OpSLt: {"slt", 2, false}, OpSLe: {"sle", 2, false},
	OpFEq: {"feq", 2, true}, OpFLt: {"flt", 2, false}, OpFLe: {"fle", 2, false},

	OpSToF: {"stof", 1, false}, OpUToF: {"utof", 1, false}, OpFToS: {"ftos", 1, false}, OpFToU: {"ftou", 1, false},
	OpFWiden: {"fwiden", 1, false}, OpFNarrow: {"fnarrow", 1, false},
	OpToHalf: {"tohalf", 1, false}, OpFromHalf: {"fromhalf", 1, false},
	OpPack: {"pack", 2, false}, OpLow: {"low", 1, false}, OpHigh: {"high", 1, false},
	OpHalfFMA: {"halffma", 3, false}, OpSDot: {"sdot", 3, false}, OpUSDot: {"usdot", 3, false},
	OpSelect: {"select", 3, false}, OpTaint: {name: "taint"},

	OpBallot: {name: "ballot"}, OpShuffle: {name: "shuffle"}, OpReduce: {name: "reduce"},
	OpScan: {name: "scan"}, OpScanExclusive: {name: "scanexclusive"}, OpSubgroupBarrier: {name: "subgroupbarrier"},

	OpTranspose: {name: "transpose"}, OpMatMul: {name: "matmul"},
	OpLoad: {name: "load"}, OpStore: {name: "store"}, OpAtomic: {name: "atomic"}, OpReset: {name: "reset"},
	OpFence: {name: "fence"}, OpBarrier: {name: "barrier"}, OpCheck: {name: "check"},
	OpGet: {name: "get"}, OpSet: {name: "set"},
	OpIf: {name: "if"}, OpBlock: {name: "block"}, OpLoop: {name: "loop"}, OpExit: {name: "exit"}, OpRepeat: {name: "repeat"},
}

func (op Op) String() string { return ops[op].name }

// Arity returns the number of operands of an arithmetic operation.
func (op Op) Arity() int { return int(ops[op].arity) }

// IsLeaf reports whether op defines a value that belongs to no body.
func (op Op) IsLeaf() bool { return op >= OpConst && op <= OpUndef }

// IsArithmetic reports whether op is a pure function of its operands, which Eval computes.
func (op Op) IsArithmetic() bool { return op >= OpAdd && op <= OpSelect }

// IsFloat reports whether op takes and gives floats of one width.
func (op Op) IsFloat() bool { return op >= OpFAdd && op <= OpRoundEven }

// IsPacked reports whether op works on narrow numbers inside its operands.
func (op Op) IsPacked() bool { return op >= OpHalfFMA && op <= OpUSDot }

// IsComparison reports whether op compares two numbers.
func (op Op) IsComparison() bool { return op >= OpEq && op <= OpFLe }

// SignBit returns the bit of an operand of type t that a comparison of integers takes as a sign, or zero.
func (op Op) SignBit(t Type) uint64 {
	if op == OpSLt || op == OpSLe {
		return t.Mask() &^ (t.Mask() >> 1)
	}
	return 0
}

// IsCommutative reports whether the two operands can be swapped, NaN payloads aside.
func (op Op) IsCommutative() bool { return ops[op].commutative }

// IsSubgroup reports whether op depends on which lanes are active.
func (op Op) IsSubgroup() bool { return op >= OpBallot && op <= OpSubgroupBarrier }

// IsMatrix reports whether op is a subgroup operation on fragments.
func (op Op) IsMatrix() bool { return op == OpTranspose || op == OpMatMul }

// IsAccess reports whether op takes a region, an index and an offset.
func (op Op) IsAccess() bool { return op >= OpLoad && op <= OpAtomic }

// IsConstruct reports whether op has bodies.
func (op Op) IsConstruct() bool { return op >= OpIf && op <= OpLoop }

// IsTerminator reports whether op ends a body.
func (op Op) IsTerminator() bool { return op == OpExit || op == OpRepeat }

// Reduction is the Imm of OpReduce and the scans.
type Reduction struct {
	Op      Op     // Add, Mul, And, Or, Xor, an integer minimum or maximum, FAdd or FMul
	Cluster uint32 // a power of two up to the subgroup size, which it equals for a scan
}

// Imm encodes r.
func (r Reduction) Imm() uint64 { return uint64(r.Op) | uint64(r.Cluster)<<8 }

// Reduction decodes the instruction's Imm.
func (in *Instr) Reduction() Reduction { return Reduction{Op(in.Imm), uint32(in.Imm >> 8)} }

// Identity returns the B32 that inactive lanes contribute to a reduction by op.
func (op Op) Identity() uint32 {
	switch op {
	case OpMul:
		return 1
	case OpFMul:
		return 0x3f800000
	case OpAnd, OpUMin:
		return 0xffffffff
	case OpSMin:
		return 0x7fffffff
	case OpSMax:
		return 0x80000000
	}
	return 0
}
