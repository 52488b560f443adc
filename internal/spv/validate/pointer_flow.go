package validate

import "github.com/lockstep/lockstep/spirv"

// This file follows logical pointers through phis, selections, calls and memory,
// for the rules of specification 2.16.1 about where a variable pointer points.
// A variable that holds pointers stands for all that are stored in it. What is
// known of a pointer can grow only four times, so the work is linear.

// pointerFacts is what may be true of a pointer.
type pointerFacts struct {
	buffer   int32 // the place of the variable that it points into, zero for none, or manyBuffers
	variable bool  // it is a variable pointer (specification 2.2.2)
	inMatrix bool
}

const manyBuffers = -1

func (f pointerFacts) join(g pointerFacts) pointerFacts {
	if f.buffer == 0 {
		f.buffer = g.buffer
	} else if g.buffer != 0 && g.buffer != f.buffer {
		f.buffer = manyBuffers
	}
	return pointerFacts{f.buffer, f.variable || g.variable, f.inMatrix || g.inMatrix}
}

func (v *validator) checkPointerFlow() {
	if !v.strict || len(v.errors) > 0 || !v.logical() || !v.has(spirv.CapabilityVariablePointersStorageBuffer) {
		return
	}
	facts := v.propagatePointers(v.pointerEdges())
	for place := range v.all {
		v.visit(place)
		for i, operand := range v.operandsOf(place) {
			if facts[operand].variable && v.all[operand].Op != spirv.OpFunction {
				v.checkVariablePointerUse(int(operand), i)
			}
		}
		if !facts[place].variable || !v.result.isPointer() || !canVary(v.result.class) {
			continue
		}
		if facts[place].inMatrix && (v.op == spirv.OpFunctionParameter || v.nodes[place].flags&isVariablePointer != 0) {
			v.errorf("a variable pointer cannot point into a matrix, as %v may", v.inst.Result)
		}
		if facts[place].buffer == manyBuffers && (v.op == spirv.OpSelect || v.op == spirv.OpPhi) {
			v.need("choosing between pointers into different variables", spirv.CapabilityVariablePointers)
		}
	}
}

func canVary(class spirv.StorageClass) bool {
	return class == spirv.StorageClassStorageBuffer || class == spirv.StorageClassWorkgroup
}

// checkVariablePointerUse checks the current instruction's ith id, which is defined at place.
func (v *validator) checkVariablePointerUse(place, i int) {
	switch id, untyped := v.all[place].Result, v.nodes[place].typ.isUntyped(); {
	case v.op == spirv.OpArrayLength || v.op == spirv.OpUntypedArrayLengthKHR:
		v.errorf("%v cannot be a variable pointer", id)
	case untyped && v.op == spirv.OpLoad && v.result.holds&holdsMatrix != 0,
		untyped && v.op == spirv.OpStore && i == 0 && v.arg(1).holds&holdsMatrix != 0:
		v.errorf("%v is a variable pointer, so it cannot point to anything that holds a matrix", id)
	}
}

// pointerEdges returns, for each place, the places that its pointer reaches in one step.
func (v *validator) pointerEdges() [][]int32 {
	edges := make([][]int32, len(v.all))
	link := func(from spirv.ID, to int) {
		if v.isLogicalPointer(v.typeOf(from)) {
			place := v.x.Place(from)
			edges[place] = append(edges[place], int32(to))
		}
	}
	for place := range v.all {
		switch v.visit(place); {
		case v.op == spirv.OpStore:
			if holder := int(v.nodeOf(v.id(0)).origin); holder != 0 {
				link(v.id(1), holder)
			} else {
				link(v.id(1), v.x.Place(v.id(0)))
			}
		case v.op == spirv.OpReturnValue:
			link(v.id(0), v.x.Functions[v.nodes[place].function-1].Start)
		case v.op == spirv.OpFunctionCall:
			callee := v.x.Function(v.id(0))
			if callee == nil || len(callee.Parameters) > len(v.args)-1 {
				continue // a call with types that have no rules here
			}
			for i, parameter := range callee.Parameters {
				link(v.id(i+1), v.x.Place(parameter.Result))
			}
			if v.isLogicalPointer(v.result) {
				edges[callee.Start] = append(edges[callee.Start], int32(place))
			}
		case v.isLogicalPointer(v.result):
			for _, operand := range v.operandsOf(place) {
				link(v.all[operand].Result, place)
			}
		}
	}
	return edges
}

func (v *validator) propagatePointers(edges [][]int32) []pointerFacts {
	facts := make([]pointerFacts, len(v.nodes))
	var work []int32
	for place, n := range v.nodes[:len(v.all)] {
		facts[place] = pointerFacts{variable: n.flags&isVariablePointer != 0, inMatrix: n.flags&isInMatrix != 0}
		if isVariable(v.all[place].Op) && canVary(v.declared(v.all[place].Type).class) {
			facts[place].buffer = int32(place)
		}
		if len(edges[place]) > 0 {
			work = append(work, int32(place))
		}
	}
	for len(work) > 0 {
		from := work[len(work)-1]
		work = work[:len(work)-1]
		for _, to := range edges[from] {
			if joined := facts[to].join(facts[from]); joined != facts[to] {
				facts[to], work = joined, append(work, to)
			}
		}
	}
	return facts
}
