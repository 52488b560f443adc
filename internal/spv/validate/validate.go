// Package validate checks a SPIR-V module against the specification and,
// optionally, Vulkan's rules for it.
//
// The checks run in stages, because each relies on what those before it have
// established: first the module's layout and ids, then its types, then each
// instruction, control flow, decorations and entry points. Within a stage every
// error is reported, though only the first of each instruction. Every stage is
// linear in the size of the module.
//
// There are three strengths of rule, which the validator's fields select:
// those that execution depends on, always checked; those of the specification
// that it does not depend on (strict); and Vulkan's (vulkan). The few of
// Vulkan's that execution depends on are under hosted.
package validate

import (
	"math"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/spirv"
)

// Options selects the rules. The zero value checks the SPIR-V specification
// alone. The flags stand for Vulkan features, as those of spirv-val do.
type Options struct {
	Target spirv.Target

	RelaxBlockLayout            bool // VK_KHR_relaxed_block_layout, which Vulkan 1.1 includes
	UniformBufferStandardLayout bool
	ScalarBlockLayout           bool
	WorkgroupScalarBlockLayout  bool
	SkipBlockLayout             bool
	AllowLocalSizeID            bool // maintenance4, which Vulkan 1.3 includes
	AllowOffsetTextureOperand   bool // maintenance8
	AllowAnyWidthBitwise        bool // maintenance9
}

// Module checks m. The error is a *diag.Error with everything that was found.
// The warnings name harmless faults, and the parts of the module that had no
// rules to check them by.
func Module(m *spirv.Module, opts Options) (warnings []diag.Diagnostic, err error) {
	vulkan := opts.Target.API == spirv.Vulkan
	v := validator{opts: opts, strict: true, vulkan: vulkan, hosted: vulkan}
	err = v.run(m)
	return v.warnings, err
}

// ForExecution checks the rules that execution depends on, and returns the
// module's index. It leaves out those about portability, such as versions,
// extensions, interface lists, padding, and which memory semantics make sense.
func ForExecution(m *spirv.Module) (*spirv.Index, error) {
	v := validator{hosted: true}
	if err := v.run(m); err != nil {
		return nil, err
	}
	return v.x, nil
}

type validator struct {
	opts                   Options
	strict, vulkan, hosted bool
	specialized            func(spirv.ID) uint64 // see Specialized
	// exactMatrices ends a matrix with its last scalar and pads it as an array, as the
	// Vulkan specification does. spirv-val pads one that is column-major, in any layout.
	exactMatrices bool

	x     *spirv.Index
	all   []spirv.Instruction
	nodes []node  // by place, with one more at the end
	uses  []int32 // the places of the ids that each instruction has as operands
	none  *typ    // the type of what is not a value

	capabilities capabilitySet
	storageOnly  content // the small types that may be stored and converted, but not computed with
	summaries    []summary
	layouts      layoutMemo
	sources      sourceLines
	matches      map[[2]*typ]bool
	resizable    map[*typ]*typ // see resizableIn

	current
	report
}

// node is what the validator knows about one instruction.
type node struct {
	typ      *typ  // the type that it declares, or that of the value that it gives
	uses     int32 // where its operands begin in validator.uses
	function int32 // one more than the index of its function; zero outside functions
	block    int32 // one more than the index of its block
	origin   int32 // for a pointer, the place of the variable that it points into, if that is known
	flags    nodeFlags
}

type nodeFlags uint8

const (
	isType            nodeFlags = 1 << iota
	isValue                     // it has a type, and is not a function
	isNonSemantic               // it is an extended instruction with no effect on execution
	isForwardable               // an OpTypeForwardPointer has announced it
	isUnchecked                 // its operands are broken, or of types that have no rules here
	isVariablePointer           // it makes a variable pointer (specification 2.2.2)
	isInMatrix                  // it points to a column or an element of a matrix
)

// current is the instruction that rules apply to. For an OpSpecConstantOp or an
// OpExtInst, op, info and args are those of the operation inside.
type current struct {
	place  int
	inst   *spirv.Instruction
	op     spirv.Op
	info   *spirv.OpInfo
	args   []uint32
	result *typ
	failed bool
}

