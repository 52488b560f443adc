package wgsl_test

import (
	"bytes"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/front/wgsl"
	"github.com/lockstep/lockstep/internal/testing/testenv"
)

func withMatrices(declarations, body string) string {
	return `enable f16, chromium_experimental_subgroup_matrix;
		@group(0) @binding(0) var<storage, read_write> out: array<u32>;
		@group(0) @binding(1) var<storage> in: array<u32>;
		alias L = subgroup_matrix_left<u32, 3, 2>;
		alias R = subgroup_matrix_right<u32, 2, 3>;
		alias S = subgroup_matrix_result<u32, 2, 2>;
		` + declarations + "\n@compute @workgroup_size(32) fn main(@builtin(local_invocation_index) i: u32) {" + body + "}"
}

var matrixCases = []struct {
	name, declarations, body string
	want                     []uint32
}{
	{"by rows", "", "subgroupMatrixStore(&out, 0, subgroupMatrixMultiply<u32>(subgroupMatrixLoad<L>(&in, 1, false, 3), subgroupMatrixLoad<R>(&in, 0, false, 2)), false, 2);",
		[]uint32{16, 22, 34, 49}},
	{"by columns", "", "subgroupMatrixStore<col_major>(&out, 1i, subgroupMatrixMultiplyAccumulate(subgroupMatrixLoad<L, col_major>(&in, 1, 10), R(1), S(100)), 2);",
		[]uint32{0, 133, 136, 133, 136}},
	{"scalars, in an array and through a call", "fn twice(p: ptr<function, array<S, 2>>, n: u32) { p[n] = subgroupMatrixScalarMultiply(p[n], 2); }",
		"var a: array<S, 2>; a[1] = subgroupMatrixScalarAdd(a[0], 5); twice(&a, in[1]); subgroupMatrixStore<row_major>(&out, 0, subgroupMatrixScalarSubtract(a[1], 1), 2);",
		[]uint32{9, 9, 9, 9}},
	{"bytes are clamped, signed and counted", "var<workgroup> w: array<i32, 4>;", `
		subgroupMatrixStore(&w, 4, subgroup_matrix_left<i8, 4, 1>(-1000), false, 4);
		workgroupBarrier();
		let left = subgroupMatrixLoad<subgroup_matrix_left<i8, 4, 1>, row_major>(&w, 1, 1);
		subgroupMatrixStore<row_major>(&out, 0, subgroupMatrixMultiply<i32>(left, subgroup_matrix_right<i8, 1, 4>(3)), 1);`, []uint32{1<<32 - 1536}},
	{"halves, with barriers and atomics", "var<workgroup> w: array<vec2h, 32>; var<workgroup> n: atomic<u32>;", `
		w[i] = vec2(f16(i)); atomicAdd(&n, 1);
		workgroupBarrier();
		let left = subgroupMatrixLoad<subgroup_matrix_left<f16, 2, 2>, row_major>(&w, 1, 1);
		subgroupMatrixStore<row_major>(&out, 0, subgroupMatrixMultiply<f32>(left, subgroup_matrix_right<f16, 1, 2>(0.5)), 1);
		if i == 0 { out[2] = atomicLoad(&n); }`, []uint32{0x3f800000, 0x40000000, 32}},
	{"a view", "var<workgroup> b: buffer<64>;", `
		subgroupMatrixStore<row_major>(bufferView<array<vec2u, 4>>(&b, 16), 1, subgroupMatrixLoad<S, row_major>(&in, 1, 2), 2);
		workgroupBarrier();
		if i < 6 { out[i] = bufferView<array<u32, 16>>(&b, 0)[6 + i]; }`, []uint32{1, 2, 0, 0, 3, 4}},
}

func TestSubgroupMatrices(t *testing.T) {
	for _, c := range matrixCases {
		shader := load(t, "test.wgsl", withMatrices(c.declarations, c.body))
		for _, s := range []*lockstep.Shader{shader, portable(t, shader)} {
			for _, check := range []bool{false, true} {
				if got := run(t, compile(t, s, lockstep.Options{Check: check}), make([]uint32, len(c.want)), counting()); !slices.Equal(got, c.want) {
					t.Errorf("%s: got %v, want %v", c.name, got, c.want)
				}
			}
		}
	}
}

