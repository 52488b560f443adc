package check_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/testing/testenv"
)

// hazard is a case in testdata/*.txt. It starts with "== NAME OPTION...", and is
// the rest of a GLSL shader, or all of one in the language that an extension of
// its name gives. A comment "// KIND" marks each line where a finding of
// that kind is, and for a race the line of the other access too.
type hazard struct {
	name    string
	options map[string]int // size, groups, subgroup, vulkan, strict, robust, endless (so that only a deadline ends it)
	file    string
	text    string
	skipped int // lines of the preamble
}

const preamble = `#version 460
%s
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_null_initializer : require
#define i gl_LocalInvocationIndex
#define g gl_WorkGroupID.x
#define id gl_GlobalInvocationID.x
#define DEVICE gl_ScopeQueueFamily, gl_StorageSemanticsBuffer
#define GROUP gl_ScopeWorkgroup, gl_StorageSemanticsBuffer
#define RELEASE gl_SemanticsRelease
#define ACQUIRE gl_SemanticsAcquire
#define BOTH gl_SemanticsAcquireRelease
#define AVAILABLE gl_SemanticsMakeAvailable
#define VISIBLE gl_SemanticsMakeVisible
layout(local_size_x = %d) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };
layout(push_constant) uniform Push { Words far; };
layout(binding = 0) readonly buffer Src { uint src[]; };
layout(binding = 1) buffer Dst { uint dst[]; };
layout(binding = 2) coherent buffer Mail { uint mail[]; };
layout(binding = 3) buffer Flag { uint flag[]; };
layout(binding = 4, r32ui) uniform uimage2D image;
`

// words is the length of every buffer. Element n of src is n, the rest are zero,
// binding 6 is the second half of dst, and binding 7 is an array of two.
const words = 256

func readHazards(t *testing.T, path string) []hazard {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var all []hazard
	for _, chunk := range strings.Split("\n"+string(text), "\n== ")[1:] {
		header, body, _ := strings.Cut(chunk, "\n")
		fields := strings.Fields(header)
		h := hazard{name: fields[0], options: map[string]int{"size": 8, "groups": 1}}
		for _, option := range fields[1:] {
			name, value, _ := strings.Cut(option, "=")
			n := 1
			fmt.Sscan(value, &n)
			h.options[name] = n
		}
		if h.file, h.text = h.name, body; filepath.Ext(h.name) == "" {
			pragma := strings.Repeat("#pragma use_vulkan_memory_model", h.options["vulkan"])
			h.file, h.text = h.name+".comp", fmt.Sprintf(preamble, pragma, h.options["size"])+body
			h.skipped = strings.Count(preamble, "\n")
		}
		all = append(all, h)
	}
	return all
}

func (h hazard) needsGlslang() bool {
	return slices.Contains([]string{".comp", ".hlsl"}, filepath.Ext(h.file))
}

func (h hazard) dispatch() *lockstep.Dispatch {
	d := &lockstep.Dispatch{Groups: [3]uint32{uint32(h.options["groups"]), 1, 1}, Push: make([]byte, 8)}
	for binding := range uint32(7) {
		d.Bindings = append(d.Bindings, lockstep.Binding{Binding: binding, Buffer: make([]byte, 4*words)})
	}
	for index := range uint32(2) {
		d.Bindings = append(d.Bindings, lockstep.Binding{Binding: 7, Index: index, Buffer: make([]byte, 4*words)})
	}
	for n := range words {
		d.Bindings[0].Buffer[4*n] = byte(n)
	}
	format, _ := lockstep.ParseFormat("r32ui")
	d.Bindings[4] = lockstep.Binding{Binding: 4, Image: &lockstep.Image{Format: format, Width: 16, Height: 16, Data: d.Bindings[4].Buffer}}
	d.Bindings[6].Buffer = d.Bindings[1].Buffer[2*words:]
	d.Addresses = []lockstep.Address{{Buffer: make([]byte, 4*words), Into: d.Push}}
	return d
}

