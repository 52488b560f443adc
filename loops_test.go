package lockstep_test

import (
	"fmt"
	"testing"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/testing/testenv"
)

// eachKindOfLoop tests some cases of testdata/loops.comp, with small subgroups and large.
func eachKindOfLoop(t *testing.T, first, last uint64, test func(trial, *testing.T)) {
	testenv.Tool(t, "glslangValidator")
	tr := trial{
		shader:  load(t, "testdata/loops.comp"),
		request: data.Request{Auto: true, Binds: []string{"0:0=zeros:160", "0:1=zeros:1"}},
		groups:  [3]uint32{6, 1, 1},
	}
	for kind := first; kind <= last; kind++ {
		for _, size := range []int{4, 32, 128} {
			tr.options = lockstep.Options{Robust: true, SubgroupSize: size, Specialization: lockstep.Specialization{0: kind}}
			t.Run(fmt.Sprint("kind", kind, "size", size), func(t *testing.T) { test(tr, t) })
		}
	}
}

func TestEveryLoopCanBeCancelled(t *testing.T) { eachKindOfLoop(t, 0, 8, trial.mustTimeOut) }

func TestWaitsFinish(t *testing.T) { eachKindOfLoop(t, 100, 109, trial.mustAgree) }

func TestDivergentBarriersAreFound(t *testing.T) {
	eachKindOfLoop(t, 200, 205, func(tr trial, t *testing.T) {
		tr.each(t, engines(), func(engine string, p *lockstep.Program, set *data.Set) {
			if result, err := p.Dispatch(t.Context(), set.Dispatch(tr.groups)); err != nil || !diag.HasKind(diag.Import(result.Findings...), diag.BarrierDivergence) {
				t.Errorf("%s: error %v, findings %v", engine, err, result.Findings)
			}
		})
	})
}
