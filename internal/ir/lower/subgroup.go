package lower

import (
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// subgroup lowers the non-uniform instructions, and their forerunners of
// SPV_KHR_shader_ballot and SPV_KHR_subgroup_vote, which lack the scope operand.
func (l *lowerer) subgroup(t *typ, in *spirv.Instruction) value {
	b, op, first := l.b, in.Op, 0
	switch {
	case op >= spirv.OpGroupNonUniformElect && op <= spirv.OpGroupNonUniformQuadSwap, op == spirv.OpGroupNonUniformRotateKHR:
		if first = 1; l.scope(in, 0) != ir.ScopeSubgroup {
			l.refuse("%v with a scope other than Subgroup", op)
		}
	}
	switch op {
	case spirv.OpGroupNonUniformElect:
		return l.newValue(t, b.Op(ir.OpEq, l.lane(), l.firstLane()))
	case spirv.OpGroupNonUniformAny, spirv.OpSubgroupAnyKHR:
		return l.newValue(t, l.anyLane(l.scalarOperand(in, first)))
	case spirv.OpGroupNonUniformAll, spirv.OpSubgroupAllKHR:
		return l.newValue(t, b.Not(l.anyLane(b.Not(l.scalarOperand(in, first)))))
	case spirv.OpGroupNonUniformAllEqual, spirv.OpSubgroupAllEqualKHR:
		return l.newValue(t, l.allEqual(l.operand(in, first)))
	case spirv.OpGroupNonUniformQuadAnyKHR:
		return l.newValue(t, l.groupPart(boolType, ir.OpOr, ir.OpReduce, 4, l.scalarOperand(in, 0)))
	case spirv.OpGroupNonUniformQuadAllKHR:
		return l.newValue(t, l.groupPart(boolType, ir.OpAnd, ir.OpReduce, 4, l.scalarOperand(in, 0)))
	case spirv.OpGroupNonUniformBallot, spirv.OpSubgroupBallotKHR:
		return value{typ: t, parts: l.ballot(l.scalarOperand(in, first))}
	case spirv.OpGroupNonUniformInverseBallot, spirv.OpGroupNonUniformBallotBitExtract, spirv.OpGroupNonUniformBallotBitCount,
		spirv.OpGroupNonUniformBallotFindLSB, spirv.OpGroupNonUniformBallotFindMSB:
		return l.readBallot(t, in)
	case spirv.OpGroupNonUniformBroadcastFirst, spirv.OpSubgroupFirstInvocationKHR:
		v, lane := l.operand(in, first), l.firstLane()
		return l.mapParts(t, func(i int) ir.Value { return l.fromLane(v.parts[i], lane) })
	case spirv.OpGroupNonUniformBroadcast, spirv.OpSubgroupReadInvocationKHR, spirv.OpGroupNonUniformRotateKHR,
		spirv.OpGroupNonUniformShuffle, spirv.OpGroupNonUniformShuffleXor, spirv.OpGroupNonUniformShuffleUp,
		spirv.OpGroupNonUniformShuffleDown, spirv.OpGroupNonUniformQuadBroadcast, spirv.OpGroupNonUniformQuadSwap:
		n := l.count(l.scalarOperand(in, first+1))
		v := l.exchange(l.operand(in, first), l.sourceLane(in, n))
		if op == spirv.OpGroupNonUniformBroadcast || op == spirv.OpSubgroupReadInvocationKHR || op == spirv.OpGroupNonUniformRotateKHR {
			return l.ifUniform(v, "the lane of a broadcast, or the distance of a rotation,", n)
		}
		return v
	}
	if op >= spirv.OpGroupNonUniformIAdd && op <= spirv.OpGroupNonUniformLogicalXor {
		return l.groupArithmetic(t, in)
	}
	return l.unsupported(in)
}

// lane returns the invocation's index in its subgroup.
func (l *lowerer) lane() ir.Value {
	return l.with(ir.OpAnd, l.f.Builtin(ir.LocalIndex), uint64(l.f.SubgroupSize-1))
}

// ballotWords returns how many words of a ballot can have a bit set.
func (l *lowerer) ballotWords() int { return int(l.f.SubgroupSize+31) / 32 }

func (l *lowerer) ballot(cond ir.Value) []ir.Value {
	in := l.b.Emit(ir.OpBallot, 0, cond)
	words := make([]ir.Value, 4)
	for i := range words {
		if words[i] = l.b.AddResult(in, ir.B32); i >= l.ballotWords() {
			words[i] = l.b.U32(0)
		}
	}
	return words
}

// lanesBelow returns one word of the mask of the lanes before n.
func (l *lowerer) lanesBelow(n ir.Value, word int) ir.Value {
	switch {
	case word >= l.ballotWords():
		return l.b.U32(0)
	case word > 0:
		n = l.with(ir.OpSMax, l.with(ir.OpSub, n, 32*uint64(word)), 0)
	}
	return l.lowBits(uint32Type, n)
}

func (l *lowerer) anyLane(cond ir.Value) ir.Value {
	return l.with(ir.OpNe, l.reduceParts(ir.OpOr, l.ballot(cond)[:l.ballotWords()]), 0)
}

func (l *lowerer) firstLane() ir.Value {
	return l.findBit(l.ballot(l.b.Bool(true))[:l.ballotWords()], false)
}

// findBit returns the index of the lowest or highest bit of words that is set, or -1.
func (l *lowerer) findBit(words []ir.Value, highest bool) ir.Value {
	b := l.b
	found := b.Not(b.U32(0))
	for k := range words {
		i := k
		if !highest {
			i = len(words) - 1 - k
		}
		x := words[i]
		if !highest {
			x = b.Op(ir.OpAnd, x, b.Op(ir.OpSub, b.U32(0), x))
		}
		bit := b.Op(ir.OpSub, b.U32(uint32(32*i+31)), b.Op(ir.OpClz, x))
		if len(words) == 1 {
			return bit
		}
		found = l.choose(l.with(ir.OpNe, x, 0), bit, found)
	}
	return found
}

func (l *lowerer) readBallot(t *typ, in *spirv.Instruction) value {
	b, at, limit := l.b, 1, l.b.U32(l.f.SubgroupSize)
	if in.Op == spirv.OpGroupNonUniformBallotBitCount {
		switch at = 2; spirv.GroupOperation(in.Operands[1]) {
		case spirv.GroupOperationInclusiveScan:
			limit = l.with(ir.OpAdd, l.lane(), 1)
		case spirv.GroupOperationExclusiveScan:
			limit = l.lane()
		}
	}
	words := make([]ir.Value, l.ballotWords())
	for i := range words {
		words[i] = b.Op(ir.OpAnd, l.operand(in, at).parts[i], l.lanesBelow(limit, i))
	}
	var n ir.Value
	switch in.Op {
	case spirv.OpGroupNonUniformInverseBallot:
		return l.ifUniform(l.newValue(t, l.testBit(words, l.lane())), "the mask of an inverse ballot", words...)
	case spirv.OpGroupNonUniformBallotBitExtract:
		index := l.count(l.scalarOperand(in, 2))
		return l.newValue(t, l.taint(l.testBit(words, index), b.Op(ir.OpULe, limit, index), "a ballot is read past the size of the subgroup"))
	case spirv.OpGroupNonUniformBallotBitCount:
		for i, word := range words {
			words[i] = l.popCount(word)
		}
		n = l.reduceParts(ir.OpAdd, words)
	default:
		n = l.findBit(words, in.Op == spirv.OpGroupNonUniformBallotFindMSB)
		n = l.taint(n, l.with(ir.OpSLt, n, 0), "a bit is sought in a ballot that has none")
	}
	return l.newValue(t, l.wrap(t, l.resize(n, held(t), true)))
}

func (l *lowerer) testBit(words []ir.Value, index ir.Value) ir.Value {
	word := l.pick(words, l.with(ir.OpShr, index, 5))
	return l.with(ir.OpNe, l.with(ir.OpAnd, l.b.Op(ir.OpShr, word, index), 1), 0)
}

// byWords applies to x, of any type, an operation that moves or combines the bits of a B32.
func (l *lowerer) byWords(x ir.Value, op func(word ir.Value) ir.Value) ir.Value {
	switch l.f.Type(x) {
	case ir.Bool:
		return l.with(ir.OpNe, op(l.boolBit(x)), 0)
	case ir.B64:
		return l.b.Op(ir.OpPack, op(l.b.Op(ir.OpLow, x)), op(l.b.Op(ir.OpHigh, x)))
	}
	return op(x)
}

func (l *lowerer) fromLane(x, lane ir.Value) ir.Value {
	return l.byWords(x, func(word ir.Value) ir.Value { return l.b.AddResult(l.b.Emit(ir.OpShuffle, 0, word, lane), ir.B32) })
}

func (l *lowerer) isActive(lane ir.Value) ir.Value { return l.fromLane(l.b.Bool(true), lane) }

// exchange returns the v of a lane that the shader chose.
func (l *lowerer) exchange(v value, lane ir.Value) value {
	absent := l.b.Bool(false)
	if l.options.Check {
		absent = l.b.Not(l.isActive(lane))
	}
	return l.mapParts(v.typ, func(i int) ir.Value {
		return l.taint(l.fromLane(v.parts[i], lane), absent, "a value is read from a lane that is inactive or outside the subgroup")
	})
}

// ifUniform returns v, which is undefined unless the words of an operand are the same in every active lane.
func (l *lowerer) ifUniform(v value, operand string, words ...ir.Value) value {
	words = slices.DeleteFunc(words, func(x ir.Value) bool { return l.f.Def(x).Op == ir.OpConst })
	if !l.options.Check || len(words) == 0 {
		return v
	}
	differs := l.b.Not(l.allEqual(value{typ: uint32Type, parts: words}))
	return l.mapParts(v.typ, func(i int) ir.Value { return l.taint(v.parts[i], differs, operand+" differs between lanes") })
}

// sourceLane returns the lane that in reads, given its operand n.
func (l *lowerer) sourceLane(in *spirv.Instruction, n ir.Value) ir.Value {
	b, size := l.b, uint64(l.f.SubgroupSize)
	switch in.Op {
	case spirv.OpGroupNonUniformShuffleXor:
		return b.Op(ir.OpXor, l.lane(), n)
	case spirv.OpGroupNonUniformShuffleUp:
		return b.Op(ir.OpSub, l.lane(), l.with(ir.OpUMin, n, size))
	case spirv.OpGroupNonUniformShuffleDown:
		return b.Op(ir.OpAdd, l.lane(), l.with(ir.OpUMin, n, size))
	case spirv.OpGroupNonUniformQuadSwap:
		return b.Op(ir.OpXor, l.lane(), l.with(ir.OpAdd, n, 1))
	case spirv.OpGroupNonUniformQuadBroadcast:
		return l.choose(l.with(ir.OpULt, n, 4), b.Op(ir.OpOr, l.with(ir.OpAnd, l.lane(), size-4), n), b.U32(uint32(size)))
	case spirv.OpGroupNonUniformRotateKHR:
		cluster, lane := uint64(l.clusterSize(in, 3)), l.lane()
		return b.Op(ir.OpOr, l.with(ir.OpAnd, lane, size-cluster), l.with(ir.OpAnd, b.Op(ir.OpAdd, lane, n), cluster-1))
	}
	return n
}

func (l *lowerer) allEqual(v value) ir.Value {
	t, lane, differs := v.typ.Scalar(), l.firstLane(), l.b.Bool(false)
	for _, x := range v.parts {
		switch first := l.fromLane(x, lane); t.Kind {
		case types.Float:
			differs = l.or(differs, l.floatCompare(spirv.OpFUnordNotEqual, t, x, first))
		case types.Bool:
			differs = l.or(differs, l.b.Op(ir.OpXor, x, first))
		default:
			differs = l.or(differs, l.b.Op(ir.OpNe, x, first))
		}
	}
	return l.b.Not(l.anyLane(differs))
}
