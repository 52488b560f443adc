package interp

import (
	"math"
	"unsafe"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

// The registers of an access are its arguments, with the results of a load in
// place of the data of a store, and then these.
const (
	regOld      = ir.ArgData + 2 // the result of an atomic
	regPosition = ir.ArgData + 4 // the part of the address that varies, in units of op.n bytes
)

func (c *compiler) access(in *ir.Instr) {
	var regs [8]reg
	for i, v := range in.Args {
		regs[i] = c.use(v)
	}
	a := in.Access
	varies := regs[ir.ArgIndex].class != scalar || regs[ir.ArgOffset].class != scalar
	run, scale := generalKernel(in), uint32(0)
	if a.Space != ir.Private && a.Size == 4 && regs[ir.ArgRegion].class == scalar && !needsHostAtomics(a) && varies {
		regs[regPosition], scale = c.position(in, regs[ir.ArgIndex], regs[ir.ArgOffset])
		run = windowKernel(in)
		if in.Op == ir.OpStore {
			for i := ir.ArgData; i < len(in.Args); i++ {
				regs[i] = c.vector(in.Args[i])
			}
		}
	}
	for i, v := range in.Results {
		if in.Op == ir.OpAtomic {
			regs[regOld] = c.define(v, false)
		} else {
			regs[ir.ArgData+i] = c.define(v, !varies && regs[ir.ArgRegion].class == scalar && a.Space != ir.Private)
		}
	}
	c.emit(run, in, regs[:]...).n = scale
}

// position returns the part of an address that varies, and its unit in bytes.
func (c *compiler) position(in *ir.Instr, index, offset reg) (reg, uint32) {
	switch {
	case offset.class == scalar:
		return index, in.Access.Stride
	case index.class == scalar:
		return offset, 1
	}
	return c.compute(addTerms, in, vector32, index, offset), 1
}

// needsHostAtomics reports whether another thread may rightly be watching the access.
func needsHostAtomics(a *ir.Access) bool {
	return a.Space == ir.Buffer && a.Flags&(ir.Atomic|ir.Volatile) != 0
}

// generalKernel returns the kernel that does in for any addresses.
func generalKernel(in *ir.Instr) kernel {
	switch private := in.Access.Space == ir.Private; {
	case in.Op == ir.OpAtomic:
		return atomicLanes
	case private && in.Op == ir.OpLoad:
		return loadPrivate
	case private:
		return storePrivate
	case in.Op == ir.OpLoad:
		return loadLanes
	}
	return storeLanes
}

// address returns the byte that an access starts at for one lane. The result is
// exact below 2⁶³, so adding to it cannot wrap.
func (w *Wave) address(o *op, lane int) uint64 {
	a := o.in.Access
	scaled := uint64(*element[uint32](w, o.r[ir.ArgIndex], lane)) * uint64(a.Stride)
	return min(scaled, math.MaxInt64) + uint64(*element[uint32](w, o.r[ir.ArgOffset], lane)) + uint64(a.Disp)
}

// region returns the bytes that one lane of an access is confined to.
func (w *Wave) region(o *op, lane int) []byte {
	return w.Memory(o.in.Access.Space, ir.RegionID(*element[uint32](w, o.r[ir.ArgRegion], lane)))
}

// strays gathers the lanes of one access that are out of bounds.
type strays struct {
	count   int
	lane    int // the first
	last    int
	address uint64
}

func (s *strays) add(lane int, address uint64) {
	switch {
	case s.count == 0:
		s.lane, s.address = lane, address
	case s.last == lane:
		return
	}
	s.last = lane
	s.count++
}

func (w *Wave) report(o *op, s *strays) {
	if s.count == 0 || w.worker.job.Robust {
		return
	}
	w.fault(engine.Fault{
		Kind: diag.OutOfBounds, Instr: o.in, Count: uint64(s.count),
		Region: ir.RegionID(*element[uint32](w, o.r[ir.ArgRegion], s.lane)), Address: s.address,
	}, s.lane)
}

func loadLanes(w *Wave, o *op) {
	a := o.in.Access
	size, t, observed := uint64(a.Size), a.ElementType(), needsHostAtomics(a)
	lanes, uniform := w.worker.iota[w.first:w.first+1], o.r[ir.ArgData].class == scalar
	if !uniform {
		lanes = w.Lanes()
	}
	var outside strays
	for _, l := range lanes {
		lane := int(l)
		bytes, at := w.region(o, lane), w.address(o, lane)
		for k := range o.in.Results {
			var x uint64
			switch {
			case at+size > uint64(len(bytes)):
				outside.add(lane, at)
			case observed:
				x = loadAtomically(unsafe.Pointer(&bytes[at]), size)
			default:
				x = read(unsafe.Pointer(&bytes[at]), size)
			}
			w.set(o.r[ir.ArgData+k], t, lane, x)
			at += size
		}
	}
	if uniform {
		outside.count *= w.count
	}
	w.report(o, &outside)
}

func storeLanes(w *Wave, o *op) {
	a := o.in.Access
	size, t, observed := uint64(a.Size), a.ElementType(), needsHostAtomics(a)
	var outside strays
	for _, l := range w.Lanes() {
		lane := int(l)
		bytes, at := w.region(o, lane), w.address(o, lane)
		for _, r := range o.r[ir.ArgData:len(o.in.Args)] {
			switch x := w.get(r, t, lane); {
			case at+size > uint64(len(bytes)):
				outside.add(lane, at)
			case observed:
				storeAtomically(unsafe.Pointer(&bytes[at]), size, x)
			default:
				write(unsafe.Pointer(&bytes[at]), size, x)
			}
			at += size
		}
	}
	w.report(o, &outside)
}

// read and the other functions that touch a buffer are hidden from Go's race
// detector: a race there is the shader's, and for the checker to report.
//
//go:norace
func read(p unsafe.Pointer, size uint64) uint64 {
	switch size {
	case 4:
		return uint64(*(*uint32)(p))
	case 8:
		return *(*uint64)(p)
	case 2:
		return uint64(*(*uint16)(p))
	}
	return uint64(*(*uint8)(p))
}

//go:norace
func write(p unsafe.Pointer, size, x uint64) {
	switch size {
	case 4:
		*(*uint32)(p) = uint32(x)
	case 8:
		*(*uint64)(p) = x
	case 2:
		*(*uint16)(p) = uint16(x)
	default:
		*(*uint8)(p) = uint8(x)
	}
}
