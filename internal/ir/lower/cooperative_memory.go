package lower

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/ir"
	"github.com/lockstep/lockstep/internal/spv/types"
	"github.com/lockstep/lockstep/spirv"
)

// A cooperative matrix is loaded and stored by plain accesses, one for each element,
// so that passes, engines and the checker need know nothing of it. Neighbouring
// lanes take neighbours in memory, and a row-major matrix is transposed on the way.

// transfer is a load or a store of a matrix. In memory it is lines, which are its rows or else its columns.
type transfer struct {
	*lowerer
	t        *typ
	rowMajor bool
	held     ir.Shape // by a subgroup, with a column for each line
	start    *pointer // to the first element
	array    *pointer // that the checker must keep the elements in, if no region does that
	stride   ir.Value // between lines
	unit     uint64   // of the stride, in bytes
	proxy    ir.Value // the lane whose elements this one moves
}

// newTransfer reads the operands of in, whose layout is at the given word.
func (l *lowerer) newTransfer(t *typ, in *spirv.Instruction, layout int, own spirv.MemoryAccess) *transfer {
	l.converge(t)
	p, _ := l.qualify(l.pointerTo(t.Elem, in, 0), in, layout+2, own)
	x := &transfer{lowerer: l, t: t, held: strip(t), start: p, unit: p.shape.Size, proxy: l.lane()}
	switch order := spirv.CooperativeMatrixLayout(l.literal(in, layout)); {
	case order > spirv.CooperativeMatrixLayoutColumnMajorKHR:
		l.refuse("the cooperative matrix layout %v", order)
	case p.home != inMemory:
		l.refuse("%v through a pointer to a variable of one invocation", in.Op)
	case len(in.Operands) <= layout+1:
		l.invalid("%v needs a Stride", in.Op)
	case order == spirv.CooperativeMatrixLayoutRowMajorKHR:
		x.rowMajor, x.held = true, x.held.Transposed()
	}
	if x.stride = l.count(l.scalarOperand(in, layout+1)); l.operand(in, 0).typ.IsUntyped() {
		x.unit = 1
	}
	if l.options.Check {
		x.checkOperands()
		// Which invocation moves an element is up to the implementation (Vulkan, "Cooperative Matrix
		// Memory Access"), so the checker has it be another than the shader would expect. Only
		// a strict one tells a matrix's loads from its stores, as no GPU does.
		distance := l.f.SubgroupSize / 2
		if l.options.Strict && in.Op == spirv.OpCooperativeMatrixStoreKHR {
			distance /= 2
		}
		x.proxy = l.with(ir.OpXor, x.proxy, uint64(distance))
	}
	if p.trace != nil && l.checksBounds() && p.trace.sized != nil && !l.fillsRegion(p.trace.sized) {
		x.array = p.trace.sized
	}
	return x
}

func (x *transfer) checkOperands() {
	offset, line := x.offsetOf(x.start), x.t.Cooperation.Rows
	differs := x.b.Not(x.allEqual(value{typ: uint32Type, parts: []ir.Value{x.start.Region, offset, x.stride}}))
	x.check(diag.UndefinedResult, differs, "the pointer or the stride of a cooperative matrix differs between the lanes of a subgroup")
	if x.rowMajor {
		line = x.t.Cooperation.Columns
	}
	// VUID-RuntimeSpirv-OpCooperativeMatrixLoadKHR-08986 gives the alignment. An Aligned
	// operand counts for nothing, as glslang gives that of the buffer whatever the element.
	if x.start.trace != nil {
		p, t := *x.start, *x.start.trace
		p.trace, t.align, x.start = &t, 0, &p
	}
	if align := min(16, uint64(line)*uint64(x.t.Elem.Width/8)); x.options.Strict && align&(align-1) == 0 {
		pitch := x.with(ir.OpMul, x.stride, x.unit)
		misaligned := x.with(ir.OpNe, x.with(ir.OpAnd, x.or(offset, pitch), align-1), 0)
		message := fmt.Sprintf("a cooperative matrix lies at byte {0} with a stride of {1} bytes, and both must be multiples of %d", align)
		x.check(diag.InvalidPointer, misaligned, message, offset, pitch)
	}
}

// coordinate is a number that is the sum of a value, which all the parts share where they can, and a constant.
type coordinate struct {
	varying ir.Value
	fixed   int
}

