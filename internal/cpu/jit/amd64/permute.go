package amd64

import (
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
)

// Permute implements target.Target.
func (m *Machine) Permute(x, index mir.Reg) mir.Reg { return m.binary(vpermd, index, x) }

// Pick implements target.Target.
func (m *Machine) Pick(want target.Choices) mir.Reg {
	var result mir.Reg
	for left := m.chosen(&want, func(target.Choice) bool { return true }); left != 0; {
		x, lanes := m.pickSome(&want, left)
		if result == 0 {
			result = x
		} else {
			result = m.BlendBits(lanes, x, result)
		}
		left &^= lanes
	}
	return result
}

// chosen returns the specified lanes that match.
func (m *Machine) chosen(want *target.Choices, match func(target.Choice) bool) (lanes uint32) {
	for i, c := range want[:m.Width] {
		if c.From != 0 && match(c) {
			lanes |= 1 << i
		}
	}
	return lanes
}

// pickSome returns a vector that is right in some of the lanes left, and those lanes.
func (m *Machine) pickSome(want *target.Choices, left uint32) (mir.Reg, uint32) {
	var sources [2]mir.Reg
	var lanes, needed [2]uint32 // of the result, and of each source
	var index target.Lanes
	for i, c := range want[:m.Width] {
		index[i] = uint32(i)
		for s := range sources {
			if left>>i&1 != 0 && (sources[s] == 0 || sources[s] == c.From) {
				sources[s], index[i] = c.From, uint32(c.Lane)
				lanes[s] |= 1 << i
				needed[s] |= 1 << c.Lane
				break
			}
		}
	}
	pair := lanes[0] | lanes[1]
	switch {
	case sources[1] == 0 || m.moved(&index, pair) == 0:
	case m.AVX512:
		for i := range m.Width {
			index[i] += lanes[1] >> i & 1 * uint32(m.Width)
		}
		return m.Pure(mir.Vector, mir.Instr{Op: vpermt2d, Size: m.size, Src: [4]mir.Reg{m.Constant(&index), sources[1], sources[0]}}), pair
	case needed[0]&needed[1] == 0:
		return m.shuffle(m.BlendBits(needed[1], sources[1], sources[0]), &index, pair), pair
	default:
		if x := m.deinterleave(sources, lanes[1], &index, pair); x != 0 {
			return x, pair
		}
	}
	return m.shuffle(sources[0], &index, lanes[0]), lanes[0]
}

// moved returns the bits in which some lane's index differs from its position.
func (m *Machine) moved(index *target.Lanes, lanes uint32) (differ uint32) {
	for i := range m.Width {
		differ |= (index[i] ^ uint32(i)) * (lanes >> i & 1)
	}
	return differ
}

// shuffle permutes x by a constant, of which only the given lanes matter.
// Shuffles inside each 128 bits are the fastest.
func (m *Machine) shuffle(x mir.Reg, index *target.Lanes, lanes uint32) mir.Reg {
	moved := m.moved(index, lanes)
	if moved == 0 {
		return x
	}
	if moved < 4 {
		if imm, ok := m.selector(lanes, func(i int) (int, uint32) { return i & 3, index[i] & 3 }); ok {
			return m.unary(vpshufd, x, imm)
		}
		return m.binary(vpermilps, x, m.Constant(index))
	}
	if !m.AVX512 && moved&1 == 0 {
		if imm, ok := m.selector(lanes, func(i int) (int, uint32) { return i / 2, index[i] / 2 }); ok {
			return m.unary(vpermq, x, imm)
		}
	}
	return m.Permute(x, m.Constant(index))
}

// selector returns the immediate of four 2-bit fields in which each of the
// lanes finds the value that it needs in its field, if there is one.
func (m *Machine) selector(lanes uint32, need func(lane int) (field int, value uint32)) (imm int32, ok bool) {
	var set int32
	for i := range m.Width {
		if lanes>>i&1 == 0 {
			continue
		}
		field, value := need(i)
		bits, mask := int32(value)<<(2*field), int32(3)<<(2*field)
		if set&mask != 0 && imm&mask != bits {
			return 0, false
		}
		imm, set = imm|bits, set|mask
	}
	return imm, true
}

