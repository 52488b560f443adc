package lower

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// DebugPrintf appends records to the region Result.Printf, so engines need know
// nothing of it. The region starts with two 64-bit counts: of the bytes that
// were asked for, and of the records that did not fit. A record is words: one
// more than the index of its format, the workgroup, the local index, and two
// for each scalar argument.
const (
	printfHeader = 16
	recordHeader = 5
)

// format is one inlined DebugPrintf.
type format struct {
	text      string
	site      ir.SiteID
	arguments []*typ
	words     int // of a record
}

// Print is the text of one DebugPrintf that an invocation ran.
type Print struct {
	Group      [3]uint32
	Invocation uint32 // local index
	Site       ir.SiteID
	Text       string // as the shader gave it, control characters included
}

func (l *lowerer) printf(in *spirv.Instruction) {
	b, r := l.b, l.result
	if r.Printf == 0 {
		r.Printf = l.addRegion(ir.Region{Name: "printf"}, nil)
	}
	f := format{text: l.ix.StringValue(in.ID(2)), site: b.Site}
	words := []ir.Value{
		b.U32(uint32(len(r.formats) + 1)),
		l.f.Builtin(ir.GroupX), l.f.Builtin(ir.GroupY), l.f.Builtin(ir.GroupZ), l.builtinWord(spirv.BuiltInLocalInvocationIndex, 0),
	}
	for i := 3; i < len(in.Operands); i++ {
		t := l.typeOf(l.ix.TypeOf(in.ID(i)))
		if k := t.Scalar().Kind; k != types.Bool && k != types.Int && k != types.Float && !t.IsAddress() {
			l.refuse("a DebugPrintf argument that is not a scalar or a vector")
		}
		for _, x := range l.partsOf(l.operand(in, i)) {
			words = l.appendElements(words, []ir.Value{l.printable(t.Scalar(), x)}, true)
		}
		f.arguments = append(f.arguments, t)
	}
	f.words = len(words)
	r.formats = append(r.formats, f)
	l.appendRecord(words)
}

// printable returns a scalar as a float64 or a 64-bit integer.
func (l *lowerer) printable(t *typ, x ir.Value) ir.Value {
	switch t.Kind {
	case types.Bool:
		x = l.boolBit(x)
	case types.Float:
		if x = l.widen(t, x); t.Width < 64 {
			return l.b.Op(ir.OpFWiden, x)
		}
	}
	return l.resize(x, ir.B64, false)
}

func (l *lowerer) appendRecord(words []ir.Value) {
	b, size := l.b, uint64(4*len(words))
	at := ir.Address{Region: b.U32(uint32(l.result.Printf)), Index: b.U32(0), Offset: b.U32(0)}
	counter := ir.Access{Size: 8, Scope: ir.ScopeDevice}
	start := b.Atomic(ir.OpAdd, counter, at, b.U64(size))
	b.If(l.with(ir.OpULe, start, limits.PrintfBytes-printfHeader-size), func() {
		at, disp := at, uint32(printfHeader)
		at.Offset = b.Op(ir.OpLow, start)
		for chunk := range slices.Chunk(words, 4) {
			b.Store(ir.Access{Size: 4, Disp: disp}, at, chunk...)
			disp += 16
		}
	}, func() {
		counter.Disp = 8
		b.Atomic(ir.OpAdd, counter, at, b.U64(1))
	})
	l.spend(len(words))
}

