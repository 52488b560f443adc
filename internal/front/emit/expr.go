package emit

import (
	"strings"

	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/spirv"
)

// value evaluates an expression that gives data. One that gives nothing has an
// id that must not be used.
func (f *function) value(x *tree.Expr) spirv.ID {
	f.spend()
	switch o := x.Op; {
	case o == op.Constant:
		return f.literal(x.Value)
	case o == op.Variable && x.Variable.Global:
		return f.override(x.Variable)
	case o == op.Variable:
		return f.locals[x.Variable.Slot].value
	case o == op.Load:
		p := f.place(x.Args[0])
		if p.global != nil || p.path != nil { // reading a whole local cannot go wrong
			f.at(x.Span)
		}
		return f.load(p)
	case o == op.Index, o == op.Member:
		return f.partOfValue(x)
	case o == op.Call:
		return f.call(x)
	case o == op.LogicalAnd, o == op.LogicalOr:
		return f.shortCircuit(x)
	case o == op.ArrayLength:
		return f.arrayLength(f.place(x.Args[0]))
	case o == op.BufferLength:
		return f.place(x.Args[0]).limit
	case o == op.Print:
		return f.print(x)
	case o == op.MatrixLoad, o == op.MatrixStore:
		return f.matrixAccess(x)
	case o.IsAtomic():
		return f.atomic(x)
	case o.IsTexture():
		return f.texture(x)
	case o.IsBarrier():
		return f.barrier(x)
	}
	args := make([]spirv.ID, len(x.Args))
	for i, arg := range x.Args {
		args[i] = f.value(arg)
	}
	return f.operation(x, args)
}

func (f *function) operation(x *tree.Expr, args []spirv.ID) spirv.ID {
	switch o := x.Op; {
	case o == op.Swizzle:
		return f.shuffle(x.Type.Elem, args[0], x.Components()...)
	case o == op.Construct:
		return f.construct(x.Type, args...)
	case o == op.Splat:
		return f.splat(args[0], x.Type)
	case o == op.Convert:
		return f.convert(args[0], x.Args[0].Type, x.Type)
	case o == op.Bitcast:
		return f.bitcast(args[0], x.Type)
	case o.IsMatrix():
		return f.subgroupMatrix(x, args)
	case o.IsSubgroup():
		f.at(x.Span)
		return f.subgroup(x, args)
	case o >= op.Dot4I8Packed:
		return f.packing(x, args)
	case o >= op.All:
		return f.geometry(x, args)
	case x.Args[0].Type.Kind == types.KindMatrix || x.Args[len(args)-1].Type.Kind == types.KindMatrix:
		return f.matrixOperator(x, args)
	}
	for i, arg := range x.Args {
		// SPIR-V takes the position of a bit field as scalars.
		if arg.Type.IsScalar() && x.Op != op.ExtractBits && x.Op != op.InsertBits {
			args[i] = f.splat(args[i], types.Vector(arg.Type, x.Type.Width()))
		}
	}
	if x.Op <= op.LogicalOr {
		return f.op(opcode(x.Op, x.Args[0].Type), x.Type, args...)
	}
	return f.componentwise(x.Op, x.Type, args)
}

// needsMemory reports whether x selects from a value that is not a vector, by
// an index that is not constant.
func needsMemory(x *tree.Expr) bool {
	if x.Op != op.Index {
		return false
	}
	whole := x.Args[0].Type.Kind
	return (whole == types.KindArray || whole == types.KindMatrix) && x.Args[1].Phase != tree.Compile
}

// outermost returns the composite of which x is a part, at any depth.
func outermost(x *tree.Expr) *tree.Expr {
	for x.Op == op.Index || x.Op == op.Member {
		x = x.Args[0]
	}
	return x
}

func (f *function) partOfValue(x *tree.Expr) spirv.ID {
	for part := x; part.Op == op.Index || part.Op == op.Member; part = part.Args[0] {
		if needsMemory(part) {
			p := f.inMemory(x)
			f.at(x.Span)
			return f.load(p)
		}
	}
	whole := f.value(x.Args[0])
	switch {
	case x.Op == op.Member:
		return f.extract(x.Type, whole, int(x.Field))
	case x.Args[1].Phase == tree.Compile:
		return f.extract(x.Type, whole, int(x.Args[1].Value.Int()))
	}
	i := f.value(x.Args[1])
	f.at(x.Span)
	return f.op(spirv.OpVectorExtractDynamic, x.Type, whole, i)
}

// inMemory returns a place that holds the value of x.
func (f *function) inMemory(x *tree.Expr) place {
	switch {
	case x.Op == op.Member:
		return f.part(f.inMemory(x.Args[0]), int(x.Field))
	case x.Op == op.Index:
		return f.index(f.inMemory(x.Args[0]), x.Args[1])
	case x.Op == op.Variable:
		return *f.locals[x.Variable.Slot].place
	case x.Op != op.Constant:
		return f.temporary(x.Type, f.value(x))
	}
	value := f.literal(x.Value)
	if f.tables[value] == 0 {
		f.tables[value] = f.b.Variable(spirv.StorageClassPrivate, f.typeOf(x.Type), value)
		f.b.Name(f.tables[value], tableName(f.log.Slice(x.Span)))
	}
	return place{typ: x.Type, root: f.use(f.tables[value])}
}

