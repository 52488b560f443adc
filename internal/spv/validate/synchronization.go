package validate

import (
	"math/bits"

	"github.com/lockstep/lockstep/spirv"
)

const (
	acquiring = spirv.MemorySemanticsAcquire | spirv.MemorySemanticsAcquireRelease
	releasing = spirv.MemorySemanticsRelease | spirv.MemorySemanticsAcquireRelease
	ordering  = acquiring | releasing | spirv.MemorySemanticsSequentiallyConsistent
	// vulkanStorage is the storage classes that semantics can name under Vulkan.
	vulkanStorage = spirv.MemorySemanticsUniformMemory | spirv.MemorySemanticsWorkgroupMemory |
		spirv.MemorySemanticsImageMemory | spirv.MemorySemanticsOutputMemory
)

// setting returns the value of a scope or semantics operand, which in a shader must be constant.
func (v *validator) setting(i int) (value uint32, known bool) {
	v.want(i, int32Scalar)
	n, known := v.integer(v.id(i))
	specialised := v.opOf(v.id(i)).IsConstant() && v.strict && v.has(spirv.CapabilityCooperativeMatrixNV)
	if !known && !specialised && v.has(spirv.CapabilityShader) {
		v.errorf("%v must be an OpConstant", v.operand(i))
	}
	return uint32(n), known
}

func (v *validator) scope(i int) (scope spirv.Scope, known bool) {
	value, known := v.setting(i)
	if known && spirv.KindScope.Enumerant(value) == nil {
		v.errorf("%v is %d, which is not a scope", v.operand(i), value)
	}
	return spirv.Scope(value), known
}

func isGroupScope(s spirv.Scope) bool { return s == spirv.ScopeWorkgroup || s == spirv.ScopeSubgroup }

func (v *validator) checkExecutionScope(i int) {
	switch scope, known := v.scope(i); {
	case !known:
	case v.hosted && v.info.Class == spirv.ClassNonUniform && scope != spirv.ScopeSubgroup:
		v.violate(4642, "the execution scope is %v, but must be Subgroup", scope)
	case (v.hosted || v.info.Class == spirv.ClassNonUniform) && !isGroupScope(scope):
		v.violate(4636, "the execution scope is %v, but must be Workgroup or Subgroup", scope)
	}
}

func (v *validator) checkMemoryScope(i int) {
	switch scope, known := v.scope(i); {
	case !known || !v.strict:
	case scope == spirv.ScopeQueueFamily:
		v.need("the QueueFamily scope", spirv.CapabilityVulkanMemoryModel)
	case scope == spirv.ScopeDevice && v.has(spirv.CapabilityVulkanMemoryModel):
		v.need("the Device scope under the Vulkan memory model", spirv.CapabilityVulkanMemoryModelDeviceScope)
	case !v.vulkan:
	case scope == spirv.ScopeCrossDevice:
		v.violate(4638, "Vulkan has no CrossDevice scope")
	case scope == spirv.ScopeSubgroup && v.opts.Target.APIVersion == 10 && !v.has(spirv.CapabilitySubgroupBallotKHR, spirv.CapabilitySubgroupVoteKHR):
		v.violate(7951, "in Vulkan 1.0 the Subgroup scope needs the capability SubgroupBallotKHR or SubgroupVoteKHR")
	case scope == spirv.ScopeShaderCallKHR && !v.has(spirv.CapabilityRayTracingKHR):
		v.violate(4640, "the ShaderCallKHR scope is only for ray tracing")
	}
}

// vulkanSemantics reports whether Vulkan's rules for memory semantics apply.
func (v *validator) vulkanSemantics() bool {
	return v.vulkan || v.strict && v.x.MemoryModel == spirv.MemoryModelVulkan
}