// deinterleave picks from two AVX2 vectors with one vshufps and one more
// shuffle, which works if no 128 bits of either give more than two words and
// both halves give the same two. It returns zero otherwise.
func (m *Machine) deinterleave(sources [2]mir.Reg, second uint32, index *target.Lanes, lanes uint32) mir.Reg {
	var words [2][]uint32
	var after target.Lanes
	for i := range m.Width {
		if lanes>>i&1 == 0 {
			continue
		}
		s, slot := second>>i&1, 0
		for slot < len(words[s]) && words[s][slot] != index[i]&3 {
			slot++
		}
		if slot == 2 {
			return 0
		}
		if slot == len(words[s]) {
			words[s] = append(words[s], index[i]&3)
		}
		after[i] = index[i]&4 + 2*s + uint32(slot)
	}
	var imm uint32
	for s, list := range words {
		for slot, word := range list {
			imm |= word << (4*s + 2*slot)
		}
	}
	return m.shuffle(m.binaryImm(vshufps, sources[0], sources[1], int32(imm)), &after, lanes)
}

// Transpose implements target.Target. One stage moves pairs of words, and the other
// interleaves or separates them. That one goes where it can cancel against float64 arithmetic.
func (m *Machine) Transpose(x [4]mir.Reg) [4]mir.Reg {
	const lowWords, highWords = 0x44, 0xee
	cross := func(a, b mir.Reg) (low, high mir.Reg) {
		return m.binaryImm(vshufps, a, b, lowWords), m.binaryImm(vshufps, a, b, highWords)
	}
	var y [4]mir.Reg
	if first, second := target.Pair(x[:2]), target.Pair(x[2:]); m.isSeparated(first) || m.isSeparated(second) {
		a, b := m.Interleave(first), m.Interleave(second)
		y[0], y[1] = cross(a[0], b[0])
		y[2], y[3] = cross(a[1], b[1])
		return y
	}
	y[0], y[2] = cross(x[0], x[1])
	y[1], y[3] = cross(x[2], x[3])
	first, second := m.Separate(doubles(y[:2])), m.Separate(doubles(y[2:]))
	return [4]mir.Reg{first[0], first[1], second[0], second[1]}
}

// pickHalves packs the low halves of x with one permute of 16-bit elements, if x
// comes from constant permutes, masks and shifts that this then replaces. Otherwise it returns zero.
func (m *Machine) pickHalves(x mir.Reg) mir.Reg {
	def, upper := m.Def(x), new(target.Lanes) // 1 where the upper half of a word is wanted
	if def.Op == vpand && m.isSplat(def.Src[1], 0xffff) {
		x, def = def.Src[0], m.Def(def.Src[0])
	}
	var counts *target.Lanes
	if def.Op == vpsrlvd {
		counts = m.ConstantOf(def.Src[1])
	}
	switch {
	case def.Op == vpsrld && def.Imm == 16:
		x, upper = def.Src[1], m.Each(func(int) uint32 { return 1 })
	case counts != nil && !slices.ContainsFunc(counts[:], func(n uint32) bool { return n&^16 != 0 }):
		x, upper = def.Src[0], m.Each(func(i int) uint32 { return counts[i] / 16 })
	}
	pick, words := m.instr(vpermw, 0, x, 0), m.Each(func(i int) uint32 { return uint32(i) })
	if def = m.Def(x); (def.Op == vpermd || def.Op == vpermt2d) && m.ConstantOf(def.Src[0]) != nil {
		words, pick.Src = m.ConstantOf(def.Src[0]), def.Src
		if def.Op == vpermt2d {
			pick.Op = vpermt2w
		}
	} else if *upper == (target.Lanes{}) {
		return 0
	}
	half := func(lane int) uint32 { return 2*words[lane%m.Width] + upper[lane%m.Width] }
	pick.Src[0] = m.Constant(m.Each(func(i int) uint32 { return half(2*i)&0xffff | half(2*i+1)<<16 }))
	return m.Pure(mir.Vector, pick)
}
