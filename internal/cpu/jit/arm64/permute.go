package arm64

import (
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
)

// laneField is where dup, ins and umov have the number of a lane.
const laneField = 19

// Broadcast implements target.Target.
func (m *Machine) Broadcast(x mir.Reg) mir.Reg { return m.vector(dupScalar, 0, x) }

// BroadcastLane implements target.Target.
func (m *Machine) BroadcastLane(x mir.Reg, lane int) mir.Reg {
	if op := m.Def(x).Op; op == dupLane || op == dupScalar {
		return x
	}
	return m.vector(dupLane, int32(lane)<<laneField, x)
}

// Extract implements target.Target.
func (m *Machine) Extract(x mir.Reg, lane int) mir.Reg {
	c := m.trace(target.Choice{From: x, Lane: lane})
	return m.compute(mir.Scalar, umov, 4, int32(c.Lane)<<laneField, c.From)
}

// trace returns the lane that c was broadcast from, or else c.
func (m *Machine) trace(c target.Choice) target.Choice {
	if def := m.origin(c.From); def.Op == dupLane {
		return target.Choice{From: def.Src[0], Lane: int(def.Imm >> laneField)}
	}
	return c
}

// insert returns x with the given lane replaced.
func (m *Machine) insert(x mir.Reg, lane int, c target.Choice) mir.Reg {
	c = m.trace(c)
	return m.vector(ins, int32(lane<<laneField|c.Lane<<13), c.From, 0, x)
}

// A lane's number times laneStep, plus laneBytes, is its four bytes' numbers for tbl.
const laneStep, laneBytes = 0x04040404, 0x03020100

// Permute implements target.Target.
func (m *Machine) Permute(x, index mir.Reg) mir.Reg {
	return m.vector(tbl, 0, x, m.vector(mla, 0, m.And(index, m.Splat(width-1)), m.Splat(laneStep), m.Splat(laneBytes)))
}

// shuffle is an instruction that rearranges lanes. Those of a second operand count from 4.
type shuffle struct {
	op    mir.Op
	size  uint8
	imm   int32
	lanes [width]int
}

var shuffles = [...]shuffle{
	{mir.OpNop, 4, 0, [...]int{0, 1, 2, 3}},
	{dupLane, 4, 0 << laneField, [...]int{0, 0, 0, 0}},
	{dupLane, 4, 1 << laneField, [...]int{1, 1, 1, 1}},
	{dupLane, 4, 2 << laneField, [...]int{2, 2, 2, 2}},
	{dupLane, 4, 3 << laneField, [...]int{3, 3, 3, 3}},
	{rev64, 4, 0, [...]int{1, 0, 3, 2}},
	{uzp1, 4, 0, [...]int{0, 2, 4, 6}},
	{uzp2, 4, 0, [...]int{1, 3, 5, 7}},
	{zip1, 4, 0, [...]int{0, 4, 1, 5}},
	{zip2, 4, 0, [...]int{2, 6, 3, 7}},
	{zip1, 8, 0, [...]int{0, 1, 4, 5}},
	{zip2, 8, 0, [...]int{2, 3, 6, 7}},
	{trn1, 4, 0, [...]int{0, 4, 2, 6}},
	{trn2, 4, 0, [...]int{1, 5, 3, 7}},
	{ext, 4, 4 << 11, [...]int{1, 2, 3, 4}},
	{ext, 4, 8 << 11, [...]int{2, 3, 4, 5}},
	{ext, 4, 12 << 11, [...]int{3, 4, 5, 6}},
}

// match returns operands for s that give some lanes of want, and the lanes that are still wrong.
func (s *shuffle) match(want []target.Choice) (operands [2]mir.Reg, wrong []int) {
	for i, c := range want {
		switch x := &operands[s.lanes[i]/width]; {
		case c.From == 0:
		case c.Lane == s.lanes[i]%width && (*x == 0 || *x == c.From):
			*x = c.From
		default:
			wrong = append(wrong, i)
		}
	}
	return operands, wrong
}

// Pick implements target.Target. It starts from the shuffle that comes nearest, and inserts the other lanes.
func (m *Machine) Pick(choices target.Choices) mir.Reg {
	want := choices[:width]
	best := &shuffles[0]
	operands, wrong := best.match(want)
	for i := 1; i < len(shuffles) && len(wrong) > 0; i++ {
		if x, left := shuffles[i].match(want); len(left) < len(wrong) {
			best, operands, wrong = &shuffles[i], x, left
		}
	}
	x := max(operands[0], operands[1])
	if len(wrong) > 0 && !slices.ContainsFunc(want, func(c target.Choice) bool { return c.From != 0 && c.From != x }) {
		return m.vector(tbl, 0, x, m.Constant(m.Each(func(i int) uint32 { return uint32(want[i].Lane)*laneStep + laneBytes })))
	}
	if best.op != mir.OpNop {
		for n := range 1 + slices.Max(best.lanes[:])/width {
			if operands[n] == 0 {
				operands[n] = x
			}
		}
		x = m.compute(mir.Vector, best.op, best.size, best.imm, operands[:]...)
	}
	for _, lane := range wrong {
		x = m.insert(x, lane, want[lane])
	}
	return x
}

// Transpose implements target.Target.
func (m *Machine) Transpose(x [4]mir.Reg) [4]mir.Reg {
	even := doubles{m.vector(trn1, 0, x[0], x[1]), m.vector(trn1, 0, x[2], x[3])}
	odd := doubles{m.vector(trn2, 0, x[0], x[1]), m.vector(trn2, 0, x[2], x[3])}
	join := func(op mir.Op, d doubles) mir.Reg { return m.compute(mir.Vector, op, 8, 0, d[0], d[1]) }
	return [4]mir.Reg{join(zip1, even), join(zip1, odd), join(zip2, even), join(zip2, odd)}
}
