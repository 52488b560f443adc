package interp

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/ir"
)

// matrix compiles an operation on fragments. They have more registers than an op
// can name, so it finds them by their values.
func (c *compiler) matrix(in *ir.Instr) {
	for _, v := range in.Args {
		c.touch(c.use(v), c.pc())
	}
	for _, v := range in.Results {
		c.define(v, false)
	}
	c.emit(matrix, in).n = c.f.SubgroupSize
}

// matrices is room for the elements of one subgroup's operands.
type matrices struct {
	operands [3][]uint32
	spare    []uint32
}

func matrix(w *Wave, o *op) {
	m, size, in := &w.worker.matrices, int(o.n), o.in
	result, places := &m.operands[2], w.worker.program.places
	for base := w.first &^ (size - 1); base < w.end; base += size {
		lanes := min(size, w.lanes-base)
		gather := func(to []uint32, fragment []ir.Value) []uint32 {
			to = slices.Grow(to[:0], len(fragment)*size)[:len(fragment)*size]
			for i, v := range fragment {
				if r := places[v]; r.class != scalar {
					copy(to[i*size:], lanesOf[uint32](w, r)[base:][:lanes])
				} else {
					for lane := range size {
						to[i*size+lane] = *scalarAt[uint32](w, r)
					}
				}
			}
			return to
		}
		if in.Op == ir.OpTranspose {
			*result = gather(*result, in.Args)
			m.transpose(result, in.Shape())
		} else {
			for i, fragment := range w.worker.program.f.Operands(in) {
				m.operands[i] = gather(m.operands[i], fragment)
			}
			m.multiply(in.Product())
		}
		clear((*result)[in.Shape().Elements():])
		for i, v := range in.Results {
			copy(lanesOf[uint32](w, places[v])[base:][:lanes], (*result)[i*size:])
		}
	}
}

func (m *matrices) transpose(x *[]uint32, s ir.Shape) {
	m.spare = slices.Grow(m.spare[:0], len(*x))[:len(*x)]
	ir.TransposeElements(m.spare, *x, s)
	m.spare, *x = *x, m.spare
}

// multiply adds the product of the first two operands to the third.
func (m *matrices) multiply(p ir.Product) {
	for i, f := range p.Factors {
		if f.Transposed {
			m.transpose(&m.operands[i], p.Shapes()[i])
		}
		for e, x := range m.operands[i] {
			m.operands[i][e] = f.Format.Widen(x)
		}
	}
	a, b, c := m.operands[0], m.operands[1], m.operands[2]
	addMultiple := addFusedMultiple
	switch x, y := p.Factors[0].Format, p.Factors[1].Format; {
	case !x.IsFloat():
		addMultiple = addIntegerMultiple
	case x == ir.Float16 && y == ir.Float16:
		addMultiple = addExactMultiple
	}
	for j := range p.N {
		for k, factor := range b[j*p.K:][:p.K] {
			addMultiple(c[j*p.M:][:p.M], a[k*p.M:][:p.M], factor)
		}
	}
}

func addIntegerMultiple(sums, column []uint32, factor uint32) {
	for i, x := range column {
		sums[i] += x * factor
	}
}

func addFusedMultiple(sums, column []uint32, factor uint32) {
	for i, x := range column {
		sums[i] = math.Float32bits(ir.FMA32(math.Float32frombits(x), math.Float32frombits(factor), math.Float32frombits(sums[i])))
	}
}

// addExactMultiple is addFusedMultiple for products that float32 holds exactly.
func addExactMultiple(sums, column []uint32, factor uint32) {
	for i, x := range column {
		sums[i] = math.Float32bits(math.Float32frombits(x)*math.Float32frombits(factor) + math.Float32frombits(sums[i]))
	}
}
