package reflect

import (
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

type use uint8

const (
	unused use = iota
	read
	written // or passed where it could be: to a function, a phi, a variable
)

// findUses says, by place, what the functions that entry can call do with each
// variable. Any mention counts, which is Vulkan's "static use".
func (r *reflector) findUses(entry spirv.ID) []use {
	x := r.Index
	uses := make([]use, len(x.Module.Instructions))
	// origin holds, by place, one more than the place of the variable that a
	// pointer or image is part of.
	origin := make([]int32, len(uses))
	for _, variable := range x.Variables {
		place := x.Place(variable.Result)
		origin[place] = int32(place + 1)
	}
	seen := make([]bool, len(x.Functions))
	for queue := []spirv.ID{entry}; len(queue) > 0; queue = queue[1:] {
		index := x.FunctionIndex(queue[0])
		if seen[index] {
			continue
		}
		seen[index] = true
		f := &x.Functions[index]
		body := x.Module.Instructions[f.Start:f.End]
		// Origins come first, since a phi may name a later result.
		for i := range body {
			if whole := r.whole(&body[i]); whole != 0 {
				origin[f.Start+i] = origin[x.Place(whole)]
			} else if body[i].Op == spirv.OpFunctionCall {
				queue = append(queue, body[i].ID(0))
			}
		}
		for i := range body {
			r.noteUses(&body[i], origin, uses)
		}
	}
	return uses
}

func (r *reflector) noteUses(inst *spirv.Instruction, origin []int32, uses []use) {
	if set, _ := r.ExtInst(inst); set.NonSemantic() {
		return
	}
	for operand, id := range inst.IDs(r.Index) {
		place := r.Place(id)
		if place < 0 || origin[place] == 0 {
			continue
		}
		how := written
		if r.whole(inst) != 0 || onlyReads(inst.Op, operand) {
			how = read
		}
		uses[origin[place]-1] = max(uses[origin[place]-1], how)
	}
}

// whole returns the pointer or image that an instruction's result is a part of, or zero.
func (r *reflector) whole(inst *spirv.Instruction) spirv.ID {
	switch inst.Op {
	case spirv.OpCopyObject, spirv.OpImageTexelPointer, spirv.OpRawAccessChainNV, spirv.OpBitcast:
		if t := r.types.Of(inst.Type); t.Kind == types.Pointer || t.IsOpaque() {
			return inst.ID(0)
		}
	case spirv.OpLoad:
		if r.types.Of(inst.Type).Innermost().Kind == types.Image {
			return inst.ID(0)
		}
	}
	chain, _ := r.types.Chain(inst)
	return chain.Base
}

func onlyReads(op spirv.Op, operand int) bool {
	switch op {
	case spirv.OpLoad, spirv.OpAtomicLoad, spirv.OpArrayLength, spirv.OpUntypedArrayLengthKHR, spirv.OpUntypedPrefetchKHR,
		spirv.OpCooperativeMatrixLoadKHR, spirv.OpPtrEqual, spirv.OpPtrNotEqual, spirv.OpPtrDiff:
		return true
	case spirv.OpCopyMemory, spirv.OpCopyMemorySized:
		return operand == 1
	}
	return op.Info().Class == spirv.ClassImage && op != spirv.OpImageWrite
}
