package lower

import (
	"fmt"
	"maps"
	"sync"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/internal/spv/validate"
	"github.com/lockstep/lockstep/spirv"
)

// Module is a valid module with values for its specialisation constants, which
// settle its types. It never changes.
type Module struct {
	Types *types.Table

	ix          *spirv.Index
	given       map[uint32]uint64 // by SpecId
	cooperates  bool              // it has a cooperative matrix type
	symbols     func() map[spirv.ID]string
	declared    []*typ                // Types, by place
	specialized map[spirv.ID][]uint64 // the scalars of each specialisation constant that is not a composite of others
}

// Specialize evaluates the module's specialisation constants, given the bits of
// any of them by SpecId. OpSpecConstantOp is lowered as the instruction that it
// names, which the IR's builder folds.
func Specialize(ix *spirv.Index, values map[uint32]uint64) (_ *Module, err error) {
	defer catch(&err)
	m := newModule(ix, values, types.Scopes{Subgroup: DefaultSubgroupSize, Workgroup: DefaultSubgroupSize}) // Lower knows the true ones
	return m, validate.Specialized(ix, m.Constant)
}

func newModule(ix *spirv.Index, values map[uint32]uint64, scopes types.Scopes) *Module {
	all := ix.Module.Instructions
	if len(ix.Functions) > 0 {
		all = all[:ix.Functions[0].Start]
	}
	m := &Module{ix: ix, given: maps.Clone(values), declared: make([]*typ, len(all)), specialized: map[spirv.ID][]uint64{}}
	m.Types = types.NewTable(ix, m.scalarConstant)
	m.Types.Scopes = scopes
	m.symbols = sync.OnceValue(func() map[spirv.ID]string { return invertSymbols(ix.Module) })
	var folder *lowerer
	for place := range all {
		switch in := &all[place]; in.Op {
		case spirv.OpSpecConstant, spirv.OpSpecConstantTrue, spirv.OpSpecConstantFalse:
			m.specialized[in.Result] = []uint64{m.specialize(in, values)}
		case spirv.OpSpecConstantOp:
			if folder == nil {
				folder = m.newLowerer(ir.NewFunc("", [3]uint32{1, 1, 1}, DefaultSubgroupSize), Options{})
			}
			m.specialized[in.Result] = folder.fold(place)
		default:
			if in.Op.IsType() {
				m.declareType(place)
			}
		}
	}
	return m
}

func (m *Module) specialize(in *spirv.Instruction, values map[uint32]uint64) uint64 {
	bits := spirv.DecodeNumber(in.Operands)
	if in.Op == spirv.OpSpecConstantTrue {
		bits = 1
	}
	if id, ok := m.ix.Decoration(in.Result, spirv.DecorationSpecId); ok {
		if given, ok := values[id]; ok {
			bits = given
		}
	}
	t := m.typeOf(in.Type)
	if t.Kind == types.Bool {
		return min(bits, 1)
	}
	return bits & t.Mask()
}

func (l *lowerer) fold(place int) []uint64 {
	l.place = place
	in := l.ix.Module.Instructions[place]
	in.Op, in.Operands = spirv.Op(in.Operands[0]), in.Operands[1:]
	if t := l.typeOf(in.Type); isBig(t) || t.Kind == types.Pointer {
		l.refuse("OpSpecConstantOp %v that gives a pointer or more than %d scalars", in.Op, mostParts)
	}
	parts := l.instruction(&in).parts
	scalars := make([]uint64, len(parts))
	for i, part := range parts {
		scalars[i], _ = l.f.Constant(part)
	}
	return scalars
}

// Constant returns the bits of a scalar constant, zero-extended.
func (m *Module) Constant(id spirv.ID) uint64 {
	bits, _ := m.scalarConstant(id)
	return bits
}

func (m *Module) scalarConstant(id spirv.ID) (bits uint64, ok bool) {
	if bits, ok := m.ix.Constant(id); ok {
		return bits, true
	}
	if scalars := m.specialized[id]; len(scalars) == 1 {
		return scalars[0], true
	}
	return 0, false
}

func (m *Module) entryPoint(function spirv.ID) *spirv.EntryPoint {
	for i := range m.ix.EntryPoints {
		if e := &m.ix.EntryPoints[i]; e.Function == function && e.Model == spirv.ExecutionModelGLCompute {
			return e
		}
	}
	panic(failure{diag.Errorf(diag.Unsupported, diag.Position{File: m.ix.Module.File}, "%v is not a compute entry point", function)})
}