func (v *validator) run(m *spirv.Module) error {
	if err := v.checkHeader(m); err != nil {
		return err
	}
	x, err := spirv.NewIndex(m)
	if err != nil {
		return err
	}
	return v.check(x)
}

func (v *validator) check(x *spirv.Index) error {
	v.x, v.all, v.nodes = x, x.Module.Instructions, make([]node, len(x.Module.Instructions)+1)
	v.declareCapabilities()
	v.allocateTypes()
	for _, stage := range [...]func(*validator){
		(*validator).checkSections,
		(*validator).checkOperands,
		(*validator).checkTypes,
		(*validator).checkInstructions,
		(*validator).checkPointerFlow,
		(*validator).checkControlFlow,
		(*validator).checkDecorations,
		(*validator).checkBlocks,
		(*validator).checkEntryPoints,
	} {
		if stage(v); v.halted {
			break
		}
	}
	return v.err()
}

func (v *validator) checkHeader(m *spirv.Module) error {
	at, target := diag.Position{File: m.File}, v.opts.Target
	switch {
	case !m.Version.Known():
		return diag.Errorf(diag.Invalid, at, "the module's version, %v, is not SPIR-V 1.0 to 1.6", m.Version)
	case target.Version != 0 && m.Version > target.Version:
		return diag.Errorf(diag.Invalid, at, "the module is SPIR-V %v, and %s takes at most %v", m.Version, target.Name, target.Version)
	case m.Bound > limits.IDBound:
		return diag.Errorf(diag.Limit, at, "the header's id bound, %d, is past the limit of %d", m.Bound, limits.IDBound)
	}
	return nil
}

// visit makes the instruction at place the current one.
func (v *validator) visit(place int) {
	inst := &v.all[place]
	v.place, v.inst, v.failed = place, inst, false
	v.op, v.info, v.args, v.result = inst.Op, inst.Op.Info(), inst.Operands, v.declared(inst.Type)
}

func (v *validator) version() spirv.Version { return v.x.Module.Version }

// nodeOf returns the node of id's definition, or an empty one.
func (v *validator) nodeOf(id spirv.ID) *node {
	if place := v.x.Place(id); place >= 0 {
		return &v.nodes[place]
	}
	return &v.nodes[len(v.all)]
}

// opOf returns the opcode that defines id, or OpNop.
func (v *validator) opOf(id spirv.ID) spirv.Op {
	if def := v.x.Def(id); def != nil {
		return def.Op
	}
	return spirv.OpNop
}

// declared returns the type that id declares.
func (v *validator) declared(id spirv.ID) *typ {
	if n := v.nodeOf(id); n.flags&isType != 0 {
		return n.typ
	}
	return v.none
}

// typeOf returns the type of the value id.
func (v *validator) typeOf(id spirv.ID) *typ {
	if n := v.nodeOf(id); n.flags&isValue != 0 {
		return n.typ
	}
	return v.none
}

// operandsOf returns the places of the ids among the operands of the instruction at place.
func (v *validator) operandsOf(place int) []int32 {
	return v.uses[v.nodes[place].uses:v.nodes[place+1].uses]
}

// id returns the current instruction's operand i.
func (v *validator) id(i int) spirv.ID { return spirv.ID(v.args[i]) }

// arg returns the type of the current instruction's operand i.
func (v *validator) arg(i int) *typ { return v.typeOf(v.id(i)) }

// integer returns the value of an integer constant, sign-extended if its type
// is signed. An unsigned value past the range of int64 saturates.
func (v *validator) integer(id spirv.ID) (value int64, known bool) {
	t := v.typeOf(id)
	bits, known := v.x.Constant(id)
	switch {
	case !known || !t.is(integer|scalar):
		return 0, false
	case t.is(signed) && t.width <= 64:
		return int64(bits<<(64-t.width)) >> (64 - t.width), true
	}
	return int64(min(bits, math.MaxInt64)), true
}
