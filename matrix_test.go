package lockstep_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/x448/float16"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/testing/testenv"
	"github.com/lockstep/lockstep/spirv"
	"github.com/lockstep/lockstep/vulkan"
)

// component is a type of a matrix's elements.
type component struct {
	name  string
	size  int
	value func(bits uint32) float64
	round func(x float32) uint32 // of a float that a sum can have
}

func halfValue(bits uint32) float64  { return float64(float16.Frombits(uint16(bits)).Float32()) }
func floatValue(bits uint32) float64 { return float64(math.Float32frombits(bits)) }

var (
	f32  = component{"float", 4, floatValue, math.Float32bits}
	f16  = component{"float16_t", 2, halfValue, func(x float32) uint32 { return uint32(float16.Fromfloat32(x)) }}
	bf16 = component{"bfloat16_t", 2, func(bits uint32) float64 { return floatValue(bits << 16) }, nil}
	e5m2 = component{"floate5m2_t", 1, func(bits uint32) float64 { return halfValue(bits << 8) }, nil}
	e4m3 = component{"floate4m3_t", 1, func(bits uint32) float64 { return 256 * halfValue(bits&0x80<<8|bits&0x7f<<7) }, nil}
	s8   = component{"int8_t", 1, func(bits uint32) float64 { return float64(int8(bits)) }, nil}
	u8   = component{"uint8_t", 1, func(bits uint32) float64 { return float64(bits) }, nil}
	s16  = component{"int16_t", 2, func(bits uint32) float64 { return float64(int16(bits)) }, nil}
	u32  = component{"uint", 4, func(bits uint32) float64 { return float64(bits) }, nil}
	s32  = component{"int", 4, func(bits uint32) float64 { return float64(int32(bits)) }, nil}
)

func (c component) isFloat() bool { return strings.Contains(c.name, "float") }

// matrix is one of the buffers of testdata/matrix_product.comp.
type matrix struct {
	component
	down, across int // bytes between rows, and between columns
	bytes        []byte
}

func randomMatrix(rng *rand.Rand, c component, rows, columns, pad int, columnMajor bool) matrix {
	m := matrix{component: c, down: (columns + pad) * c.size, across: c.size}
	if columnMajor {
		m.down, m.across = c.size, (rows+pad)*c.size
	}
	for len(m.bytes) < (rows-1)*m.down+(columns-1)*m.across+c.size {
		bits := rng.Uint32() >> (32 - 8*c.size)
		if x := math.Abs(c.value(bits)); !c.isFloat() || x < 8 && x > 1.0/64 {
			m.bytes = append(m.bytes, binary.LittleEndian.AppendUint32(nil, bits)[:c.size]...)
		}
	}
	return m
}

func (m matrix) element(i, j int) []byte { return m.bytes[i*m.down+j*m.across:][:m.size] }

func (m matrix) at(i, j int) float64 {
	var word [4]byte
	copy(word[:], m.element(i, j))
	return m.value(binary.LittleEndian.Uint32(word[:]))
}

// productTrial is a random dispatch of testdata/matrix_product.comp.
type productTrial struct {
	m, n, k  int
	options  lockstep.Options
	operands [4]matrix
}

func newProductTrial(rng *rand.Rand, types [3]component, m, n, k, subgroupSize, subgroups, pad int) productTrial {
	tr, orders, scope := productTrial{m: m, n: n, k: k}, rng.Uint64N(16), spirv.ScopeSubgroup
	if subgroups > 1 {
		scope = spirv.ScopeWorkgroup
	}
	tr.options = lockstep.Options{SubgroupSize: subgroupSize, Specialization: lockstep.Specialization{
		0: uint64(subgroupSize * subgroups), 1: uint64(m), 2: uint64(n), 3: uint64(k), 4: uint64(scope), 5: orders, 6: uint64(pad),
	}}
	for i, shape := range [][2]int{{m, k}, {k, n}, {m, n}, {m, n}} {
		tr.operands[i] = randomMatrix(rng, types[min(i, 2)], shape[0], shape[1], pad, orders>>i&1 != 0)
	}
	return tr
}

