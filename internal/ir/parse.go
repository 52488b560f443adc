package ir

import (
	"encoding/hex"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/base/diag"
)

// maxParseDepth bounds the nesting that Parse accepts, as everything that walks a Func recurses.
const maxParseDepth = 1000

// Parse reads the text form that Func.String writes, and verifies it. Values
// may have any names that begin with v, and constructs any that begin with L.
// Each instruction gets a site of its own, at its line.
func Parse(name, text string) (*Func, error) {
	// A word is a string, a comment, a brace, or a run of anything but spaces, commas and equals signs.
	word := regexp.MustCompile(`"(?:[^"\\]|\\.)*"|;.*|[{}]|[^\s,={};]+=?|=`)
	p := parser{values: map[string]Value{}, labels: map[string]*Instr{}}
	for i, line := range strings.Split(text, "\n") {
		p.at = diag.Position{File: name, Line: i + 1}
		p.words = slices.DeleteFunc(word.FindAllString(line, -1), func(w string) bool { return w[0] == ';' })
		if len(p.words) > 0 {
			p.line()
		}
		if p.err != nil {
			return nil, p.err
		}
	}
	if p.b == nil || len(p.open) > 0 {
		return nil, diag.Errorf(diag.Invalid, p.at, "unexpected end of text")
	}
	p.b.F.Body = p.b.Body
	if err := Verify(p.b.F); err != nil {
		return nil, diag.Errorf(diag.Invalid, diag.Position{File: name}, "%v", err)
	}
	return p.b.F, nil
}

// A parser keeps its first error, and has no more words after it.
type parser struct {
	b      *Builder
	at     diag.Position
	words  []string // the rest of the line
	err    error
	values map[string]Value
	labels map[string]*Instr
	open   []openBody
}

type openBody struct {
	owner *Instr
	outer []*Instr
}

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = diag.Errorf(diag.Invalid, p.at, format, args...)
	}
	p.words = nil
}

func (p *parser) peek() string {
	if len(p.words) == 0 {
		return ""
	}
	return p.words[0]
}

func (p *parser) next() string {
	word := p.peek()
	if word == "" {
		p.fail("unexpected end of line")
	} else {
		p.words = p.words[1:]
	}
	return word
}

