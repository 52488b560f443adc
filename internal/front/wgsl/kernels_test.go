package wgsl_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/front/wgsl"
	"github.com/lockstep/lockstep/internal/testing/testenv"
)

// kernel is a benchmark kernel in GLSL with its port.
type kernel struct {
	header     string // the GLSL, whose comments say how to run it
	glsl, wgsl *lockstep.Program
}

func loadKernel(t testing.TB, name string) kernel {
	testenv.Tool(t, "glslang")
	text := read(t, testenv.Shared(t, "bench", "kernels", name+".comp"))
	port := read(t, filepath.Join("testdata", "kernels", name+".wgsl"))
	return kernel{text, compile(t, load(t, name+".comp", text), lockstep.Options{}), compile(t, load(t, name+".wgsl", port), lockstep.Options{})}
}

// dispatch returns the kernel's whole dispatch, on seeded data.
func (k kernel) dispatch() *lockstep.Dispatch {
	d, dice := new(lockstep.Dispatch), rand.New(rand.NewPCG(1, 2))
	for i, n := range strings.Split(header(k.header, "groups"), ",") {
		count, _ := strconv.Atoi(n)
		d.Groups[i] = uint32(count)
	}
	push, _ := strconv.Atoi(header(k.header, "push"))
	d.Push = binary.LittleEndian.AppendUint32(nil, uint32(push))
	for i := uint32(0); ; i++ {
		fields := strings.Fields(header(k.header, fmt.Sprint("buffer ", i)))
		if len(fields) == 0 {
			return d
		}
		count, _ := strconv.Atoi(fields[1])
		buffer := make([]byte, 4*count)
		for at := 0; at < len(buffer) && fields[2] == "random"; at += 4 {
			value := dice.Uint32()
			if fields[0] == "f32" {
				value = math.Float32bits(dice.Float32())
			}
			binary.LittleEndian.PutUint32(buffer[at:], value)
		}
		d.Bindings = append(d.Bindings, lockstep.Binding{Binding: i, Buffer: buffer})
	}
}

func TestKernelsGiveTheBitsOfTheirGLSL(t *testing.T) {
	eachFile(t, "kernels", func(t *testing.T, name, _ string) {
		k := loadKernel(t, name)
		want, got := k.dispatch(), k.dispatch()
		if k.glsl.Engine() == string(lockstep.Interpreter) && name != "escape" {
			want.Groups[0] = min(want.Groups[0], 4) // a strip of the grid, to be quick
			got.Groups = want.Groups
		}
		if findings := append(dispatch(t, k.glsl, want), dispatch(t, k.wgsl, got)...); len(findings) > 0 {
			t.Error(findings)
		}
		for i := range want.Bindings {
			if !bytes.Equal(got.Bindings[i].Buffer, want.Bindings[i].Buffer) {
				t.Errorf("buffer %d differs", i)
			}
		}
	})
}

// BenchmarkKernels shows what WGSL's guards and zeroing cost, and the clamps of Options.Robust.
func BenchmarkKernels(b *testing.B) {
	paths, _ := filepath.Glob("testdata/kernels/*.wgsl")
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".wgsl")
		b.Run(name, func(b *testing.B) {
			k := loadKernel(b, name)
			d := k.dispatch()
			clamped := compile(b, load(b, path, read(b, path)), lockstep.Options{Robust: true})
			least := [3]time.Duration{math.MaxInt64, math.MaxInt64, math.MaxInt64}
			for b.Loop() {
				for i, p := range []*lockstep.Program{k.glsl, k.wgsl, clamped} {
					start := time.Now()
					dispatch(b, p, d)
					least[i] = min(least[i], time.Since(start))
				}
			}
			b.ReportMetric(least[0].Seconds()*1e3, "glsl-ms")
			b.ReportMetric(least[1].Seconds()*1e3, "wgsl-ms")
			b.ReportMetric(least[2].Seconds()*1e3, "clamped-ms")
			b.ReportMetric(float64(least[0])/float64(least[1]), "speed")
		})
	}
}

// TestTintCorpus compiles every program of Tint's, and gives spirv-val them all.
func TestTintCorpus(t *testing.T) {
	corpus, validator, out := testenv.Shared(t, "corpus", "tint"), testenv.Tool(t, "spirv-val"), t.TempDir()
	for _, row := range strings.Split(strings.TrimSpace(read(t, filepath.Join(corpus, "MANIFEST.tsv"))), "\n")[1:] {
		path, _, _ := strings.Cut(row, "\t")
		result, err := wgsl.Compile(path, read(t, filepath.Join(corpus, path)), wgsl.Options{})
		if err == nil {
			err = os.WriteFile(filepath.Join(out, strings.ReplaceAll(path, "/", "-")+".spv"), result.Module.Encode(), 0o666)
		}
		if err != nil {
			t.Error(err)
		}
	}
	if said, err := exec.Command(validator, "--target-env", "vulkan1.1", out).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, said)
	}
}
