package testenv

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Workload is the dispatch that the comments of a benchmark kernel ask for.
type Workload struct {
	Groups  [3]uint32
	Push    []byte
	Buffers [][]byte // by binding
}

// growth says how the shared kernels that can grow by whole workgroups do so:
// along which axis, and whether their push constant counts the elements.
var growth = map[string]struct {
	axis int
	push bool
}{
	"bitonic": {}, "bounds": {}, "escape": {axis: 1}, "histogram": {push: true}, "matmul_blocked": {axis: 1},
	"matmul_tiled": {axis: 1}, "matvec_q4": {}, "nbody": {}, "reduce": {}, "saxpy": {push: true}, "scan": {}, "softmax": {}, "stencil": {axis: 1},
}

// Kernels returns the paths of the shared benchmark kernels' sources.
func Kernels(t testing.TB) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(Shared(t, "bench", "kernels"), "*.comp"))
	if len(paths) == 0 {
		t.Fatalf("no kernels: %v", err)
	}
	return paths
}

// Stem returns the name of a file without its folder and extension.
func Stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// Grows reports whether ReadWorkload can scale the kernel at path.
func Grows(path string) bool {
	_, ok := growth[Stem(path)]
	return ok
}

// ReadWorkload returns the workload of the kernel at path, so many times larger.
func ReadWorkload(t testing.TB, path string, scale int) *Workload {
	t.Helper()
	source, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	w, how := new(Workload), growth[Stem(path)]
	for line := range strings.Lines(string(source)) {
		var push, binding, words int
		var element, contents string
		if n, _ := fmt.Sscanf(line, "// groups: %d,%d,%d", &w.Groups[0], &w.Groups[1], &w.Groups[2]); n == 3 {
			w.Groups[how.axis] *= uint32(scale)
		} else if n, _ := fmt.Sscanf(line, "// push: %d", &push); n == 1 {
			if how.push {
				push *= scale
			}
			w.Push = binary.LittleEndian.AppendUint32(nil, uint32(push))
		} else if n, _ := fmt.Sscanf(line, "// buffer %d: %s %d %s", &binding, &element, &words, &contents); n == 4 {
			w.Buffers = append(w.Buffers, newBuffer(binding, words*scale, element, contents))
		}
	}
	return w
}

func newBuffer(binding, words int, element, contents string) []byte {
	r, buffer := rand.New(rand.NewPCG(1, uint64(binding))), make([]byte, 4*words)
	for i := 0; contents == "random" && i < words; i++ {
		word := r.Uint32()
		if element == "f32" {
			word = math.Float32bits(r.Float32())
		}
		binary.LittleEndian.PutUint32(buffer[4*i:], word)
	}
	return buffer
}