func (p *parser) accept(word string) bool {
	if p.peek() != word {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(word string) {
	if !p.accept(word) {
		p.fail("expected %q, not %q", word, p.peek())
	}
}

// must returns a function that passes on the result of a conversion of word, or records its failure.
func must[T any](p *parser, word string) func(T, error) T {
	return func(x T, err error) T {
		if err != nil {
			p.fail("cannot read %q", word)
		}
		return x
	}
}

func (p *parser) number(word string) uint32 {
	return uint32(must[uint64](p, word)(strconv.ParseUint(strings.TrimPrefix(word, "#"), 0, 32)))
}

func (p *parser) quoted() string {
	word := p.next()
	return must[string](p, word)(strconv.Unquote(word))
}

func (p *parser) oneOf(word string, names []string) uint8 {
	i := slices.Index(names, word)
	if i < 0 {
		p.fail("expected one of %s, not %q", strings.Join(names, ", "), word)
	}
	return uint8(max(i, 0))
}

func (p *parser) typ(word string) Type { return Bool + Type(p.oneOf(word, typeNames[Bool:])) }

func (p *parser) set(names []string) (bits uint16) {
	for word := range strings.SplitSeq(p.next(), "|") {
		bits |= 1 << p.oneOf(word, names)
	}
	return bits
}

func (p *parser) op(word string) Op {
	for op := OpAdd; op < NumOps; op++ {
		if op.String() == word {
			return op
		}
	}
	p.fail("unknown operation %q", word)
	return OpAdd
}

func (p *parser) line() {
	switch {
	case p.b == nil:
		p.header()
	case p.accept("region"):
		p.region()
	case p.accept("var"):
		p.expect(fmt.Sprint(len(p.b.F.Vars)))
		p.b.F.NewVar(p.typ(p.next()))
	case p.accept("fault"):
		p.expect(fmt.Sprint(len(p.b.F.Checks)))
		p.b.F.AddCheck(Check{Kind: diag.Kind(p.next()), Message: p.quoted()})
	case p.accept("}"):
		p.closeBody()
	default:
		p.instruction()
	}
	if len(p.words) > 0 {
		p.fail("unexpected %q", p.peek())
	}
}

func (p *parser) header() {
	p.expect("func")
	name := p.quoted()
	p.expect("size")
	size := p.extent()
	p.expect("subgroup")
	p.b = NewBuilder(NewFunc(name, size, p.number(p.next())))
	if p.accept("groups") {
		p.b.F.Groups = p.extent()
	}
	p.b.F.Robust = p.accept("robust")
}

func (p *parser) extent() [3]uint32 {
	return [3]uint32{p.number(p.next()), p.number(p.next()), p.number(p.next())}
}

func (p *parser) region() {
	p.expect(fmt.Sprint(len(p.b.F.Regions)))
	r := Region{Name: p.quoted(), Space: Space(p.oneOf(p.next(), spaceNames[:]))}
	if p.accept("size=") {
		r.Size = p.number(p.next())
	}
	if p.accept("data=") {
		word := p.next()
		r.Data = must[[]byte](p, word)(hex.DecodeString(word))
	}
	p.b.F.AddRegion(r)
}

func (p *parser) closeBody() {
	if len(p.open) == 0 {
		p.fail("no body is open")
		return
	}
	top := p.open[len(p.open)-1]
	in := top.owner
	if in.Op != OpLoop && !p.b.Terminated() {
		p.b.Exit(in)
	}
	body := p.b.Body
	p.b.Body = nil
	if in.Body != nil {
		in.Else = body
	} else if in.Body = body; in.Op == OpIf {
		if p.accept("else") {
			p.expect("{")
			return
		}
		in.Else = p.b.Nested(func() { p.b.Exit(in) })
	}
	p.b.Body, p.open = top.outer, p.open[:len(p.open)-1]
}

func (p *parser) define(word string, def *Instr) Value {
	name, typeName, typed := strings.Cut(word, ":")
	t := B32
	if typed {
		t = p.typ(typeName)
	}
	if _, taken := p.values[name]; taken || !strings.HasPrefix(name, "v") {
		p.fail("%q is not a new name for a value", name)
	}
	p.values[name] = p.b.F.NewValue(t, def)
	return p.values[name]
}

func (p *parser) instruction() {
	p.b.Site = p.b.F.AddSite(Site{Position: p.at})
	in := p.b.Emit(0, 0)
	if strings.HasPrefix(p.peek(), "v") {
		for p.err == nil && !p.accept("=") {
			in.Results = append(in.Results, p.define(p.next(), in))
		}
	}
	in.setOp(p.op(p.next()))
	p.immediate(in)
	for len(p.words) > 0 && p.peek() != "{" && !strings.HasSuffix(p.peek(), "=") && !slices.Contains(spaceNames[:], p.peek()) {
		if in.Op == OpLoop {
			in.Params = append(in.Params, p.define(p.next(), in))
			p.expect("=")
		}
		in.Args = append(in.Args, p.operand(p.next()))
	}
	switch {
	case in.Op.IsAccess(), in.Op == OpFence, in.Op == OpBarrier, in.Op == OpSubgroupBarrier:
		p.access(in)
	case in.Op.IsConstruct():
		p.expect("{")
		p.open, p.b.Body = append(p.open, openBody{in, p.b.Body}), nil
		if len(p.open) > maxParseDepth {
			p.fail("constructs nest more than %d deep", maxParseDepth)
		}
	}
}

func (p *parser) immediate(in *Instr) {
	switch in.Op {
	case OpIf, OpBlock, OpLoop:
		p.labels[p.next()] = in
	case OpExit, OpRepeat:
		label := p.next()
		if in.Target = p.labels[label]; in.Target == nil {
			p.fail("unknown label %q", label)
		}
	case OpTaint, OpCheck, OpReset, OpGet, OpSet:
		in.Imm = uint64(p.number(p.next()))
	case OpReduce, OpScan, OpScanExclusive:
		in.Imm = Reduction{p.op(p.next()), p.number(p.next())}.Imm()
	case OpTranspose, OpMatMul:
		in.Imm = p.matrix(in.Op)
	case OpAtomic:
		switch {
		case p.accept(atomicName(Exchange)):
			in.Imm = uint64(Exchange)
		case p.accept(atomicName(CompareExchange)):
			in.Imm = uint64(CompareExchange)
		default:
			in.Imm = uint64(p.op(p.next()))
		}
	}
}

func (p *parser) operand(word string) Value {
	if v, ok := p.values[word]; ok {
		return v
	}
	if b := slices.Index(builtinNames[:], word); b >= 0 {
		return p.b.F.Builtin(Builtin(b))
	}
	if rest, ok := strings.CutPrefix(word, "undef"); ok {
		check, typeName, _ := strings.Cut(rest, ":")
		return p.b.F.Undef(p.typ(typeName), p.b.Site, uint64(p.number(check)))
	}
	return p.constant(word)
}

func (p *parser) constant(word string) Value {
	decimal := !strings.HasPrefix(word, "0x")
	if word == "true" || word == "false" {
		return p.b.Bool(word == "true")
	}
	if digits, ok := strings.CutSuffix(word, "f"); ok && decimal {
		return p.b.F32(float32(must[float64](p, word)(strconv.ParseFloat(digits, 32))))
	}
	if digits, ok := strings.CutSuffix(word, "d"); ok && decimal {
		return p.b.F64(must[float64](p, word)(strconv.ParseFloat(digits, 64)))
	}
	digits, wide := strings.CutSuffix(word, "L")
	digits, negative := strings.CutPrefix(digits, "-")
	n := must[uint64](p, word)(strconv.ParseUint(digits, 0, 64))
	if !wide && n > math.MaxUint32 {
		p.fail("%s does not fit in 32 bits", word)
	}
	if negative {
		n = -n
	}
	if wide {
		return p.b.U64(n)
	}
	return p.b.U32(uint32(n))
}

func (p *parser) access(in *Instr) {
	a := &Access{}
	in.Access = a
	if in.Op.IsAccess() {
		a.Space, a.Size = Space(p.oneOf(p.next(), spaceNames[:])), 4
	}
	for len(p.words) > 0 {
		switch key := p.next(); key {
		case "size=":
			a.Size = uint8(min(p.number(p.next()), math.MaxUint8))
		case "stride=":
			a.Stride = p.number(p.next())
		case "disp=":
			a.Disp = p.number(p.next())
		case "scope=":
			a.Scope = Scope(p.oneOf(p.next(), scopeNames[:]))
		case "flags=":
			a.Flags = Flags(p.set(flagNames[:]))
		case "semantics=":
			a.Semantics = Semantics(p.set(semanticsNames[:]))
		case "orders=":
			a.Classes = Classes(p.set(classNames[:]))
		case "class=":
			a.Class = Classes(p.set(classNames[:]))
		default:
			p.fail("unknown attribute %q", key)
		}
	}
}
