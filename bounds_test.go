package lockstep_test

import (
	"encoding/binary"
	"testing"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/testenv"
)

// TestEveryKindOfMemoryIsConfined tries indices whose byte offsets would wrap back inside, too.
func TestEveryKindOfMemoryIsConfined(t *testing.T) {
	const kinds, invocations = 14, 16
	testenv.Tool(t, "glslangValidator")
	tr := trial{shader: load(t, "testdata/bounds.comp"), request: data.Request{Auto: true}, groups: oneGroup}
	for kind := range uint64(kinds) {
		for _, far := range []uint64{2000, 1 << 30, 1 << 31, 1<<32 - 100} {
			for _, robust := range []bool{false, true} {
				tr.options = lockstep.Options{Robust: robust, Specialization: lockstep.Specialization{0: kind, 1: far}}
				tr.each(t, engines(), func(engine string, p *lockstep.Program, set *data.Set) {
					d := set.Dispatch(tr.groups)
					if result, err := p.Dispatch(t.Context(), d); err != nil || (len(result.Findings) == 0) != robust {
						t.Errorf("%s, kind %d, index %d, robust %t: error %v, findings %v", engine, kind, far, robust, err, result.Findings)
					}
					for i := range invocations {
						if got := binary.LittleEndian.Uint32(d.Bindings[0].Buffer[4*i:]); (got == 0) != (i%2 == 1) {
							t.Errorf("%s, kind %d, index %d: invocation %d reads %d", engine, kind, far, i, got)
						}
					}
				})
			}
		}
	}
}
