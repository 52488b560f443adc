package lower

import "github.com/lockstep/lockstep/internal/ir"

// face is a face of a cube, as three Booleans: its axis is z, or else y, or
// else x; and it is on the negative side.
type face struct{ z, y, negative ir.Value }

// faceOf follows "Cube Map Face Selection".
func (s *lookup) faceOf(r []ir.Value) face {
	b := s.b
	x, y, z := b.Op(ir.OpFAbs, r[0]), b.Op(ir.OpFAbs, r[1]), b.Op(ir.OpFAbs, r[2])
	f := face{z: b.Op(ir.OpFLe, b.Op(ir.OpFMax, x, y), z), y: b.Op(ir.OpFLe, x, y)}
	f.negative = b.Op(ir.OpFLt, s.byAxis(f, r[0], r[1], r[2]), b.F32(0))
	return f
}

func (s *lookup) byAxis(f face, x, y, z ir.Value) ir.Value {
	return s.choose(f.z, z, s.choose(f.y, y, x))
}

func (s *lookup) minus(x ir.Value) ir.Value { return s.b.Op(ir.OpFNeg, x) }

// outward negates x on a negative face.
func (s *lookup) outward(f face, x ir.Value) ir.Value { return s.choose(f.negative, s.minus(x), x) }

// toFace turns a vector into the frame of a face: across it, down it, and out of it.
func (s *lookup) toFace(f face, r []ir.Value) (sc, tc, major ir.Value) {
	x, y, z := r[0], r[1], r[2]
	return s.byAxis(f, s.minus(s.outward(f, z)), x, s.outward(f, x)),
		s.byAxis(f, s.minus(y), s.outward(f, z), s.minus(y)),
		s.outward(f, s.byAxis(f, x, y, z))
}

// fromFace is the inverse of toFace.
func (s *lookup) fromFace(f face, sc, tc, major ir.Value) []ir.Value {
	out := s.outward(f, major)
	return []ir.Value{
		s.byAxis(f, out, sc, s.outward(f, sc)),
		s.byAxis(f, s.minus(tc), out, s.minus(tc)),
		s.byAxis(f, s.minus(s.outward(f, sc)), s.outward(f, tc), out),
	}
}

// enterCube follows "Cube Map Coordinate Transformation".
func (s *lookup) enterCube() {
	b, half := s.b, s.b.F32(0.5)
	s.direction, s.face = s.coordinate, s.faceOf(s.coordinate)
	sc, tc, major := s.toFace(s.face, s.direction)
	s.coordinate = []ir.Value{b.Op(ir.OpFMA, b.Op(ir.OpFDiv, sc, major), half, half), b.Op(ir.OpFMA, b.Op(ir.OpFDiv, tc, major), half, half)}
	if s.arrayed {
		s.layer = s.with(ir.OpMul, s.layer, 6)
	} else {
		s.layer = b.U32(0)
	}
}

// faceLayer returns the layer to read, which for a cube is that of a face.
func (s *lookup) faceLayer(f face) ir.Value {
	if !s.cube {
		return s.layer
	}
	return s.add(s.layer, s.or(s.byAxis(f, s.b.U32(0), s.b.U32(2), s.b.U32(4)), s.boolBit(f.negative)))
}

// faceDerivative follows "Cube Map Derivative Transformation".
func (s *lookup) faceDerivative(derivative []ir.Value) []ir.Value {
	b := s.b
	sc, tc, major := s.toFace(s.face, s.direction)
	ds, dt, dmajor := s.toFace(s.face, derivative)
	shrink, scale := s.minus(b.Op(ir.OpFDiv, dmajor, major)), b.Op(ir.OpFDiv, b.F32(0.5), major)
	return []ir.Value{b.Op(ir.OpFMul, b.Op(ir.OpFMA, sc, shrink, ds), scale), b.Op(ir.OpFMul, b.Op(ir.OpFMA, tc, shrink, dt), scale)}
}

// inOneFace returns whether a box lies clear of the edges of its face.
func (s *lookup) inOneFace(lv level, first, next []ir.Value) ir.Value {
	b := s.b
	return s.reduceParts(ir.OpAnd, collect(len(first), func(axis int) ir.Value {
		return b.Op(ir.OpAnd, b.Op(ir.OpFLe, b.F32(0), first[axis]), b.Op(ir.OpFLt, next[axis], s.float(lv.extent[0])))
	}))
}

// seamlessBox returns the taps of any box on a cube, and follows "Cube Map Edge Handling".
//
// Each texel's centre is taken as a point on a cube whose faces are size
// half-texels from the middle. One that is past an edge is then further out on
// the next face's axis, so selecting a face again finds its neighbour there.
func (s *lookup) seamlessBox(lv level, first, next []ir.Value) [][]ir.Value {
	b, size := s.b, s.float(lv.extent[0])
	last := s.plus(size, -1)
	centred := func(i ir.Value) ir.Value { return b.Op(ir.OpFMA, i, b.F32(2), s.minus(last)) }
	column := func(x ir.Value) ir.Value { return b.Op(ir.OpFMul, b.Op(ir.OpFAdd, x, last), b.F32(0.5)) }
	beyond := func(x ir.Value) ir.Value { return b.Op(ir.OpFLt, size, b.Op(ir.OpFAbs, x)) }

	ends := [2][]ir.Value{first, next}
	taps, corners := make([][]ir.Value, 4), make([]ir.Value, 4)
	for i := range taps {
		sc, tc := centred(ends[i&1][0]), centred(ends[i>>1][1])
		corners[i] = b.Op(ir.OpAnd, beyond(sc), beyond(tc))
		point := s.fromFace(s.face, sc, tc, size)
		f := s.faceOf(point)
		sc, tc, _ = s.toFace(f, point)
		taps[i] = s.tap(lv, s.wrapAll(lv, []ir.Value{column(sc), column(tc)}), s.faceLayer(f))
	}
	if s.decoding.Format.Numeric().IsInteger() {
		return taps
	}
	// No texel lies past a corner. The other three meet there, and their mean stands in.
	box := make([][]ir.Value, 4)
	for i := range box {
		box[i] = collect(len(taps[i]), func(c int) ir.Value {
			own := taps[i^3][c]
			spread := b.Op(ir.OpFAdd, b.Op(ir.OpFSub, taps[i^1][c], own), b.Op(ir.OpFSub, taps[i^2][c], own))
			return s.choose(corners[i], b.Op(ir.OpFMA, spread, b.F32(1.0/3), own), taps[i][c])
		})
	}
	return box
}