// want returns D as docs/matrices.md defines it.
func (tr productTrial) want() matrix {
	a, b, c, d := tr.operands[0], tr.operands[1], tr.operands[2], tr.operands[3]
	d.bytes = slices.Clone(d.bytes)
	for e := range tr.m * tr.n {
		i, j := e/tr.n, e%tr.n
		sum, bits := float32(c.at(i, j)), uint32(int64(c.at(i, j)))
		for k := range tr.k {
			sum = ir.FMA32(float32(a.at(i, k)), float32(b.at(k, j)), sum)
			bits += uint32(int64(a.at(i, k)) * int64(b.at(k, j)))
		}
		if d.isFloat() {
			bits = d.round(sum)
		}
		copy(d.element(i, j), binary.LittleEndian.AppendUint32(nil, bits))
	}
	return d
}

// run returns D.
func (tr productTrial) run(t *testing.T, shader *lockstep.Shader, on lockstep.Options) matrix {
	t.Helper()
	on.SubgroupSize, on.Specialization, on.Debug.Verify = tr.options.SubgroupSize, tr.options.Specialization, true
	program, err := shader.Compile(t.Context(), on)
	if err != nil {
		t.Fatal(err)
	}
	defer program.Close()
	dispatch := &lockstep.Dispatch{Groups: [3]uint32{1, 1, 1}}
	for i := range tr.operands {
		tr.operands[i].bytes = slices.Clone(tr.operands[i].bytes)
		dispatch.Bindings = append(dispatch.Bindings, lockstep.Binding{Binding: uint32(i), Buffer: tr.operands[i].bytes})
	}
	if result, err := program.Dispatch(t.Context(), dispatch); err != nil || len(result.Findings) > 0 {
		t.Fatalf("%v on %s: error %v, findings %v", tr.options.Specialization, program.Engine(), err, result.Findings)
	}
	return tr.operands[3]
}

func loadProduct(t *testing.T, types [3]component) *lockstep.Shader {
	t.Helper()
	options := lockstep.LoadOptions{Version: spirv.Version1_6}
	for i, c := range types {
		options.Defines = append(options.Defines, fmt.Sprintf("T%c=%s", 'A'+i, c.name), fmt.Sprintf("BITS_%c=uint%d_t", 'A'+i, 8*c.size))
	}
	shader, err := lockstep.Load(t.Context(), "testdata/matrix_product.comp", options)
	if err != nil {
		t.Fatal(err)
	}
	return shader
}

func TestMatrixProductsHaveTheDefinedBits(t *testing.T) {
	testenv.Tool(t, "glslangValidator")
	for seed, types := range [][3]component{
		{f16, f16, f32}, {f16, f16, f16}, {bf16, bf16, f32}, {f32, f32, f32}, {e4m3, e5m2, f32},
		{s8, s8, s32}, {u8, u8, s32}, {u8, s8, s32}, {s8, u8, s16}, {s16, s8, s32},
	} {
		t.Run(types[0].name+"_"+types[1].name+"_"+types[2].name, func(t *testing.T) {
			shader, rng := loadProduct(t, types), rand.New(rand.NewPCG(uint64(seed), 0))
			side := func() int { return []int{8, 16, 16, 32, 1 + rng.IntN(40)}[rng.IntN(5)] }
			for range 12 {
				tr := newProductTrial(rng, types, side(), side(), side(), 4<<rng.IntN(6), max(1, rng.IntN(7)-2), rng.IntN(3))
				want := tr.want()
				for _, on := range append(engines(), lockstep.Options{Check: true}) {
					if got := tr.run(t, shader, on); !slices.Equal(got.bytes, want.bytes) {
						t.Errorf("%v in subgroups of %d: wrong on %v %v", tr.options.Specialization, tr.options.SubgroupSize, on.Engine, on.ISA)
					}
				}
			}
		})
	}
}

