package bench

import (
	"slices"
	"testing"
	"time"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/cpu/debug"
	"github.com/lockstep/lockstep/internal/cpu/profile"
	"github.com/lockstep/lockstep/vulkan"
)

// pairs are the entry points of testdata/pairs.wgsl, with what is wrong with the worse of each.
var pairs = []struct {
	entry   string
	problem profile.Problem
}{
	{"padding", profile.BankConflicts}, {"shared_stride", profile.BankConflicts}, {"buffer_stride", profile.Uncoalesced},
	{"branches", profile.Divergence}, {"trip_counts", profile.Divergence},
}

// pairJobs returns the better kernel of a pair, and the worse.
func pairJobs(t testing.TB, entry string, device lockstep.Device, groups int) (jobs [2]job) {
	for worse := range jobs {
		options := lockstep.Options{Entry: entry, Device: device, Specialization: lockstep.Specialization{0: uint64(worse)}}
		jobs[worse] = newJob(t, "testdata/pairs.wgsl", options, &lockstep.Dispatch{
			Groups:   [3]uint32{uint32(groups), 1, 1},
			Bindings: []lockstep.Binding{{Binding: 0, Buffer: make([]byte, 1024*groups)}, {Binding: 1, Buffer: make([]byte, 1024*groups)}},
		})
	}
	return jobs
}

func profilePair(t testing.TB, entry string) (profiles [2]*profile.Profile) {
	for i, j := range pairJobs(t, entry, nil, 64) {
		err := debug.Inspect(j.program, j.dispatch, func(target *debug.Target) (err error) {
			profiles[i], err = profile.Run(t.Context(), target)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return profiles
}

func TestProfileTellsPairsApart(t *testing.T) {
	for _, pair := range pairs {
		p := profilePair(t, pair.entry)
		if len(p[0].Advice) > 0 || len(p[1].Advice) == 0 || p[1].Advice[0].Problem != pair.problem || p[1].Cost <= p[0].Cost {
			t.Errorf("%s: the better costs %d with the advice %v, and the worse %d with %v", pair.entry, p[0].Cost, p[0].Advice, p[1].Cost, p[1].Advice)
		}
	}
}

// BenchmarkProfilePairs holds the profile's model to a GPU. Both ratios are of the worse kernel to the better.
func BenchmarkProfilePairs(b *testing.B) {
	device, err := vulkan.Open("")
	if err != nil {
		b.Skip(err)
	}
	b.Cleanup(func() { device.Close() })
	b.Log(device.Info().Name, device.Info().Driver)
	for _, pair := range pairs {
		b.Run(pair.entry, func(b *testing.B) {
			var times [2][]time.Duration
			for jobs := pairJobs(b, pair.entry, device, 1<<15); b.Loop(); {
				for i, j := range jobs {
					result, err := j.program.Dispatch(b.Context(), j.dispatch)
					if err != nil {
						b.Fatal(err)
					}
					times[i] = append(times[i], result.GPUTime)
				}
			}
			median := func(i int) float64 { return slices.Sorted(slices.Values(times[i]))[len(times[i])/2].Seconds() }
			p := profilePair(b, pair.entry)
			b.ReportMetric(float64(p[1].Cost)/float64(p[0].Cost), "cost-ratio")
			b.ReportMetric(median(1)/median(0), "time-ratio")
			b.ReportMetric(1e6*median(0), "better-µs")
		})
	}
}
