package randprog

import "github.com/lockstep/lockstep/spirv"

func (g *generator) subgroupOperation() {
	g.b.Capability(spirv.CapabilityGroupNonUniformBallot)
	g.keep(choose(g, g.vote, g.ballotQuery, g.reduction, g.reduction, g.permutation, g.permutation)())
}

// group emits a subgroup operation whose other operands are ids.
func (g *generator) group(op spirv.Op, typ spirv.ID, operands ...spirv.ID) spirv.ID {
	return g.f.Op(op, typ, append([]spirv.ID{g.word(uint32(spirv.ScopeSubgroup))}, operands...)...)
}

// grouped emits a subgroup operation that takes a group operation.
func (g *generator) grouped(op spirv.Op, typ spirv.ID, how spirv.GroupOperation, operands ...spirv.ID) spirv.ID {
	words := []uint32{uint32(g.word(uint32(spirv.ScopeSubgroup))), uint32(how)}
	return g.f.Emit(op, typ, append(words, spirv.Words(operands...)...)...)
}

func (g *generator) ballot(cond spirv.ID) spirv.ID {
	return g.group(spirv.OpGroupNonUniformBallot, g.vector(4), cond)
}

func (g *generator) lane() spirv.ID { return g.scalarInput(spirv.BuiltInSubgroupLocalInvocationId) }

func (g *generator) vote() value {
	g.b.Capability(spirv.CapabilityGroupNonUniformVote)
	v := value{kind: boolean}
	switch typ := g.types[boolean]; g.rng.IntN(4) {
	case 0:
		v.id = g.group(spirv.OpGroupNonUniformElect, typ)
	case 1:
		v.id = g.group(spirv.OpGroupNonUniformAllEqual, typ, g.pick(g.anyKind()))
	case 2:
		v.id = g.group(spirv.OpGroupNonUniformInverseBallot, typ, g.ballot(g.pick(boolean)))
	default:
		v.id = g.group(choose(g, spirv.OpGroupNonUniformAll, spirv.OpGroupNonUniformAny), typ, g.pick(boolean))
	}
	return v
}

func (g *generator) scanOrReduce() spirv.GroupOperation {
	return choose(g, spirv.GroupOperationReduce, spirv.GroupOperationInclusiveScan, spirv.GroupOperationExclusiveScan)
}

func (g *generator) ballotQuery() value {
	v, word := value{kind: u32}, g.types[u32]
	switch g.rng.IntN(5) {
	case 0:
		v.id = g.f.Extract(word, g.ballot(g.pick(boolean)), g.rng.Uint32N(uint32(g.SubgroupSize+31)/32))
	case 1:
		v.id = g.grouped(spirv.OpGroupNonUniformBallotBitCount, word, g.scanOrReduce(), g.ballot(g.pick(boolean)))
	case 2:
		op := choose(g, spirv.OpGroupNonUniformBallotFindLSB, spirv.OpGroupNonUniformBallotFindMSB)
		v.id = g.group(op, word, g.ballot(g.b.ConstBool(true)))
	case 3:
		mask := g.builtin(spirv.BuiltInSubgroupEqMask+spirv.BuiltIn(g.rng.IntN(5)), g.vector(4))
		v.id = g.grouped(spirv.OpGroupNonUniformBallotBitCount, word, spirv.GroupOperationReduce, mask)
	default:
		v.id = g.scalarInput(choose(g, spirv.BuiltInSubgroupId, spirv.BuiltInNumSubgroups, spirv.BuiltInSubgroupSize, spirv.BuiltInSubgroupLocalInvocationId))
	}
	return v
}

// cluster returns a power of two up to the subgroup size.
func (g *generator) cluster() uint32 { return uint32(min(1<<g.rng.IntN(8), g.SubgroupSize)) }