// checkSemantics checks operand i, which goes with the memory scope at operand scopeAt.
func (v *validator) checkSemantics(i, scopeAt int) spirv.MemorySemantics {
	value, known := v.setting(i)
	s := spirv.MemorySemantics(value)
	if !known || !v.strict {
		return s
	}
	if s&(spirv.MemorySemanticsOutputMemory|spirv.MemorySemanticsMakeAvailable|spirv.MemorySemanticsMakeVisible|spirv.MemorySemanticsVolatile) != 0 {
		v.need(s.String(), spirv.CapabilityVulkanMemoryModel)
	}
	switch scope, scopeKnown := v.integer(v.id(scopeAt)); {
	case bits.OnesCount32(uint32(s&ordering)) > 1:
		v.violate(10865, "the semantics %v have more than one memory order", s)
	case v.op == spirv.OpAtomicStore && s&acquiring != 0:
		v.violate(10867, "a store cannot acquire")
	case v.op == spirv.OpAtomicLoad && s&releasing != 0:
		v.violate(10868, "a load cannot release")
	case s&spirv.MemorySemanticsMakeAvailable != 0 && s&releasing == 0:
		v.violate(10872, "MakeAvailable needs Release or AcquireRelease")
	case s&spirv.MemorySemanticsMakeVisible != 0 && s&acquiring == 0:
		v.violate(10873, "MakeVisible needs Acquire or AcquireRelease")
	case s&spirv.MemorySemanticsVolatile != 0 && !isAtomic(v.op):
		v.violate(10874, "only atomic instructions can be Volatile")
	case !v.vulkanSemantics():
	case s&spirv.MemorySemanticsSequentiallyConsistent != 0:
		v.violate(10866, "Vulkan has no SequentiallyConsistent order")
	case s&ordering == 0 && v.op == spirv.OpMemoryBarrier:
		v.violate(10869, "a memory barrier must acquire or release")
	case s&ordering != 0 && s&vulkanStorage == 0:
		v.violate(10870, "the semantics %v order nothing: they name no storage class that Vulkan has", s)
	case s&ordering == 0 && s&vulkanStorage != 0:
		v.violate(10871, "the semantics %v name a storage class, but neither acquire nor release", s)
	case s&ordering != 0 && scopeKnown && spirv.Scope(scope) == spirv.ScopeInvocation:
		v.violate(4641, "with the Invocation scope the semantics must be relaxed")
	}
	return s
}

func (v *validator) checkBarrier() {
	scope := 0
	if v.op == spirv.OpControlBarrier {
		v.checkExecutionScope(0)
		scope++
	}
	v.checkMemoryScope(scope)
	v.checkSemantics(scope+1, scope)
}

func isAtomic(op spirv.Op) bool {
	return op.Class() == spirv.ClassAtomic || op == spirv.OpAtomicFAddEXT || op == spirv.OpAtomicFMinEXT || op == spirv.OpAtomicFMaxEXT
}

func (v *validator) checkAtomic() {
	pointer := v.wantPointer(0)
	if v.op != spirv.OpAtomicLoad {
		v.wantWritable(0)
	}
	if class := pointer.class; !isShared(class) && (v.has(spirv.CapabilityShader) || class != spirv.StorageClassFunction) &&
		class != spirv.StorageClassAtomicCounter {
		v.violate(4686, "%v is in %v storage, which has no atomics", v.operand(0), class)
	}
	v.checkMemoryScope(1)
	semantics, values := v.checkSemantics(2, 1), 3
	if v.op == spirv.OpAtomicCompareExchange || v.op == spirv.OpAtomicCompareExchangeWeak {
		v.checkUnequalSemantics(semantics, v.checkSemantics(3, 1))
		values++
	}
	if v.op == spirv.OpAtomicFlagTestAndSet || v.op == spirv.OpAtomicFlagClear {
		if !pointer.elem.is(int32Scalar) || v.info.HasType && !v.result.is(boolean|scalar) {
			v.errorf("a flag is a 32-bit integer, and its state is a Boolean")
		}
		return
	}
	data := v.result
	if v.op == spirv.OpAtomicStore {
		data = v.arg(values)
	}
	if !pointer.isUntyped() && pointer.elem != data {
		v.errorf("%v points to %v, but the value has type %v", v.operand(0), pointer.elem, data)
	}
	v.checkAtomicType(data)
	for i := values; i < len(v.args); i++ {
		// For HLSL, glslang gives an operand the other signedness, which leaves its bits the same.
		if t := v.arg(i); v.strict || !t.is(integer|scalar) || !data.is(integer) || t.width != data.width {
			v.wantType(i, data, "the result type")
		}
	}
}

