package harden_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/spv/harden"
	"github.com/lockstep/lockstep/internal/testing/testenv"
	"github.com/lockstep/lockstep/spirv"
)

func TestCooperativeMatricesAreGuarded(t *testing.T) {
	testenv.Tool(t, "glslangValidator")
	parse := func(body string) *spirv.Module {
		shader, err := lockstep.Parse(t.Context(), "test.comp", []byte(`#version 450
			#extension GL_KHR_cooperative_matrix : require
			#extension GL_KHR_memory_scope_semantics : require
			layout(local_size_x = 32) in;
			layout(constant_id = 0) const int ORDER = 0;
			layout(constant_id = 1) const uint ROWS = 2;
			layout(binding = 0) buffer Data { int far; int inner[6]; int rest[]; };
			shared int tile[4][4];
			void main() { coopmat<int, gl_ScopeSubgroup, ROWS, 3, gl_MatrixUseA> m;`+body+"}"), lockstep.LoadOptions{Version: spirv.Version1_6})
		if err != nil {
			t.Fatal(err)
		}
		return shader.Module()
	}
	for body, want := range map[string][]int32{
		"coopMatLoad(m, inner, 0, 3, ORDER); coopMatStore(m, rest, 1, 3, ORDER);":                   {9, 1, 2, 3, 4, 5, 6},
		"coopMatLoad(m, inner, 0, 3, ORDER); coopMatStore(m, rest, 2, 3, ORDER);":                   {9, 9, 9, 9, 9, 9, 9},
		"coopMatLoad(m, inner, 0, 4, ORDER); coopMatStore(m, rest, 0, 2, 1 - ORDER);":               {0, 0, 0, 0, 0, 0, 9},
		"coopMatLoad(m, inner, far, 0, ORDER); m[far] = 5; coopMatStore(m, rest, 0, 3, ORDER);":     {5, 5, 5, 5, 5, 5, 9},
		"coopMatLoad(m, inner, 0, 3, ORDER); coopMatStore(m, rest, 0, uint(far) << 11, 1 - ORDER);": {9, 9, 9, 9, 9, 9, 9},
	} {
		shader, err := lockstep.NewShader(hardened(t, parse(body), harden.All), "")
		if err != nil {
			t.Fatal(err)
		}
		program, err := shader.Compile(t.Context(), lockstep.Options{Check: true})
		if err != nil {
			t.Fatal(err)
		}
		words := []int32{1 << 20, 1, 2, 3, 4, 5, 6, 9, 9, 9, 9, 9, 9, 9}
		result, err := program.Dispatch(t.Context(), &lockstep.Dispatch{Groups: [3]uint32{1, 1, 1}, Bindings: []lockstep.Binding{{Buffer: lockstep.Bytes(words)}}})
		if err != nil || len(result.Findings) > 0 || !slices.Equal(words[7:], want) {
			t.Errorf("%s gives %v, %v, %v", body, words[7:], result.Findings, err)
		}
	}
	if _, err := tryHarden(t, parse("coopMatLoad(m, tile[0], 0, 4, ORDER);"), harden.All); err == nil || !strings.Contains(err.Error(), "one dimension") {
		t.Errorf("a row of an array gives %v", err)
	}
}