// locate returns the line of the element that part i holds, and its position in that
// line. Where there is no such element, absent holds and they are those of one that there is.
func (x *transfer) locate(i int) (line, position coordinate, absent ir.Value) {
	size, width := int(x.f.SubgroupSize), x.held.Rows
	first, absent := i*size, x.b.Bool(false)
	whole := first+size <= x.held.Elements()
	switch e := x.proxy; {
	case whole && width%size == 0:
		line, position = coordinate{x.b.U32(0), first / width}, coordinate{e, first % width}
	case whole && size%width == 0:
		line, position = coordinate{x.with(ir.OpUDiv, e, uint64(width)), first / width}, coordinate{x.with(ir.OpURem, e, uint64(width)), 0}
	default:
		if e = x.with(ir.OpAdd, e, uint64(first)); !whole {
			e, absent = x.atMost(e, x.held.Elements()-1)
		}
		line, position = coordinate{x.with(ir.OpUDiv, e, uint64(width)), 0}, coordinate{x.with(ir.OpURem, e, uint64(width)), 0}
	}
	c, column := x.t.Cooperation, &line
	if x.rowMajor {
		column = &position
	}
	if subgroups := x.f.Invocations() / size; c.Scope == spirv.ScopeWorkgroup && subgroups > 1 {
		column.varying = x.add(column.varying, x.with(ir.OpMul, x.subgroupIndex(), uint64(c.Strip)))
		if subgroups*c.Strip > c.Columns {
			last, past := x.atMost(x.with(ir.OpAdd, column.varying, uint64(column.fixed)), c.Columns-1)
			*column, absent = coordinate{last, 0}, x.or(absent, past)
		}
	}
	return line, position, absent
}

func (l *lowerer) atMost(x ir.Value, most int) (clamped, past ir.Value) {
	return l.with(ir.OpUMin, x, uint64(most)), l.b.Op(ir.OpULt, l.b.U32(uint32(most)), x)
}

// element returns a pointer to the element of part i, given one to the first whose checks are done.
// Strayed holds where that is outside its array, and absent where the part has no element.
func (x *transfer) element(p *pointer, i int) (q *pointer, strayed, absent ir.Value) {
	line, position, absent := x.locate(i)
	q = new(*p)
	if q.shape = x.shapeOf(x.t.Elem, types.Packed); uint64(p.stride) != x.unit {
		if p.stride != 0 {
			q.Offset, q.disp = x.offsetOf(p), 0
		}
		q.Index, q.stride = x.b.U32(0), uint32(x.unit)
	}
	q.Index = x.add(x.add(q.Index, x.b.Op(ir.OpMul, line.varying, x.stride)), x.with(ir.OpMul, x.stride, uint64(line.fixed)))
	q.Offset = x.addOffsets(q.Offset, x.with(ir.OpMul, position.varying, q.shape.Size))
	q.disp = min(q.disp+uint64(position.fixed)*q.shape.Size, vast)
	if strayed = x.b.Bool(false); x.array != nil {
		within, size := x.b.Op(ir.OpSub, x.offsetOf(q), x.offsetOf(x.array)), min(x.array.shape.Size, vast)
		strayed = x.b.Op(ir.OpULt, x.b.U32(uint32(size-min(q.shape.Size, size))), within)
		message := fmt.Sprintf("a cooperative matrix reaches byte {0:s} of %s, which has %d", x.array.trace.variable(), size)
		if x.checkAs(outOfBounds(q.robustness(), message), strayed, within); !x.confines {
			strayed = x.b.Bool(false)
		}
	}
	return q, strayed, absent
}

// swap hands each part to the lane that moves it, or back.
func (x *transfer) swap(parts []ir.Value) []ir.Value {
	if !x.options.Check {
		return parts
	}
	return collect(len(parts), func(i int) ir.Value { return x.fromLane(parts[i], x.proxy) })
}

func (l *lowerer) loadMatrix(t *typ, in *spirv.Instruction) value {
	x := l.newTransfer(t, in, 1, spirv.MemoryAccessMakePointerVisible)
	parts := x.swap(l.through(x.start, func(p *pointer) []ir.Value {
		return collect(t.Len, func(i int) ir.Value {
			q, strayed, absent := x.element(p, i)
			return l.unless(l.or(strayed, absent), func() []ir.Value { return l.loadParts(q) })[0]
		})
	}))
	if x.rowMajor {
		parts = l.transposeFragment(x.held, parts)
	}
	return value{typ: t, parts: parts}
}

func (l *lowerer) storeMatrix(in *spirv.Instruction) {
	v := l.operand(in, 1)
	x, parts := l.newTransfer(v.typ, in, 2, spirv.MemoryAccessMakePointerAvailable), v.parts
	if x.rowMajor {
		parts = l.transposeFragment(strip(v.typ), parts)
	}
	parts = x.swap(parts)
	l.through(x.start, func(p *pointer) []ir.Value {
		for i := range parts {
			q, strayed, absent := x.element(p, i)
			l.unless(l.or(strayed, absent), func() []ir.Value {
				l.storeParts(q, parts[i:i+1])
				if l.options.Check && l.isOutput(in.ID(0)) {
					l.auditOutput(value{typ: v.typ.Elem, parts: parts[i : i+1]})
				}
				return nil
			})
		}
		return nil
	})
}

func (l *lowerer) transposeFragment(s ir.Shape, parts []ir.Value) []ir.Value {
	if l.f.Type(parts[0]) == ir.B32 {
		return slices.Clone(l.b.Transpose(s, parts))
	}
	half := func(op ir.Op) []ir.Value {
		return l.b.Transpose(s, collect(len(parts), func(i int) ir.Value { return l.b.Op(op, parts[i]) }))
	}
	low, high := half(ir.OpLow), half(ir.OpHigh)
	return collect(len(parts), func(i int) ir.Value { return l.b.Op(ir.OpPack, low[i], high[i]) })
}