func (g *generator) reduction() value {
	g.b.Capability(spirv.CapabilityGroupNonUniformArithmetic)
	k := g.anyKind()
	x, op := g.pick(k), spirv.OpGroupNonUniformLogicalAnd+spirv.Op(g.rng.IntN(3))
	switch {
	case k.isFloat():
		x = g.clamp(k, x, -1000, 1000) // the minimum of NaNs is undefined
		op = choose(g, spirv.OpGroupNonUniformFMin, spirv.OpGroupNonUniformFMax)
		if !g.Portable {
			op = choose(g, op, spirv.OpGroupNonUniformFAdd, spirv.OpGroupNonUniformFMul)
		}
	case k != boolean:
		op = choose(g, spirv.OpGroupNonUniformIAdd, spirv.OpGroupNonUniformIMul,
			spirv.OpGroupNonUniformSMin, spirv.OpGroupNonUniformUMin, spirv.OpGroupNonUniformSMax, spirv.OpGroupNonUniformUMax,
			spirv.OpGroupNonUniformBitwiseAnd, spirv.OpGroupNonUniformBitwiseOr, spirv.OpGroupNonUniformBitwiseXor)
	}
	if g.oneIn(4) {
		g.b.Capability(spirv.CapabilityGroupNonUniformClustered)
		x = g.grouped(op, g.types[k], spirv.GroupOperationClusteredReduce, x, g.word(g.cluster()))
	} else {
		x = g.grouped(op, g.types[k], g.scanOrReduce(), x)
	}
	if k.isFloat() {
		x = g.tame(k, x)
	}
	return value{id: x, kind: k}
}

// permutation takes a value from another lane, and uses it only if that lane is active.
func (g *generator) permutation() value {
	k := g.anyKind()
	x := g.pick(k)
	if g.oneIn(8) {
		return value{id: g.group(spirv.OpGroupNonUniformBroadcastFirst, g.types[k], x), kind: k}
	}
	op, operand, source := g.route()
	moved := g.group(op, g.types[k], x, operand)
	size := uint32(g.SubgroupSize)
	active := g.group(spirv.OpGroupNonUniformBallotBitExtract, g.types[boolean],
		g.ballot(g.b.ConstBool(true)), g.with(spirv.OpBitwiseAnd, source, size-1))
	defined := g.op(spirv.OpLogicalAnd, active, g.test(spirv.OpULessThan, source, g.word(size)))
	return value{id: g.either(defined, moved, g.operand(k)), kind: k}
}

// route returns an operation that moves values between lanes, its operand, and the lane that it reads.
func (g *generator) route() (op spirv.Op, operand, source spirv.ID) {
	last := uint32(g.SubgroupSize) - 1
	fixed := g.word(g.rng.Uint32N(last + 1))
	if g.oneIn(2) {
		fixed = g.uniformly(func() spirv.ID { return g.with(spirv.OpBitwiseAnd, g.pick(u32), last) })
	}
	capability := spirv.CapabilityGroupNonUniformShuffle
	switch g.rng.IntN(8) {
	case 0:
		op, operand, source = spirv.OpGroupNonUniformBroadcast, fixed, fixed
	case 1:
		source = g.with(spirv.OpBitwiseAnd, g.pick(u32), last)
		op, operand = spirv.OpGroupNonUniformShuffle, source
	case 2:
		op, operand, source = spirv.OpGroupNonUniformShuffleXor, fixed, g.op(spirv.OpBitwiseXor, g.lane(), fixed)
	case 3:
		capability = spirv.CapabilityGroupNonUniformShuffleRelative
		op, operand, source = spirv.OpGroupNonUniformShuffleUp, fixed, g.op(spirv.OpISub, g.lane(), fixed)
	case 4:
		capability = spirv.CapabilityGroupNonUniformShuffleRelative
		op, operand, source = spirv.OpGroupNonUniformShuffleDown, fixed, g.op(spirv.OpIAdd, g.lane(), fixed)
	case 5:
		capability = spirv.CapabilityGroupNonUniformRotateKHR
		g.b.Extension("SPV_KHR_subgroup_rotate")
		op, operand = spirv.OpGroupNonUniformRotateKHR, fixed
		source = g.with(spirv.OpBitwiseAnd, g.op(spirv.OpIAdd, g.lane(), fixed), last)
	case 6:
		capability = spirv.CapabilityGroupNonUniformQuad
		op, operand = spirv.OpGroupNonUniformQuadBroadcast, g.word(g.rng.Uint32N(4))
		source = g.op(spirv.OpBitwiseOr, g.with(spirv.OpBitwiseAnd, g.lane(), ^uint32(3)), operand)
	default:
		capability = spirv.CapabilityGroupNonUniformQuad
		direction := g.rng.Uint32N(3)
		op, operand, source = spirv.OpGroupNonUniformQuadSwap, g.word(direction), g.with(spirv.OpBitwiseXor, g.lane(), direction+1)
	}
	g.b.Capability(capability)
	return op, operand, source
}
