package lower

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
)

// shape is a type as it lies in memory.
type shape = types.Layout

// vast is past any region, and small enough that its square is a uint64.
const vast = types.MaxStride

func (l *lowerer) shapeOf(t *typ, rule types.Rule) *shape { return l.shapes.Of(t, rule) }

// childFlags returns the flags that the decorations of a member give. An element has none.
func childFlags(t *typ, i int) ir.Flags {
	if t.Kind != types.Struct {
		return 0
	}
	return accessFlags(t.Members[i].Decorations)
}

// Selector spells the step to a member or an element.
func Selector(t *typ, i uint64) string {
	switch {
	case t.Kind == types.Struct && len(t.Members) == 1 && t.Members[0].Name == "":
		return "" // a block that only wraps an array, as HLSL's buffers do
	case t.Kind == types.Struct:
		return "." + cmp.Or(t.Members[i].Name, strconv.FormatUint(i, 10))
	case t.Kind == types.Vector && i < uint64(t.Len) && t.Len <= 4:
		return "." + "xyzw"[i:i+1]
	}
	return fmt.Sprintf("[%d]", i)
}

// pathTo spells the steps to the scalar at an address, or the last before it.
func pathTo(s *shape, address uint64) string {
	var i uint64
	switch {
	case len(s.Fields) > 0:
		for k, f := range s.Fields {
			if best := s.Fields[i].Offset; f.Offset <= address && (f.Offset > best || best > address) {
				i = uint64(k)
			}
		}
		f := s.Fields[i]
		return Selector(s.Type, i) + pathTo(f.Layout, address-min(f.Offset, address))
	case s.Stride == 0:
		return ""
	case s.Type.Kind == types.Matrix && s.Stride < s.Elem.Stride: // row-major
		i = address % s.Elem.Stride / s.Stride
	default:
		i = address / s.Stride
	}
	return Selector(s.Type, i) + pathTo(s.Elem, address-i*s.Stride)
}
