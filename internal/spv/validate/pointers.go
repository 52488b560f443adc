package validate

import "github.com/lockstep/lockstep/spirv"

// This file has the rules of the logical addressing model (specification
// 2.16.1). A logical pointer can be followed, indexed, copied and passed to a
// function. Choosing one at run time makes it a variable pointer, which needs a
// capability and is possible in only two storage classes.

func (v *validator) isLogicalPointer(t *typ) bool {
	return t.isPointer() && t.class != spirv.StorageClassPhysicalStorageBuffer && v.logical()
}

func (v *validator) needVariablePointers(what string, class spirv.StorageClass) {
	switch class {
	case spirv.StorageClassStorageBuffer:
		v.need(what, spirv.CapabilityVariablePointersStorageBuffer)
	case spirv.StorageClassWorkgroup:
		v.need(what, spirv.CapabilityVariablePointers)
	default:
		v.errorf("%s is possible only for StorageBuffer and Workgroup pointers, and this one is %v", what, class)
	}
}

// checkPointerUses checks the current instruction's pointer operands and result.
func (v *validator) checkPointerUses() {
	for _, place := range v.operandsOf(v.place) {
		if n := &v.nodes[place]; n.flags&isValue != 0 && v.isLogicalPointer(n.typ) {
			v.checkPointerOperand(v.all[place].Result, n)
		}
	}
	if v.isLogicalPointer(v.result) {
		v.checkPointerResult()
	}
}

func (v *validator) checkPointerOperand(id spirv.ID, n *node) {
	switch v.op {
	case spirv.OpReturnValue, spirv.OpSelect, spirv.OpPhi, spirv.OpPtrAccessChain, spirv.OpInBoundsPtrAccessChain, spirv.OpVariable,
		spirv.OpPtrEqual, spirv.OpPtrNotEqual, spirv.OpPtrDiff:
		v.needVariablePointers("using a pointer in this way", n.typ.class)
	case spirv.OpStore:
		if id != v.id(1) {
			return
		}
	case spirv.OpCompositeConstruct, spirv.OpCompositeInsert, spirv.OpCopyLogical, spirv.OpBitcast:
		v.errorf("%v is a logical pointer, which this instruction cannot take", id)
	default:
		return
	}
	if comparison := v.op >= spirv.OpPtrEqual && v.op <= spirv.OpPtrDiff; n.flags&isInMatrix != 0 && !comparison {
		v.errorf("%v points into a matrix, so it cannot become a variable pointer", id)
	}
}

func (v *validator) checkPointerResult() {
	self := &v.nodes[v.place]
	switch v.op {
	case spirv.OpCopyObject:
		from := v.nodeOf(v.id(0))
		self.origin, self.flags = from.origin, self.flags|from.flags&isInMatrix
		return
	case spirv.OpCompositeExtract, spirv.OpBitcast, spirv.OpExtInst:
		v.errorf("this instruction cannot give a logical pointer")
		return
	case spirv.OpSelect, spirv.OpPhi, spirv.OpFunction, spirv.OpFunctionCall, spirv.OpPtrAccessChain, spirv.OpInBoundsPtrAccessChain,
		spirv.OpUntypedPtrAccessChainKHR, spirv.OpLoad, spirv.OpConstantNull:
	default:
		return
	}
	self.flags |= isVariablePointer
	v.needVariablePointers("giving a pointer in this way", v.result.class)
	switch pointee := v.result.elem; {
	// A structure has its matrices' layout with it; a pointer to a bare matrix would lose it.
	case pointee.holds&holdsMatrix != 0 && (v.strict || !pointee.innermost().isStruct()):
		v.errorf("a variable pointer cannot point to %v, which holds a matrix", pointee)
	case pointee.isArray() && v.isBlock(pointee.elem):
		v.errorf("a variable pointer cannot point to an array of blocks")
	}
}
