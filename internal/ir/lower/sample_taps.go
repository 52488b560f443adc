package lower

import (
	"github.com/lockstep/lockstep/internal/base/texel"
	"github.com/lockstep/lockstep/internal/ir"
)

// This file is the part of sampling that finds and reads the texels of one level.

// box returns what use makes of the channels of the 2, 4 or 8 texels from first on, with x changing fastest.
func (s *lookup) box(lv level, first []ir.Value, use func(taps [][]ir.Value) []ir.Value) []ir.Value {
	next := collect(len(first), func(axis int) ir.Value { return s.plus(first[axis], 1) })
	if s.readsPairs() && !s.options.Robust {
		// Pairs report nothing, and this finds a descriptor that has no image.
		access, origin, count := s.texelAccess(s.access, s.decoding.Format, s.b.U32(0))
		access.Flags |= ir.Kept
		s.b.Load(access, origin, count)
	}
	inOneLayer := func() []ir.Value {
		ends, layer := [2][]wrapped{s.wrapAll(lv, first), s.wrapAll(lv, next)}, s.faceLayer(s.face)
		corner := func(i int) []wrapped {
			at := make([]wrapped, len(first))
			for axis := range at {
				at[axis] = ends[i>>axis&1][axis]
			}
			return at
		}
		var taps [][]ir.Value
		for i := 0; i < 1<<len(first); i += 2 {
			taps = append(taps, s.readPair(lv, corner(i), corner(i+1), layer)...)
		}
		for i, elements := range taps { // only now, as channels take more registers than texels
			taps[i] = s.channelsAt(corner(i), elements)
		}
		return use(taps)
	}
	if !s.cube {
		return inOneLayer()
	}
	return s.b.Choose(s.inOneFace(lv, first, next), inOneLayer, func() []ir.Value { return use(s.seamlessBox(lv, first, next)) })
}

// wrapped is a texel's coordinate along one axis. It is always inside the image.
type wrapped struct {
	index  ir.Value
	inside ir.Value // false if the border replaces the texel; zero if it never does
}

func (s *lookup) addressMode(axis int) texel.AddressMode {
	if s.cube {
		return texel.ClampToEdge
	}
	return s.sampler.Address[axis]
}

// wrapAll follows "Wrapping Operation".
func (s *lookup) wrapAll(lv level, at []ir.Value) []wrapped {
	b, all := s.b, make([]wrapped, len(at))
	// The half keeps the quotient clear of whole numbers, so a reciprocal is exact enough.
	modulo := func(i, n ir.Value) ir.Value {
		turns := b.Op(ir.OpFloor, b.Op(ir.OpFMul, s.plus(i, 0.5), b.Op(ir.OpFDiv, b.F32(1), n)))
		return b.Op(ir.OpFMA, turns, b.Op(ir.OpFNeg, n), i)
	}
	for axis, i := range at {
		size, mode := s.float(lv.extent[axis]), s.addressMode(axis)
		switch mode {
		case texel.Repeat:
			i = modulo(i, size)
		case texel.MirroredRepeat:
			period := b.Op(ir.OpFAdd, size, size)
			i = modulo(i, period)
			i = b.Op(ir.OpFMin, i, b.Op(ir.OpFSub, s.plus(period, -1), i))
		case texel.MirrorClampToEdge:
			i = b.Op(ir.OpFMax, i, b.Op(ir.OpFSub, b.F32(-1), i))
		}
		clamped := s.clampToSize(i, size)
		all[axis].index = s.whole(clamped)
		if mode == texel.ClampToBorder {
			all[axis].inside = b.Op(ir.OpFEq, clamped, i)
		}
	}
	return all
}

// tap reads one texel.
func (s *lookup) tap(lv level, at []wrapped, layer ir.Value) []ir.Value {
	return s.channelsAt(at, s.b.Load(s.accessTo(lv, at, layer)))
}

func (s *lookup) accessTo(lv level, at []wrapped, layer ir.Value) (ir.Access, ir.Address, int) {
	indices := collect(len(at), func(axis int) ir.Value { return at[axis].index })
	if layer != 0 {
		indices = append(indices, layer)
	}
	return s.texelAccess(s.access, s.decoding.Format, s.add(s.linear(indices, lv.padded), lv.start))
}

// readsPairs reports whether one access takes two texels. Narrower ones gain nothing,
// and wider ones do not fit. The checker must see only the texels that count.
func (s *lookup) readsPairs() bool {
	size := s.decoding.Format.Size()
	return !s.options.Check && (size == 4 || size == 8)
}

// readPair returns the elements of two texels whose x differed by one before wrapping, and so are nearly always neighbours.
func (s *lookup) readPair(lv level, left, right []wrapped, layer ir.Value) [][]ir.Value {
	if !s.readsPairs() {
		return [][]ir.Value{s.b.Load(s.accessTo(lv, left, layer)), s.b.Load(s.accessTo(lv, right, layer))}
	}
	b := s.b
	access, address, count := s.accessTo(lv, left, layer)
	access.Flags |= ir.Discardable // the last texel has no neighbour
	both := b.Load(access, address, 2*count)
	second := b.Choose(b.Op(ir.OpEq, right[0].index, s.with(ir.OpAdd, left[0].index, 1)), func() []ir.Value { return both[count:] }, func() []ir.Value {
		if mode := s.addressMode(0); mode == texel.ClampToEdge || mode == texel.ClampToBorder {
			return both[:count]
		}
		return b.Load(s.accessTo(lv, right, layer))
	})
	return [][]ir.Value{both[:count], second}
}

// channelsAt decodes a texel, and follows "Border Replacement" and "Depth Compare Operation".
func (s *lookup) channelsAt(at []wrapped, elements []ir.Value) []ir.Value {
	var insides []ir.Value
	for _, w := range at {
		if w.inside != 0 {
			insides = append(insides, w.inside)
		}
	}
	channels := s.decodeTexel(s.decoding.Format, elements)
	if len(insides) > 0 {
		inside := s.reduceParts(ir.OpAnd, insides)
		for c := range channels {
			channels[c] = s.choose(inside, channels[c], s.channel(s.sampler.Border.IsOne(c)))
		}
	}
	if s.reference != 0 {
		return []ir.Value{s.choose(s.compare(channels[0]), s.channel(true), s.channel(false))}
	}
	return channels
}

func (s *lookup) compare(depth ir.Value) ir.Value {
	b, reference := s.b, s.reference
	if s.decoding.Format.Numeric() == texel.UNorm {
		reference = b.Op(ir.OpFMin, b.Op(ir.OpFMax, reference, b.F32(0)), b.F32(1))
	}
	switch s.sampler.Compare {
	case texel.Less:
		return b.Op(ir.OpFLt, reference, depth)
	case texel.Equal:
		return b.Op(ir.OpFEq, reference, depth)
	case texel.LessOrEqual:
		return b.Op(ir.OpFLe, reference, depth)
	case texel.Greater:
		return b.Op(ir.OpFLt, depth, reference)
	case texel.NotEqual:
		return b.Not(b.Op(ir.OpFEq, reference, depth))
	case texel.GreaterOrEqual:
		return b.Op(ir.OpFLe, depth, reference)
	}
	return b.Bool(s.sampler.Compare == texel.Always)
}
