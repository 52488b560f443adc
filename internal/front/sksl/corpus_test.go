package sksl_test

import (
	"encoding/binary"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/front/sksl"
	"github.com/lockstep/lockstep/internal/testing/testenv"
)

func TestInvalidProgramsGiveSkiasMessages(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(testenv.Shared(t, "corpus", "sksl", "errors"), "*.compute"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("found %d programs: %v", len(paths), err)
	}
	for _, path := range paths {
		text := read(t, path)
		_, err := sksl.Compile(path, text, 0)
		if err == nil {
			t.Fatalf("%s compiles", path)
		}
		_, stated, _ := strings.Cut(text, "/*%%*\n")
		stated, _, _ = strings.Cut(stated, "\n*%%*/")
		for message := range strings.SplitSeq(stated, "\n") {
			if message = strings.TrimPrefix(message, "shader "); strings.Count(err.Error(), message) != strings.Count(stated, message) {
				t.Errorf("got\n%v\nwant\n%s", err, stated)
			}
		}
	}
}

// array describes a buffer: some words, and then an array whose elements have width words.
type array struct {
	head, width int
	word        func(i int) uint32
}

// Skia once gave arrays of buffers a stride of 16, and aligned them to it.
func TestOlderGoldensAgreeElementByElement(t *testing.T) {
	const elements = 1024
	ints := func(i int) uint32 { return uint32(i*7%11 + 1) }
	floats := func(i int) uint32 { return math.Float32bits(float32(i%13) / 4) }
	for name, buffers := range map[string][]array{
		"ArrayAdd":       {{1, 1, ints}, {0, 1, ints}},
		"MatrixMultiply": {{0, 2, func(int) uint32 { return 16 }}, {0, 1, floats}, {0, 1, floats}, {0, 1, floats}},
		"Uniforms":       {{1, 0, func(int) uint32 { return 3 }}, {0, 1, ints}},
		"Workgroup":      {{0, 1, floats}, {0, 1, floats}},
	} {
		results := func(extension string, padded bool) (before, after []uint32) {
			var bindings []lockstep.Binding
			var words [][]byte
			for binding, a := range buffers {
				data := make([]byte, 16*(elements+1))
				for i := range a.head + a.width*elements {
					at := 4 * i
					if padded && i >= a.head {
						at = 16*(a.head+(i-a.head)/a.width) + 4*((i-a.head)%a.width)
					}
					binary.LittleEndian.PutUint32(data[at:], a.word(i))
					words, before = append(words, data[at:]), append(before, a.word(i))
				}
				bindings = append(bindings, lockstep.Binding{Binding: uint32(binding), Buffer: data})
			}
			path := testenv.Shared(t, "corpus", "sksl", name+extension)
			if findings := dispatch(t, parse(t, path, read(t, path)), lockstep.Options{}, bindings); len(findings) > 0 {
				t.Errorf("%s: %v", path, findings)
			}
			for _, word := range words {
				after = append(after, binary.LittleEndian.Uint32(word))
			}
			return before, after
		}
		before, got := results(".compute", false)
		if _, want := results(".asm.comp", true); !slices.Equal(got, want) || slices.Equal(got, before) {
			t.Errorf("%s differs from Skia's module, or does nothing", name)
		}
	}
}

func TestMissingBarrierIsReportedAtItsLines(t *testing.T) {
	path := testenv.Shared(t, "reference", "4-source.compute")
	text := read(t, path)
	cut := strings.LastIndex(text, "workgroupBarrier();")
	text = text[:cut] + text[cut+len("workgroupBarrier();"):]
	lineOf := func(code string) int { return 1 + strings.Count(text[:strings.Index(text, code)], "\n") }
	want := []int{lineOf("shared_data[i] = value"), lineOf("store(wr_id")}

	bindings := []lockstep.Binding{{Buffer: make([]byte, 2048)}, {Binding: 1, Buffer: make([]byte, 2048)}}
	findings := dispatch(t, parse(t, path, text), lockstep.Options{Check: true}, bindings)
	if !slices.ContainsFunc(findings, func(f lockstep.Finding) bool {
		lines := []int{f.Line}
		for _, note := range f.Related {
			lines = append(lines, note.Line)
		}
		return f.ID == string(diag.DataRace) && f.File == path && strings.Contains(f.Message, "shared_data") &&
			slices.Contains(lines, want[0]) && slices.Contains(lines, want[1])
	}) {
		t.Errorf("got %v, want a race on shared_data between lines %v", findings, want)
	}
}
