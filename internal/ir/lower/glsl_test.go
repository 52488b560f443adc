package lower_test

import (
	"context"
	"encoding/binary"
	"math"
	"testing"

	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/ir/lower"
	"github.com/lockstep/lockstep/internal/ir/opt"
	"github.com/lockstep/lockstep/spirv"
)

// probe builds a kernel of one invocation, whose operands and results pass
// through a buffer of float64, so that nothing is folded.
type probe struct {
	*spirv.Builder
	f       *spirv.FunctionBuilder
	buffer  spirv.ID
	numbers []float64
	results []int // indices of numbers

	bound          map[spirv.ID]lower.Bound
	images, params map[spirv.ID][][]byte
	faults         []engine.Fault
	robust         bool
	lanes          uint32 // if there is more than one invocation; the last gives the results
}

func newProbe() *probe {
	p := &probe{Builder: spirv.NewBuilder(spirv.Version1_3), bound: map[spirv.ID]lower.Bound{}}
	p.images, p.params = map[spirv.ID][][]byte{}, map[spirv.ID][][]byte{}
	block := p.Struct(p.RuntimeArray(p.Float(64), 8))
	p.Decorate(block, spirv.DecorationBlock)
	p.DecorateMember(block, 0, spirv.DecorationOffset, 0)
	p.buffer, p.f = p.Variable(spirv.StorageClassStorageBuffer, block, 0), p.Function(p.Void())
	return p
}

func (p *probe) slot(x float64) spirv.ID {
	p.numbers = append(p.numbers, x)
	return p.f.AccessChain(p.Float(64), p.buffer, p.ConstInt(0), p.ConstInt(int32(len(p.numbers)-1)))
}

func (p *probe) shaped(scalar spirv.ID, n int) spirv.ID {
	if n == 1 {
		return scalar
	}
	return p.Vector(scalar, n)
}

