package interp

import (
	"math"
	"unsafe"

	"github.com/lockstep/lockstep/internal/ir"
)

// window is the fast path for words in one region: lane i is at
// base + positions[i]×scale. A load or store that meets a lane out of bounds is
// done again from the start by the general kernel, which gives the same result.
type window struct {
	base      unsafe.Pointer
	positions unsafe.Pointer
	scale     uint64
	last      uint64 // the greatest distance from base at which the whole access fits
}

func windowKernel(in *ir.Instr) kernel {
	switch {
	case in.Op == ir.OpLoad:
		return loadWords
	case in.Op == ir.OpStore:
		return storeWords
	case ir.Op(in.Imm) == ir.OpAdd && (in.Access.Disp|in.Access.Stride)%4 == 0:
		return addWords
	}
	return atomicLanes
}

// addTerms gives index×Stride + offset, or a position outside every region.
func addTerms(w *Wave, o *op) {
	to, index, offset := w.at(o.r[0]), w.at(o.r[1]), w.at(o.r[2])
	stride := uint64(o.in.Access.Stride)
	for i, hi := w.lo, w.hi; i < hi; i += blockLanes {
		to, index, offset := block[uint32](to, i), block[uint32](index, i), block[uint32](offset, i)
		for j := range blockLanes {
			to[j] = uint32(min(uint64(index[j])*stride+uint64(offset[j]), math.MaxUint32))
		}
	}
}

// window returns the window of an access to so many words, if its uniform part leaves room for any.
func (w *Wave) window(o *op, words int) (window, bool) {
	a := o.in.Access
	start := uint64(a.Disp)
	if r := o.r[ir.ArgIndex]; r.class == scalar {
		start += uint64(*scalarAt[uint32](w, r)) * uint64(a.Stride)
	}
	if r := o.r[ir.ArgOffset]; r.class == scalar {
		start += uint64(*scalarAt[uint32](w, r))
	}
	bytes := w.region(o, 0)
	end := start + 4*uint64(words)
	if end > uint64(len(bytes)) {
		return window{}, false
	}
	return window{unsafe.Pointer(&bytes[start]), w.at(o.r[regPosition]), uint64(o.n), uint64(len(bytes)) - end}, true
}

func wordAt(p unsafe.Pointer, i uint32) *uint32 { return (*uint32)(unsafe.Add(p, 4*uintptr(i))) }

// progression returns the difference between neighbours in a block, if there is
// just one. It compares two lanes at a time, so a block that wraps around may
// pass: callers rule that out by its first lane.
func progression(lanes *[blockLanes]uint32) (delta uint64, ok bool) {
	pairs := (*[blockLanes / 2]uint64)(unsafe.Pointer(lanes))
	delta = uint64(lanes[1]) - uint64(lanes[0])
	step := delta * (2<<32 | 2)
	return delta, pairs[1]-pairs[0] == step && pairs[2]-pairs[1] == step && pairs[3]-pairs[2] == step
}

func loadWords(w *Wave, o *op) {
	v, ok := w.window(o, len(o.in.Results))
	for k := 0; ok && k < len(o.in.Results); k++ {
		base, to := unsafe.Add(v.base, 4*k), w.at(o.r[ir.ArgData+k])
		if w.dense() {
			ok = v.loadRange(base, to, w.first, w.end)
		} else {
			ok = v.loadList(base, to, w.Lanes())
		}
	}
	if !ok {
		loadLanes(w, o)
	}
}

//go:norace
func (v *window) loadList(base, to unsafe.Pointer, lanes []uint32) bool {
	positions, scale, last := v.positions, v.scale, v.last
	for _, lane := range lanes {
		at := uint64(*wordAt(positions, lane)) * scale
		if at > last {
			return false
		}
		*wordAt(to, lane) = *(*uint32)(unsafe.Add(base, at))
	}
	return true
}

