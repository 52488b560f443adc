package lower

import (
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// product lowers the products of linear algebra. A vector is a matrix of one
// row or one column, and inner is the length of the sums.
func (l *lowerer) product(t *typ, in *spirv.Instruction) value {
	x, y := l.operand(in, 0), l.operand(in, 1)
	if t.Encoding == types.BFloat16 { // a dot product, whose sums would lose too much in eight bits
		wide := func(v value) []ir.Value {
			return collect(len(v.parts), func(i int) ir.Value { return l.widen(t, v.parts[i]) })
		}
		return l.newValue(t, l.round(t, l.dot(float32Type, wide(x), wide(y))))
	}
	inner := x.typ.Len
	if in.Op == spirv.OpOuterProduct {
		inner = 1
	}
	rows := len(x.parts) / inner
	row := make([]ir.Value, inner)
	return l.mapParts(t, func(i int) ir.Value {
		for k := range row {
			row[k] = x.parts[k*rows+i%rows]
		}
		return l.dot(t, row, y.parts[i/rows*inner:][:inner])
	})
}

func (l *lowerer) transpose(t *typ, m value) value {
	rows := t.Elem.Len
	return l.mapParts(t, func(i int) ir.Value { return m.parts[i%rows*t.Len+i/rows] })
}
