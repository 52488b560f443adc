package validate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// Specialized checks a module that has passed [ForExecution] again, given the
// bits of its constants after specialisation. The length of an array or a vector then
// meets the offsets, strides, indices and constituents that were written for another.
func Specialized(x *spirv.Index, constant func(spirv.ID) uint64) error {
	if !hasResizableType(x) {
		return nil
	}
	v := validator{hosted: true, specialized: constant, resizable: map[*typ]*typ{}}
	err := v.check(x)
	if e, ok := errors.AsType[*diag.Error](err); ok {
		for i := range e.Diagnostics {
			d := &e.Diagnostics[i]
			d.Message = "after specialisation: " + d.Message
		}
	}
	return err
}

func hasResizableType(x *spirv.Index) bool {
	for i := range x.Module.Instructions {
		switch inst := &x.Module.Instructions[i]; {
		case inst.Op == spirv.OpFunction:
			return false
		case (inst.Op == spirv.OpTypeArray || inst.Op == spirv.OpTypeVectorIdEXT) && x.Def(inst.ID(1)).Op.IsSpecConstant():
			return true
		case inst.Op == spirv.OpTypeCooperativeMatrixKHR &&
			slices.ContainsFunc(inst.Operands, func(id uint32) bool { return x.Def(spirv.ID(id)).Op.IsSpecConstant() }):
			return true
		}
	}
	return false
}

// resizableIn returns an array or a vector in t, or t itself, whose length can be specialised; or nil.
func (v *validator) resizableIn(t *typ) *typ {
	array, known := v.resizable[t]
	switch {
	case known:
	case (t.op == spirv.OpTypeArray || t.op == spirv.OpTypeVectorIdEXT) && v.opOf(spirv.ID(t.operands[1])).IsSpecConstant():
		array = t
	case t.isArray():
		array = v.resizableIn(t.elem)
	case t.isStruct():
		for i := range t.operands {
			array = cmp.Or(array, v.resizableIn(v.member(t, i)))
		}
	}
	v.resizable[t] = array
	return array
}

// refuseGrowth reports that t overlaps what follows it, if specialisation may
// be the cause. Any other overlap is in plain sight, and execution can live with it.
func (v *validator) refuseGrowth(t *typ, format string, args ...any) {
	if v.specialized == nil {
		return
	}
	if array := v.resizableIn(t); array != nil {
		v.errorf("%s has the length %s, so %s; offsets and strides do not follow specialisation",
			types.ArrayName(v.x, array.id), types.DescribeConstant(v.x, spirv.ID(array.operands[1]), v.specialized), fmt.Sprintf(format, args...))
	}
}

func (v *validator) memberName(t *typ, i int) string {
	return cmp.Or(v.x.MemberName(t.id, i), fmt.Sprint("member ", i))
}
