// Package target is the boundary between the vectorizer and an instruction set.
//
// A [Target] selects the instructions for the operations that the vectorizer
// needs, and encodes them. It builds on a [Builder], which has all that does
// not depend on the instruction set: the code, the pool of constants, scalar
// comparisons, and entering and leaving the kernel.
//
// Target holds only what every instruction set can do well. An ability that
// some lack is an interface of its own, or a field of [Traits], and the
// vectorizer has a fallback for it that is made of the required operations.
package target

import (
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/ir"
)

// Target builds the code of one kernel for an instruction set. Each operation
// gives the bits that ir.Eval does, NaN payloads aside.
type Target interface {
	Scalars
	Vectors
	Masks
	Memory
	Atomics

	// Base returns the builder that the operations add to.
	Base() *Builder
	// Assemble allocates registers for what Finish returned, and encodes it.
	// Without coroutines, the one frame is at the given offset from the context.
	Assemble(code *mir.Code, coroutines bool, frameOffset int32) *Image
}

// Traits are the facts about a target that the vectorizer's choices depend on.
type Traits struct {
	Width     int       // 32-bit lanes in a vector: 4, 8 or 16
	Registers int       // vector registers that values can have
	MaskClass mir.Class // mir.Mask, or mir.Vector if a mask is a vector of all-ones lanes

	// FastMasking says that a MaskedMemory store costs no more than a plain one.
	FastMasking bool
	// FastGather says that the target is a Gatherer, and that a gather beats a load for each lane.
	FastGather bool
	// FastPick says that picking any lanes of two vectors beats a Transpose, even for records of four words.
	FastPick bool
	// PrefetchStreams says that even a tiny kernel gains from prefetching consecutive memory.
	PrefetchStreams bool
	// SignedDot and MixedDot say that ir.OpSDot and ir.OpUSDot are one instruction each.
	SignedDot, MixedDot bool
}

// Scalars are the operations on scalar registers, which hold 4 or 8 bytes.
type Scalars interface {
	// Scalar returns an integer operation of two operands of the given size, other than a division.
	Scalar(op ir.Op, size uint8, a, b Operand) mir.Reg
	// SignExtend returns the 32 bits of x as 64.
	SignExtend(x mir.Reg) mir.Reg
	// LowestBit returns the position of the lowest set bit of x.
	LowestBit(x mir.Reg) mir.Reg
	// WithoutLowestBit returns x with that bit cleared.
	WithoutLowestBit(x mir.Reg) mir.Reg
	// PopCount returns the number of set bits in x.
	PopCount(x mir.Reg) mir.Reg
	// ScalarFloatAdd returns the sum of the floats of the given size whose bits are in a and b.
	ScalarFloatAdd(size uint8, a, b mir.Reg) mir.Reg
	// Address returns the address of mem.
	Address(mem mir.Mem) mir.Reg
}

// Vectors are the operations on a B32, or a Pair of them, in each lane.
type Vectors interface {
	// Unary returns an operation from a B32 to a B32.
	Unary(op ir.Op, x mir.Reg) mir.Reg
	// Binary returns an operation from two B32 to a B32, other than a division of integers.
	Binary(op ir.Op, a, b mir.Reg) mir.Reg
	// Shift returns x shifted by a constant.
	Shift(op ir.Op, x mir.Reg, count uint32) mir.Reg
	// FMA returns a×b + c, rounded once.
	FMA(a, b, c mir.Reg) mir.Reg
	// Float64 returns a float operation on as many of args as it takes.
	Float64(op ir.Op, args [3]Pair) Pair
	// Interleave returns the words of p as Float64 works on them, and Separate undoes that.
	// Either costs nothing next to the other, or to Float64.
	Interleave(p Pair) [2]mir.Reg
	Separate(d [2]mir.Reg) Pair
	// Widen returns OpFWiden, or OpSToF from a B32 to a B64.
	Widen(op ir.Op, x mir.Reg) Pair
	// Narrow returns OpFNarrow, or OpFToS from a B64 to a B32.
	Narrow(op ir.Op, p Pair) mir.Reg

	// Broadcast returns the vector with the scalar x in every lane.
	Broadcast(x mir.Reg) mir.Reg
	// BroadcastLane returns the vector with a lane of x in every lane.
	BroadcastLane(x mir.Reg, lane int) mir.Reg
	// Extract returns a lane of x as a scalar.
	Extract(x mir.Reg, lane int) mir.Reg
	// Permute returns in each lane the lane of x that the low bits of index name.
	Permute(x, index mir.Reg) mir.Reg
	// Pick returns the vector that want describes, which specifies some lane.
	Pick(want Choices) mir.Reg
	// Transpose swaps rows and columns of each 4×4 matrix that the vectors hold in the same four lanes.
	Transpose(x [4]mir.Reg) [4]mir.Reg
}

