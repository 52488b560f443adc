package jit

import (
	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/ir"
)

// Assume makes some kernels robust, and tells some the sizes of their dispatch, as a seed decides.
func Assume(f *ir.Func, job *engine.Job, seed uint64) {
	f.Robust = seed%5 == 1 || seed%5 == 3
	if job.Robust = f.Robust; seed%5 < 3 {
		return
	}
	f.Groups = job.Groups
	for id, r := range f.Regions {
		if r.Space == ir.Buffer && id < len(job.Memory) {
			f.Regions[id].Size = uint32(len(job.Memory[id]))
		}
	}
}
