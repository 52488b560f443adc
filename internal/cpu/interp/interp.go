// Package interp is the portable engine: an interpreter that runs each
// instruction for a whole workgroup at once, so that decoding costs next to
// nothing and a barrier is only a test that every lane is active.
//
// Compile turns a kernel into flat code over a file of registers. A value that
// is the same in every lane lives in a scalar register and is computed once. One
// that depends only on the local id is computed once for all workgroups. The
// rest are arrays with an element a lane, or bit sets if they are Bool.
// Arithmetic is total, so it runs without a mask over the range of lanes from the
// first active one to the last; only moves and accesses look at the mask.
//
// A kernel that may wait for memory to change is run as one Wave a subgroup
// instead, and the waves take turns.
//
// Registers and memory are little-endian, like every target that lockstep builds for.
package interp

import (
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

//go:generate go run ./gen kernels_gen.go

// batchLanes is about how many invocations a thread claims at once.
const batchLanes = 4096

// Program is a compiled kernel.
type Program struct {
	f        *ir.Func
	lanes    int  // of a wave
	polls    bool // whether some loop may wait for memory to change
	prologue []op // run once by each new wave
	code     []op
	file     registerFile
	places   []reg // by value
	labels   int   // the most that are open at once
	loops    int   // the deepest nest

	offsets     []int // of each Workgroup region in bytes, and of each Private one in words
	sharedSize  int
	privateSize int
}

// Compile prepares f, which must have no variables, for running.
func Compile(f *ir.Func) engine.Kernel {
	p := compile(f, nil)
	return &engine.Pool{NewWorker: func() engine.Worker { return p.newWorker() }, Batch: p.Batch()}
}

// Batch returns the engine.Pool.Batch that suits p.
func (p *Program) Batch() uint64 {
	if p.polls {
		return 1
	}
	return uint64(max(1, batchLanes/p.f.Invocations()))
}

func (p *Program) layOutRegions() {
	p.offsets = make([]int, len(p.f.Regions))
	for id, r := range p.f.Regions {
		switch r.Space {
		case ir.Workgroup:
			p.offsets[id] = p.sharedSize
			p.sharedSize += roundUp(int(r.Size), 8)
		case ir.Private:
			p.offsets[id] = p.privateSize
			p.privateSize += int(r.Size / 4)
		}
	}
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }
