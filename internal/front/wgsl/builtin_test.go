package wgsl_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/front/constant"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/internal/front/wgsl/builtin"
)

// sample is one call, with its value at compile time.
type sample struct {
	args []constant.Value
	want constant.Value
}

// TestBuiltinsAgainstConstantEvaluation runs every overload of every operator and
// pure function on inputs from a buffer. The constant evaluator and the engines
// share no code.
func TestBuiltinsAgainstConstantEvaluation(t *testing.T) {
	var library builtin.Library
	for _, name := range builtin.Names() {
		f := library.Lookup(name)
		if !f.Op.IsPure() {
			continue
		}
		t.Run(strings.ReplaceAll(name, "/", "divide"), func(t *testing.T) {
			dice := rand.New(rand.NewPCG(1, uint64(f.Op)))
			var samples []sample
			for _, o := range overloads(f) {
				found := drawSamples(dice, f, o)
				if len(found) == 0 {
					t.Errorf("no valid arguments for %v", o.Params)
				}
				samples = append(samples, found...)
			}
			if len(samples) == 0 {
				t.Fatal("no overloads")
			}
			runSamples(t, name, samples)
		})
	}
}

// overloads finds the concrete overloads by trying lists of arguments that have
// at most two types.
func overloads(f *builtin.Function) []builtin.Overload {
	var all []*types.Type
	for _, scalar := range []*types.Type{types.Bool, types.Int, types.Uint, types.Float, types.Half} {
		for n := 1; n <= 4; n++ {
			all = append(all, types.Vector(scalar, n))
			for rows := 2; rows <= 4 && n > 1 && scalar.IsFloat(); rows++ {
				all = append(all, types.Matrix(scalar, n, rows))
			}
		}
	}
	var found []builtin.Overload
	for _, a := range all {
		for _, b := range all {
			lists := [][]*types.Type{{a, b}, {a, a, b}, {a, a, b, b}}
			if a == b {
				lists = append(lists, []*types.Type{a})
			} else {
				lists = append(lists, []*types.Type{a, b, b})
			}
			for _, args := range lists {
				if o := f.Resolve(args, true); o != nil {
					found = append(found, *o)
				}
			}
		}
	}
	return found
}

// drawSamples returns a few calls that are not errors at compile time.
func drawSamples(dice *rand.Rand, f *builtin.Function, o builtin.Overload) (samples []sample) {
	for try := 0; try < 5000 && len(samples) < 3; try++ {
		var args []constant.Value
		var known []*constant.Value
		for _, t := range o.Params {
			if t != nil {
				args = append(args, draw(dice, t))
				known = append(known, new(args[len(args)-1]))
			}
		}
		if constant.HasOperandRules(f.Op) && constant.CheckOperands(f.Op, o.Params[0], known) != nil {
			continue
		}
		if want, err := constant.Eval(f.Op, o.Result, args...); err == nil {
			samples = append(samples, sample{args, want})
		}
	}
	return samples
}

func draw(dice *rand.Rand, t *types.Type) constant.Value {
	switch {
	case t == types.Bool:
		return constant.Bool(dice.IntN(2) == 1)
	case t.IsFloat():
		v, _ := constant.Float(t, float64(dice.IntN(41)-20)/8) // halves too, for rounding
		return v
	case t.IsInteger():
		return constant.Int(t, []int64{0, -1, math.MinInt32, dice.Int64(), dice.Int64N(33), dice.Int64N(9), dice.Int64N(9) - 4}[dice.IntN(7)])
	}
	parts := make([]constant.Value, t.Count)
	for i := range parts {
		parts[i] = draw(dice, t.Elem)
	}
	return constant.Composite(t, parts)
}

// leaves calls visit for each scalar of v, with the text that selects it.
func leaves(v constant.Value, path string, visit func(constant.Value, string)) {
	switch t := v.Type; {
	case t.IsScalar():
		visit(v, path)
	case t.Kind == types.KindStruct:
		for i, m := range t.Members {
			leaves(v.At(i), path+"."+m.Name, visit)
		}
	default:
		for i := range t.Count {
			leaves(v.At(i), fmt.Sprintf("%s[%d]", path, i), visit)
		}
	}
}

// word is how a scalar crosses a buffer: an f16 goes as an f32.
func word(v constant.Value) uint32 {
	if v.Type.IsFloat() {
		return math.Float32bits(float32(v.Float()))
	}
	return v.Bits()
}

func callText(name string, args []string) string {
	switch {
	case unicode.IsLetter(rune(name[0])) && name != builtin.Negation:
		return name + "(" + strings.Join(args, ", ") + ")"
	case len(args) == 1:
		return name[len(name)-1:] + args[0]
	}
	return strings.Join(args, " "+name+" ")
}

func runSamples(t *testing.T, name string, samples []sample) {
	var body strings.Builder
	var in []uint32
	var want []constant.Value
	var from []sample
	for _, s := range samples {
		var args []string
		for _, arg := range s.args {
			var scalars []string
			leaves(arg, "", func(v constant.Value, _ string) {
				format := "%s(in[%d])"
				if v.Type.IsFloat() {
					format = "%s(bitcast<f32>(in[%d]))"
				}
				scalars, in = append(scalars, fmt.Sprintf(format, v.Type, len(in))), append(in, word(v))
			})
			args = append(args, fmt.Sprintf("%s(%s)", arg.Type, strings.Join(scalars, ", ")))
		}
		fmt.Fprintf(&body, "{ let r = %s;", callText(name, args))
		leaves(s.want, "r", func(v constant.Value, path string) {
			format := " out[%d] = u32(%s);"
			if v.Type.IsFloat() {
				format = " out[%d] = bitcast<u32>(f32(%s));"
			}
			fmt.Fprintf(&body, format, len(want), path)
			want, from = append(want, v), append(from, s)
		})
		body.WriteString(" }\n")
	}
	p := compile(t, load(t, "builtin.wgsl", prelude+inMain(body.String())), lockstep.Options{Engine: lockstep.Interpreter})
	for i, got := range run(t, p, make([]uint32, len(want)), in) {
		if !agrees(got, want[i]) {
			t.Errorf("%v: got %#x (%v), want %v in %v", from[i].args, got, math.Float32frombits(got), want[i], from[i].want)
		}
	}
}

func agrees(got uint32, want constant.Value) bool {
	if !want.Type.IsFloat() {
		return got == word(want)
	}
	tolerance := 2e-6
	if want.Type == types.Half {
		tolerance = 2e-2 // the evaluator rounds every step of a formula to 11 bits
	}
	return math.Abs(float64(math.Float32frombits(got))-want.Float()) <= tolerance*max(1, math.Abs(want.Float()))
}

func TestConstantsHaveTheSpecifiedValues(t *testing.T) {
	load(t, "constants.wgsl", read(t, "testdata/constants.wgsl"))
}
