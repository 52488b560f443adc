package lower

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// Variable says what a Private region is to the shader's author.
type Variable struct {
	Name string
	Role Role
}

// Role is the sort of a Variable. The zero one is made up by a compiler, and is of no interest.
type Role uint8

// The roles.
const (
	Hidden   Role = iota
	Local         // a variable, a parameter or a named value
	Argument      // glslang's copy of one, under the name of its parameter
	Global
	BuiltIn
	Input    // a parameter of an entry point, which is a built-in
	Returned // by a function or a subgroup operation
	Unnamed  // the result of an instruction, in a module that has no better names
)

// mirrors keeps values in memory as well, where a debugger can find them. The
// kernel never uses what it loads from a mirror, so the same products fuse.
type mirrors struct {
	declared map[spirv.ID]string // the names of variables, from DebugDeclare and DebugGlobalVariable
	ofVars   map[ir.Var]*pointer // to the start of the mirror that holds each
	ofPlaces map[int]*pointer    // of a phi, a function's result or a DebugLocalVariable
	added    map[*ir.Instr]bool
}

func isDebugInfo(set spirv.ExtSet) bool {
	return set == spirv.SetShaderDebugInfo || set == spirv.SetOpenCLDebugInfo
}

func (l *lowerer) newMirrors() mirrors {
	const globalVariable = 9 // the operand of a DebugGlobalVariable that names its OpVariable
	m := mirrors{map[spirv.ID]string{}, map[ir.Var]*pointer{}, map[int]*pointer{}, map[*ir.Instr]bool{}}
	for i := range l.ix.Module.Instructions {
		in := &l.ix.Module.Instructions[i]
		switch set, number := l.ix.ExtInst(in); {
		case !isDebugInfo(set):
		case spirv.DebugOp(number) == spirv.DebugDeclare && len(in.Operands) > 3:
			m.declared[in.ID(3)] = l.debugName(in.ID(2))
		case spirv.DebugOp(number) == spirv.DebugGlobalVariable && len(in.Operands) > globalVariable:
			m.declared[in.ID(globalVariable)] = l.debugName(in.Result)
		}
	}
	return m
}

// debugName returns the name of a DebugLocalVariable or a DebugGlobalVariable.
func (l *lowerer) debugName(id spirv.ID) string {
	if def := l.ix.Def(id); def != nil && def.Op == spirv.OpExtInst && len(def.Operands) > 2 {
		return l.ix.StringValue(def.ID(2))
	}
	return ""
}

func (l *lowerer) sourceName(id spirv.ID) string {
	return cmp.Or(l.ix.Name(id), l.marking.declared[id])
}

// FunctionName returns a function's name without the types that glslang adds to it.
func FunctionName(name string) string {
	name, _, _ = strings.Cut(name, "(")
	return name
}

// isMirroring reports whether in only serves a mirror.
func (l *lowerer) isMirroring(in *ir.Instr) bool { return l.marking != nil && l.marking.added[in] }

func (l *lowerer) newMirror(t *typ, v Variable) *pointer {
	p := l.privateRegion(t, v.Name)
	p.trace = nil
	l.inPrologue(func() { l.reset(p) })
	l.describeRegion(p, v)
	return p
}

func (l *lowerer) describeRegion(p *pointer, v Variable) {
	region, _ := l.f.Constant(p.Region)
	l.result.Variables[ir.RegionID(region)], l.f.Regions[region].Name = v, v.Name
}

func (l *lowerer) storeMirror(p *pointer, parts []ir.Value) {
	start := len(l.b.Body)
	l.storeParts(p, parts)
	for _, in := range l.b.Body[start:] {
		l.marking.added[in] = true
	}
}

// nameVariable describes the OpVariable that p is all of, and gives it a mirror if it is not in memory. It returns p.
func (l *lowerer) nameVariable(in *spirv.Instruction, p *pointer) *pointer {
	if l.options.Marking < Values {
		return p
	}
	v := Variable{l.sourceName(in.Result), Local}
	switch class, parameter := l.typeOf(in.Type).Class, l.usage.of(in.Result).parameter; {
	case class == spirv.StorageClassInput:
		which, _ := l.ix.Decoration(in.Result, spirv.DecorationBuiltIn)
		v = Variable{cmp.Or(v.Name, spirv.BuiltIn(which).String()), BuiltIn}
	case (v.Name == "param" || v.Name == "") && parameter != 0 && l.sourceName(parameter) != "":
		v = Variable{l.sourceName(parameter), Argument}
	case v.Name == "indexable", v.Name == "" && !l.marking.bare:
		v.Role = Hidden
	case class == spirv.StorageClassPrivate:
		v.Role = Global
	}
	if v.Name = cmp.Or(v.Name, l.idName(in.Result)); p.home != inVariables {
		l.describeRegion(p, v)
		return p
	}
	mirror := l.newMirror(p.shape.Type, v)
	for i := range p.shape.Type.Scalars {
		l.marking.ofVars[p.first+ir.Var(i)] = mirror
	}
	return p
}

