package reflect

import (
	"cmp"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// CheckKinds refuses an entry point that uses one binding as two kinds of
// descriptor, which no pipeline layout can describe. Only the halves of a
// combined image sampler can share (Vulkan, "Descriptor Set Interface").
func CheckKinds(x *spirv.Index, table *types.Table, found *Interface) error {
	r := &reflector{Index: x, types: table, layouts: found.Layouts}
	for _, shared := range found.Resources {
		if len(shared.Variables) < 2 {
			continue
		}
		first, _ := r.resource(x.Def(shared.Variables[0])) // Reflect has seen that they are supported
		for _, id := range shared.Variables[1:] {
			if other, _ := r.resource(x.Def(id)); other.Kind != first.Kind && max(other.Kind, first.Kind) > SampledImage {
				err := diag.Errorf(diag.Invalid, diag.Position{File: x.Module.File}, "binding %d:%d is both the %v %s and the %v %s", shared.Set, shared.Binding,
					first.Kind, cmp.Or(first.Name, shared.Variables[0].String()), other.Kind, cmp.Or(other.Name, id.String()))
				if x.Language() == spirv.SourceLanguageHLSL {
					return err.WithHelp("registers such as t0 and u0 become one binding unless they are shifted, as by dxc's -fvk-u-shift; lockstep keeps them apart in HLSL source")
				}
				return err.WithHelp("give each a binding of its own")
			}
		}
	}
	return nil
}