func TestSPIRVValAcceptsSubgroupMatrices(t *testing.T) {
	tool := testenv.Tool(t, "spirv-val")
	for _, c := range matrixCases {
		cmd := exec.Command(tool, "--target-env", "vulkan1.1", "-")
		cmd.Stdin = bytes.NewReader(load(t, "test.wgsl", withMatrices(c.declarations, c.body)).Module().Encode())
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", c.name, err, out)
		}
	}
}

func TestAMatrixThatLeavesItsArrayIsDroppedOrReported(t *testing.T) {
	shader := load(t, "test.wgsl", withMatrices("", `
		subgroupMatrixStore<row_major>(&out, 0, subgroupMatrixScalarAdd(subgroupMatrixLoad<S, row_major>(&in, 509, 2), 1), 2);
		subgroupMatrixStore<row_major>(&out, 4, subgroupMatrixLoad<S, row_major>(&in, 508, 2), 2);
		subgroupMatrixStore<row_major>(&out, 8, S(7), 0xffffffff);
		subgroupMatrixStore<row_major>(&out, 8, S(7), 2);`))
	want := []uint32{1, 1, 1, 1, 508, 509, 510, 511, 0, 0, 0}
	if got := run(t, compile(t, portable(t, shader), lockstep.Options{Check: true}), make([]uint32, len(want)), counting()); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	d := &lockstep.Dispatch{Groups: [3]uint32{1, 1, 1}, Bindings: []lockstep.Binding{{Buffer: make([]byte, 44)}, {Binding: 1, Buffer: make([]byte, 2048)}}}
	if found := dispatch(t, compile(t, shader, lockstep.Options{}), d); len(found) == 0 || found[0].ID != lockstep.OutOfBounds {
		t.Errorf("from source: got %v", found)
	}
}

func TestSubgroupMatrixRules(t *testing.T) {
	for _, c := range [][3]string{
		{"var<workgroup> w: array<S, 2>;", "", "only in the function and private"},
		{"", "let a = subgroup_matrix_left<bool, 2, 2>();", "must hold f32"},
		{"override n = 8;", "let a = subgroup_matrix_left<f32, n, 2>();", "a size of a subgroup matrix"},
		{"", "let a = subgroup_matrix_left<f32, 2000, 2>();", "at most 1024"},
		{"", "let a = S(1, 2);", "takes one u32"},
		{"", "let a = S()[0];", "subgroup_matrix_result<u32, 2, 2>"},
		{"", "let a = S() + S();", "no overload"},
		{"", "let a = subgroupMatrixMultiply<u32>(R(), L());", "cannot multiply"},
		{"", "let a = subgroupMatrixMultiply<f32>(L(), R());", "cannot be a"},
		{"", "let a = subgroupMatrixMultiplyAccumulate(L(), R(), L());", "cannot be a"},
		{"", "subgroupMatrixStore(&in, 0, S(), false, 2);", "cannot store"},
		{"", "subgroupMatrixStore(&out, 0, 1, false, 2);", "expected a subgroup matrix"},
		{"", "subgroupMatrixStore(&out, 0, S(), in[0] == 0, 2);", "col_major"},
		{"", "subgroupMatrixStore<sideways>(&out, 0, S(), 2);", "unknown order"},
		{"", "subgroupMatrixStore(&out, 0, subgroup_matrix_left<f32, 2, 2>(), false, 2);", "needs an array of f32"},
		{"", "subgroupMatrixStore(&out, i, S(), false, 2);", "this argument of 'subgroupMatrixStore' must be uniform"},
		{"", "if i < 9 { subgroupMatrixStore(&out, 0, S(), false, 2); }", "control flow that is uniform"},
		{"", "subgroupMatrixLoad<S>(&in, 0, false, 2);", "must be used"},
	} {
		if _, err := wgsl.Compile("test.wgsl", withMatrices(c[0], c[1]), wgsl.Options{}); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s %s: got %v, want %q", c[0], c[1], err, c[2])
		}
	}
	const off = "diagnostic(off, chromium.subgroup_matrix_uniformity);"
	if _, err := wgsl.Compile("test.wgsl", off+withMatrices("", "subgroupMatrixStore(&out, i / 32, S(), false, 2);"), wgsl.Options{}); err != nil {
		t.Error(err)
	}
}
