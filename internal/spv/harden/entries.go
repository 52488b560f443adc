package harden

import (
	"math"

	"github.com/lockstep/lockstep/spirv"
)

// Entry is what the Workgroup pass needs to know of an entry point.
type Entry struct {
	Function   spirv.ID
	Workgroup  []spirv.ID // the variables to zero
	LocalIndex spirv.ID   // the LocalInvocationIndex input in its interface, or zero
	// Size holds constants, which may be specialised, whose components multiply
	// to the number of invocations.
	Size []spirv.ID
}

// findEntries describes each function of x that is an entry point with memory to zero.
func (h *hardener) findEntries() []Entry {
	var entries []Entry
	seen, builtInSize := map[spirv.ID]bool{}, h.builtInSize()
	for i := range h.x.EntryPoints {
		point := &h.x.EntryPoints[i]
		if seen[point.Function] {
			continue
		}
		seen[point.Function] = true
		entry := Entry{Function: point.Function, Workgroup: h.workgroupVariables(point.Function), Size: builtInSize}
		if entry.Workgroup == nil {
			continue
		}
		for _, id := range point.Interface {
			if h.isBuiltIn(id, spirv.BuiltInLocalInvocationIndex) {
				entry.LocalIndex = id
			}
		}
		if entry.Size == nil {
			entry.Size = h.declaredSize(point)
		}
		entries = append(entries, entry)
	}
	return entries
}

// workgroupVariables returns those without an initializer that a function or its callees name.
func (h *hardener) workgroupVariables(function spirv.ID) []spirv.ID {
	isCandidate := func(def *spirv.Instruction) bool {
		if def.Op != spirv.OpVariable && def.Op != spirv.OpUntypedVariableKHR {
			return false
		}
		_, initializer := h.types.Variable(def)
		return initializer == 0 && h.types.Of(def.Type).Class == spirv.StorageClassWorkgroup
	}
	candidates := 0
	for _, v := range h.x.Variables {
		if isCandidate(v) {
			candidates++
		}
	}
	var variables []spirv.ID
	seen := map[spirv.ID]bool{}
	for queue := []spirv.ID{function}; len(queue) > 0 && len(variables) < candidates; queue = queue[1:] {
		f := h.x.Function(queue[0])
		for place := f.Start; place < f.End; place++ {
			inst := &h.x.Module.Instructions[place]
			if class := inst.Op.Class(); class == spirv.ClassArithmetic || class == spirv.ClassBit || class == spirv.ClassDebug {
				continue // most instructions, and none takes a pointer
			}
			for _, id := range inst.IDs(h.x) {
				switch def := h.x.Def(id); {
				case seen[id]:
				case def.Op == spirv.OpFunction:
					seen[id], queue = true, append(queue, id)
				case isCandidate(def):
					seen[id], variables = true, append(variables, id)
				}
			}
		}
	}
	return variables
}

func (h *hardener) isBuiltIn(id spirv.ID, which spirv.BuiltIn) bool {
	value, ok := h.x.Decoration(id, spirv.DecorationBuiltIn)
	return ok && spirv.BuiltIn(value) == which
}

// builtInSize returns the WorkgroupSize built-in, which overrides the execution modes, or nil.
func (h *hardener) builtInSize() []spirv.ID {
	for i := range h.x.Module.Instructions {
		switch def := &h.x.Module.Instructions[i]; {
		case def.Op == spirv.OpFunction:
			return nil
		case !def.Op.IsConstant() || !h.isBuiltIn(def.Result, spirv.BuiltInWorkgroupSize):
		case def.Op == spirv.OpSpecConstantOp:
			return []spirv.ID{def.Result}
		default:
			return asIDs(def.Operands)
		}
	}
	return nil
}

func (h *hardener) declaredSize(point *spirv.EntryPoint) []spirv.ID {
	if sizes, ok := point.Mode(spirv.ExecutionModeLocalSizeId); ok {
		return asIDs(sizes)
	}
	sizes, _ := point.Mode(spirv.ExecutionModeLocalSize)
	total := uint64(1)
	for _, size := range sizes {
		total = min(total*uint64(size), math.MaxInt32)
	}
	return []spirv.ID{h.b.ConstUint(uint32(total))}
}

func asIDs(words []uint32) []spirv.ID {
	ids := make([]spirv.ID, len(words))
	for i, w := range words {
		ids[i] = spirv.ID(w)
	}
	return ids
}
