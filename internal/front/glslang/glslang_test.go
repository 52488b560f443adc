package glslang

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/internal/front/hlsl"
	"github.com/lockstep/lockstep/internal/testing/testenv"
	"github.com/lockstep/lockstep/spirv"
)

func needGlslang(t *testing.T) {
	t.Helper()
	if _, err := Find(); err != nil {
		testenv.Missing(t, "glslang on PATH")
	}
}

func compile(t *testing.T, in Input) (*spirv.Module, error) {
	t.Helper()
	needGlslang(t)
	if in.Version == 0 {
		in.Version = spirv.Version1_3
	}
	return Compile(t.Context(), in)
}

// placesOf returns the file, line and source text of each instruction of a kind.
func placesOf(t *testing.T, m *spirv.Module, op spirv.Op) (places []string) {
	t.Helper()
	x, err := spirv.NewIndex(m)
	if err != nil {
		t.Fatal(err)
	}
	for i, inst := range m.Instructions {
		if inst.Op == op {
			at, _ := x.SourcePosition(i)
			text, _ := x.Source(at.File)
			places = append(places, fmt.Sprintf("%s:%d:%s", at.File, at.Line, textfile.Line(text, at.Line)))
		}
	}
	return places
}

const withIncludes = `#version 310 es
#include "disk.h"
#include "sub/virtual.h"
layout(binding = 0) buffer B { uint v; };
void main() {
  v = f(g(v)) * N;
}
`

func TestLinesAreTheUsers(t *testing.T) {
	t.Chdir(t.TempDir())
	const dir = "-o x"
	if err := errors.Join(os.Mkdir(dir, 0o777), os.WriteFile(filepath.Join(dir, "disk.h"), []byte("uint f(uint x) {\nreturn x * x; }\n"), 0o666)); err != nil {
		t.Fatal(err)
	}
	m, err := compile(t, Input{
		File: "--help.amber", Line: 300_000, Text: withIncludes, Defines: []string{"N=3u"}, IncludeDirs: []string{dir},
		Files: map[string]string{"sub/virtual.h": "uint g(uint x) { return x * 5u; }\n"},
	})
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		"--help.amber:300005:  v = f(g(v)) * N;",
		filepath.Join(dir, "disk.h") + ":2:return x * x; }",
		"sub/virtual.h:1:uint g(uint x) { return x * 5u; }",
	}
	if got := placesOf(t, m, spirv.OpIMul); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestHLSLLinesAreTheUsers(t *testing.T) {
	needGlslang(t)
	const text = "#include \"h\"\nRWStructuredBuffer<uint> v;\n[numthreads(2, 1, 1)]\nvoid square(uint3 id : SV_DispatchThreadID) {\n  v[id.x] = f(id.x) * sign(id.x);\n}\n"
	in := Input{File: "a.hlsl", Line: 10, Text: text, Version: spirv.Version1_3, Files: map[string]string{"h": "// a comment\n\nuint f(uint x) { return x * x; }\n"}}
	m, _, err := CompileHLSL(t.Context(), in, "", hlsl.Options{})
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"a.hlsl:14:  v[id.x] = f(id.x) * sign(id.x);", "h:3:uint f(uint x) { return x * x; }"}
	if got := slices.Sorted(slices.Values(placesOf(t, m, spirv.OpIMul))); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestIncludesFollowAnyVersionLine(t *testing.T) {
	for _, head := range []string{"#version 450 /* c */\n\n", "#version 450 /* c\n*/\n", "/*\n#version 100 */ # version 450 // /* c\n", "// #version 100\n#version 450\n"} {
		text := head + "#include \"h\"\nvoid main() { v *= v; }\n"
		m, err := compile(t, Input{File: "s", Text: text, Files: map[string]string{"h": "layout(binding = 0) buffer B { uint v; };\n"}})
		if err != nil {
			t.Fatalf("%q: %v", head, err)
		}
		if got := placesOf(t, m, spirv.OpIMul); !slices.Equal(got, []string{"s:4:void main() { v *= v; }"}) {
			t.Errorf("%q: got %q", head, got)
		}
	}
}

func TestUnusableTemporaryFolderIsNamed(t *testing.T) {
	needGlslang(t)
	missing := filepath.Join(t.TempDir(), "missing")
	t.Setenv("TMPDIR", missing)
	t.Setenv("TMP", missing)
	if _, err := compile(t, Input{Text: "#version 450\nvoid main() {}\n"}); err == nil || !strings.Contains(err.Error(), "temporary folder "+missing) {
		t.Errorf("got %v", err)
	}
}

func TestErrors(t *testing.T) {
	for _, c := range []struct {
		in    Input
		class diag.Class
		want  string
	}{
		{Input{Line: 10, Text: "#version 450\nvoid main() {\n  nothing++;\n}"}, diag.Invalid, "s:12:3: 'nothing' : undeclared identifier"},
		{Input{Text: "#version 450\n#include \"h\"\n", Files: map[string]string{"h": "\nint a = b;\n"}}, diag.Invalid, "h:2:9: 'b' : undeclared identifier"},
		{Input{Line: 10, Text: "#version 450\n"}, diag.Invalid, "s:10: Linking compute stage: Missing entry point"},
		{Input{Defines: []string{""}}, diag.Usage, "-D takes NAME"},
		{Input{Defines: []string{"A=1\n#error"}}, diag.Usage, "-D takes NAME"},
	} {
		c.in.File = "s"
		_, err := compile(t, c.in)
		if e, ok := errors.AsType[*diag.Error](err); !ok || e.Class != c.class || !strings.HasPrefix(e.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestVersionIsRaisedOnlyIfAllowed(t *testing.T) {
	in := Input{Text: "#version 450\n#extension GL_EXT_shared_memory_block : require\nshared B { uint v; };\nvoid main() { v = 1; }\n"}
	if _, err := compile(t, in); err == nil {
		t.Error("a block in workgroup memory compiled to SPIR-V 1.3")
	}
	in.Raise = true
	if m, err := compile(t, in); err != nil || m.Version != spirv.Version1_4 {
		t.Errorf("got %v, want SPIR-V 1.4", err)
	}
}

func TestMissingToolSaysHowToInstall(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := Compile(t.Context(), Input{})
	if e, ok := errors.AsType[*diag.Error](err); !ok || e.Class != diag.Usage || !strings.Contains(e.Diagnostics[0].Help, "glslang-tools") {
		t.Errorf("got %v", err)
	}
}