// Prints returns what a dispatch printed: by workgroup, then by invocation, then
// in program order. Dropped counts those for which there was no room.
func (r *Result) Prints(memory [][]byte) (prints []Print, dropped int) {
	if r.Printf == 0 {
		return nil, 0
	}
	records := memory[r.Printf][printfHeader:]
	word := func(i int) uint32 { return binary.LittleEndian.Uint32(records[4*i:]) }
	for len(records) >= 4*recordHeader && word(0) != 0 {
		f := &r.formats[word(0)-1]
		text := f.expand(records[4*recordHeader : 4*f.words])
		prints = append(prints, Print{[3]uint32{word(1), word(2), word(3)}, word(4), f.site, text})
		records = records[4*f.words:]
	}
	slices.SortStableFunc(prints, func(a, b Print) int {
		return cmp.Or(cmp.Compare(a.Group[2], b.Group[2]), cmp.Compare(a.Group[1], b.Group[1]),
			cmp.Compare(a.Group[0], b.Group[0]), cmp.Compare(a.Invocation, b.Invocation))
	})
	return prints, int(binary.LittleEndian.Uint64(memory[r.Printf][8:]))
}

// ClearPrints readies memory for another dispatch.
func (r *Result) ClearPrints(memory [][]byte) {
	if records := memory[r.Printf]; r.Printf != 0 {
		clear(records[:min(printfHeader+binary.LittleEndian.Uint64(records), uint64(len(records)))])
	}
}

// expand follows C's printf, with the vectors ("%v3f") and 64-bit integers
// ("%lu") of GL_EXT_debug_printf. Each argument's own type decides its width and
// components. A directive that is unknown or has no argument is left as it is.
func (f *format) expand(scalars []byte) string {
	var out strings.Builder
	for text, arguments := f.text, f.arguments; ; {
		before, rest, found := strings.Cut(text, "%")
		if out.WriteString(before); !found {
			return out.String()
		}
		d, after, ok := cutDirective(rest)
		if !ok || len(arguments) == 0 {
			out.WriteByte('%')
			text = strings.TrimPrefix(rest, "%")
			continue
		}
		for i := range arguments[0].Scalars {
			if i > 0 {
				out.WriteString(", ")
			}
			out.WriteString(d.format(arguments[0].Scalar(), binary.LittleEndian.Uint64(scalars)))
			scalars = scalars[8:]
		}
		text, arguments = after, arguments[1:]
	}
}

type directive struct {
	options string // flags, width and precision
	verb    byte
}

func cutDirective(s string) (d directive, rest string, ok bool) {
	const longestNumber = 3
	numbers := strings.TrimLeft(s, "-+ #0")
	rest = strings.TrimLeft(numbers, "0123456789.")
	width, precision, _ := strings.Cut(numbers[:len(numbers)-len(rest)], ".")
	d.options = s[:len(s)-len(rest)]
	rest = strings.TrimLeft(rest, "v234lh")
	if rest == "" || !strings.Contains("diuoxXpaAeEfFgG", rest[:1]) ||
		len(width) > longestNumber || len(precision) > longestNumber || strings.Contains(precision, ".") {
		return d, s, false
	}
	if d.verb = rest[0]; strings.HasPrefix(rest, "ul") { // the extension's spelling of "lu"
		rest = rest[1:]
	}
	return d, rest[1:], true
}

func (d directive) format(t *typ, bits uint64) string {
	spec := "%" + d.options
	spare := 64 - max(t.Width, 8)
	signed := int64(bits<<spare) >> spare
	x := float64(bits)
	if t.Kind == types.Float {
		x = math.Float64frombits(bits)
		signed = int64(ir.Eval(ir.OpFToS, ir.B64, ir.B64, bits, 0, 0))
		bits = uint64(signed)
	} else if t.Signed {
		x = float64(signed)
	}
	switch d.verb {
	case 'd', 'i':
		return fmt.Sprintf(spec+"d", signed)
	case 'u':
		return fmt.Sprintf(spec+"d", bits)
	case 'o', 'x', 'X':
		return fmt.Sprintf(spec+string(d.verb), bits)
	case 'p':
		return fmt.Sprintf("%#x", bits)
	case 'a', 'A':
		return fmt.Sprintf(spec+string(d.verb+'x'-'a'), x)
	case 'g', 'G':
		if !strings.Contains(spec, ".") {
			spec += ".6"
		}
	}
	return fmt.Sprintf(spec+string(d.verb), x)
}