func (h hazard) check(t *testing.T, shader *lockstep.Shader, engine lockstep.Engine, threads int) []lockstep.Finding {
	program, err := shader.Compile(t.Context(), lockstep.Options{
		Check: true, Strict: h.options["strict"] != 0, Robust: h.options["robust"] != 0,
		SubgroupSize: h.options["subgroup"], Engine: engine, Threads: threads, Debug: lockstep.Debug{Verify: true},
	})
	if err != nil {
		t.Fatalf("%s: %v", h.name, err)
	}
	defer program.Close()
	var result lockstep.Result
	if h.options["endless"] != 0 {
		testenv.WithGrowingDeadline(t, func(ctx context.Context) bool {
			result, err = program.Dispatch(ctx, h.dispatch())
			return errors.Is(err, context.DeadlineExceeded) && slices.Equal(found(result.Findings), h.marked())
		})
		return result.Findings
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if result, err = program.Dispatch(ctx, h.dispatch()); err != nil {
		t.Fatalf("%s: %v", h.name, err)
	}
	return result.Findings
}

var mark = regexp.MustCompile(`(?://|;) ([a-z -]+)$`)

func (h hazard) marked() []string {
	var want []string
	for n, line := range strings.Split(h.text, "\n") {
		if m := mark.FindStringSubmatch(line); m != nil {
			for _, kind := range strings.Fields(m[1]) {
				want = append(want, fmt.Sprint(kind, " at ", n+1))
			}
		}
	}
	slices.Sort(want)
	return want
}

func found(findings []lockstep.Finding) []string {
	var got []string
	for _, f := range findings {
		got = append(got, fmt.Sprint(f.ID, " at ", f.Line))
		for _, note := range f.Related {
			if f.ID == string(diag.DataRace) && !strings.HasSuffix(note.Message, "called from here") {
				got = append(got, fmt.Sprint(f.ID, " at ", note.Line))
			}
		}
	}
	slices.Sort(got)
	return slices.Compact(got)
}

// wording returns what findings say, with lines counted from the start of the case.
func (h hazard) wording(findings []lockstep.Finding) string {
	var b strings.Builder
	line := func(n diag.Note) string {
		if n.Line == 0 { // an OpUndef outside a function has none
			return "no line"
		}
		return fmt.Sprint(n.Line - h.skipped)
	}
	for _, f := range diag.Import(findings...) {
		fmt.Fprintf(&b, "%s:%s: %s\n", h.name, line(f.Note), f.Message)
		for _, note := range f.Related {
			fmt.Fprintf(&b, "  %s: %s\n", line(note), note.Message)
		}
		fmt.Fprintf(&b, "  help: %s\n", f.Help)
	}
	return b.String()
}

func TestHazards(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob("testdata/*.txt")
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			hazards := readHazards(t, path)
			if slices.ContainsFunc(hazards, hazard.needsGlslang) {
				testenv.Tool(t, "glslangValidator")
			}
			var report strings.Builder
			for _, h := range hazards {
				shader, err := lockstep.Parse(t.Context(), h.file, []byte(h.text), lockstep.LoadOptions{})
				if err != nil {
					t.Errorf("%s: %v", h.name, err)
					continue
				}
				for i, threads := range []int{1, 3, 2} {
					findings := h.check(t, shader, []lockstep.Engine{lockstep.Auto, lockstep.Auto, lockstep.Interpreter}[i], threads)
					if got, want := found(findings), h.marked(); !slices.Equal(got, want) {
						t.Errorf("%s on %d threads: got %q, want %q\n%s", h.name, threads, got, want, h.wording(findings))
					}
					if threads == 1 {
						report.WriteString(h.wording(findings))
					}
				}
			}
			testenv.Golden(t, strings.TrimSuffix(path, ".txt")+".golden", report.String())
		})
	}
}
