package wgsl_test

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/base/diag"
)

func read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// eachFile runs a subtest for each WGSL file in a folder of testdata.
func eachFile(t *testing.T, folder string, test func(t *testing.T, name, text string)) {
	paths, _ := filepath.Glob(filepath.Join("testdata", folder, "*.wgsl"))
	if len(paths) == 0 {
		t.Fatalf("no files in %s", folder)
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".wgsl")
		t.Run(name, func(t *testing.T) { test(t, name, read(t, path)) })
	}
}

// header returns the value of a "// key: value" comment.
func header(text, key string) string {
	_, rest, _ := strings.Cut(text, "// "+key+": ")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value)
}

func load(t testing.TB, name, text string) *lockstep.Shader {
	t.Helper()
	s, err := lockstep.Parse(t.Context(), name, []byte(text), lockstep.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func compile(t testing.TB, s *lockstep.Shader, options lockstep.Options) *lockstep.Program {
	t.Helper()
	p, err := s.Compile(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Close() })
	return p
}

func dispatch(t testing.TB, p *lockstep.Program, d *lockstep.Dispatch) []lockstep.Finding {
	t.Helper()
	result, err := p.Dispatch(t.Context(), d)
	if err != nil {
		t.Fatal(err)
	}
	return result.Findings
}

// run runs one workgroup, which must have no findings, with the buffers at
// bindings 0, 1 and so on. It returns what is then in the first.
func run(t testing.TB, p *lockstep.Program, buffers ...[]uint32) []uint32 {
	t.Helper()
	d := &lockstep.Dispatch{Groups: [3]uint32{1, 1, 1}}
	for i, words := range buffers {
		raw, _ := binary.Append(nil, binary.LittleEndian, words)
		d.Bindings = append(d.Bindings, lockstep.Binding{Binding: uint32(i), Buffer: raw})
	}
	if findings := dispatch(t, p, d); len(findings) > 0 {
		t.Fatalf("findings: %v", findings)
	}
	out := make([]uint32, len(buffers[0]))
	if _, err := binary.Decode(d.Bindings[0].Buffer, binary.LittleEndian, out); err != nil {
		t.Fatal(err)
	}
	return out
}

// portable returns the shader as a driver would get it, without its source.
func portable(t testing.TB, s *lockstep.Shader) *lockstep.Shader {
	t.Helper()
	return load(t, "portable.spv", string(s.Module().Encode()))
}

func failure(t testing.TB, err error) *diag.Error {
	t.Helper()
	e, ok := errors.AsType[*diag.Error](err)
	if !ok {
		t.Fatalf("got %v, want a *diag.Error", err)
	}
	return e
}
