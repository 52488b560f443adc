package vectorize

import (
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
	"github.com/lockstep/lockstep/internal/ir"
)

// A vector is a small table, and a permute looks up every lane in it at once.

// A lookup gives a value as table[index mod Width]. Whatever is computed from a
// few bits and constants has one, such as float(q & 15) - 8.
type lookup struct {
	index ir.Value
	table *target.Lanes
	pays  bool // the permute replaces more than the masking of the index
}

// lookupOf returns the lookup of an arithmetic instruction's result, or nil.
func (c *compiler) lookupOf(in *ir.Instr) *lookup {
	var from *lookup
	var operands [3]uint64
	variable, v := -1, in.Result()
	for i, arg := range in.Args {
		bits, known := c.f.Constant(arg)
		if c.f.Type(arg) != ir.B32 || !known && variable >= 0 {
			return nil
		}
		if operands[i] = bits; !known {
			variable = i
		}
	}
	if variable < 0 || c.f.Type(v) != ir.B32 || c.shape.Uniform(v) || c.steering[v] {
		return nil
	}
	switch x := c.values[in.Args[variable]]; {
	case x != nil && x.lookup != nil:
		from = x.lookup
	case variable == 0 && in.Op == ir.OpAnd && operands[1] < uint64(c.Width):
		return &lookup{index: in.Args[0], table: c.Each(func(i int) uint32 { return uint32(i) & uint32(operands[1]) })}
	case variable == 0 && in.Op == ir.OpShr && 1<<(32-operands[1]&31) <= c.Width:
		return &lookup{index: v, table: c.Each(func(i int) uint32 { return uint32(i) })}
	default:
		return nil
	}
	return &lookup{index: from.index, pays: from.pays || !isInteger(in.Op), table: c.Each(func(i int) uint32 {
		operands[variable] = uint64(from.table[i])
		return uint32(ir.Eval(in.Op, ir.B32, ir.B32, operands[0], operands[1], operands[2]))
	})}
}

// maxTableVectors is the most vectors of a region that are searched in place of a load for each lane.
const maxTableVectors = 4

// loadFromTable loads scattered elements from a tiny region of the workgroup. It returns zero for any other load.
func (c *compiler) loadFromTable(a *access, p *placement) (result mir.Reg) {
	size := int(a.Size)
	if !p.scattered || a.Space != ir.Workgroup || !a.owned || a.bytes != size || size > 4 || 1<<p.shift != size ||
		int(a.size.Imm) > min(maxTableVectors, c.Width/4)*c.Width*size {
		return 0
	}
	for first := 0; first == 0 || int64(first*size)+int64(a.Disp) < int64(a.size.Imm); first += c.Width {
		var entries mir.Reg
		if at := p.start.Plus(int32(first * size)); size == 4 {
			entries = c.loadVector(at)
		} else {
			entries = c.LoadNarrow(at, size)
		}
		found := c.Permute(entries, c.vector(p.address))
		if first > 0 {
			found = c.vector(c.blend(c.compare(ir.OpSLt, p.address, constant(uint32(first))), inVector(result), inVector(found)))
		}
		result = found
	}
	return result
}
