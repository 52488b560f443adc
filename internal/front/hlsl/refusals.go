package hlsl

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/spirv"
)

// CheckTranslation refuses what glslang has translated wrongly, and Mend leaves.
// The positions of this file's errors have glslang's names for files.
func CheckTranslation(x *spirv.Index) error {
	return cmp.Or(checkDoubles(x), checkArguments(x))
}

// checkDoubles refuses the intrinsics that HLSL has for doubles and glslang only
// for floats. They are known by their conversions there and back.
func checkDoubles(x *spirv.Index) error {
	isNarrowed := func(id uint32) bool {
		def := x.Def(spirv.ID(id))
		return def != nil && def.Op == spirv.OpFConvert && scalarOf(x, x.TypeOf(def.ID(0))).Operands[0] == 64
	}
	for place := range x.Module.Instructions {
		inst := &x.Module.Instructions[place]
		if inst.Op != spirv.OpFConvert || scalarOf(x, inst.Type).Operands[0] != 64 {
			continue
		}
		if call := x.Def(inst.ID(0)); call.Op == spirv.OpExtInst && slices.ContainsFunc(call.Operands[2:], isNarrowed) {
			switch spirv.GLSLOp(call.Operands[1]) {
			case spirv.GLSLFMin, spirv.GLSLFMax, spirv.GLSLFClamp:
				return diag.Errorf(diag.Unsupported, x.Position(place), "glslang rounds doubles to floats in min, max, clamp and saturate")
			}
		}
	}
	return nil
}

// checkArguments refuses an inout argument of another type than its parameter.
// glslang stores the result to the converted value, and not to the variable.
func checkArguments(x *spirv.Index) error {
	for place := range x.Module.Instructions {
		if inst := &x.Module.Instructions[place]; inst.Op == spirv.OpStore && x.TypeDef(inst.ID(0)).Op != spirv.OpTypePointer {
			return diag.Errorf(diag.Unsupported, x.Position(place), "glslang cannot convert an inout argument: pass a variable of the parameter's own type")
		}
	}
	return nil
}

// CheckMatrices refuses the matrices that SPIR-V lacks. It is for the optimised
// module, from which they may have vanished.
func CheckMatrices(x *spirv.Index) error {
	all := x.Module.Instructions
	for i := range all {
		matrix := &all[i]
		if matrix.Op != spirv.OpTypeMatrix {
			continue
		}
		var what string
		switch column := x.Def(matrix.ID(0)); {
		case scalarOf(x, matrix.Result).Op != spirv.OpTypeFloat:
			what = "matrices of integers or booleans, such as int2x2"
		case matrix.Operands[1] == 1 || column.Op != spirv.OpTypeVector || column.Operands[1] == 1:
			what = "matrices of one row or column, such as float1x3"
		default:
			continue
		}
		return diag.Errorf(diag.Unsupported, firstUse(x, matrix.Result), "glslang cannot translate %s: use vectors", what)
	}
	return nil
}

// firstUse returns the first line that makes a value of a type, or takes part of one, if there is any.
func firstUse(x *spirv.Index, typ spirv.ID) diag.Position {
	for place := range x.Module.Instructions {
		inst := &x.Module.Instructions[place]
		uses := inst.Type == typ || inst.Op == spirv.OpAccessChain && x.TypeDef(inst.ID(0)).ID(1) == typ
		if uses && x.Position(place).Line != 0 {
			return x.Position(place)
		}
	}
	return diag.Position{}
}
