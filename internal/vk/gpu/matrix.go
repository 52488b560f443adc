package gpu

import (
	"cmp"
	"fmt"
	"slices"
	"unsafe"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/ir/lower"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/internal/vk"
	"github.com/lockstep/lockstep/spirv"
)

// componentNames names each VkComponentTypeKHR that a GPU has.
var componentNames = map[uint32]string{
	vk.ComponentTypeFloat16KHR: "float16", vk.ComponentTypeFloat32KHR: "float32", vk.ComponentTypeBfloat16KHR: "bfloat16",
	vk.ComponentTypeFloat8E4M3EXT: "E4M3", vk.ComponentTypeFloat8E5M2EXT: "E5M2",
	vk.ComponentTypeSint8KHR: "int8", vk.ComponentTypeUint8KHR: "uint8", vk.ComponentTypeSint32KHR: "int32", vk.ComponentTypeUint32KHR: "uint32",
}

func componentName(t *types.Type, signed bool) string {
	switch {
	case t.Kind == types.Int && signed:
		return fmt.Sprint("int", t.Width)
	case t.Kind == types.Int:
		return fmt.Sprint("uint", t.Width)
	}
	return [...]string{fmt.Sprint("float", t.Width), "bfloat16", "E4M3", "E5M2"}[t.Encoding]
}

// product is a multiply-add of cooperative matrices at subgroup scope.
type product struct {
	m, n, k    int
	components [4]string // of A, B, C and the result
	saturating bool
}

func (p product) String() string {
	name := fmt.Sprintf("%d×%d×%d matrix products of %s and %s, from %s to %s", p.m, p.n, p.k, p.components[0], p.components[1], p.components[2], p.components[3])
	if p.saturating {
		return "saturating " + name
	}
	return name
}

func (p *physical) readProducts(instance vk.Instance) {
	if !p.has["VK_KHR_cooperative_matrix"] {
		return
	}
	all, _ := enumerate("cooperative matrices", func(n *uint32, out *vk.CooperativeMatrixPropertiesKHR) vk.Result {
		for i := range *n {
			unsafe.Slice(out, *n)[i].SType = vk.StructureTypeCooperativeMatrixPropertiesKHR
		}
		return vk.CooperativeMatrices(instance, p.handle, n, out)
	})
	for _, c := range all {
		if c.Scope == vk.ScopeSubgroupKHR {
			components := [4]string{componentNames[c.AType], componentNames[c.BType], componentNames[c.CType], componentNames[c.ResultType]}
			p.products = append(p.products, product{int(c.MSize), int(c.NSize), int(c.KSize), components, c.SaturatingAccumulation != 0})
		}
	}
}

// matrices finds what the cooperative matrices of a module need, once it is specialised. A driver may
// crash on a product that it does not list. Those at workgroup scope have rules of their own, and are left to it.
func (n *needs) matrices(x *spirv.Index, values lockstep.Specialization) {
	n.want("cooperativeMatrixRobustBufferAccess")
	m, err := lower.Specialize(x, values)
	if n.err = cmp.Or(n.err, err); err != nil {
		return
	}
	for _, inst := range x.Module.Instructions {
		switch inst.Op {
		case spirv.OpTypeCooperativeMatrixKHR:
			if m.Types.Of(inst.Result).Cooperation.Scope == spirv.ScopeWorkgroup {
				n.need("a cooperative matrix at workgroup scope", "cooperativeMatrixWorkgroupScope")
				n.want("cooperativeMatrixFlexibleDimensions")
			}
		case spirv.OpCooperativeMatrixMulAddKHR:
			operands := [4]*types.Type{m.Types.OfValue(inst.ID(0)), m.Types.OfValue(inst.ID(1)), m.Types.OfValue(inst.ID(2)), m.Types.Of(inst.Type)}
			flags := spirv.CooperativeMatrixOperands(append(slices.Clip(inst.Operands), 0)[3])
			a, b := operands[0].Cooperation, operands[1].Cooperation
			p := product{m: a.Rows, n: b.Columns, k: a.Columns, saturating: flags&spirv.CooperativeMatrixOperandsSaturatingAccumulationKHR != 0}
			for i, t := range operands {
				p.components[i] = componentName(t.Elem, flags&(spirv.CooperativeMatrixOperandsMatrixASignedComponentsKHR<<i) != 0)
			}
			if a.Scope == spirv.ScopeSubgroup && !slices.Contains(n.products, p) {
				n.err = cmp.Or(n.err, n.lacks("%v", p))
			}
		}
	}
}