// TestMatrixProductsAgreeWithTheDriver tries each product that some GPU has. Vulkan leaves the order and the
// precision of the sums open, so each of their steps may be out by a unit in the last place of the largest.
func TestMatrixProductsAgreeWithTheDriver(t *testing.T) {
	testenv.Tool(t, "glslangValidator")
	device, err := vulkan.Open("")
	if err != nil {
		testenv.Missing(t, "a Vulkan driver")
	}
	defer device.Close()
	rng := rand.New(rand.NewPCG(1, 0))
	for _, types := range [][3]component{
		{f16, f16, f32}, {f16, f16, f16}, {bf16, bf16, f32}, {f32, f32, f32}, {s8, s8, s32}, {u8, u8, u32},
		{e4m3, e4m3, f32}, {e4m3, e4m3, f16}, {e5m2, e5m2, f32}, {e5m2, e5m2, f16},
	} {
		shader := loadProduct(t, types)
		for _, s := range [][3]int{{16, 16, 16}, {16, 8, 16}, {16, 8, 8}, {16, 16, 32}, {16, 8, 32}, {8, 8, 32}, {8, 16, 16}, {8, 16, 32}, {8, 8, 16}, {8, 8, 8}} {
			tr := newProductTrial(rng, types, s[0], s[1], s[2], device.Info().SubgroupSize, 1, 0)
			on := tr.options
			on.Device = device
			program, err := shader.Compile(t.Context(), on)
			if e, ok := errors.AsType[*lockstep.Error](err); ok && e.Class == lockstep.Unsupported {
				continue
			} else if err != nil {
				t.Fatal(err)
			}
			program.Close()
			worst := tr.distance(tr.run(t, shader, on), tr.run(t, shader, lockstep.Options{}))
			t.Logf("%s × %s + %s, %v: %.3f of the bound", types[0].name, types[1].name, types[2].name, s, worst)
			if !(worst <= 1) {
				t.Fail()
			}
		}
	}
}

// distance returns the greatest difference between two results, as a share of what rounding can explain.
func (tr productTrial) distance(x, y matrix) (worst float64) {
	unit := map[string]float64{f32.name: 0x1p-23, f16.name: 0x1p-10}[x.name]
	for e := range tr.m * tr.n {
		i, j := e/tr.n, e%tr.n
		magnitude := math.Abs(tr.operands[2].at(i, j))
		for k := range tr.k {
			magnitude += math.Abs(tr.operands[0].at(i, k) * tr.operands[1].at(k, j))
		}
		if x.at(i, j) != y.at(i, j) {
			worst = max(worst, math.Abs(x.at(i, j)-y.at(i, j))/(float64(tr.k)*unit*magnitude))
		}
	}
	return worst
}

func TestMatrixFaultsAreFound(t *testing.T) {
	testenv.Tool(t, "glslangValidator")
	shader, err := lockstep.Load(t.Context(), "testdata/matrix_faults.comp", lockstep.LoadOptions{Version: spirv.Version1_6})
	if err != nil {
		t.Fatal(err)
	}
	const subgroup, workgroup = spirv.ScopeSubgroup, spirv.ScopeWorkgroup
	for _, c := range []struct {
		fault          uint64
		scope          spirv.Scope
		want           string
		strict, always bool // only a strict check finds it; so does any run
	}{
		{fault: 0, scope: subgroup}, {fault: 0, scope: workgroup},
		{fault: 1, scope: subgroup, want: lockstep.DataRace}, {fault: 1, scope: workgroup, want: lockstep.DataRace},
		{fault: 2, scope: subgroup, want: lockstep.OutOfBounds},
		{fault: 3, scope: subgroup, want: lockstep.OutOfBounds, always: true},
		{fault: 4, scope: subgroup, want: lockstep.UndefinedResult},
		{fault: 5, scope: subgroup, want: lockstep.InvalidPointer, strict: true},
		{fault: 6, scope: subgroup, want: lockstep.BarrierDivergence, always: true},
		{fault: 6, scope: workgroup, want: lockstep.BarrierDivergence, always: true},
		{fault: 7, scope: subgroup, want: lockstep.BarrierDivergence}, {fault: 7, scope: workgroup, want: lockstep.BarrierDivergence},
		{fault: 8, scope: subgroup, want: lockstep.DataRace},
		{fault: 9, scope: subgroup, want: lockstep.DataRace}, {fault: 9, scope: workgroup, want: lockstep.DataRace},
		{fault: 10, scope: subgroup, want: lockstep.Uninitialized}, {fault: 10, scope: workgroup, want: lockstep.Uninitialized},
	} {
		tr := trial{shader: shader, request: data.Request{Binds: []string{"0:0=zeros:256"}}, groups: [3]uint32{1, 1, 1}}
		tr.options = lockstep.Options{Strict: c.strict, Specialization: lockstep.Specialization{0: c.fault, 1: uint64(c.scope)}}
		on := []lockstep.Options{{Check: true}, {Check: true, Engine: lockstep.Interpreter}}
		if c.always {
			on = append(on, engines()...)
		}
		tr.each(t, on, func(engine string, p *lockstep.Program, set *data.Set) {
			result, err := p.Dispatch(t.Context(), set.Dispatch(tr.groups))
			found := slices.ContainsFunc(result.Findings, func(f lockstep.Finding) bool { return f.ID == c.want })
			if err != nil || found != (c.want != "") || c.want == "" && len(result.Findings) > 0 {
				t.Errorf("%+v on %s: error %v, findings %v", c, engine, err, result.Findings)
			}
		})
	}
}