// Masks are the operations on sets of lanes, which live in registers of Traits.MaskClass.
type Masks interface {
	// Compare returns the mask of a comparison of B32, or of its opposite where
	// that is cheaper. A comparison of floats is never inverted.
	Compare(op ir.Op, a, b mir.Reg) (mask mir.Reg, inverted bool)
	// Compare64 returns the mask of a comparison of float64.
	Compare64(op ir.Op, a, b Pair) mir.Reg
	// ConstantMask returns the mask of the lanes whose bits are set.
	ConstantMask(bits uint32) mir.Reg
	// And returns the lanes that are in both masks.
	And(a, b mir.Reg) mir.Reg
	// AndNot returns the lanes of a that are not in b.
	AndNot(a, b mir.Reg) mir.Reg
	// Or returns the lanes that are in either mask.
	Or(a, b mir.Reg) mir.Reg
	// Xor returns the lanes that are in just one mask.
	Xor(a, b mir.Reg) mir.Reg

	// Blend returns x in the lanes of mask, and y in the others.
	Blend(mask, x, y mir.Reg) mir.Reg
	// BlendBits is Blend with a constant mask.
	BlendBits(bits uint32, x, y mir.Reg) mir.Reg
	// Keep returns x in the lanes of mask, and zero in the others.
	Keep(mask, x mir.Reg) mir.Reg
	// MaskVector returns a vector with all ones in the lanes of mask, and zero in the others.
	MaskVector(mask mir.Reg) mir.Reg
	// VectorMask is the inverse of MaskVector.
	VectorMask(x mir.Reg) mir.Reg
	// MaskBits returns a scalar with a bit for each lane of mask.
	MaskBits(mask mir.Reg) mir.Reg
	// BranchOnLanes goes to target if some equals whether any lane is in mask, or outside it if inverted is set.
	BranchOnLanes(mask mir.Reg, inverted, some bool, target mir.Label)
}

// Memory are the loads and stores. None needs an aligned address, and any mir.Mem will do.
type Memory interface {
	// LoadScalar reads 1, 2, 4 or 8 bytes.
	LoadScalar(mem mir.Mem, size uint8) mir.Reg
	// LoadLanes reads the first lanes of a vector: four, or a greater power of two.
	LoadLanes(mem mir.Mem, lanes int) mir.Reg
	// LoadPieces reads a vector as pieces of such a number of lanes, piece i from at(i).
	LoadPieces(lanes int, at func(i int) mir.Mem) mir.Reg
	// LoadBroadcast reads a word into every lane.
	LoadBroadcast(mem mir.Mem) mir.Reg
	// LoadNarrow reads consecutive elements of 1 or 2 bytes, one for each lane.
	LoadNarrow(mem mir.Mem, size int) mir.Reg
	// LoadEach reads 1, 2 or 4 bytes for each of the given lanes, at least one, from at(lane).
	LoadEach(lanes uint32, size int, at func(lane int) mir.Mem) mir.Reg
	// LoadPairs reads two consecutive words for every lane, from at(lane).
	LoadPairs(at func(lane int) mir.Mem) Pair

	// FixedScalar reads 8 bytes that do not change, and that can always be read.
	FixedScalar(mem mir.Mem) mir.Reg
	// FixedLoad reads a vector that does not change before its last use.
	FixedLoad(mem mir.Mem) mir.Reg
	// FixedBroadcast is LoadBroadcast of a word that does not change.
	FixedBroadcast(mem mir.Mem) mir.Reg
	// Prefetch brings the line at mem into the cache. It never faults.
	Prefetch(mem mir.Mem)
	// PrefetchToWrite also takes the line from other cores.
	PrefetchToWrite(mem mir.Mem)

	// StoreScalar writes 1, 2, 4 or 8 bytes.
	StoreScalar(mem mir.Mem, size uint8, x Operand)
	// Store writes a vector.
	Store(mem mir.Mem, x mir.Reg)
	// StorePiece writes piece i of x, which has one lane or a number that LoadLanes takes.
	StorePiece(mem mir.Mem, x mir.Reg, lanes, i int)
	// StorePair writes one lane of p, as two consecutive words.
	StorePair(mem mir.Mem, p Pair, lane int)
	// StoreNarrow writes the low 1 or 2 bytes of each lane, consecutively.
	StoreNarrow(mem mir.Mem, x mir.Reg, size int)
}