// tableName names a constant by its text, less any constructor's arguments.
func tableName(text string) string {
	name, _, _ := strings.Cut(text, "(")
	return name
}

// speculatedOperations is about what a branch on a vector of invocations costs.
const speculatedOperations = 8

// shortCircuit evaluates && and ||. It needs no branch if the second operand is
// a little arithmetic that cannot go wrong.
func (f *function) shortCircuit(x *tree.Expr) spirv.ID {
	first := f.value(x.Args[0])
	if harmlessCost(x.Args[1], speculatedOperations) >= 0 {
		return f.apply(x.Op, types.Bool, first, f.value(x.Args[1]))
	}
	more, merge, from := f.b.NewID(), f.b.NewID(), f.Block()
	f.at(x.Args[0].Span)
	f.Emit(spirv.OpSelectionMerge, 0, uint32(merge), uint32(spirv.SelectionControlNone))
	if x.Op == op.LogicalAnd {
		f.Op(spirv.OpBranchConditional, 0, first, more, merge)
	} else {
		f.Op(spirv.OpBranchConditional, 0, first, merge, more)
	}
	f.Label(more)
	second := f.value(x.Args[1])
	last := f.Block()
	f.Label(merge)
	return f.op(spirv.OpPhi, types.Bool, first, from, second, last)
}

// harmlessCost takes the operations of x from allowance. The result is negative
// if that is not enough, or if x could have an effect or be a finding.
func harmlessCost(x *tree.Expr, allowance int) int {
	switch o := x.Op; {
	case o == op.Constant, o == op.Variable:
		return allowance
	case o == op.Load && x.Args[0].Op == op.Variable && x.Args[0].Type.Space == types.Function && x.Type.IsScalar():
		return allowance
	case o == op.Member, o == op.Swizzle, op.Negate <= o && o <= op.Multiply, op.And <= o && o <= op.Xor, op.Equal <= o && o <= op.LogicalOr:
		allowance--
	default:
		return -1
	}
	for i := 0; i < len(x.Args) && allowance >= 0; i++ {
		allowance = harmlessCost(x.Args[i], allowance)
	}
	return allowance
}

func (f *function) op(code spirv.Op, t *types.Type, args ...spirv.ID) spirv.ID {
	return f.Op(code, f.typeOf(t), args...)
}

func (f *function) glsl(code spirv.GLSLOp, t *types.Type, args ...spirv.ID) spirv.ID {
	return f.GLSL(code, f.typeOf(t), args...)
}

// apply emits an operator whose operands and result are of type t.
func (f *function) apply(o op.Op, t *types.Type, args ...spirv.ID) spirv.ID {
	return f.op(opcode(o, t), t, args...)
}

func (f *function) construct(t *types.Type, parts ...spirv.ID) spirv.ID {
	return f.op(spirv.OpCompositeConstruct, t, parts...)
}

func (f *function) extract(t *types.Type, composite spirv.ID, i int) spirv.ID {
	return f.Extract(f.typeOf(t), composite, uint32(i))
}

// shuffle selects one or more components of a vector.
func (f *function) shuffle(scalar *types.Type, vector spirv.ID, picks ...uint8) spirv.ID {
	if len(picks) == 1 {
		return f.extract(scalar, vector, int(picks[0]))
	}
	operands := append(make([]uint32, 0, 6), uint32(vector), uint32(vector))
	for _, pick := range picks {
		operands = append(operands, uint32(pick))
	}
	return f.Emit(spirv.OpVectorShuffle, f.typeOf(types.Vector(scalar, len(picks))), operands...)
}

// splat widens a scalar to t. A constant stays one, which spares harden's guards.
func (f *function) splat(scalar spirv.ID, t *types.Type) spirv.ID {
	if t.IsScalar() {
		return scalar
	}
	parts := []spirv.ID{scalar, scalar, scalar, scalar}[:t.Count]
	if f.b.Def(scalar).Op == spirv.OpConstant {
		return f.b.ConstComposite(f.typeOf(t), parts...)
	}
	return f.construct(t, parts...)
}

func (f *function) bitcast(x spirv.ID, t *types.Type) spirv.ID {
	if f.b.TypeOf(x) == f.typeOf(t) {
		return x
	}
	return f.op(spirv.OpBitcast, t, x)
}

// columns builds a matrix.
func (f *function) columns(t *types.Type, column func(i int) spirv.ID) spirv.ID {
	parts := make([]spirv.ID, t.Count)
	for i := range parts {
		parts[i] = column(i)
	}
	return f.construct(t, parts...)
}

