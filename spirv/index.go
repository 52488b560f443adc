package spirv

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/base/diag"
)

// Index answers questions about a module in constant or logarithmic time.
// Instructions are known by their place in Module.Instructions, which is also
// a dense key for tables about ids: see [Index.Place].
//
// An index needs only a well-formed module, not a valid one. It is safe for
// concurrent use, and the module must not change while it is in use.
type Index struct {
	Module       *Module
	Capabilities []Capability // as declared, without those that they imply
	Extensions   []string     // sorted
	Addressing   AddressingModel
	MemoryModel  MemoryModel
	EntryPoints  []EntryPoint
	Functions    []Function
	Variables    []*Instruction // those outside functions

	places      idTable[int32] // one more than the place of each id's definition
	facts       []facts        // by place
	decorations []Decorated    // sorted by target, then member
	memberNames []memberName   // sorted likewise
	sources     []int          // places of OpSource and DebugSource
	unit        int32          // one more than the place of a DebugCompilationUnit
}

// facts is what is known about one instruction. Places are stored plus one.
type facts struct {
	name        int32 // its OpName
	line        int32 // the OpLine or DebugLine that applies to it
	decorations int32 // where its run in Index.decorations begins
	decorated   int32 // the run's length
	ordinal     int32 // its index among functions or its function's blocks, or its ExtSet
}

// NewIndex indexes m. It fails if an instruction's operands do not fit the
// grammar, or if a result id is zero, out of bounds or defined twice; so users
// of an index can rely on every operand that the grammar requires being there.
func NewIndex(m *Module) (*Index, error) {
	x := &Index{Module: m, places: newIDTable[int32](m), facts: make([]facts, len(m.Instructions))}
	if err := x.indexResults(); err != nil {
		return nil, err
	}
	for i := range m.Instructions {
		if err := x.checkForm(&m.Instructions[i]); err != nil {
			return nil, x.Module.errorAt(diag.Invalid, i, "%v: %v", m.Instructions[i].Op, err)
		}
	}
	x.indexDeclarations()
	x.indexFunctions()
	x.indexLines()
	if err := x.indexDecorations(); err != nil {
		return nil, err
	}
	return x, nil
}

func (x *Index) indexResults() error {
	m := x.Module
	for i := range m.Instructions {
		inst := &m.Instructions[i]
		if info := inst.Op.Info(); info == nil || !info.HasResult {
			continue
		}
		switch id := inst.Result; {
		case id == 0:
			return x.Module.errorAt(diag.Invalid, i, "%v: the result id is 0", inst.Op)
		case id >= m.Bound:
			return x.Module.errorAt(diag.Invalid, i, "%v: the result id %d is not less than the header's bound, %d", inst.Op, id, m.Bound)
		case x.Place(id) >= 0:
			return x.Module.errorAt(diag.Invalid, i, "%v: id %v is defined more than once", inst.Op, id)
		}
		x.places.set(inst.Result, int32(i+1))
		if inst.Op == OpExtInstImport {
			name, _ := inst.StringAt(0)
			x.facts[i].ordinal = int32(LookupExtSet(name))
		}
	}
	return nil
}

func (x *Index) checkForm(inst *Instruction) error {
	if inst.Op == OpLine && len(inst.Operands) == 3 { // a quarter of a module with lines
		return nil
	}
	if err := inst.CheckOperands(x); err != nil {
		return err
	}
	if n := inst.WordCount(); n > MaxWordCount {
		return fmt.Errorf("it has %d words, and an instruction can have at most %d", n, MaxWordCount)
	}
	if inst.Op != OpConstant && inst.Op != OpSpecConstant {
		return nil
	}
	width := x.scalarWidth(inst.Type)
	if width == 0 {
		return fmt.Errorf("its type %v is not a scalar integer or floating-point type", inst.Type)
	}
	if want := wordsFor(width); want != len(inst.Operands) {
		return fmt.Errorf("a %d-bit value takes %d words, not %d", width, want, len(inst.Operands))
	}
	return nil
}

func wordsFor(width uint32) int { return int((uint64(width) + 31) / 32) }

// scalarWidth returns the bits in an integer or floating-point type, or else zero.
func (x *Index) scalarWidth(typ ID) uint32 {
	if t := x.Def(typ); t != nil && (t.Op == OpTypeInt || t.Op == OpTypeFloat) && len(t.Operands) > 0 {
		return t.Operands[0]
	}
	return 0
}

func (m *Module) errorAt(class diag.Class, place int, format string, args ...any) error {
	at := Position{File: m.File, Line: int(m.Instructions[place].Line)}
	message := fmt.Sprintf(format, args...)
	if at.Line == 0 {
		message = fmt.Sprintf("instruction %d: %s", place, message)
	}
	return diag.Errorf(class, at, "%s", message)
}

// Place returns the index in Module.Instructions of id's definition, or -1.
func (x *Index) Place(id ID) int { return int(x.places.get(id)) - 1 }

// Def returns the instruction that defines id, or nil.
func (x *Index) Def(id ID) *Instruction {
	if place := x.Place(id); place >= 0 {
		return &x.Module.Instructions[place]
	}
	return nil
}

// TypeOf returns the type of the value id, or zero if it is not a value.
func (x *Index) TypeOf(id ID) ID {
	if def := x.Def(id); def != nil {
		return def.Type
	}
	return 0
}

// TypeDef returns the instruction that declares the type of the value id, or nil.
func (x *Index) TypeDef(id ID) *Instruction { return x.Def(x.TypeOf(id)) }

// Constant returns the bits of a scalar constant: zero-extended for a number,
// 0 or 1 for a Boolean. Specialisation constants do not count.
func (x *Index) Constant(id ID) (bits uint64, ok bool) {
	def := x.Def(id)
	if def == nil {
		return 0, false
	}
	switch def.Op {
	case OpConstant:
		bits = DecodeNumber(def.Operands)
		if width := x.scalarWidth(def.Type); width < 64 {
			bits &= 1<<width - 1
		}
		return bits, true
	case OpConstantTrue:
		return 1, true
	case OpConstantFalse:
		return 0, true
	case OpConstantNull:
		t := x.Def(def.Type)
		return 0, t != nil && (t.Op == OpTypeInt || t.Op == OpTypeFloat || t.Op == OpTypeBool)
	}
	return 0, false
}

// ExtSet returns the set that id imports, or SetUnknown.
func (x *Index) ExtSet(id ID) ExtSet {
	if place := x.Place(id); place >= 0 && x.Module.Instructions[place].Op == OpExtInstImport {
		return ExtSet(x.facts[place].ordinal)
	}
	return SetUnknown
}

// ExtInst returns the set and number of an extended instruction, whose
// arguments are inst.Operands[2:]. For any other it returns SetUnknown.
func (x *Index) ExtInst(inst *Instruction) (set ExtSet, number uint32) {
	if inst.Op != OpExtInst && inst.Op != OpExtInstWithForwardRefsKHR {
		return SetUnknown, 0
	}
	return x.ExtSet(inst.ID(0)), inst.Operands[1]
}

// LiteralWords returns the length of each case value of an OpSwitch on selector.
func (x *Index) LiteralWords(selector ID) int {
	return max(wordsFor(x.scalarWidth(x.TypeOf(selector))), 1)
}