// Atomics are the updates of 4 or 8 aligned bytes.
type Atomics interface {
	// Modify combines x into memory by op, atomically if lock is set, and reports
	// whether the target has a way to do that. It has one for ir.OpAdd.
	Modify(op ir.Op, mem mir.Mem, size uint8, x Operand, lock bool) bool
	// Exchange atomically stores x, or adds it, and returns the old value.
	Exchange(mem mir.Mem, size uint8, x Operand, adding bool) mir.Reg
	// CompareSwap atomically stores x if memory holds expected, and returns the old value.
	// The size may be 2, for values that are extended with zeros.
	CompareSwap(mem mir.Mem, size uint8, x, expected Operand) mir.Reg
}

// MaskedMemory is a target that can access some lanes of a vector and touch no others.
type MaskedMemory interface {
	// LoadMasked reads the lanes of mask.
	LoadMasked(mem mir.Mem, mask mir.Reg) mir.Reg
	// StoreMasked writes the lanes of mask.
	StoreMasked(mem mir.Mem, mask, x mir.Reg)
}

// MaskedNarrowStorer is a target that can do StoreNarrow for some lanes, if it also has Traits.FastMasking.
type MaskedNarrowStorer interface {
	// StoreNarrowMasked writes the low 1 or 2 bytes of the lanes of mask.
	StoreNarrowMasked(mem mir.Mem, mask, x mir.Reg, size int)
}

// Gatherer is a target with a gather instruction, if it also has Traits.FastGather.
type Gatherer interface {
	// Gather reads the word at mem plus each lane of offsets<<shift, in the lanes of mask.
	Gather(mem mir.Mem, offsets mir.Reg, shift int, mask mir.Reg) mir.Reg
}

// BitCounter is a target that may have an instruction to count bits.
type BitCounter interface {
	// CountBits returns ir.OpPopCount, or zero if the target has nothing better than the fallback.
	CountBits(x mir.Reg) mir.Reg
}

// PackedArithmetic is a target with instructions for some of the operations of which ir.Op.IsPacked holds.
type PackedArithmetic interface {
	// Packed returns the operation, or zero if the target has nothing better than the fallback.
	Packed(op ir.Op, a, b, c mir.Reg) mir.Reg
}

// Interleaver is a target that can access a vector's worth of consecutive records
// of two to four words, with a vector for each word of the record.
type Interleaver interface {
	// LoadInterleaved sets words.
	LoadInterleaved(mem mir.Mem, words []mir.Reg)
	StoreInterleaved(mem mir.Mem, words []mir.Reg)
}

// Fencer is a target whose other cores may see accesses in an order that acquire
// and release forbid. Its Atomics are relaxed. Any other target needs no fences.
type Fencer interface {
	// Fence is a fence with ir.Acquire, ir.Release or both.
	Fence(semantics ir.Semantics)
}

// MaxWidth is the most 32-bit lanes in a vector.
const MaxWidth = 16

// Lanes holds a constant for each lane.
type Lanes [MaxWidth]uint32

// Pair is a B64 in each lane, as its low and high words.
type Pair [2]mir.Reg

// Choice names a lane of a vector. The zero Choice leaves a lane unspecified.
type Choice struct {
	From mir.Reg
	Lane int
}

// Choices gives each lane of a result its source.
type Choices [MaxWidth]Choice
