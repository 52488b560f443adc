package lower

import (
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/harden"
	"github.com/lockstep/lockstep/spirv"
)

// WGSL defines what a stray index does, so a right program may load through one
// and discard the value, as in select(0, a[i - 1], i > 0). So may one in HLSL,
// where glslang evaluates both arms of ?: and both sides of && and ||.
//
// A load whose value may be discarded gives zero out of bounds, without a fault;
// the checker taints that zero, and so reports it if it is used after all. In
// WGSL every other access is confined to its own array and not only to its
// region, as the clamp that it has lost would have done.

// strays is what the source language says about indices out of bounds.
type strays struct {
	confines    bool
	discardable map[spirv.ID]bool // results of loads and image reads
}

func (m *Module) findStrays(options *Options) (s strays) {
	if options.Robust {
		return s
	}
	s.confines = harden.IsUnclamped(m.ix)
	isHLSL := m.ix.Language() == spirv.SourceLanguageHLSL && m.ix.Module.Generator>>16 == glslangGenerator
	if !s.confines && !isHLSL {
		return s
	}
	s.discardable = map[spirv.ID]bool{}
	for _, f := range m.ix.Functions {
		for _, block := range f.Blocks {
			if isHLSL {
				m.findSelected(block.Body, s.discardable)
			} else {
				m.findUnneeded(block.Body, s.discardable)
			}
		}
	}
	return s
}

func isRead(op spirv.Op) bool {
	return op == spirv.OpLoad || op == spirv.OpImageRead || op == spirv.OpImageFetch
}

// findSelected adds the loads of a block that an arm of a selection is computed from.
func (m *Module) findSelected(block []spirv.Instruction, found map[spirv.ID]bool) {
	selected := map[spirv.ID]bool{}
	for _, in := range slices.Backward(block) {
		if selected[in.Result] && isRead(in.Op) {
			found[in.Result] = true
		}
		for i, id := range in.IDs(m.ix) {
			if selected[in.Result] || in.Op == spirv.OpSelect && i > 0 || (in.Op == spirv.OpLogicalAnd || in.Op == spirv.OpLogicalOr) && i == 1 {
				selected[id] = true
			}
		}
	}
}

// findUnneeded adds the loads of a block, except those that it surely uses: for
// a branch, an index, or a value that it writes to a buffer or an image.
func (m *Module) findUnneeded(block []spirv.Instruction, found map[spirv.ID]bool) {
	needed := map[spirv.ID]bool{}
	for i := range slices.Backward(block) {
		in := &block[i]
		if isRead(in.Op) && !needed[in.Result] {
			found[in.Result] = true
		}
		if m.isOutput(in) || needed[in.Result] && m.needsOperands(in) {
			for _, id := range in.IDs(m.ix) {
				needed[id] = true
			}
		}
	}
}

func (m *Module) isOutput(in *spirv.Instruction) bool {
	if in.Op == spirv.OpStore || in.Op.Class() == spirv.ClassAtomic {
		return m.typeOf(m.ix.TypeOf(in.ID(0))).Class == spirv.StorageClassStorageBuffer
	}
	return in.Op == spirv.OpImageWrite || in.Op == spirv.OpBranchConditional || in.Op == spirv.OpSwitch
}

// needsOperands reports whether an instruction's result depends on each of its operands, whatever the others are.
func (m *Module) needsOperands(in *spirv.Instruction) bool {
	switch in.Op {
	case spirv.OpLoad, spirv.OpAccessChain, spirv.OpCompositeConstruct:
		return true
	case spirv.OpCompositeExtract, spirv.OpVectorShuffle:
		return isRead(m.ix.Def(in.ID(0)).Op) && (in.Op == spirv.OpCompositeExtract || in.ID(0) == in.ID(1))
	case spirv.OpSelect, spirv.OpLogicalAnd, spirv.OpLogicalOr, spirv.OpBitwiseAnd, spirv.OpBitwiseOr:
		return false
	}
	class := in.Op.Class()
	return class == spirv.ClassArithmetic || class == spirv.ClassConversion || class == spirv.ClassBit || class == spirv.ClassRelationalAndLogical
}

// traces reports whether pointers must remember their indices.
func (l *lowerer) traces() bool { return l.options.Check || l.confines || len(l.discardable) > 0 }

// strayed returns a Bool that holds if an index of a trace is outside an array of known length.
func (l *lowerer) strayed(t *trace) ir.Value {
	stray := t.stray
	for _, b := range t.bounds {
		stray = l.or(stray, l.outside(b))
	}
	return stray
}

// fillsRegion reports whether p points to all of a workgroup or private variable.
func (l *lowerer) fillsRegion(p *pointer) bool {
	if p.home != inMemory && p.home != inWords || p.access.Space == ir.Buffer {
		return false
	}
	region, known := l.f.Constant(p.Region)
	return known && uint64(l.f.Regions[region].Size) <= p.shape.Size
}

// loadDiscardable is load for a value that may go unused.
func (l *lowerer) loadDiscardable(p *pointer) value {
	t := p.trace
	if t == nil || t.unknown || t.block != nil || p.home == inVariables || p.home == inDescriptors || p.shape.Type.IsOpaque() || isBig(p.shape.Type) {
		return l.load(p)
	}
	stray := l.strayed(t)
	switch {
	case t.runtimeArray == nil && (l.options.Check || p.access.Space == ir.Buffer): // a buffer that is bound short is a fault
	case l.options.Check:
		stray = l.or(stray, l.b.Op(ir.OpULe, l.runtimeLength(t.runtimeArray), t.runtimeIndex))
	default:
		quiet := *p
		quiet.access.Flags |= ir.Discardable
		p = &quiet
	}
	parts := l.unless(stray, func() []ir.Value { return l.loadParts(p) })
	return value{typ: p.shape.Type, parts: l.taintStray(parts, stray, outOfBounds(p.robustness(), "a load outside "+t.array))}
}

// taintStray returns the parts of what a load gave, which are undefined to the checker where stray holds.
func (l *lowerer) taintStray(parts []ir.Value, stray ir.Value, check ir.Check) []ir.Value {
	return collect(len(parts), func(i int) ir.Value { return l.taintAs(check, parts[i], stray) })
}

func outOfBounds(robustness ir.Classes, message string) ir.Check {
	return ir.Check{Kind: diag.OutOfBounds, Message: message, Robustness: robustness}
}

// robustness returns that of the checks on an access through p. Only a descriptor has bounds that a driver enforces.
func (p *pointer) robustness() ir.Classes {
	if p.address != 0 {
		return 0
	}
	return p.access.Class & ir.ClassBuffer
}
