package emit

import (
	"cmp"

	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/spirv"
)

func (f *function) scope(s spirv.Scope) spirv.ID { return f.uint(uint64(s)) }

// atomicOperands returns the pointer, scope and semantics of a relaxed access.
func (f *function) atomicOperands(p place) []spirv.ID {
	scope := spirv.ScopeDevice
	if p.global.Space == types.Workgroup {
		scope = spirv.ScopeWorkgroup
	}
	return []spirv.ID{f.pointer(p), f.scope(scope), f.uint(0)}
}

var atomics = [...][2]spirv.Op{ // signed, unsigned
	op.AtomicLoad:     {spirv.OpAtomicLoad, spirv.OpAtomicLoad},
	op.AtomicAdd:      {spirv.OpAtomicIAdd, spirv.OpAtomicIAdd},
	op.AtomicSub:      {spirv.OpAtomicISub, spirv.OpAtomicISub},
	op.AtomicMax:      {spirv.OpAtomicSMax, spirv.OpAtomicUMax},
	op.AtomicMin:      {spirv.OpAtomicSMin, spirv.OpAtomicUMin},
	op.AtomicAnd:      {spirv.OpAtomicAnd, spirv.OpAtomicAnd},
	op.AtomicOr:       {spirv.OpAtomicOr, spirv.OpAtomicOr},
	op.AtomicXor:      {spirv.OpAtomicXor, spirv.OpAtomicXor},
	op.AtomicExchange: {spirv.OpAtomicExchange, spirv.OpAtomicExchange},
}

func (f *function) atomic(x *tree.Expr) spirv.ID {
	p := f.place(x.Args[0])
	var values []spirv.ID
	for _, arg := range x.Args[1:] {
		values = append(values, f.value(arg))
	}
	f.at(x.Span)
	t, operands := p.typ.Elem, f.atomicOperands(p)
	switch x.Op {
	case op.AtomicStore:
		return f.Op(spirv.OpAtomicStore, 0, append(operands, values...)...)
	case op.AtomicCompareExchange:
		old := f.op(spirv.OpAtomicCompareExchange, t, append(operands, f.uint(0), values[1], values[0])...)
		return f.construct(x.Type, old, f.op(spirv.OpIEqual, types.Bool, old, values[0]))
	}
	return f.op(byScalar(t, 0, atomics[x.Op][0], atomics[x.Op][1]), t, append(operands, values...)...)
}

func (f *function) barrier(x *tree.Expr) spirv.ID {
	wait := func(memory spirv.MemorySemantics) {
		f.at(x.Span)
		f.ordered |= memory
		workgroup := f.scope(spirv.ScopeWorkgroup)
		f.Op(spirv.OpControlBarrier, 0, workgroup, workgroup, f.uint(uint64(spirv.MemorySemanticsAcquireRelease|memory)))
	}
	switch x.Op {
	case op.StorageBarrier:
		wait(spirv.MemorySemanticsUniformMemory)
	case op.TextureBarrier:
		wait(spirv.MemorySemanticsImageMemory)
	case op.WorkgroupBarrier:
		wait(spirv.MemorySemanticsWorkgroupMemory)
	default:
		p := f.place(x.Args[0])
		wait(spirv.MemorySemanticsWorkgroupMemory)
		defer wait(spirv.MemorySemanticsWorkgroupMemory)
		if p.typ.Kind == types.KindAtomic {
			return f.op(spirv.OpAtomicLoad, x.Type, f.atomicOperands(p)...)
		}
		return f.load(p)
	}
	return 0
}

// laneCodes holds an instruction for floats, signed and unsigned integers, or
// just one for all.
type laneCodes [3]spirv.Op

var (
	laneSum     = laneCodes{spirv.OpGroupNonUniformFAdd, spirv.OpGroupNonUniformIAdd, spirv.OpGroupNonUniformIAdd}
	laneProduct = laneCodes{spirv.OpGroupNonUniformFMul, spirv.OpGroupNonUniformIMul, spirv.OpGroupNonUniformIMul}
)

const arithmetic = spirv.CapabilityGroupNonUniformArithmetic