//go:norace
func (v *window) loadRange(base, to unsafe.Pointer, lane, end int) bool {
	positions, scale, last := v.positions, v.scale, v.last
	for ; lane+blockLanes <= end; lane += blockLanes {
		x, to := block[uint32](positions, lane), block[uint32](to, lane)
		delta, even := progression(x)
		at, step := uint64(x[0])*scale, delta*scale
		if !even || delta > math.MaxUint16 || at > last || at+(blockLanes-1)*step > last {
			for j := range blockLanes {
				if at = uint64(x[j]) * scale; at > last {
					return false
				}
				to[j] = *(*uint32)(unsafe.Add(base, at))
			}
			continue
		}
		switch from := unsafe.Add(base, at); step {
		case 4:
			halves, source := (*[2][4]uint32)(unsafe.Pointer(to)), (*[2][4]uint32)(from)
			halves[0] = source[0]
			halves[1] = source[1]
		case 0:
			pairs, pair := (*[4]uint64)(unsafe.Pointer(to)), uint64(*(*uint32)(from))*(1<<32|1)
			pairs[0], pairs[1], pairs[2], pairs[3] = pair, pair, pair, pair
		default:
			for j := 0; j < blockLanes; j += 4 {
				to, from := (*[4]uint32)(to[j:]), unsafe.Add(from, uint64(j)*step)
				to[0], to[1] = *(*uint32)(from), *(*uint32)(unsafe.Add(from, step))
				to[2], to[3] = *(*uint32)(unsafe.Add(from, 2*step)), *(*uint32)(unsafe.Add(from, 3*step))
			}
		}
	}
	for ; lane < end; lane++ {
		at := uint64(*wordAt(positions, uint32(lane))) * scale
		if at > last {
			return false
		}
		*wordAt(to, uint32(lane)) = *(*uint32)(unsafe.Add(base, at))
	}
	return true
}

func storeWords(w *Wave, o *op) {
	words := len(o.in.Args) - ir.ArgData
	v, ok := w.window(o, words)
	for k := 0; ok && k < words; k++ {
		base, from := unsafe.Add(v.base, 4*k), w.at(o.r[ir.ArgData+k])
		lanes := w.Lanes()
		if w.dense() && words == 1 {
			lanes = lanes[v.storeRuns(from, w.first, w.end):]
		}
		ok = v.storeList(base, from, lanes)
	}
	if !ok {
		storeLanes(w, o)
	}
}

// storeRuns stores blocks for as long as each is consecutive, and returns how many lanes it did.
//
//go:norace
func (v *window) storeRuns(from unsafe.Pointer, first, end int) int {
	base, positions, scale, last := v.base, v.positions, v.scale, v.last
	lane := first
	for ; lane+blockLanes <= end; lane += blockLanes {
		x := block[uint32](positions, lane)
		delta, even := progression(x)
		at := uint64(x[0]) * scale
		if !even || delta > 4 || delta*scale != 4 || at+4*(blockLanes-1) > last {
			break
		}
		halves, source := (*[2][4]uint32)(unsafe.Add(base, at)), (*[2][4]uint32)(unsafe.Pointer(block[uint32](from, lane)))
		halves[0] = source[0]
		halves[1] = source[1]
	}
	return lane - first
}

//go:norace
func (v *window) storeList(base, from unsafe.Pointer, lanes []uint32) bool {
	positions, scale, last := v.positions, v.scale, v.last
	for _, lane := range lanes {
		at := uint64(*wordAt(positions, lane)) * scale
		if at > last {
			return false
		}
		*(*uint32)(unsafe.Add(base, at)) = *wordAt(from, lane)
	}
	return true
}

// addWords is the atomic addition in workgroup memory, which only this thread can see.
func addWords(w *Wave, o *op) {
	lanes := w.Lanes()
	if v, ok := w.window(o, 1); ok {
		old, operand := w.at(o.r[regOld]), o.r[ir.ArgData]
		for len(lanes) > 0 {
			lane := lanes[0]
			at := uint64(*wordAt(v.positions, lane)) * v.scale
			if at > v.last || (uintptr(v.base)+uintptr(at))%4 != 0 {
				break
			}
			p := (*uint32)(unsafe.Add(v.base, at))
			*wordAt(old, lane) = *p
			*p += *element[uint32](w, operand, int(lane))
			lanes = lanes[1:]
		}
	}
	w.atomics(o, lanes)
}
