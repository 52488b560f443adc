package wgsl_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/front/wgsl"
	"github.com/lockstep/lockstep/internal/testing/testenv"
)

var styles = []string{"mixed", "kernels", "helpers", "unrolled", "constants", "structures"}

// longShader returns a shader of about the given number of lines, all in use. In
// its template, each run of lines that start with | is repeated, and # is the
// number of the copy.
func longShader(t testing.TB, style string, lines int) string {
	template := read(t, filepath.Join("testdata", "long", style+".txt"))
	copies := lines / strings.Count(template, "\n|")
	var text, run strings.Builder
	flush := func() {
		for i := range copies {
			text.WriteString(strings.ReplaceAll(run.String(), "#", strconv.Itoa(i)))
		}
		run.Reset()
	}
	for line := range strings.Lines(template) {
		if rest, repeated := strings.CutPrefix(line, "|"); repeated {
			run.WriteString(rest)
		} else {
			flush()
			text.WriteString(line)
		}
	}
	flush()
	return text.String()
}

func eachLongShader(b *testing.B, benchmark func(b *testing.B, text string)) {
	for _, style := range styles {
		for _, lines := range []int{2000, 20_000} {
			b.Run(fmt.Sprint(style, "-", lines), func(b *testing.B) { benchmark(b, longShader(b, style, lines)) })
		}
	}
}

func BenchmarkCompile(b *testing.B) {
	eachLongShader(b, func(b *testing.B, text string) {
		b.SetBytes(int64(len(text)))
		b.ReportAllocs()
		for b.Loop() {
			if _, err := wgsl.Compile("long.wgsl", text, wgsl.Options{}); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// BenchmarkAgainstNaga times whole processes, from a WGSL file to a SPIR-V one.
func BenchmarkAgainstNaga(b *testing.B) {
	naga, dir := testenv.Tool(b, "naga"), testenv.BuildCommands(b)
	in := func(name string) string { return filepath.Join(dir, name) }
	eachLongShader(b, func(b *testing.B, text string) {
		if err := os.WriteFile(in("in.wgsl"), []byte(text), 0o666); err != nil {
			b.Fatal(err)
		}
		ms := testenv.TakeTurns(b,
			[]string{naga, in("in.wgsl"), in("theirs.spv")},
			[]string{in("lockstep"), "compile", in("in.wgsl"), "-o", in("ours.spv")})
		b.ReportMetric(ms[0], "naga-ms")
		b.ReportMetric(ms[1], "lockstep-ms")
		b.ReportMetric(ms[0]/ms[1], "speedup")
	})
}

func TestLongShadersAreValidAndRepeat(t *testing.T) {
	for _, style := range styles {
		text := longShader(t, style, 2000)
		first, second := load(t, "a.wgsl", text).Module(), load(t, "a.wgsl", text).Module()
		if _, err := lockstep.NewShader(first, text); err != nil {
			t.Errorf("%s: %v", style, err)
		}
		if !bytes.Equal(first.Encode(), second.Encode()) {
			t.Errorf("%s: compiling twice gives different bytes", style)
		}
	}
}
