package ir

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// The words of the text form, by value or by bit.
var (
	typeNames    = [...]string{"void", "bool", "b32", "b64"}
	spaceNames   = [...]string{"buffer", "workgroup", "private"}
	scopeNames   = [...]string{"invocation", "subgroup", "workgroup", "device"}
	builtinNames = [NumBuiltins]string{
		"local.index", "local.x", "local.y", "local.z",
		"group.x", "group.y", "group.z", "groups.x", "groups.y", "groups.z",
	}
	flagNames      = [...]string{"atomic", "volatile", "coherent", "nonprivate", "invariant", "inbounds", "relaxedifunequal", "kept", "shadow", "discardable", "clustered"}
	semanticsNames = [...]string{"acquire", "release", "available", "visible"}
	classNames     = [...]string{"buffer", "workgroup", "image"}
)

func (t Type) String() string    { return typeNames[t] }
func (s Space) String() string   { return spaceNames[s] }
func (s Scope) String() string   { return scopeNames[s] }
func (b Builtin) String() string { return builtinNames[b] }

// String returns the text form that Parse reads. Values are numbered in the
// order of their definitions, so that equal programs have equal text.
func (f *Func) String() string {
	p := printer{f: f, numbers: map[Value]int{}}
	return p.function()
}

// Listing returns the text form with each Value's own number, and source lines in comments.
func (f *Func) Listing() string {
	p := printer{f: f}
	return p.function()
}

// Format returns the line of the Listing that shows in, without its bodies.
func (f *Func) Format(in *Instr) string {
	p := printer{f: f}
	p.number()
	p.instruction(in)
	return p.out.String()
}

type printer struct {
	f       *Func
	out     strings.Builder
	numbers map[Value]int // nil in a listing
	labels  map[*Instr]int
	line    int // of the source, last shown
}

func (p *printer) printf(format string, args ...any) { fmt.Fprintf(&p.out, format, args...) }

func (p *printer) number() {
	p.labels = map[*Instr]int{}
	Walk(p.f.Body, func(in *Instr) {
		if in.Op.IsConstruct() {
			p.labels[in] = len(p.labels) + 1
		}
		if p.numbers == nil {
			return
		}
		for _, defined := range [][]Value{in.Results, in.Params} {
			for _, v := range defined {
				p.numbers[v] = len(p.numbers) + 1
			}
		}
	})
}

func (p *printer) function() string {
	f := p.f
	p.number()
	p.printf("func %q size %d, %d, %d subgroup %d", f.Name, f.Size[0], f.Size[1], f.Size[2], f.SubgroupSize)
	if f.Groups != [3]uint32{} {
		p.printf(" groups %d, %d, %d", f.Groups[0], f.Groups[1], f.Groups[2])
	}
	if f.Robust {
		p.printf(" robust")
	}
	p.printf("\n")
	for i, r := range f.Regions[1:] {
		p.printf("region %d %q %s", i+1, r.Name, r.Space)
		if r.Size != 0 {
			p.printf(" size=%d", r.Size)
		}
		if len(r.Data) != 0 {
			p.printf(" data=%x", r.Data)
		}
		p.printf("\n")
	}
	for i, t := range f.Vars {
		p.printf("var %d %s\n", i, t)
	}
	for i, c := range f.Checks {
		p.printf("fault %d %s %q\n", i, c.Kind, c.Message)
	}
	p.body(f.Body, nil, 0)
	return p.out.String()
}

// implied reports whether in is a terminator that the text leaves out.
func implied(in, owner *Instr) bool {
	return in.Op == OpExit && in.Target == owner && owner != nil && owner.Op != OpLoop && len(in.Args) == 0
}

func (p *printer) body(body []*Instr, owner *Instr, depth int) {
	// Capping the indentation keeps the text linear in the program.
	indent := strings.Repeat("  ", min(depth, 40))
	for _, in := range body {
		if implied(in, owner) {
			continue
		}
		p.out.WriteString(indent)
		p.instruction(in)
		if !in.Op.IsConstruct() {
			p.endLine(in)
			continue
		}
		p.printf(" {")
		p.endLine(in)
		p.body(in.Body, in, depth+1)
		if len(in.Else) > 1 || len(in.Else) == 1 && !implied(in.Else[0], in) {
			p.printf("%s} else {\n", indent)
			p.body(in.Else, in, depth+1)
		}
		p.printf("%s}\n", indent)
	}
}

