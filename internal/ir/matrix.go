package ir

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A subgroup holds a matrix as a fragment: a list of B32 values. The elements are
// numbered down each column in turn, and element e is lane e%n of value e/n, where n
// is the subgroup size. Lanes past the last element are ignored in an operand, and
// zero in a result. Unless the whole subgroup is active, results are arbitrary.

// Shape is the size of a matrix.
type Shape struct{ Rows, Columns int }

// Elements returns how many the matrix has.
func (s Shape) Elements() int { return s.Rows * s.Columns }

// Transposed returns the shape of the transpose.
func (s Shape) Transposed() Shape { return Shape{s.Columns, s.Rows} }

// Values returns the length of the matrix's fragment.
func (s Shape) Values(subgroupSize uint32) int {
	return (s.Elements() + int(subgroupSize) - 1) / int(subgroupSize)
}

// Imm encodes the shape of an OpTranspose's operand.
func (s Shape) Imm() uint64 { return uint64(s.Rows) | uint64(s.Columns)<<16 }

// Shape decodes the Imm of an OpTranspose.
func (in *Instr) Shape() Shape { return Shape{int(uint16(in.Imm)), int(uint16(in.Imm >> 16))} }

// Format says what number is in the low bits of a factor's element.
type Format uint8

// The formats.
const (
	Float32 Format = iota
	Float16
	BFloat16
	Int32
	Int8
	Uint8
)

var formatNames = [...]string{"f32", "f16", "bf16", "i32", "i8", "u8"}

// IsFloat reports whether a product in this format is summed in float32, and not in a wrapping integer.
func (f Format) IsFloat() bool { return f < Int32 }

// Widen returns an element as a float32 or a 32-bit integer, exactly.
func (f Format) Widen(x uint32) uint32 {
	switch f {
	case Float16:
		return uint32(Eval(OpFromHalf, B32, B32, uint64(x), 0, 0))
	case BFloat16:
		return x << 16
	case Int8:
		return uint32(int8(x))
	case Uint8:
		return uint32(uint8(x))
	}
	return x
}

// Factor describes the operand A or B of an OpMatMul.
type Factor struct {
	Format     Format
	Transposed bool // the fragment holds its transpose
}

// Product is the Imm of an OpMatMul, of an M×K matrix by a K×N one.
type Product struct {
	M, N, K int
	Factors [2]Factor
}

// Imm encodes p.
func (p Product) Imm() uint64 {
	imm := Shape{p.M, p.N}.Imm() | uint64(p.K)<<32
	for i, f := range p.Factors {
		if imm |= uint64(f.Format) << (49 + 8*i); f.Transposed {
			imm |= 1 << (48 + 8*i)
		}
	}
	return imm
}

// Product decodes the Imm of an OpMatMul.
func (in *Instr) Product() Product {
	factor := func(bits uint8) Factor { return Factor{Format(bits >> 1), bits&1 != 0} }
	s := in.Shape()
	return Product{s.Rows, s.Columns, int(uint16(in.Imm >> 32)), [2]Factor{factor(uint8(in.Imm >> 48)), factor(uint8(in.Imm >> 56))}}
}

// Shapes returns those of the three operands, as their fragments hold them.
func (p Product) Shapes() [3]Shape {
	shapes := [3]Shape{{p.M, p.K}, {p.K, p.N}, {p.M, p.N}}
	for i, f := range p.Factors {
		if f.Transposed {
			shapes[i] = shapes[i].Transposed()
		}
	}
	return shapes
}

// Operands returns the fragments of A, B and C, which are parts of an OpMatMul's Args.
func (f *Func) Operands(in *Instr) (fragments [3][]Value) {
	rest := in.Args
	for i, s := range in.Product().Shapes() {
		n := s.Values(f.SubgroupSize)
		fragments[i], rest = rest[:n], rest[n:]
	}
	return fragments
}

// Transpose returns the fragment of the transpose of a matrix of shape s.
func (b *Builder) Transpose(s Shape, fragment []Value) []Value {
	return b.fragment(b.Emit(OpTranspose, s.Imm(), fragment...), len(fragment))
}

// MatMul returns the fragment of x×y + z.
func (b *Builder) MatMul(p Product, x, y, z []Value) []Value {
	return b.fragment(b.Emit(OpMatMul, p.Imm(), slices.Concat(x, y, z)...), len(z))
}

func (b *Builder) fragment(in *Instr, n int) []Value {
	in.Results = make([]Value, 0, n)
	for range n {
		b.AddResult(in, B32)
	}
	return in.Results
}

// TransposeElements sets to to the elements of the transpose of from, whose shape is s.
func TransposeElements[T any](to, from []T, s Shape) {
	for j := range s.Columns {
		for i, x := range from[j*s.Rows:][:s.Rows] {
			to[i*s.Columns+j] = x
		}
	}
}

func (v *verifier) matrix(in *Instr) error {
	shapes := []Shape{in.Shape()}
	if p := in.Product(); in.Op == OpMatMul {
		a, b := p.Factors[0].Format, p.Factors[1].Format
		if max(a, b) > Uint8 || a.IsFloat() != b.IsFloat() {
			return errors.New("bad formats")
		}
		shapes = new(p.Shapes())[:]
	}
	args, results := 0, 0
	for _, s := range shapes {
		if results = s.Values(v.f.SubgroupSize); results == 0 {
			return errors.New("empty matrix")
		}
		args += results
	}
	return require(len(in.Args) == args && len(in.Results) == results, "fragments do not fit their shapes")
}

// transposedSuffix marks a Factor that is Transposed in the text form.
const transposedSuffix = ".t"

func (p *printer) matrix(in *Instr) {
	if p.printf(" %dx%d", in.Shape().Rows, in.Shape().Columns); in.Op == OpTranspose {
		return
	}
	p.printf("x%d", in.Product().K)
	for _, f := range in.Product().Factors {
		if p.printf(" %s", formatNames[int(f.Format)%len(formatNames)]); f.Transposed {
			p.printf(transposedSuffix)
		}
	}
}

func (p *parser) matrix(op Op) (imm uint64) {
	var m, n, k uint16
	word := p.next()
	if op == OpTranspose {
		must[int](p, word)(fmt.Sscanf(word, "%dx%d", &m, &n))
		return Shape{int(m), int(n)}.Imm()
	}
	must[int](p, word)(fmt.Sscanf(word, "%dx%dx%d", &m, &n, &k))
	product := Product{M: int(m), N: int(n), K: int(k)}
	for i := range product.Factors {
		name, transposed := strings.CutSuffix(p.next(), transposedSuffix)
		product.Factors[i] = Factor{Format(p.oneOf(name, formatNames[:])), transposed}
	}
	return product.Imm()
}
