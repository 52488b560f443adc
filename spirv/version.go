package spirv

import (
	"slices"
	"strings"
)

// MinimumVersion returns the earliest version of SPIR-V that has everything
// that the module uses, given the extensions that it declares. A module that
// cannot be indexed gets the latest.
func (m *Module) MinimumVersion() Version {
	x, err := NewIndex(m)
	if err != nil {
		return Version1_6
	}
	version := Version1_0
	need := func(r *Requirements) {
		if r.Version > version && r.Version != VersionNone && !slices.ContainsFunc(r.Extensions, x.HasExtension) {
			version = r.Version
		}
	}
	for i := range m.Instructions {
		inst := &m.Instructions[i]
		need(&inst.Op.Info().Requirements)
		for o := range inst.Walk(x) {
			for e := range o.Enumerants() {
				need(&e.Requirements)
			}
		}
		needed, _ := x.UsageVersion(inst)
		version = max(version, needed)
	}
	return version
}

// HasExtension reports whether the module declares the extension.
func (x *Index) HasExtension(name string) bool {
	_, found := slices.BinarySearch(x.Extensions, name)
	return found
}

// UsageVersion returns the version that inst needs because of how it is used,
// which the grammar does not record, and a phrase for that use. It returns zero
// where there is nothing to add to the grammar.
func (x *Index) UsageVersion(inst *Instruction) (version Version, use string) {
	switch inst.Op {
	case OpExtension:
		switch name, _ := inst.StringAt(0); name {
		case "SPV_KHR_vulkan_memory_model", "SPV_QCOM_cooperative_matrix_conversion":
			return Version1_3, name
		case "SPV_KHR_workgroup_memory_explicit_layout", "SPV_EXT_mesh_shader", "SPV_NV_shader_invocation_reorder",
			"SPV_EXT_shader_invocation_reorder", "SPV_NV_cluster_acceleration_structure", "SPV_NV_linear_swept_spheres",
			"SPV_QCOM_image_processing", "SPV_QCOM_image_processing2":
			return Version1_4, name
		}
	case OpExtInstImport:
		if name, _ := inst.StringAt(0); strings.HasPrefix(name, "NonSemantic.") && !x.HasExtension("SPV_KHR_non_semantic_info") {
			return Version1_6, "a NonSemantic set without the extension SPV_KHR_non_semantic_info"
		}
	case OpEntryPoint:
		n, _ := stringLength(inst.Operands[2:])
		for _, id := range inst.Operands[2+n:] {
			if class, ok := x.variableClass(ID(id)); ok && class != StorageClassInput && class != StorageClassOutput {
				return Version1_4, "an interface variable that is neither Input nor Output"
			}
		}
	case OpDecorate:
		class, ok := x.variableClass(inst.ID(0))
		if ok && Decoration(inst.Operands[1]) == DecorationNonWritable && (class == StorageClassFunction || class == StorageClassPrivate) {
			return Version1_4, "NonWritable on a Function or Private variable"
		}
	case OpSpecConstantOp:
		if Op(inst.Operands[0]) == OpUConvert && x.MemoryModel != MemoryModelOpenCL && !x.HasExtension("SPV_AMD_gpu_shader_int16") {
			return Version1_4, "UConvert in a specialisation constant"
		}
	case OpSelect:
		switch x.opOf(inst.Type) {
		case OpTypeVector, OpTypeMatrix, OpTypeArray, OpTypeStruct:
			if x.opOf(x.TypeOf(inst.ID(0))) == OpTypeBool {
				return Version1_4, "selecting a composite by a scalar condition"
			}
		}
	case OpCopyMemory, OpCopyMemorySized:
		if x.countOperands(inst, KindMemoryAccess) > 1 {
			return Version1_4, "a second memory access operand"
		}
	case OpGroupNonUniformBroadcast, OpGroupNonUniformQuadBroadcast:
		if !x.opOf(inst.ID(2)).IsConstant() {
			return Version1_5, "broadcasting from an invocation that is not a constant"
		}
	case OpBitcast:
		to, from := x.opOf(inst.Type), x.opOf(x.TypeOf(inst.ID(0)))
		if (to == OpTypePointer && from == OpTypeVector || to == OpTypeVector && from == OpTypePointer) && !x.HasExtension("SPV_KHR_physical_storage_buffer") {
			return Version1_5, "a cast between a pointer and a vector"
		}
	}
	return 0, ""
}

// opOf returns the opcode that defines id, or OpNop.
func (x *Index) opOf(id ID) Op {
	if def := x.Def(id); def != nil {
		return def.Op
	}
	return OpNop
}

func (x *Index) variableClass(id ID) (StorageClass, bool) {
	if op := x.opOf(id); op != OpVariable && op != OpUntypedVariableKHR {
		return 0, false
	}
	return StorageClass(x.Def(id).Operands[0]), true
}

func (x *Index) countOperands(inst *Instruction, kind OperandKind) (n int) {
	for o := range inst.Walk(x) {
		if o.Kind == kind {
			n++
		}
	}
	return n
}