func (v *validator) checkAtomicType(data *typ) {
	want := integer | scalar
	var byWidth [3]spirv.Capability // for 16, 32 and 64 bits
	switch v.op {
	case spirv.OpAtomicLoad, spirv.OpAtomicStore, spirv.OpAtomicExchange:
		want = number | scalar
	case spirv.OpAtomicFAddEXT:
		want = float | scalar | bits16 | bits32 | bits64
		byWidth = [...]spirv.Capability{spirv.CapabilityAtomicFloat16AddEXT, spirv.CapabilityAtomicFloat32AddEXT, spirv.CapabilityAtomicFloat64AddEXT}
	case spirv.OpAtomicFMinEXT, spirv.OpAtomicFMaxEXT:
		want = float | scalar | bits16 | bits32 | bits64
		byWidth = [...]spirv.Capability{spirv.CapabilityAtomicFloat16MinMaxEXT, spirv.CapabilityAtomicFloat32MinMaxEXT, spirv.CapabilityAtomicFloat64MinMaxEXT}
	}
	switch {
	case want&float != 0 && data.is(float|vector|bits16|two|four):
		v.need("an atomic on a vector", spirv.CapabilityAtomicFloat16VectorNV)
	case !data.is(want):
		v.errorf("the value has type %v, but must be %v", data, want)
	case data.is(integer | bits64):
		v.need("a 64-bit atomic", spirv.CapabilityInt64Atomics)
	case want&integer == 0:
		v.need("this atomic on such floats", byWidth[data.width/32])
	}
}

// checkUnequalSemantics checks those of a compare-and-exchange that fails, which only reads.
func (v *validator) checkUnequalSemantics(equal, unequal spirv.MemorySemantics) {
	switch extra := unequal &^ equal; {
	case !v.strict:
	case unequal&releasing != 0:
		v.violate(10875, "the Unequal semantics cannot release")
	case extra&spirv.MemorySemanticsSequentiallyConsistent != 0 || unequal&ordering != 0 && equal&ordering == 0:
		v.violate(10876, "the Unequal semantics cannot be stronger than the Equal ones")
	case !v.vulkanSemantics():
	case extra&vulkanStorage != 0:
		v.violate(10877, "the Unequal semantics cannot name a storage class that the Equal ones do not")
	case extra&spirv.MemorySemanticsMakeVisible != 0:
		v.violate(10878, "the Unequal semantics cannot have MakeVisible unless the Equal ones do")
	case (equal^unequal)&spirv.MemorySemanticsVolatile != 0:
		v.violate(10879, "both semantics must be Volatile, or neither")
	}
}

// checkSubgroup checks what subgroupSignature cannot: scopes, operations and clusters.
func (v *validator) checkSubgroup() {
	operands := v.info.Operands
	if operands[0].Kind != spirv.KindIDScope {
		return
	}
	v.checkExecutionScope(0)
	const cluster = 3
	switch {
	case len(operands) > 1 && operands[1].Kind == spirv.KindGroupOperation:
		v.checkGroupOperation(spirv.GroupOperation(v.args[1]), cluster)
	case v.op == spirv.OpGroupNonUniformRotateKHR && cluster < len(v.args):
		v.checkClusterSize(cluster)
	case v.op == spirv.OpGroupNonUniformQuadSwap:
		if direction, _ := v.integer(v.id(2)); direction > 2 && !v.strict {
			v.errorf("%v must be 0, 1 or 2", v.operand(2))
		}
	}
}

func (v *validator) checkGroupOperation(operation spirv.GroupOperation, extra int) {
	switch {
	case operation <= spirv.GroupOperationExclusiveScan:
		if extra < len(v.args) {
			v.want(extra, unsigned|scalar|constant)
		}
	case v.op == spirv.OpGroupNonUniformBallotBitCount:
		v.violate(4685, "the operation must be Reduce, InclusiveScan or ExclusiveScan")
	case extra >= len(v.args):
		v.errorf("%v needs a further operand", operation)
	case operation == spirv.GroupOperationClusteredReduce:
		v.checkClusterSize(extra)
	default:
		v.want(extra, integer|vector|four)
	}
}

// checkClusterSize checks a cluster's size. For a reduction, one that is not a
// power of two is undefined behaviour and not invalid, but cannot be executed.
func (v *validator) checkClusterSize(i int) {
	v.want(i, unsigned|scalar|constant)
	size, known := v.integer(v.id(i))
	if known && bits.OnesCount64(uint64(size)) != 1 && (!v.strict || v.op == spirv.OpGroupNonUniformRotateKHR) {
		v.errorf("%v must be a power of two", v.operand(i))
	}
}

func (v *validator) checkClock() {
	if scope, known := v.scope(0); known && v.vulkan && scope != spirv.ScopeSubgroup && scope != spirv.ScopeDevice {
		v.violate(4652, "the scope must be Subgroup or Device")
	}
	if !v.result.is(unsigned|scalar|bits64) && !v.result.is(unsigned|vector|two|bits32) {
		v.errorf("the result type must be a 64-bit unsigned integer, or two of 32 bits")
	}
}