func TestMatricesThatCannotBeAreRefused(t *testing.T) {
	testenv.Tool(t, "glslangValidator")
	shader := loadProduct(t, [3]component{f16, f16, f32})
	for want, values := range map[string]lockstep.Specialization{
		"need whole subgroups":  {0: 48},
		"has 0 rows":            {0: 32, 1: 0},
		"rows or columns":       {0: 32, 2: 1 << 31},
		"in one invocation":     {0: 32, 1: 512, 2: 512},
		"at the scope Device":   {0: 32, 4: uint64(spirv.ScopeDevice)},
		"a workgroup's product": {0: 1024, 1: 512, 3: 512, 4: uint64(spirv.ScopeWorkgroup)},
	} {
		_, err := shader.Compile(t.Context(), lockstep.Options{Specialization: values})
		if err == nil || !strings.Contains(err.Error(), want) || !regexp.MustCompile(`product.comp:\d`).MatchString(err.Error()) {
			t.Errorf("%v: got %v, want %q at a line", values, err, want)
		}
	}
}

// The spare components of a matrix must read nothing, or they would race with the store of an element.
func TestAMatrixThatDividesUnevenlyIsUpdatedInPlace(t *testing.T) {
	testenv.Tool(t, "glslangValidator")
	const source = `#version 450
		#extension GL_KHR_cooperative_matrix : require
		#extension GL_KHR_memory_scope_semantics : require
		layout(local_size_x_id = 0) in;
		layout(constant_id = 1) const int SCOPE = gl_ScopeSubgroup;
		layout(constant_id = 2) const int ORDER = 0;
		layout(binding = 0) buffer Data { float data[]; };
		void main() {
			coopmat<float, SCOPE, 4, 4, gl_MatrixUseAccumulator> c;
			coopMatLoad(c, data, 0, 4, ORDER);
			coopMatStore(c * 2.0, data, 0, 4, ORDER);
		}`
	shader, err := lockstep.Parse(t.Context(), "double.comp", []byte(source), lockstep.LoadOptions{Version: spirv.Version1_6})
	if err != nil {
		t.Fatal(err)
	}
	for invocations, scope := range map[uint64]spirv.Scope{32: spirv.ScopeSubgroup, 96: spirv.ScopeWorkgroup} {
		for order := range uint64(2) {
			for _, on := range append(engines(), lockstep.Options{Check: true}, lockstep.Options{Check: true, Engine: lockstep.Interpreter}) {
				on.Specialization = lockstep.Specialization{0: invocations, 1: uint64(scope), 2: order}
				program, err := shader.Compile(t.Context(), on)
				if err != nil {
					t.Fatal(err)
				}
				values := slices.Repeat([]float32{1, 2}, 8)
				result, err := program.Dispatch(t.Context(), &lockstep.Dispatch{Groups: [3]uint32{1, 1, 1}, Bindings: []lockstep.Binding{{Buffer: lockstep.Bytes(values)}}})
				if err != nil || len(result.Findings) > 0 || !slices.Equal(values, slices.Repeat([]float32{2, 4}, 8)) {
					t.Errorf("%v on %s: got %v, error %v, findings %v", on.Specialization, program.Engine(), values, err, result.Findings)
				}
				program.Close()
			}
		}
	}
}
