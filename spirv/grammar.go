package spirv

import (
	"slices"
	"sort"
	"strconv"
	"strings"
)

// Op is an opcode.
type Op uint16

// Class is the section of the specification that defines an instruction.
type Class uint8

// OperandKind says how the words of an operand are read.
type OperandKind uint8

// ExtSet is an extended instruction set.
type ExtSet uint8

// Quantifier says how many times an operand appears.
type Quantifier uint8

// The quantifiers.
const (
	Once     Quantifier = iota
	Optional            // once or not at all
	Repeated            // any number of times
)

// OperandInfo is the grammar of an operand.
type OperandInfo struct {
	Kind       OperandKind
	Quantifier Quantifier
	Name       string // the specification's name for it, if it has one
}

// Requirements says what a module needs in order to use a feature.
type Requirements struct {
	Version      Version      // the first version that has it: zero for all, VersionNone for none
	LastVersion  Version      // the last version that has it, or zero
	Capabilities []Capability // any one enables it; for a capability, those that it implies
	Extensions   []string     // any one brings it to a version before Version
}

// OpInfo is the grammar of a core or extended instruction. It must not be modified.
type OpInfo struct {
	Name               string
	Opcode             uint32
	Class              Class
	HasType, HasResult bool
	idRun              idRun
	Operands           []OperandInfo // those after the type and the result
	Requirements
}

// idRun is the range of lengths at which an instruction's operands are all ids:
// count lengths, from least on.
type idRun struct {
	least uint8
	count uint32
}

// Enumerant is a value of an enumeration, or a bit of a mask. It must not be modified.
type Enumerant struct {
	Name       string
	Value      uint32
	Parameters []OperandInfo // the operands that follow where it is used
	Requirements
}

// TakesIDs reports whether the enumerant has parameters, and they are ids.
func (e *Enumerant) TakesIDs() bool {
	return e != nil && len(e.Parameters) > 0 && e.Parameters[0].Kind.IsID()
}

type kindInfo struct {
	name   string
	mask   bool
	values []Enumerant // sorted by value
	names  nameTable
}

type setInfo struct {
	name  string
	ops   []OpInfo // sorted by opcode
	names nameTable
}

// nameTable maps names, aliases included, to values. It is sorted by name.
type nameTable []namedValue

type namedValue struct {
	name  string
	value uint32
}

func (t nameTable) lookup(name string) (uint32, bool) {
	i, found := slices.BinarySearchFunc(t, name, func(e namedValue, name string) int { return strings.Compare(e.name, name) })
	if !found {
		return 0, false
	}
	return t[i].value, true
}

// Info returns the opcode's grammar, or nil if the opcode is unknown.
func (op Op) Info() *OpInfo {
	if int(op) >= len(opIndex) || opIndex[op] == 0 {
		return nil
	}
	return &opTable[opIndex[op]-1]
}

// Class returns the opcode's class, or zero if the opcode is unknown.
func (op Op) Class() Class {
	if info := op.Info(); info != nil {
		return info.Class
	}
	return 0
}

// String returns the opcode's name, such as "OpIAdd".
func (op Op) String() string {
	if info := op.Info(); info != nil {
		return info.Name
	}
	return "Op(" + strconv.Itoa(int(op)) + ")"
}

// LookupOp returns the opcode with a name such as "OpIAdd".
func LookupOp(name string) (Op, bool) {
	v, ok := opNames.lookup(name)
	return Op(v), ok
}

// IsType reports whether op declares a type.
func (op Op) IsType() bool {
	info := op.Info()
	return info != nil && info.HasResult && !info.HasType && strings.HasPrefix(info.Name, "OpType")
}

// IsConstant reports whether op declares a constant or a specialisation constant.
func (op Op) IsConstant() bool {
	info := op.Info()
	return info != nil && info.HasResult && (info.Class == ClassConstantCreation || strings.HasPrefix(info.Name, "OpConstant"))
}

// IsSpecConstant reports whether op declares a specialisation constant.
func (op Op) IsSpecConstant() bool {
	return op.IsConstant() && strings.HasPrefix(op.Info().Name, "OpSpec")
}

// IsTerminator reports whether op ends a block.
func (op Op) IsTerminator() bool {
	switch op {
	case OpBranch, OpBranchConditional, OpSwitch, OpReturn, OpReturnValue, OpUnreachable, OpKill,
		OpTerminateInvocation, OpIgnoreIntersectionKHR, OpTerminateRayKHR, OpEmitMeshTasksEXT, OpAbortKHR:
		return true
	}
	return false
}

// leadingWords counts the type and the result. An unknown opcode has neither.
func (info *OpInfo) leadingWords() int {
	switch {
	case info == nil || !info.HasResult:
		return 0
	case info.HasType:
		return 2
	}
	return 1
}

// String returns the grammar's name for the kind.
func (k OperandKind) String() string { return kindTable[k].name }

// IsID reports whether an operand of this kind is an id.
func (k OperandKind) IsID() bool { return k >= KindIDResultType && k <= KindIDRef }

// IsEnum reports whether the kind is an enumeration or a mask.
func (k OperandKind) IsEnum() bool { return kindTable[k].values != nil }

// IsMask reports whether an operand of this kind is a set of bits.
func (k OperandKind) IsMask() bool { return kindTable[k].mask }

// Enumerant returns the grammar of one value or bit, or nil if there is none such.
func (k OperandKind) Enumerant(value uint32) *Enumerant {
	values := kindTable[k].values
	if int64(value) < int64(len(values)) && values[value].Value == value {
		return &values[value]
	}
	i := sort.Search(len(values), func(i int) bool { return values[i].Value >= value })
	if i == len(values) || values[i].Value != value {
		return nil
	}
	return &values[i]
}

// Lookup returns the value or bit with the given name.
func (k OperandKind) Lookup(name string) (uint32, bool) { return kindTable[k].names.lookup(name) }

// Format returns a value of an enumeration or mask as assembly spells it. What
// has no name is a number.
func (k OperandKind) Format(value uint32) string {
	if e := k.Enumerant(value); e != nil {
		return e.Name
	}
	if low := value & -value; k.IsMask() && low != value {
		return k.Format(low) + "|" + k.Format(value&^low)
	}
	return strconv.FormatUint(uint64(value), 10)
}

// LookupExtSet returns the set that OpExtInstImport imports by this name.
func LookupExtSet(name string) ExtSet {
	for set := len(setTable) - 1; set > int(SetUnknown); set-- {
		known := setTable[set].name
		if name == known || strings.HasSuffix(known, ".") && strings.HasPrefix(name, known) {
			return ExtSet(set)
		}
	}
	return SetUnknown
}

// String returns the name that imports the set, less any revision.
func (s ExtSet) String() string { return strings.TrimSuffix(setTable[s].name, ".") }

// NonSemantic reports whether the set's instructions have no effect on execution.
func (s ExtSet) NonSemantic() bool { return strings.HasPrefix(setTable[s].name, "NonSemantic.") }

// Info returns the grammar of one of the set's instructions, or nil if it has none such.
func (s ExtSet) Info(number uint32) *OpInfo {
	ops := setTable[s].ops
	i := sort.Search(len(ops), func(i int) bool { return ops[i].Opcode >= number })
	if i == len(ops) || ops[i].Opcode != number {
		return nil
	}
	return &ops[i]
}

// Format returns the name of one of the set's instructions, or else its number.
func (s ExtSet) Format(number uint32) string {
	if info := s.Info(number); info != nil {
		return info.Name
	}
	return strconv.FormatUint(uint64(number), 10)
}
