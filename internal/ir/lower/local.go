package lower

import (
	"encoding/binary"
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// locals is the memory of one invocation: Function and Private variables,
// inputs, phis and copies of big values.
//
// A variable's latest value is remembered for as long as no other path can have
// changed it. That keeps the IR of unoptimised modules small, and lets fuse see
// a product that was stored and loaded again.
type locals struct {
	usage *usage
	clock *pointer // see readClock

	known    []knownValue // by ir.Var
	trail    []ir.Var     // whose values were remembered, in order
	loopMark int          // the trail's length when the innermost loop began
	loops    int          // that enclose the current instruction

	regions      map[int]*pointer // by place, or by its complement for a second one
	privateBytes uint64
	tableBytes   uint64
}

type knownValue struct {
	value ir.Value
	mark  int // its index in the trail
}

func (l *lowerer) remember(v ir.Var, x ir.Value) {
	if int(v) >= len(l.known) {
		l.known = append(l.known, make([]knownValue, len(l.f.Vars)-len(l.known))...)
	}
	l.known[v] = knownValue{x, len(l.trail)}
	l.trail = append(l.trail, v)
}

// forget drops what was remembered since the trail had length mark. It is called where paths meet.
func (l *lowerer) forget(mark int) {
	for _, v := range l.trail[mark:] {
		l.known[v] = knownValue{}
	}
	l.trail = l.trail[:mark]
}

func (l *lowerer) get(v ir.Var) ir.Value {
	if int(v) < len(l.known) && l.known[v].value != 0 && l.known[v].mark >= l.loopMark {
		return l.known[v].value
	}
	x := l.b.Get(v)
	l.remember(v, x)
	return x
}

func (l *lowerer) set(v ir.Var, x ir.Value) {
	l.b.Set(v, x)
	l.remember(v, x)
	l.effects++
}

// variables returns a pointer to fresh IR variables.
func (l *lowerer) variables(t *typ) *pointer {
	p := &pointer{shape: l.shapeOf(t, types.Words), home: inVariables, first: ir.Var(len(l.f.Vars))}
	l.f.Vars = appendParts(l.f.Vars, t)
	l.spend(t.Scalars)
	return p
}

// sharedRegion returns a pointer to the region with the given key, which the inlined
// copies of a function share, as no two of them run at once.
func (l *lowerer) sharedRegion(key int, create func() *pointer) *pointer {
	p := l.regions[key]
	if p == nil {
		if p = create(); l.regions == nil {
			l.regions = map[int]*pointer{}
		}
		l.regions[key] = p
	}
	return p
}

func (l *lowerer) privateRegion(t *typ, name string) *pointer {
	s := l.shapeOf(t, types.Words)
	l.privateBytes += s.Size
	l.limit(l.privateBytes, limits.PrivateBytes, "bytes of private memory for an invocation")
	l.limit(l.privateBytes*uint64(l.f.Invocations()), limits.WorkgroupPrivateBytes, "bytes of private memory for a workgroup")
	region := l.addRegion(ir.Region{Name: name, Space: ir.Private, Size: uint32(s.Size)}, s)
	p := l.regionPointer(s, l.b.U32(uint32(region)), ir.Access{Space: ir.Private}, name)
	p.home = inWords
	return p
}

func (l *lowerer) reset(p *pointer) {
	region, _ := l.f.Constant(p.Region)
	l.b.Emit(ir.OpReset, region)
}

// temporary returns a pointer to room for a value of type t.
func (l *lowerer) temporary(t *typ, key int) *pointer {
	if !isBig(t) {
		return l.variables(t)
	}
	return l.sharedRegion(key, func() *pointer {
		p := l.privateRegion(t, "a copy of a value")
		l.inPrologue(func() { l.reset(p) })
		return p
	})
}

// table returns a pointer to a region that holds a constant.
func (l *lowerer) table(constant value, name string) *pointer {
	s := l.shapeOf(constant.typ, types.Words)
	l.tableBytes += s.Size
	l.limit(l.tableBytes, limits.TableBytes, "bytes of constant tables")
	data := make([]byte, s.Size)
	l.writeConstant(data, s, constant)
	region := l.addRegion(ir.Region{Name: name, Space: ir.Buffer, Data: data}, s)
	p := l.regionPointer(s, l.b.U32(uint32(region)), ir.Access{Space: ir.Buffer, Flags: ir.Invariant}, name)
	p.home = inTable
	return p
}

func (l *lowerer) writeConstant(data []byte, s *shape, v value) {
	if !isBig(v.typ) {
		for i, x := range l.appendElements(nil, v.parts, true) {
			bits, _ := l.f.Constant(x)
			binary.LittleEndian.PutUint32(data[4*i:], uint32(bits))
		}
	} else if v.big != nil {
		for i := range v.typ.Children() {
			f := s.Child(i)
			l.writeConstant(data[f.Offset:], f.Layout, l.child(v, i))
		}
	}
}

// declare lowers the OpVariable of something that an invocation has to itself.
// It lives in IR variables unless it is big or is indexed dynamically.
func (l *lowerer) declare(in *spirv.Instruction) *pointer {
	t, place := l.Types.Pointee(l.typeOf(in.Type)), l.ix.Place(in.Result)
	if l.require(t); t.IsOpaque() {
		l.fail(diag.Unsupported, place, "a variable that holds an image or a sampler is not supported; spirv-opt --legalize-hlsl removes those")
	}
	var p *pointer
	switch use := l.usage.of(in.Result); {
	case !use.dynamic && !isBig(t):
		if p = l.nameVariable(in, l.variables(t)); len(in.Operands) == 1 {
			l.clear(p, in.Result)
		}
	case use.constant != 0 && !use.written:
		return l.sharedRegion(place, func() *pointer { return l.table(l.value(use.constant), l.variableName(in.Result)) })
	default:
		p = l.sharedRegion(place, func() *pointer { return l.nameVariable(in, l.privateRegion(t, l.variableName(in.Result))) })
		l.reset(p)
	}
	if len(in.Operands) > 1 {
		l.store(p, l.retype(t, l.operand(in, 1)))
	}
	return p
}

// clear makes a variable unset. Fresh IR variables are zero unless a loop brings control back.
func (l *lowerer) clear(p *pointer, id spirv.ID) {
	switch t := p.shape.Type; {
	case l.options.Check:
		l.store(p, l.unset(t, quoteBraces(l.describeUnset(id)), l.b.Site))
	case l.loops > 0:
		l.store(p, l.zero(t))
	default:
		for i, zero := range l.zero(t).parts {
			l.remember(p.first+ir.Var(i), zero)
		}
	}
}

// describeUnset says what a variable without an initialiser is to the shader's author.
func (l *lowerer) describeUnset(id spirv.ID) string {
	name := l.nameOf(id)
	if parameter := l.usage.of(id).parameter; name == "param" && parameter != 0 { // glslang's copy of an argument
		return "the out parameter " + l.nameOf(parameter) + " of this call, which nothing has set"
	}
	return name + ", which is declared here without a value"
}

// variableName hides the name that glslang gives its copy of an array value that is indexed.
func (l *lowerer) variableName(id spirv.ID) string {
	if name := l.nameOf(id); name != "indexable" {
		return name
	}
	return "(array)"
}

// dropUnread removes the writes of variables whose every read found a remembered value.
func (l *lowerer) dropUnread() {
	read := make([]bool, len(l.f.Vars))
	ir.Walk(l.f.Body, func(in *ir.Instr) {
		if in.Op == ir.OpGet {
			read[in.Imm] = true
		}
	})
	var prune func(body []*ir.Instr) []*ir.Instr
	prune = func(body []*ir.Instr) []*ir.Instr {
		return slices.DeleteFunc(body, func(in *ir.Instr) bool {
			if in.Op.IsConstruct() {
				in.Body, in.Else = prune(in.Body), prune(in.Else)
			}
			return in.Op == ir.OpSet && !read[in.Imm]
		})
	}
	l.f.Body = prune(l.f.Body)
}