func (f *function) convert(x spirv.ID, from, to *types.Type) spirv.ID {
	switch a, b := from.Scalar(), to.Scalar(); {
	case a == b:
		return x
	case to.Kind == types.KindMatrix:
		return f.columns(to, func(i int) spirv.ID { return f.convert(f.extract(from.Elem, x, i), from.Elem, to.Elem) })
	case a == types.Bool:
		return f.op(spirv.OpSelect, to, x, f.number(to, 1), f.number(to, 0))
	case b == types.Bool:
		return f.op(opcode(op.NotEqual, from), to, x, f.number(from, 0))
	case a.IsFloat():
		return f.op(byScalar(b, spirv.OpFConvert, spirv.OpConvertFToS, spirv.OpConvertFToU), to, x)
	case b.IsFloat():
		return f.op(byScalar(a, 0, spirv.OpConvertSToF, spirv.OpConvertUToF), to, x)
	}
	return f.bitcast(x, to)
}

// byScalar chooses by what t is made of.
func byScalar[T spirv.Op | spirv.GLSLOp](t *types.Type, float, signed, unsigned T) T {
	switch t.Scalar() {
	case types.Int:
		return signed
	case types.Uint:
		return unsigned
	}
	return float
}

// opcodes gives the instruction of an operator for floats, signed and unsigned
// integers, and booleans.
var opcodes = [...][4]spirv.Op{
	op.Negate:       {spirv.OpFNegate, spirv.OpSNegate, spirv.OpSNegate},
	op.Not:          {3: spirv.OpLogicalNot},
	op.Complement:   {0, spirv.OpNot, spirv.OpNot},
	op.Add:          {spirv.OpFAdd, spirv.OpIAdd, spirv.OpIAdd},
	op.Subtract:     {spirv.OpFSub, spirv.OpISub, spirv.OpISub},
	op.Multiply:     {spirv.OpFMul, spirv.OpIMul, spirv.OpIMul},
	op.Divide:       {spirv.OpFDiv, spirv.OpSDiv, spirv.OpUDiv},
	op.Remainder:    {spirv.OpFRem, spirv.OpSRem, spirv.OpUMod},
	op.And:          {0, spirv.OpBitwiseAnd, spirv.OpBitwiseAnd, spirv.OpLogicalAnd},
	op.Or:           {0, spirv.OpBitwiseOr, spirv.OpBitwiseOr, spirv.OpLogicalOr},
	op.Xor:          {0, spirv.OpBitwiseXor, spirv.OpBitwiseXor, spirv.OpLogicalNotEqual},
	op.ShiftLeft:    {0, spirv.OpShiftLeftLogical, spirv.OpShiftLeftLogical},
	op.ShiftRight:   {0, spirv.OpShiftRightArithmetic, spirv.OpShiftRightLogical},
	op.Equal:        {spirv.OpFOrdEqual, spirv.OpIEqual, spirv.OpIEqual, spirv.OpLogicalEqual},
	op.NotEqual:     {spirv.OpFUnordNotEqual, spirv.OpINotEqual, spirv.OpINotEqual, spirv.OpLogicalNotEqual},
	op.Less:         {spirv.OpFOrdLessThan, spirv.OpSLessThan, spirv.OpULessThan},
	op.LessEqual:    {spirv.OpFOrdLessThanEqual, spirv.OpSLessThanEqual, spirv.OpULessThanEqual},
	op.Greater:      {spirv.OpFOrdGreaterThan, spirv.OpSGreaterThan, spirv.OpUGreaterThan},
	op.GreaterEqual: {spirv.OpFOrdGreaterThanEqual, spirv.OpSGreaterThanEqual, spirv.OpUGreaterThanEqual},
	op.LogicalAnd:   {3: spirv.OpLogicalAnd},
	op.LogicalOr:    {3: spirv.OpLogicalOr},
}

// opcode returns the instruction of an operator whose first operand is of type t.
func opcode(o op.Op, t *types.Type) spirv.Op {
	codes := &opcodes[o]
	if t.Scalar() == types.Bool {
		return codes[3]
	}
	return byScalar(t, codes[0], codes[1], codes[2])
}

func (f *function) matrixOperator(x *tree.Expr, args []spirv.ID) spirv.ID {
	a, b := x.Args[0].Type, x.Args[len(args)-1].Type
	switch {
	case x.Op != op.Multiply:
	case a.IsScalar():
		return f.op(spirv.OpMatrixTimesScalar, x.Type, args[1], args[0])
	case b.IsScalar():
		return f.op(spirv.OpMatrixTimesScalar, x.Type, args...)
	case a.Kind == types.KindVector:
		return f.op(spirv.OpVectorTimesMatrix, x.Type, args...)
	case b.Kind == types.KindVector:
		return f.op(spirv.OpMatrixTimesVector, x.Type, args...)
	default:
		return f.op(spirv.OpMatrixTimesMatrix, x.Type, args...)
	}
	column := x.Type.Elem
	return f.columns(x.Type, func(i int) spirv.ID {
		parts := make([]spirv.ID, len(args))
		for j, arg := range args {
			if x.Args[j].Type.IsScalar() {
				parts[j] = f.splat(arg, column)
			} else {
				parts[j] = f.extract(column, arg, i)
			}
		}
		return f.apply(x.Op, column, parts...)
	})
}
