package lower

import (
	"cmp"
	"fmt"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// typ is a SPIR-V type. Its scalars are the parts of a value.
type typ = types.Type

// mostParts is the most scalars of a value that is split into parts. See aggregate for the rest.
const mostParts = 256

// The scalar types that expansions use.
var (
	boolType    = &typ{Kind: types.Bool, Scalars: 1}
	uint32Type  = &typ{Kind: types.Int, Width: 32, Scalars: 1}
	float16Type = &typ{Kind: types.Float, Width: 16, Scalars: 1}
	float32Type = &typ{Kind: types.Float, Width: 32, Scalars: 1}
)

// typeOf returns the type that id declares.
func (m *Module) typeOf(id spirv.ID) *typ {
	if place := m.ix.Place(id); place >= 0 && place < len(m.declared) && m.declared[place] != nil {
		return m.declared[place]
	}
	return types.None
}

func (m *Module) declareType(place int) {
	in := &m.ix.Module.Instructions[place]
	if in.Op == spirv.OpTypeArray || in.Op == spirv.OpTypeVectorIdEXT {
		id := in.ID(1)
		if n, t := m.Constant(id), m.Types.OfValue(id); n == 0 || t.Signed && n&t.SignBit() != 0 {
			m.fail(diag.Invalid, place, fmt.Sprintf("the length of %s is specialised to less than 1: it is %s",
				types.ArrayName(m.ix, in.Result), types.DescribeConstant(m.ix, id, m.Constant)))
		}
	}
	switch m.declared[place] = m.Types.Of(in.Result); m.declared[place].Kind {
	case types.CooperativeMatrix:
		m.checkCooperative(place)
	case types.Vector:
		m.limitAt(place, uint64(m.declared[place].Len), limits.VectorComponents, "components in a vector")
	}
}

// nameOf returns the module's name for id, or else what its assembly called it, or else its number.
func (m *Module) nameOf(id spirv.ID) string {
	if name := m.ix.Name(id); name != "" {
		return name
	}
	return cmp.Or(m.symbols()[id], id.String())
}

func invertSymbols(module *spirv.Module) map[spirv.ID]string {
	names := make(map[spirv.ID]string, len(module.Symbols))
	for name, id := range module.Symbols {
		names[id] = max(names[id], name) // "%1" and "%01" may be one id
	}
	return names
}

// require refuses a type that is not implemented. It is asked only of those that the entry point uses.
func (l *lowerer) require(t *typ) {
	switch unknown := t.Unknown; {
	case unknown == nil:
	case unknown.Width != 0:
		l.refuse("%v of %d bits", unknown.Decl.Op, unknown.Width)
	default:
		l.refuse("%v", unknown.Decl.Op)
	}
}

// held returns the IR type that holds a scalar.
func held(t *typ) ir.Type {
	switch {
	case t.Kind == types.Bool:
		return ir.Bool
	case t.Width == 64:
		return ir.B64
	}
	return ir.B32
}

// isBig reports whether a value is an aggregate. No vector or cooperative matrix is, since arithmetic needs its parts.
func isBig(t *typ) bool {
	return t.Scalars > mostParts && t.Kind != types.Vector && t.Kind != types.CooperativeMatrix
}

// appendParts appends the IR type of each part of a value of type t.
func appendParts(parts []ir.Type, t *typ) []ir.Type {
	switch {
	case t.Scalars == 0:
		return parts
	case t.Kind == types.Pointer && !t.IsAddress():
		return append(parts, logicalParts[:]...)
	case t.Kind <= types.Pointer:
		return append(parts, held(t))
	}
	for i := range t.Children() {
		child, _ := t.Child(i)
		parts = appendParts(parts, child)
	}
	return parts
}
