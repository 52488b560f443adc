package lower

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/testing/testenv"
	"github.com/lockstep/lockstep/spirv"
)

// TestCorpus lowers Tint's and Skia's compute modules, but for those with images, which need bindings.
func TestCorpus(t *testing.T) {
	lowered := 0
	err := filepath.WalkDir(testenv.Shared(t, "corpus"), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".expected.spvasm") && !strings.HasSuffix(path, ".asm.comp") {
			return err
		}
		data, err := os.ReadFile(path)
		for text := range strings.SplitSeq(string(data), "; SPIR-V\n") {
			if !strings.Contains(text, "OpEntryPoint GLCompute") || strings.Contains(text, "OpTypeImage") {
				continue
			}
			ix := indexText(t, text)
			for _, options := range []Options{{}, {Check: true}, {Marking: Values}} {
				r, err := lowerFirst(ix, nil, options)
				if err == nil {
					err = ir.Verify(r.Func)
				}
				if err != nil {
					t.Errorf("%s: %v", path, err)
					break
				}
			}
			lowered++
		}
		return err
	})
	if err != nil || lowered == 0 {
		t.Fatalf("lowered %d modules: %v", lowered, err)
	}
}

func BenchmarkKernels(b *testing.B) {
	paths, err := filepath.Glob(filepath.Join(testenv.Shared(b, "bench", "kernels"), "*.spv"))
	if err != nil {
		b.Fatal(err)
	}
	for _, path := range paths {
		b.Run(filepath.Base(path), func(b *testing.B) {
			data, err := os.ReadFile(path)
			if err != nil {
				b.Fatal(err)
			}
			m, err := spirv.Decode(data)
			if err != nil {
				b.Fatal(err)
			}
			ix, err := spirv.NewIndex(m)
			for b.ReportAllocs(); err == nil && b.Loop(); {
				_, err = lowerFirst(ix, nil, Options{})
			}
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}
