package bench

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/testing/testenv"
	"github.com/lockstep/lockstep/vulkan"
)

// family is a shader in families/, with a macro for each of its cases.
type family struct {
	name  string
	cases []string // a macro, and for sampling a format and a filter
	agree func(ours, theirs []byte) bool
}

var families = []family{
	{"sampling", []string{
		"turned,rgba8,nearest", "turned,rgba8,linear", "upright,rgba8,linear", "turned,r8,linear", "turned,rgba16f,linear", "turned,r32f,linear",
		"turned,rgba32f,linear", "volume,rgba8,linear", "volume,r16f,linear", "cube,rgba8,linear", "mips,rgba8,linear", "gather,rgba8,linear",
	}, nearlyEqual},
	{"arithmetic", strings.Fields("u8 u8_divide i16 i16_divide u64 u64_divide i64_divide u64_modulo u64_square f64 f64_divide"), bytes.Equal},
	{"loops", strings.Fields("collatz euclid chase machine insertion"), bytes.Equal},
	{"atomics", strings.Fields("add add_float maximum rank hash_insert swap_loop row_sum swap_row_sum queues shared_rank shared_maximum shared_insert"), sameWords},
}

// nearlyEqual allows for the precision that Vulkan leaves to a sampler: weights may have
// few bits, and a coordinate on the edge of a texel may fall to either side.
func nearlyEqual(ours, theirs []byte) bool {
	far := 0
	for i := range ours {
		if max(ours[i], theirs[i])-min(ours[i], theirs[i]) > 4 {
			far++
		}
	}
	return far <= len(ours)/100
}

// sameWords reports whether the two have the same words in any order.
func sameWords(ours, theirs []byte) bool {
	sorted := func(b []byte) []uint32 {
		words := make([]uint32, len(b)/4)
		for i := range words {
			words[i] = binary.LittleEndian.Uint32(b[4*i:])
		}
		slices.Sort(words)
		return words
	}
	return slices.Equal(sorted(ours), sorted(theirs))
}

// familyJob is a case at one size, with all that it writes in one slice.
type familyJob struct {
	job
	written []byte
}

func newFamilyJob(t testing.TB, f family, name string, width, height int, options lockstep.Options) familyJob {
	words := strings.Split(name, ",")
	shader, err := lockstep.Load(t.Context(), "families/"+f.name+".comp", lockstep.LoadOptions{Defines: []string{words[0]}})
	if err != nil {
		t.Fatal(err)
	}
	n := width * height
	operands, written := make([]byte, 8*n), make([]byte, 12*n)
	rand.NewChaCha8([32]byte{}).Read(operands)
	bindings := []lockstep.Binding{{Binding: 0, Buffer: operands}, {Binding: 1, Buffer: written[:4*n]}, {Binding: 2, Buffer: written[4*n:]}}
	switch f.name {
	case "sampling":
		bindings = []lockstep.Binding{bindings[1], texture(t, words[0], words[1], words[2], width, height)}
	case "arithmetic", "loops":
		bindings = bindings[:2]
	}
	return familyJob{compileJob(t, shader, options, &lockstep.Dispatch{
		Groups: [3]uint32{uint32(width / 16), uint32(height / 8), 1}, Bindings: bindings,
		Push: lockstep.Bytes([]uint32{uint32(width), uint32(height)}),
	}), written}
}

// texture returns about as many random texels as there are pixels, with a sampler that repeats.
func texture(t testing.TB, shape, formatName, filter string, width, height int) lockstep.Binding {
	format, _ := lockstep.ParseFormat(formatName)
	image, sampler := &lockstep.Image{Format: format, Width: width, Height: height}, &lockstep.Sampler{}
	if filter == "linear" {
		sampler.MagFilter, sampler.MinFilter = lockstep.Linear, lockstep.Linear
	}
	switch shape {
	case "volume":
		image.Width, image.Height, image.Depth = width/8, height/4, 32
	case "cube":
		image.Width, image.Height, image.Layers = height/2, height/2, 6
	case "mips":
		image.Levels, sampler.MipFilter, sampler.MaxLOD = 5, lockstep.Linear, lockstep.NoLODClamp
	}
	size, err := image.Size()
	if err != nil {
		t.Fatal(err)
	}
	image.Data = make([]byte, size)
	rand.NewChaCha8([32]byte{1}).Read(image.Data)
	// Floats lie between a half and one.
	for i := 0; i < size; i += 4 {
		switch word := binary.LittleEndian.Uint32(image.Data[i:]); {
		case strings.HasSuffix(formatName, "16f"):
			binary.LittleEndian.PutUint32(image.Data[i:], word&0x03ff03ff|0x38003800)
		case strings.HasSuffix(formatName, "32f"):
			binary.LittleEndian.PutUint32(image.Data[i:], word&0x007fffff|0x3f000000)
		}
	}
	return lockstep.Binding{Binding: 3, Image: image, Sampler: sampler}
}

func (j familyJob) run(t testing.TB) time.Duration {
	clear(j.written)
	return j.job.run(t)
}

func TestFamiliesAgreeOnEveryEngine(t *testing.T) {
	testenv.Tool(t, "glslang")
	for _, f := range families {
		for _, name := range f.cases {
			t.Run(f.name+"/"+name, func(t *testing.T) {
				results := func(options lockstep.Options) []byte {
					j := newFamilyJob(t, f, name, 80, 56, options)
					j.run(t)
					return j.written
				}
				want, agree := results(lockstep.Options{Engine: lockstep.Interpreter}), bytes.Equal
				if f.name == "atomics" {
					agree = sameWords
				}
				for _, isa := range lockstep.ISAs() {
					if !agree(results(lockstep.Options{ISA: isa}), want) {
						t.Errorf("%s differs from the interpreter", isa)
					}
				}
			})
		}
	}
}

// BenchmarkFamilies runs each case through Vulkan, on lockstep's driver and on the one that
// VK_DRIVER_FILES names, in turns. It compares their least times to submit and wait.
func BenchmarkFamilies(b *testing.B) {
	manifest, err := exec.Command(buildDriver(b)("lockstep"), "driver").Output()
	if err != nil {
		b.Fatal(err)
	}
	other := openDriver(b)
	b.Setenv("VK_DRIVER_FILES", os.Getenv("VK_DRIVER_FILES")+string(os.PathListSeparator)+strings.TrimSpace(string(manifest)))
	device, err := vulkan.Open("lockstep")
	if err != nil {
		b.Fatal(err)
	}
	defer device.Close()
	own := lockstep.Options{Device: device}
	for _, f := range families {
		for _, name := range f.cases {
			for _, size := range [][2]int{{208, 120}, {1296, 808}} {
				b.Run(fmt.Sprintf("%s/%s/%dx%d", f.name, name, size[0], size[1]), func(b *testing.B) {
					jobs := [2]familyJob{newFamilyJob(b, f, name, size[0], size[1], own), newFamilyJob(b, f, name, size[0], size[1], other)}
					least := [2]time.Duration{math.MaxInt64, math.MaxInt64}
					for b.Loop() {
						for i, j := range jobs {
							least[i] = min(least[i], j.run(b), j.run(b))
						}
					}
					if !f.agree(jobs[0].written, jobs[1].written) {
						b.Error("the drivers disagree")
					}
					b.ReportMetric(float64(least[0]), "ns/op")
					b.ReportMetric(float64(least[1])/float64(least[0]), "x-driver")
				})
			}
		}
	}
}