func (l *lowerer) idName(id spirv.ID) string { return "%" + strings.TrimPrefix(l.nameOf(id), "%") }

// mirrorOf returns the part of a mirror that follows what p points to, or nil.
func (l *lowerer) mirrorOf(p *pointer) *pointer {
	if l.marking == nil || l.marking.ofVars[p.first] == nil {
		return nil
	}
	part := *l.marking.ofVars[p.first]
	part.shape, part.disp = p.shape, p.disp
	return &part
}

// canMirror leaves out what is not numbers, and a big value, which would cost a loop.
func canMirror(v value) bool {
	return v.typ != nil && v.typ.Scalars > 0 && !isBig(v.typ) && !v.typ.IsOpaque() && (v.typ.Kind != types.Pointer || v.typ.IsAddress())
}

// bind gives a value a mirror of its own, and returns the use of that.
func (l *lowerer) bind(kind MarkKind, name Variable, v value, uses []Use) []Use {
	if !canMirror(v) {
		return uses
	}
	return l.marked(kind, uses, func() { l.storeMirror(l.newMirror(v.typ, name), l.partsOf(v)) })
}

// nameValue binds the value of id if it has a name, and returns what its users use.
func (l *lowerer) nameValue(id spirv.ID, v value, uses []Use) []Use {
	if name := l.ix.Name(id); name != "" {
		if def := l.ix.Def(id); def.Op == spirv.OpLoad && l.ix.HasDecoration(def.ID(0), spirv.DecorationBuiltIn) {
			return l.bind(Bind, Variable{name, Input}, v, nil)
		}
		return l.bind(Bind, Variable{name, Local}, v, uses)
	}
	if l.marking.bare && id != 0 {
		l.bind(Bind, Variable{l.idName(id), Unnamed}, v, uses)
	}
	return uses
}

// writeMirror stores the value of id in the mirror that belongs to a place, which several sites may write.
func (l *lowerer) writeMirror(place int, name Variable, id spirv.ID) []Use {
	m, v := l.marking, l.value(id)
	if m.ofPlaces[place] == nil && canMirror(v) {
		m.ofPlaces[place] = l.newMirror(v.typ, name)
	}
	uses := m.uses[l.ix.Place(id)]
	if p := m.ofPlaces[place]; p != nil && p.shape.Type == v.typ {
		return l.marked(Bind, uses, func() { l.storeMirror(p, l.partsOf(v)) })
	}
	return uses
}

func (l *lowerer) readMirror(place int) []Use {
	if p := l.marking.ofPlaces[place]; p != nil {
		return l.marked(Read, nil, func() { l.loadParts(p) })
	}
	return nil
}

// mirrorPhi follows an edge's move of id to the OpPhi at place.
func (l *lowerer) mirrorPhi(place int, id spirv.ID) {
	phi := l.ix.Module.Instructions[place].Result
	l.writeMirror(place, Variable{Name: cmp.Or(l.ix.Name(phi), l.idName(phi))}, id)
}

// debugValue lowers a DebugValue, which says that a variable that an optimiser has removed would hold a value.
func (l *lowerer) debugValue(in *spirv.Instruction) {
	const firstIndex = 5
	if len(in.Operands) < firstIndex {
		return
	}
	m, id, key, name := l.marking, in.ID(3), l.ix.Place(in.ID(2)), l.debugName(in.ID(2))
	place := l.ix.Place(id)
	if name == "" || place < 0 || l.values[place].typ == nil && !l.ix.Def(id).Op.IsConstant() {
		return
	}
	for _, index := range in.Operands[firstIndex:] {
		key, name = l.place, fmt.Sprintf("%s[%d]", name, l.Constant(spirv.ID(index)))
	}
	// Only in its own block is the name sure to come before every later use of the value.
	if uses := l.writeMirror(key, Variable{name, Local}, id); place >= m.blockStart && place < l.place {
		m.uses[place] = uses
	}
}