var laneOperations = [...]struct {
	capability spirv.Capability
	codes      laneCodes
	group      spirv.GroupOperation // of an arithmetic one
}{
	op.SubgroupAdd:            {arithmetic, laneSum, spirv.GroupOperationReduce},
	op.SubgroupInclusiveAdd:   {arithmetic, laneSum, spirv.GroupOperationInclusiveScan},
	op.SubgroupExclusiveAdd:   {arithmetic, laneSum, spirv.GroupOperationExclusiveScan},
	op.SubgroupMul:            {arithmetic, laneProduct, spirv.GroupOperationReduce},
	op.SubgroupInclusiveMul:   {arithmetic, laneProduct, spirv.GroupOperationInclusiveScan},
	op.SubgroupExclusiveMul:   {arithmetic, laneProduct, spirv.GroupOperationExclusiveScan},
	op.SubgroupMin:            {capability: arithmetic, codes: laneCodes{spirv.OpGroupNonUniformFMin, spirv.OpGroupNonUniformSMin, spirv.OpGroupNonUniformUMin}},
	op.SubgroupMax:            {capability: arithmetic, codes: laneCodes{spirv.OpGroupNonUniformFMax, spirv.OpGroupNonUniformSMax, spirv.OpGroupNonUniformUMax}},
	op.SubgroupAnd:            {capability: arithmetic, codes: laneCodes{spirv.OpGroupNonUniformBitwiseAnd}},
	op.SubgroupOr:             {capability: arithmetic, codes: laneCodes{spirv.OpGroupNonUniformBitwiseOr}},
	op.SubgroupXor:            {capability: arithmetic, codes: laneCodes{spirv.OpGroupNonUniformBitwiseXor}},
	op.SubgroupAll:            {capability: spirv.CapabilityGroupNonUniformVote, codes: laneCodes{spirv.OpGroupNonUniformAll}},
	op.SubgroupAny:            {capability: spirv.CapabilityGroupNonUniformVote, codes: laneCodes{spirv.OpGroupNonUniformAny}},
	op.SubgroupBallot:         {capability: spirv.CapabilityGroupNonUniformBallot, codes: laneCodes{spirv.OpGroupNonUniformBallot}},
	op.SubgroupBroadcast:      {capability: spirv.CapabilityGroupNonUniformBallot, codes: laneCodes{spirv.OpGroupNonUniformBroadcast}},
	op.SubgroupBroadcastFirst: {capability: spirv.CapabilityGroupNonUniformBallot, codes: laneCodes{spirv.OpGroupNonUniformBroadcastFirst}},
	op.SubgroupElect:          {capability: spirv.CapabilityGroupNonUniform, codes: laneCodes{spirv.OpGroupNonUniformElect}},
	op.SubgroupShuffle:        {capability: spirv.CapabilityGroupNonUniformShuffle, codes: laneCodes{spirv.OpGroupNonUniformShuffle}},
	op.SubgroupShuffleXor:     {capability: spirv.CapabilityGroupNonUniformShuffle, codes: laneCodes{spirv.OpGroupNonUniformShuffleXor}},
	op.SubgroupShuffleUp:      {capability: spirv.CapabilityGroupNonUniformShuffleRelative, codes: laneCodes{spirv.OpGroupNonUniformShuffleUp}},
	op.SubgroupShuffleDown:    {capability: spirv.CapabilityGroupNonUniformShuffleRelative, codes: laneCodes{spirv.OpGroupNonUniformShuffleDown}},
	op.QuadBroadcast:          {capability: spirv.CapabilityGroupNonUniformQuad, codes: laneCodes{spirv.OpGroupNonUniformQuadBroadcast}},
	op.QuadSwapX:              {capability: spirv.CapabilityGroupNonUniformQuad, codes: laneCodes{spirv.OpGroupNonUniformQuadSwap}},
	op.QuadSwapY:              {capability: spirv.CapabilityGroupNonUniformQuad, codes: laneCodes{spirv.OpGroupNonUniformQuadSwap}},
	op.QuadSwapDiagonal:       {capability: spirv.CapabilityGroupNonUniformQuad, codes: laneCodes{spirv.OpGroupNonUniformQuadSwap}},
}

func (f *function) subgroup(x *tree.Expr, args []spirv.ID) spirv.ID {
	o := &laneOperations[x.Op]
	f.require(o.capability, spirv.Version1_3, x.Span)
	operands := []uint32{uint32(f.scope(spirv.ScopeSubgroup))}
	switch {
	case o.capability == arithmetic:
		operands = append(operands, uint32(o.group))
	case x.Op >= op.QuadSwapX:
		args = append(args, f.uint(uint64(x.Op-op.QuadSwapX)))
	case len(args) == 2 && x.Args[1].Phase == tree.Compile:
		args[1] = f.uint(uint64(x.Args[1].Value.Int()))
	case len(args) == 2:
		args[1] = f.bitcast(args[1], types.Uint)
	}
	if x.Op == op.SubgroupShuffle && f.ClampShuffles {
		args[1] = f.min(types.Uint, args[1], f.lastInvocation())
	}
	code := cmp.Or(byScalar(x.Type, o.codes[0], o.codes[1], o.codes[2]), o.codes[0])
	return f.Emit(code, f.typeOf(x.Type), append(operands, spirv.Words(args...)...)...)
}

// lastInvocation returns the greatest id in the subgroup, which may not be full.
// The entry point finds it out while all invocations are still active.
func (f *function) lastInvocation() spirv.ID {
	if f.lastLane == 0 {
		f.lastLane = f.b.Variable(spirv.StorageClassPrivate, f.typeOf(types.Uint), 0)
	}
	return f.Load(f.use(f.lastLane))
}

func (f *function) findLastInvocation() {
	f.b.Capability(arithmetic)
	f.Store(f.lastLane, f.Emit(spirv.OpGroupNonUniformUMax, f.typeOf(types.Uint),
		uint32(f.scope(spirv.ScopeSubgroup)), uint32(spirv.GroupOperationReduce), uint32(f.input(tree.SubgroupInvocationID))))
}
