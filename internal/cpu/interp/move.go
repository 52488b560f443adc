package interp

import "github.com/lockstep/lockstep/internal/ir"

// moveKernel returns the kernel that copies the active lanes of r[1] to r[0].
func moveKernel(to, from class) kernel {
	switch {
	case to == scalar && from == scalar:
		return moveScalar
	case to == scalar:
		return moveFirst
	case to == bitset:
		return moveBits
	case to == vector32 && from == scalar:
		return splat[uint32]
	case to == vector32:
		return move[uint32]
	case from == scalar:
		return splat[uint64]
	}
	return move[uint64]
}

func moveScalar(w *Wave, o *op) { *scalarAt[uint64](w, o.r[0]) = *scalarAt[uint64](w, o.r[1]) }

// moveFirst copies a vector whose active lanes are known to agree.
func moveFirst(w *Wave, o *op) {
	t := ir.B32
	if o.r[1].class == vector64 {
		t = ir.B64
	}
	*scalarAt[uint64](w, o.r[0]) = w.get(o.r[1], t, w.first)
}

func moveBits(w *Wave, o *op) {
	to := w.words(o.r[0])
	for i, active := range w.active {
		to[i] = to[i]&^active | w.word(o.r[1], i)&active
	}
}

func move[T number](w *Wave, o *op) { copyLanes(w, lanesOf[T](w, o.r[0]), lanesOf[T](w, o.r[1])) }

func splat[T number](w *Wave, o *op) { fillLanes(w, lanesOf[T](w, o.r[0]), *scalarAt[T](w, o.r[1])) }

func copyLanes[T number](w *Wave, to, from []T) {
	if w.dense() {
		copy(to[w.first:w.end], from[w.first:w.end])
		return
	}
	for _, lane := range w.Lanes() {
		to[lane] = from[lane]
	}
}

func fillLanes[T number](w *Wave, to []T, x T) {
	if !w.dense() {
		for _, lane := range w.Lanes() {
			to[lane] = x
		}
		return
	}
	to = to[w.first:w.end]
	for ; len(to) >= blockLanes; to = to[blockLanes:] {
		to[0], to[1], to[2], to[3], to[4], to[5], to[6], to[7] = x, x, x, x, x, x, x, x
	}
	for i := range to {
		to[i] = x
	}
}
