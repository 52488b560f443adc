package bench

import (
	"math"
	"testing"
	"time"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/testing/testenv"
)

// BenchmarkHeadline gives, for each way of running our own kernels, the geometric
// mean and the least of their speeds over the Vulkan driver's.
func BenchmarkHeadline(b *testing.B) {
	testenv.Tool(b, "glslang")
	driver, theirs := openDriver(b), map[string]float64{}
	median := func(b *testing.B, source string, options lockstep.Options) float64 {
		j, times := newJob(b, source, options, dispatchOf(testenv.ReadWorkload(b, source, 1))), make([]time.Duration, 21)
		for i := range times {
			times[i] = j.run(b)
		}
		return testenv.Median(times)
	}
	for _, source := range ownKernels() {
		theirs[source] = median(b, source, driver)
	}
	measure := func(name string, options lockstep.Options) {
		b.Run(name, func(b *testing.B) {
			logSum, least := 0.0, math.Inf(1)
			for _, source := range ownKernels() {
				ratio := theirs[source] / median(b, source, options)
				logSum, least = logSum+math.Log(ratio), min(least, ratio)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(math.Exp(logSum/float64(len(theirs))), "x-driver")
			b.ReportMetric(least, "x-least")
		})
	}
	for _, isa := range lockstep.ISAs() {
		measure(string(isa), lockstep.Options{ISA: isa})
	}
	measure("check", lockstep.Options{Check: true})
	measure("interp", lockstep.Options{Engine: lockstep.Interpreter})
}