func (p *printer) endLine(in *Instr) {
	if p.numbers == nil && int(in.Site) < len(p.f.Sites) {
		if line := p.f.Sites[in.Site].Position.Line; line != 0 && line != p.line {
			p.printf("  ; line %d", line)
			p.line = line
		}
	}
	p.printf("\n")
}

func (p *printer) instruction(in *Instr) {
	for i, v := range in.Results {
		if i > 0 {
			p.printf(", ")
		}
		p.definition(v)
	}
	if len(in.Results) > 0 {
		p.printf(" = ")
	}
	p.printf("%s", in.Op)
	p.immediate(in)
	for i, v := range in.Args {
		if i > 0 {
			p.printf(",")
		}
		p.printf(" ")
		if i < len(in.Params) {
			p.definition(in.Params[i])
			p.printf(" = ")
		}
		p.operand(v, in.Op.IsFloat() || in.Op >= OpFEq && in.Op <= OpFLe)
	}
	if in.Access != nil {
		p.access(in)
	}
}

func (p *printer) immediate(in *Instr) {
	switch in.Op {
	case OpIf, OpBlock, OpLoop:
		p.printf(" L%d", p.labels[in])
	case OpExit, OpRepeat:
		p.printf(" L%d", p.labels[in.Target])
	case OpTaint, OpCheck, OpReset, OpGet, OpSet:
		p.printf(" #%d", in.Imm)
	case OpReduce, OpScan, OpScanExclusive:
		p.printf(" %s #%d", in.Reduction().Op, in.Reduction().Cluster)
	case OpTranspose, OpMatMul:
		p.matrix(in)
	case OpAtomic:
		p.printf(" %s", atomicName(Op(in.Imm)))
	}
}

func atomicName(kind Op) string {
	switch kind {
	case Exchange:
		return "exchange"
	case CompareExchange:
		return "compareexchange"
	}
	return kind.String()
}

func (p *printer) name(v Value) {
	if p.numbers == nil {
		p.printf("v%d", v)
	} else {
		p.printf("v%d", p.numbers[v])
	}
}

func (p *printer) definition(v Value) {
	p.name(v)
	if p.f.exists(v) && p.f.Type(v) != B32 {
		p.printf(":%s", p.f.Type(v))
	}
}

func (f *Func) exists(v Value) bool { return v > 0 && int(v) < len(f.values) && f.Def(v) != nil }

func (p *printer) operand(v Value, float bool) {
	if !p.f.exists(v) {
		p.name(v)
		return
	}
	switch def := p.f.Def(v); def.Op {
	case OpConst:
		p.out.WriteString(formatConstant(p.f.Type(v), def.Imm, float))
	case OpBuiltin:
		p.printf("%s", Builtin(def.Imm))
	case OpUndef:
		p.printf("undef#%d:%s", def.Imm, p.f.Type(v))
	default:
		p.name(v)
	}
}

// formatConstant gives a B64 the suffix L, and floats, which are only a way to write bits, f or d.
func formatConstant(t Type, bits uint64, float bool) string {
	if t == Bool {
		return strconv.FormatBool(bits != 0)
	}
	if x := toFloat(t, bits); float && !math.IsNaN(x) && !math.IsInf(x, 0) {
		if t == B32 {
			return strconv.FormatFloat(x, 'g', -1, 32) + "f"
		}
		return strconv.FormatFloat(x, 'g', -1, 64) + "d"
	}
	text := "0x" + strconv.FormatUint(bits, 16)
	if n := signed(t, bits); n > -1<<16 && n < 1<<16 {
		text = strconv.FormatInt(n, 10)
	}
	if t == B64 {
		text += "L"
	}
	return text
}

func (p *printer) access(in *Instr) {
	a := in.Access
	if in.Op.IsAccess() {
		p.printf(" %s", a.Space)
		if a.Size != 4 {
			p.printf(" size=%d", a.Size)
		}
	}
	if a.Stride != 0 {
		p.printf(" stride=%d", a.Stride)
	}
	if a.Disp != 0 {
		p.printf(" disp=%d", a.Disp)
	}
	if a.Scope != ScopeInvocation {
		p.printf(" scope=%s", a.Scope)
	}
	p.set("flags", flagNames[:], uint16(a.Flags))
	p.set("semantics", semanticsNames[:], uint16(a.Semantics))
	p.set("orders", classNames[:], uint16(a.Classes))
	p.set("class", classNames[:], uint16(a.Class))
}

func (p *printer) set(key string, names []string, bits uint16) {
	separator := " " + key + "="
	for i, name := range names {
		if bits>>i&1 != 0 {
			p.printf("%s%s", separator, name)
			separator = "|"
		}
	}
}