// in returns a scalar or vector of the given scalar type.
func (p *probe) in(scalar spirv.ID, xs ...float64) spirv.ID {
	var parts []spirv.ID
	for _, x := range xs {
		part := p.f.Load(p.slot(x))
		if p.Def(scalar).Op == spirv.OpTypeInt {
			part = p.f.Op(spirv.OpConvertFToS, scalar, part)
		} else if scalar != p.Float(64) {
			part = p.f.Op(spirv.OpFConvert, scalar, part)
		}
		parts = append(parts, part)
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return p.f.Op(spirv.OpCompositeConstruct, p.shaped(scalar, len(parts)), parts...)
}

func (p *probe) floats(xs ...float64) spirv.ID { return p.in(p.Float(32), xs...) }
func (p *probe) ints(xs ...float64) spirv.ID   { return p.in(p.Int(32), xs...) }

// out adds the scalars of v to the results.
func (p *probe) out(v spirv.ID) {
	switch def := *p.Def(p.TypeOf(v)); {
	case def.Op == spirv.OpTypeStruct:
		for i := range def.Operands {
			p.out(p.f.Extract(def.ID(i), v, uint32(i)))
		}
	case def.Op == spirv.OpTypeVector || def.Op == spirv.OpTypeMatrix:
		for i := range def.Operands[1] {
			p.out(p.f.Extract(def.ID(0), v, i))
		}
	case def.Op == spirv.OpTypeInt:
		p.out(p.f.Op(spirv.OpConvertSToF, p.Float(64), v))
	case def.Operands[0] != 64:
		p.out(p.f.Op(spirv.OpFConvert, p.Float(64), v))
	default:
		p.results = append(p.results, len(p.numbers))
		p.f.Store(p.slot(math.NaN()), v)
	}
}

func (p *probe) run() ([]float64, error) {
	p.f.Return(0)
	p.EntryPoint(spirv.ExecutionModelGLCompute, p.f.ID, "main")
	p.ExecutionMode(p.f.ID, spirv.ExecutionModeLocalSize, max(p.lanes, 1), 1, 1)
	index, err := spirv.NewIndex(p.Module())
	if err != nil {
		return nil, err
	}
	module, err := lower.Specialize(index, nil)
	if err != nil {
		return nil, err
	}
	kernel, err := module.Lower(lower.Options{Entry: p.f.ID, Bound: p.bound, Robust: p.robust})
	if err != nil {
		return nil, err
	}
	if err := opt.Run(kernel.Func, opt.Options{Disable: []string{opt.All}}); err != nil {
		return nil, err
	}
	bytes, _ := binary.Append(nil, binary.LittleEndian, p.numbers)
	memory := kernel.NewMemory(nil)
	for _, b := range kernel.Bindings {
		if b.Variable == p.buffer {
			memory[b.Region] = bytes
		}
		copy(memory[b.Region:], p.images[b.Variable])
		for _, params := range p.params[b.Variable] {
			memory[b.Params] = append(memory[b.Params], params...)
		}
	}
	kernel.Measure(memory)
	p.faults, err = interp.Compile(kernel.Func).Run(context.Background(), &engine.Job{Groups: [3]uint32{1, 1, 1}, Memory: memory, Robust: p.robust})
	var results []float64
	for _, i := range p.results {
		results = append(results, math.Float64frombits(binary.LittleEndian.Uint64(bytes[8*i:])))
	}
	return results, err
}

// expect runs the kernel, which must give want, within a tolerance that is
// relative above 1, and have the given number of faults.
func (p *probe) expect(t *testing.T, tolerance float64, faults int, want ...float64) {
	t.Helper()
	got, err := p.run()
	if err != nil || len(got) != len(want) || len(p.faults) != faults {
		t.Fatalf("got %v, %d faults and the error %v; want %v and %d faults", got, len(p.faults), err, want, faults)
	}
	for i := range got {
		if !(math.Abs(got[i]-want[i]) <= tolerance*max(1, math.Abs(want[i]))) {
			t.Fatalf("result %d differs:\n got %v\nwant %v", i, got, want)
		}
	}
}

type numbers = []float64

func TestGLSLOnFloats(t *testing.T) {
	const x = 0.625
	for _, c := range []struct {
		op   spirv.GLSLOp
		args []numbers
		want numbers
	}{
		{spirv.GLSLRound, []numbers{{2.5, -1.75}}, numbers{2, -2}},
		{spirv.GLSLRoundEven, []numbers{{3.5, 0.5}}, numbers{4, 0}},
		{spirv.GLSLTrunc, []numbers{{-1.75}}, numbers{-1}},
		{spirv.GLSLFloor, []numbers{{-1.25}}, numbers{-2}},
		{spirv.GLSLCeil, []numbers{{1.25}}, numbers{2}},
		{spirv.GLSLFract, []numbers{{-1.25}}, numbers{0.75}},
		{spirv.GLSLFAbs, []numbers{{-3, 2}}, numbers{3, 2}},
		{spirv.GLSLFSign, []numbers{{-3, 0, 2}}, numbers{-1, 0, 1}},
		{spirv.GLSLSqrt, []numbers{{2}}, numbers{math.Sqrt2}},
		{spirv.GLSLInverseSqrt, []numbers{{0.5}}, numbers{math.Sqrt2}},
		{spirv.GLSLRadians, []numbers{{180}}, numbers{math.Pi}},
		{spirv.GLSLDegrees, []numbers{{1}}, numbers{180 / math.Pi}},
		{spirv.GLSLFMin, []numbers{{1, 4}, {2, 3}}, numbers{1, 3}},
		{spirv.GLSLFMax, []numbers{{1, 4}, {2, 3}}, numbers{2, 4}},
		{spirv.GLSLFClamp, []numbers{{0, 2, 9}, {1, 1, 1}, {3, 3, 3}}, numbers{1, 2, 3}},
		{spirv.GLSLNMin, []numbers{{math.NaN(), 4}, {2, 3}}, numbers{2, 3}},
		{spirv.GLSLNMax, []numbers{{1, 4}, {math.NaN(), 3}}, numbers{1, 4}},
		{spirv.GLSLNClamp, []numbers{{math.NaN(), 9}, {1, 1}, {3, 3}}, numbers{1, 3}},
		{spirv.GLSLFma, []numbers{{2}, {3}, {4}}, numbers{10}},
		{spirv.GLSLFMix, []numbers{{2}, {6}, {0.25}}, numbers{3}},
		{spirv.GLSLStep, []numbers{{1, 1, 1}, {0, 1, 2}}, numbers{0, 1, 1}},
		{spirv.GLSLSmoothStep, []numbers{{1, 1, 1}, {5, 5, 5}, {0, 2, 9}}, numbers{0, 0.15625, 1}},
		{spirv.GLSLLength, []numbers{{300, 400}}, numbers{500}}, // its square is no float16
		{spirv.GLSLDistance, []numbers{{1}, {4}}, numbers{3}},
		{spirv.GLSLNormalize, []numbers{{3, -4}}, numbers{0.6, -0.8}},
		{spirv.GLSLCross, []numbers{{1, 2, 3}, {4, 5, 7}}, numbers{-1, 5, -3}},
		{spirv.GLSLFaceForward, []numbers{{1, 2}, {1, 0}, {1, 0}}, numbers{-1, -2}},
		{spirv.GLSLReflect, []numbers{{1, -1}, {0, 1}}, numbers{1, 1}},
		{spirv.GLSLRefract, []numbers{{0.5, -0.5}, {0, 1}, {0.5}}, numbers{0.25, -math.Sqrt(0.8125)}},
		{spirv.GLSLRefract, []numbers{{1, 0}, {0, 1}, {2}}, numbers{0, 0}},

		// These have no float64 form.
		{spirv.GLSLSin, []numbers{{x}}, numbers{math.Sin(x)}},
		{spirv.GLSLCos, []numbers{{x}}, numbers{math.Cos(x)}},
		{spirv.GLSLTan, []numbers{{x}}, numbers{math.Tan(x)}},
		{spirv.GLSLAsin, []numbers{{x}}, numbers{math.Asin(x)}},
		{spirv.GLSLAcos, []numbers{{x}}, numbers{math.Acos(x)}},
		{spirv.GLSLAtan, []numbers{{x}}, numbers{math.Atan(x)}},
		{spirv.GLSLSinh, []numbers{{x}}, numbers{math.Sinh(x)}},
		{spirv.GLSLCosh, []numbers{{x}}, numbers{math.Cosh(x)}},
		{spirv.GLSLTanh, []numbers{{x}}, numbers{math.Tanh(x)}},
		{spirv.GLSLAsinh, []numbers{{x}}, numbers{math.Asinh(x)}},
		{spirv.GLSLAcosh, []numbers{{3}}, numbers{math.Acosh(3)}},
		{spirv.GLSLAtanh, []numbers{{x}}, numbers{math.Atanh(x)}},
		{spirv.GLSLAtan2, []numbers{{x}, {-2}}, numbers{math.Atan2(x, -2)}},
		{spirv.GLSLPow, []numbers{{x}, {-2}}, numbers{math.Pow(x, -2)}},
		{spirv.GLSLExp, []numbers{{x}}, numbers{math.Exp(x)}},
		{spirv.GLSLLog, []numbers{{x}}, numbers{math.Log(x)}},
		{spirv.GLSLExp2, []numbers{{x}}, numbers{math.Exp2(x)}},
		{spirv.GLSLLog2, []numbers{{x}}, numbers{math.Log2(x)}},
	} {
		t.Run(c.op.String(), func(t *testing.T) {
			for width, tolerance := range map[int]float64{16: 0x1p-11, 32: 0x1p-22, 64: 0x1p-51} {
				if width == 64 && c.op >= spirv.GLSLSin && c.op <= spirv.GLSLLog2 {
					continue
				}
				p := newProbe()
				var args []spirv.ID
				for _, arg := range c.args {
					args = append(args, p.in(p.Float(width), arg...))
				}
				p.out(p.f.GLSL(c.op, p.shaped(p.Float(width), len(c.want)), args...))
				p.expect(t, tolerance, 0, c.want...)
			}
		})
	}
}

func TestGLSLOnIntegers(t *testing.T) {
	for _, width := range []int{8, 16, 32, 64} {
		p := newProbe()
		typ := p.Vector(p.Int(width), 3)
		x, y, z := p.in(p.Int(width), -12, 0, 40), p.in(p.Int(width), 5, 5, 5), p.in(p.Int(width), 9, 9, 9)
		for _, op := range []spirv.GLSLOp{spirv.GLSLSAbs, spirv.GLSLSSign, spirv.GLSLFindILsb, spirv.GLSLFindSMsb, spirv.GLSLFindUMsb} {
			p.out(p.f.GLSL(op, typ, x))
		}
		for _, op := range []spirv.GLSLOp{spirv.GLSLSMin, spirv.GLSLUMin, spirv.GLSLSMax, spirv.GLSLUMax} {
			p.out(p.f.GLSL(op, typ, x, y))
		}
		p.out(p.f.GLSL(spirv.GLSLSClamp, typ, x, y, z))
		p.out(p.f.GLSL(spirv.GLSLUClamp, typ, x, y, z))
		p.expect(t, 0, 0, 12, 0, 40, -1, 0, 1, 2, -1, 3, 3, -1, 5, float64(width-1), -1, 5,
			-12, 0, 5, 5, 0, 5, 5, 5, 40, -12, 5, 40, 5, 5, 9, 9, 5, 9)
	}
}

func TestGLSLWithTwoResults(t *testing.T) {
	for _, width := range []int{16, 32, 64} {
		p := newProbe()
		floats, ints := p.Vector(p.Float(width), 2), p.Vector(p.Int(32), 2)
		x, whole, exponent := p.in(p.Float(width), -5.5, 0x1p-20), p.f.Variable(floats, 0), p.f.Variable(ints, 0)
		p.out(p.f.GLSL(spirv.GLSLModfStruct, p.Struct(floats, floats), x))
		p.out(p.f.GLSL(spirv.GLSLModf, floats, x, whole))
		p.out(p.f.Load(whole))
		p.out(p.f.GLSL(spirv.GLSLFrexpStruct, p.Struct(floats, ints), x))
		p.out(p.f.GLSL(spirv.GLSLLdexp, floats, p.f.GLSL(spirv.GLSLFrexp, floats, x, exponent), p.f.Load(exponent)))
		p.expect(t, 0, 0, -0.5, 0x1p-20, -5, 0, -0.5, 0x1p-20, -5, 0, -0.6875, 0.5, 3, -19, -5.5, 0x1p-20)
	}
}

func TestGLSLOnMatrices(t *testing.T) {
	columns := [4][4]float64{{2, 1, 0, 3}, {-1, 4, 2, 0}, {5, 0, 1, -2}, {1, 3, -3, 2}}
	for n, determinant := range map[int]float64{2: 9, 3: 19, 4: -327} {
		p := newProbe()
		var parts []spirv.ID
		want := numbers{determinant}
		for c := range n {
			parts = append(parts, p.floats(columns[c][:n]...))
			want = append(want, make(numbers, n)...)
			want[1+c*n+c] = 1
		}
		typ := p.Matrix(p.Vector(p.Float(32), n), n)
		m := p.f.Op(spirv.OpCompositeConstruct, typ, parts...)
		p.out(p.f.GLSL(spirv.GLSLDeterminant, p.Float(32), m))
		p.out(p.f.Op(spirv.OpMatrixTimesMatrix, typ, m, p.f.GLSL(spirv.GLSLMatrixInverse, typ, m)))
		p.expect(t, 1e-6, 0, want...)
	}
}

func TestGLSLPacking(t *testing.T) {
	for _, c := range []struct {
		pack, unpack spirv.GLSLOp
		in           numbers
		word         uint32
		out          numbers
	}{
		{spirv.GLSLPackUnorm4x8, spirv.GLSLUnpackUnorm4x8, numbers{-1, 0.2, 0.5, 3}, 0xff803300, numbers{0, 0.2, 128.0 / 255, 1}},
		{spirv.GLSLPackSnorm4x8, spirv.GLSLUnpackSnorm4x8, numbers{-2, 0, 0.5, 1}, 0x7f400081, numbers{-1, 0, 64.0 / 127, 1}},
		{spirv.GLSLPackUnorm2x16, spirv.GLSLUnpackUnorm2x16, numbers{0.2, 1}, 0xffff3333, numbers{0.2, 1}},
		{spirv.GLSLPackSnorm2x16, spirv.GLSLUnpackSnorm2x16, numbers{-1, 1}, 0x7fff8001, numbers{-1, 1}},
		{spirv.GLSLPackHalf2x16, spirv.GLSLUnpackHalf2x16, numbers{1, -2}, 0xc0003c00, numbers{1, -2}},
	} {
		p := newProbe()
		word := p.f.GLSL(c.pack, p.Uint(32), p.floats(c.in...))
		p.out(p.f.Op(spirv.OpBitwiseXor, p.Int(32), word, p.ConstUint(c.word)))
		p.out(p.f.GLSL(c.unpack, p.Vector(p.Float(32), len(c.in)), word))
		p.expect(t, 1e-7, 0, append(numbers{0}, c.out...)...)
	}
	p := newProbe()
	words := p.f.GLSL(spirv.GLSLUnpackDouble2x32, p.Vector(p.Uint(32), 2), p.in(p.Float(64), 1+0x1p-52))
	p.out(words)
	p.out(p.f.GLSL(spirv.GLSLPackDouble2x32, p.Float(64), words))
	p.expect(t, 0, 0, 1, 0x3ff00000, 1+0x1p-52)
}