// WorkgroupSize returns the size of an entry point's workgroups.
func (m *Module) WorkgroupSize(entry spirv.ID) (size [3]uint32, err error) {
	defer catch(&err)
	return m.workgroupSize(m.entryPoint(entry)), nil
}

func (m *Module) workgroupSize(entry *spirv.EntryPoint) (size [3]uint32) {
	total := uint64(1)
	declared, constants := m.declaredSize(entry)
	for axis, n := range declared {
		if n == 0 {
			message := fmt.Sprintf("the workgroup size of %q is zero in %c", entry.Name, "xyz"[axis])
			if constants[axis] != 0 {
				message += ": it is " + types.DescribeConstant(m.ix, constants[axis], m.Constant)
			}
			m.fail(diag.Invalid, entry.Place, message)
		}
		total *= min(n, 1<<32)
		m.limitAt(entry.Place, total, limits.WorkgroupInvocations, "invocations in a workgroup")
		size[axis] = uint32(n)
	}
	return size
}

// declaredSize prefers a constant decorated WorkgroupSize to any execution mode (3.21).
// It also returns the scalar constant of each axis that has one.
func (m *Module) declaredSize(entry *spirv.EntryPoint) (size [3]uint64, constants [3]spirv.ID) {
	take := func(ids []uint32) {
		for axis := range size {
			constants[axis] = spirv.ID(ids[axis%len(ids)]) // a replicated constant has one operand
			size[axis] = m.Constant(constants[axis])
		}
	}
	for place := range m.declared {
		in := &m.ix.Module.Instructions[place]
		if in.Type == 0 || in.Op == spirv.OpVariable {
			continue
		}
		if b, ok := m.ix.Decoration(in.Result, spirv.DecorationBuiltIn); !ok || spirv.BuiltIn(b) != spirv.BuiltInWorkgroupSize {
			continue
		}
		if in.Op == spirv.OpSpecConstantOp {
			copy(size[:], m.specialized[in.Result])
		} else if len(in.Operands) > 0 {
			take(in.Operands)
		}
		return size, constants
	}
	if ids, ok := entry.Mode(spirv.ExecutionModeLocalSizeId); ok {
		take(ids)
	} else if n, ok := entry.Mode(spirv.ExecutionModeLocalSize); ok {
		size = [3]uint64{uint64(n[0]), uint64(n[1]), uint64(n[2])}
	} else {
		m.fail(diag.Invalid, entry.Place, fmt.Sprintf("the entry point %q has no workgroup size", entry.Name))
	}
	return size, constants
}

// readModes takes in the execution modes, and refuses any that it does not know.
func (l *lowerer) readModes(entry *spirv.EntryPoint) {
	l.place = entry.Place
	if a := l.ix.Addressing; a != spirv.AddressingModelLogical && a != spirv.AddressingModelPhysicalStorageBuffer64 {
		l.refuse("the addressing model %v", a)
	}
	for _, mode := range entry.Modes {
		l.place = mode.Place
		switch mode.Kind {
		case spirv.ExecutionModeLocalSize, spirv.ExecutionModeLocalSizeId:
		case spirv.ExecutionModeDenormPreserve, spirv.ExecutionModeRoundingModeRTE,
			spirv.ExecutionModeSubgroupUniformControlFlowKHR, spirv.ExecutionModeMaximallyReconvergesKHR:
			// These promises always hold.
		case spirv.ExecutionModeDerivativeGroupQuadsKHR, spirv.ExecutionModeDerivativeGroupLinearKHR:
			l.groupDerivatives(mode.Kind)
		case spirv.ExecutionModeDenormFlushToZero:
			l.flushed |= widthSet(mode.Operands[0])
		case spirv.ExecutionModeRoundingModeRTZ:
			l.truncated |= widthSet(mode.Operands[0])
		case spirv.ExecutionModeFPFastMathDefault:
			if t := l.typeOf(spirv.ID(mode.Operands[0])); t.Encoding == types.IEEE754 {
				if l.defaults == nil {
					l.defaults = map[uint32]spirv.FPFastMathMode{}
				}
				l.defaults[t.Width] = spirv.FPFastMathMode(l.Constant(spirv.ID(mode.Operands[1])))
			}
		case spirv.ExecutionModeSignedZeroInfNanPreserve:
			l.preserved |= widthSet(mode.Operands[0])
		default:
			l.refuse("the execution mode %v", mode.Kind)
		}
	}
}
