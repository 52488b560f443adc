package lower

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/cpu/engine"
	"github.com/lockstep/lockstep/internal/cpu/interp"
	"github.com/lockstep/lockstep/internal/cpu/jit"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/ir/opt"
	"github.com/lockstep/lockstep/spirv"
)

//go:embed testdata/preamble.spvasm
var preamble string

// sketch is a kernel, as the lines that it adds to the preamble.
type sketch struct {
	head, globals, locals, body string

	size      int
	subgroup  uint32
	spec      map[uint32]uint64
	addressed [][]byte
}

func (s sketch) text() string {
	return strings.NewReplacer("{size}", strconv.Itoa(cmp.Or(s.size, 1)),
		"{head}", s.head, "{globals}", s.globals, "{locals}", s.locals, "{body}", s.body).Replace(preamble)
}

func indexText(t testing.TB, text string) *spirv.Index {
	t.Helper()
	m, err := spirv.Assemble(text, spirv.AssembleOptions{File: "test.spvasm"})
	if err != nil {
		t.Fatal(err)
	}
	ix, err := spirv.NewIndex(m)
	if err != nil {
		t.Fatal(err)
	}
	return ix
}

func lowerFirst(ix *spirv.Index, spec map[uint32]uint64, options Options) (*Result, error) {
	m, err := Specialize(ix, spec)
	if err != nil {
		return nil, err
	}
	options.Entry = ix.EntryPoints[0].Function
	return m.Lower(options)
}

func (s sketch) try(t testing.TB, check bool) (*Result, error) {
	t.Helper()
	return lowerFirst(indexText(t, s.text()), s.spec, Options{SubgroupSize: s.subgroup, Check: check})
}

func (s sketch) lower(t testing.TB, check bool) *Result {
	t.Helper()
	r, err := s.try(t, check)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// outcome is what one workgroup of a sketch did.
type outcome struct {
	*Result
	out    []uint64
	memory [][]byte
	faults []engine.Fault
}

// interpreted runs no optional pass, so that a failure is lowering's own.
func interpreted(t testing.TB, f *ir.Func) engine.Kernel {
	t.Helper()
	if err := opt.Run(f, opt.Options{Disable: []string{opt.All}, Verify: true}); err != nil {
		t.Fatal(err)
	}
	return interp.Compile(f)
}

func compiled(t testing.TB, f *ir.Func) engine.Kernel {
	t.Helper()
	if err := opt.Run(f, opt.Options{Target: opt.JIT}); err != nil {
		t.Fatal(err)
	}
	kernel, err := jit.Compile(f, jit.Options{ISA: jit.Best()})
	if err != nil {
		t.Fatal(err)
	}
	return kernel
}

// dispatch runs the sketch on the interpreter.
func (s sketch) dispatch(t testing.TB, check bool, in []uint64, outputs int) outcome {
	t.Helper()
	r := s.lower(t, check)
	return s.execute(t, r, interpreted(t, r.Func), in, outputs)
}

func (s sketch) execute(t testing.TB, r *Result, kernel engine.Kernel, in []uint64, outputs int) outcome {
	t.Helper()
	input, _ := binary.Append(nil, binary.LittleEndian, in)
	buffers := [][]byte{input, make([]byte, 8*outputs)}
	var addressed [][]byte
	for _, bytes := range s.addressed {
		addressed = append(addressed, slices.Clone(bytes))
	}
	o := outcome{Result: r, out: make([]uint64, outputs), memory: r.NewMemory(addressed)}
	for _, b := range r.Bindings {
		o.memory[b.Region] = buffers[b.Binding]
	}
	r.Measure(o.memory)
	var err error
	if o.faults, err = kernel.Run(context.Background(), &engine.Job{Groups: [3]uint32{1, 1, 1}, Memory: o.memory, Threads: 1}); err != nil {
		t.Fatal(err)
	}
	if _, err := binary.Decode(buffers[1], binary.LittleEndian, o.out); err != nil {
		t.Fatal(err)
	}
	return o
}

// run returns the sketch's outputs, which neither checking nor the JIT may change.
func (s sketch) run(t testing.TB, in []uint64, outputs int) []uint64 {
	t.Helper()
	plain, checked := s.dispatch(t, false, in, outputs).out, s.dispatch(t, true, in, outputs).out
	if !slices.Equal(plain, checked) {
		t.Fatalf("checking changed the outputs from %#x to %#x", plain, checked)
	}
	if jit.Best() != jit.None {
		r := s.lower(t, false)
		if fast := s.execute(t, r, compiled(t, r.Func), in, outputs).out; !slices.Equal(plain, fast) {
			t.Errorf("%s\nthe interpreter gives %#x, and the JIT %#x", s.body, plain, fast)
		}
	}
	return plain
}

func (s sketch) expect(t testing.TB, in, want []uint64) {
	t.Helper()
	if got := s.run(t, in, len(want)); !slices.Equal(got, want) {
		t.Errorf("got %#x, want %#x", got, want)
	}
}

// read returns the lines that give %name, of a scalar type such as "f16", the bits of a word of %in.
func read(name, typ, at string) string {
	text := fmt.Sprintf("%%%[1]s_at = OpAccessChain %%p_word %%in %%c0 %[2]s\n%%%[1]s_word = OpLoad %%u64 %%%[1]s_at\n", name, at)
	convert := "OpUConvert"
	if typ[1:] == "64" {
		convert = "OpCopyObject"
	}
	return text + fmt.Sprintf("%%%[1]s_bits = %[2]s %%u%[3]s %%%[1]s_word\n%%%[1]s = OpBitcast %%%[4]s %%%[1]s_bits\n", name, convert, typ[1:], typ)
}

// write returns the lines that put the bits of the scalar %name in a word of %out.
func write(name, typ, at string) string {
	text, convert := fmt.Sprintf("%%%[1]s_raw = OpBitcast %%u%[2]s %%%[1]s\n", name, typ[1:]), "OpUConvert"
	if typ == "bool" {
		text = fmt.Sprintf("%%%[1]s_raw = OpSelect %%u32 %%%[1]s %%c1 %%c0\n", name)
	} else if typ[1:] == "64" {
		convert = "OpCopyObject"
	}
	return text + fmt.Sprintf("%%%[1]s_wide = %[2]s %%u64 %%%[1]s_raw\n%%%[1]s_to = OpAccessChain %%p_word %%out %%c0 %[3]s\nOpStore %%%[1]s_to %%%[1]s_wide\n", name, convert, at)
}

// eachLane returns a sketch whose invocations read %x, %y and %z from three
// words each, run code, and write %r.
func eachLane(n int, from, to, code string) sketch {
	return sketch{size: n, body: "%i0 = OpIMul %u32 %i %c3\n%i1 = OpIAdd %u32 %i0 %c1\n%i2 = OpIAdd %u32 %i0 %c2\n" +
		read("x", from, "%i0") + read("y", from, "%i1") + read("z", from, "%i2") + code + "\n" + write("r", to, "%i")}
}

// countOps returns how often op appears in f.
func countOps(f *ir.Func, op ir.Op) (n int) {
	ir.Walk(f.Body, func(in *ir.Instr) {
		if in.Op == op {
			n++
		}
	})
	return n
}
