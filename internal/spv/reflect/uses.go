package reflect

import "github.com/lockstep/lockstep/spirv"

type use uint8

const (
	unused use = iota
	read
	written // or passed where it could be: to a function, a phi, a variable
)

// findUses says, by place, what the functions that entry can call do with each
// variable. Any mention counts, which is Vulkan's "static use".
func findUses(x *spirv.Index, entry spirv.ID) []use {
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
			if inst := &body[i]; derives(x, inst) {
				origin[f.Start+i] = origin[x.Place(inst.ID(0))]
			} else if inst.Op == spirv.OpFunctionCall {
				queue = append(queue, inst.ID(0))
			}
		}
		for i := range body {
			noteUses(x, &body[i], origin, uses)
		}
	}
	return uses
}

func noteUses(x *spirv.Index, inst *spirv.Instruction, origin []int32, uses []use) {
	if set, _ := x.ExtInst(inst); set.NonSemantic() {
		return
	}
	for operand, id := range inst.IDs(x) {
		place := x.Place(id)
		if place < 0 || origin[place] == 0 {
			continue
		}
		how := written
		if derives(x, inst) || onlyReads(inst.Op, operand) {
			how = read
		}
		uses[origin[place]-1] = max(uses[origin[place]-1], how)
	}
}

// derives reports whether the result stands for a part of the first operand.
func derives(x *spirv.Index, inst *spirv.Instruction) bool {
	switch inst.Op {
	case spirv.OpAccessChain, spirv.OpInBoundsAccessChain, spirv.OpPtrAccessChain, spirv.OpInBoundsPtrAccessChain,
		spirv.OpCopyObject, spirv.OpImageTexelPointer:
		return true
	case spirv.OpLoad:
		t := x.Def(inst.Type)
		for t.Op == spirv.OpTypeArray {
			t = x.Def(t.ID(0))
		}
		return t.Op == spirv.OpTypeImage
	}
	return false
}

func onlyReads(op spirv.Op, operand int) bool {
	switch op {
	case spirv.OpLoad, spirv.OpAtomicLoad, spirv.OpArrayLength, spirv.OpPtrEqual, spirv.OpPtrNotEqual, spirv.OpPtrDiff:
		return true
	case spirv.OpCopyMemory:
		return operand == 1
	}
	return op.Info().Class == spirv.ClassImage && op != spirv.OpImageWrite
}
