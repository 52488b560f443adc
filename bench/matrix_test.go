package bench

import (
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/testing/testenv"
	"github.com/lockstep/lockstep/spirv"
)

// BenchmarkMatrixProduct multiplies matrices of 1024×1024 through cooperative ones. It reports
// that against the CPU's peak: as many fused multiply-adds of float32, on registers alone.
func BenchmarkMatrixProduct(b *testing.B) {
	testenv.Tool(b, "glslang")
	const n, chains, groups, invocations = 1024, 12, 64, 64
	const steps = n * n * n / (chains * groups * invocations)
	word := func(x uint32) []byte { return binary.LittleEndian.AppendUint32(nil, x) }
	for _, isa := range lockstep.ISAs() {
		peak := newJob(b, "testdata/peak.comp", lockstep.Options{ISA: isa}, &lockstep.Dispatch{
			Groups: [3]uint32{groups, 1, 1}, Push: word(steps), Bindings: []lockstep.Binding{{Buffer: make([]byte, 16*(1+groups*invocations))}},
		})
		for _, c := range []struct {
			factor, sum string
			side, tile  uint32
		}{
			{"float16_t", "float", 32, 64}, {"float16_t", "float", 16, 64}, {"float16_t", "float", 8, 32},
			{"float16_t", "float16_t", 16, 64}, {"float", "float", 16, 64}, {"int8_t", "int", 32, 64}, {"uint8_t", "uint", 16, 64},
		} {
			b.Run(fmt.Sprintf("%s/%s/%s/%d", isa, c.factor, c.sum, c.side), func(b *testing.B) {
				shader, err := lockstep.Load(b.Context(), "testdata/product.comp",
					lockstep.LoadOptions{Version: spirv.Version1_6, Defines: []string{"FACTOR=" + c.factor, "SUM=" + c.sum}})
				if err != nil {
					b.Fatal(err)
				}
				program, err := shader.Compile(b.Context(), lockstep.Options{ISA: isa, Specialization: lockstep.Specialization{0: uint64(c.side), 1: uint64(c.tile)}})
				if err != nil {
					b.Fatal(err)
				}
				defer program.Close()
				d := &lockstep.Dispatch{Groups: [3]uint32{n / c.tile, n / c.tile, 1}, Push: word(n)}
				for binding := range uint32(3) {
					elements := make([]byte, 4*n*n)
					for i := range elements {
						elements[i] = 0x30 + byte(i%7) // which makes ordinary numbers of every type
					}
					d.Bindings = append(d.Bindings, lockstep.Binding{Binding: binding, Buffer: elements})
				}
				reportRatio(b, "%-of-peak", 100, peak, job{program, d})
			})
		}
	}
}
