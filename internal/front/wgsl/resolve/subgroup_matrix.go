package resolve

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/base/limits"
	"github.com/lockstep/lockstep/internal/front/constant"
	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/tree"
	"github.com/lockstep/lockstep/internal/front/types"
	"github.com/lockstep/lockstep/internal/front/wgsl/syntax"
)

// This file has Tint's extension chromium_experimental_subgroup_matrix.

var matrixFunctions = []string{
	"subgroupMatrixLoad", "subgroupMatrixStore", "subgroupMatrixMultiply", "subgroupMatrixMultiplyAccumulate",
	"subgroupMatrixScalarAdd", "subgroupMatrixScalarSubtract", "subgroupMatrixScalarMultiply",
}

// matrixType returns nil if x names no subgroup matrix.
func (r *resolver) matrixType(x *syntax.Ident) *types.Type {
	use := slices.Index(types.MatrixNames, x.Name)
	if use < 0 {
		return nil
	}
	r.need(subgroupMatrices, x.Span, x.Name)
	r.arity(x, 3, 3)
	side := func(x syntax.Expr) uint16 {
		const what = "a size of a subgroup matrix"
		e, n, _ := r.size(x, what)
		if r.early(e, tree.Compile, what); n > limits.MatrixSide {
			r.Refusef(diag.Limit, e.Span, "a subgroup matrix can have at most %d rows or columns", limits.MatrixSide)
		}
		return uint16(n)
	}
	scalar, bytes := r.componentType(x.Template[0])
	return r.set.SubgroupMatrix(scalar, types.MatrixForm{Use: types.MatrixUse(use), Bytes: bytes, Columns: side(x.Template[1]), Rows: side(x.Template[2])})
}

// componentType knows i8 and u8 too, which can be used nowhere else.
func (r *resolver) componentType(x syntax.Expr) (scalar *types.Type, bytes bool) {
	if name, ok := x.(*syntax.Ident); ok && (name.Name == "i8" || name.Name == "u8") {
		if _, declared := r.lookup(name); !declared {
			r.arity(name, 0, 0)
			return plainType(name.Name[:1] + "32"), true
		}
	}
	if scalar = r.typeOf(x); !scalar.IsScalar() || scalar == types.Bool {
		r.Failf(x.Range(), "a subgroup matrix must hold f32, f16, i32, u32, i8 or u8, not %s", scalar)
	}
	return scalar, false
}

// collective returns an operation that the whole subgroup must do together.
func (r *resolver) collective(o op.Op, t *types.Type, at report.Span, args ...*tree.Expr) *tree.Expr {
	e := r.fold(tree.Expr{Span: at, Op: o, Type: t, Args: r.operands.List(args...)})
	r.restrict(at, "a subgroup matrix", Compute)
	r.program.Severities[e], r.program.Collective = r.severities[matrixUniformity], true
	return e
}

func (r *resolver) fillMatrix(t *types.Type, at report.Span, args []*tree.Expr) *tree.Expr {
	if len(args) != 1 || !r.converts(args[0].Type, t.Elem) {
		r.Failf(at, "%s takes one %s, not %s", t, t.Elem, typeList(args))
	}
	return r.collective(op.MatrixFill, t, at, r.convert(args[0], t.Elem))
}

// matrixCall returns nil if the callee is none of matrixFunctions.
func (r *resolver) matrixCall(x *syntax.Call) *tree.Expr {
	which := slices.Index(matrixFunctions, x.Callee.Name)
	if which < 0 {
		return nil
	}
	r.need(subgroupMatrices, x.Callee.Span, x.Callee.Name)
	switch o := op.MatrixLoad + op.Op(which); o {
	case op.MatrixLoad, op.MatrixStore:
		return r.matrixAccess(x, o)
	case op.MatrixMultiply, op.MatrixMultiplyAccumulate:
		return r.matrixProduct(x, o)
	default:
		r.arity(x.Callee, 0, 0)
		args := r.exactArguments(x, 2)
		t := r.wantMatrix(args[0].Type, args[0].Span)
		return r.collective(o, t, x.Span, args[0], r.fillMatrix(t, x.Span, args[1:]))
	}
}

func (r *resolver) wantMatrix(t *types.Type, at report.Span) *types.Type {
	if t.Kind != types.KindSubgroupMatrix {
		r.Failf(at, "expected a subgroup matrix, not %s", t)
	}
	return t
}

func (r *resolver) matrixProduct(x *syntax.Call, o op.Op) *tree.Expr {
	var args []*tree.Expr
	if o == op.MatrixMultiply {
		r.arity(x.Callee, 1, 1)
		args = slices.Clip(r.exactArguments(x, 2))
	} else {
		r.arity(x.Callee, 0, 0)
		args = r.exactArguments(x, 3)
	}
	left, right := r.wantMatrix(args[0].Type, args[0].Span), r.wantMatrix(args[1].Type, args[1].Span)
	if left.Form.Use != types.Left || right.Form.Use != types.Right || left.Form.Columns != right.Form.Rows || left.Component() != right.Component() {
		r.Errorf(x.Span, "cannot multiply %s by %s", left, right).
			Hint("the first must be a left matrix and the second a right one, of the same component type, with as many rows as the first has columns").Abandon()
	}
	var scalar *types.Type
	form := types.MatrixForm{Use: types.Result, Columns: right.Form.Columns, Rows: left.Form.Rows}
	if o == op.MatrixMultiply {
		scalar, form.Bytes = r.componentType(x.Callee.Template[0])
		args = append(args, r.literal(x.Span, constant.Zero(r.set.SubgroupMatrix(scalar, form))))
	}
	sum := r.wantMatrix(args[2].Type, args[2].Span)
	if form.Bytes = sum.Form.Bytes; sum.Form != form || sum.Elem.IsFloat() != left.Elem.IsFloat() {
		r.Failf(x.Span, "the product of %s and %s cannot be a %s", left, right, sum)
	}
	return r.collective(o, sum, x.Span, args...)
}

// matrixAccess resolves a load or a store in either of Tint's forms. One has the order as its last template
// argument, and counts in elements of the array. The other has a bool before the stride, and counts in components.
func (r *resolver) matrixAccess(x *syntax.Call, o op.Op) *tree.Expr {
	template, count, result, access := x.Callee.Template, 4, types.Void, types.Write
	if o == op.MatrixLoad {
		r.arity(x.Callee, 1, 2)
		result, access = r.wantMatrix(r.typeOf(template[0]), template[0].Range()), types.Read
		template, count = template[1:], 3
	} else {
		r.arity(x.Callee, 0, 1)
	}
	args, matrix := r.exactArguments(x, count+1-len(template)), result
	if o == op.MatrixStore {
		matrix = r.wantMatrix(args[2].Type, args[2].Span)
	}
	pointer, byComponents := args[0].Type, len(template) == 0
	if pointer.Kind != types.KindPointer || pointer.Elem.Kind != types.KindArray || pointer.Space != types.Storage && pointer.Space != types.Workgroup {
		r.Failf(args[0].Span, "the first argument must be a pointer to an array in storage or workgroup memory, not %s", pointer)
	}
	switch element := pointer.Elem.Elem; {
	case pointer.Access&access == 0:
		r.Failf(args[0].Span, "cannot store through %s", pointer)
	case byComponents && element != matrix.Elem:
		r.Failf(args[0].Span, "%s needs an array of %s, not of %s", matrix, matrix.Elem, element)
	case element.Kind > types.KindVector || element.Scalar() == types.Bool || element.Width() == 3:
		r.Failf(args[0].Span, "%s cannot be kept in an array of %s", matrix, element)
	}

	var columnMajor bool
	if !byComponents {
		columnMajor = r.enumerant(template[0], []string{"row_major", "col_major"}, "order of a matrix") == 1
	} else if order := args[count-1]; order.Type != types.Bool {
		r.mismatch(order, types.Bool, "col_major")
	} else {
		columnMajor = r.early(order, tree.Compile, "col_major").Value.Bool()
	}
	elements := func(e *tree.Expr) *tree.Expr {
		if !e.Type.IsInteger() {
			r.Failf(e.Span, "an offset or a stride must be i32 or u32, not %s", e.Type)
		}
		r.within(e, 0, math.MaxUint32, "an offset or a stride")
		if e = r.convert(e, types.Uint); byComponents && matrix.Form.Bytes {
			return r.fold(tree.Expr{Span: e.Span, Op: op.Divide, Type: types.Uint, Args: r.operands.List(e, r.literal(e.Span, constant.Int(types.Uint, 4)))})
		}
		return e
	}
	operands := slices.Concat(args[:1], []*tree.Expr{elements(args[1])}, args[2:count-1],
		[]*tree.Expr{r.literal(x.Span, constant.Bool(columnMajor)), elements(args[len(args)-1])})
	return r.collective(o, result, x.Span, operands...)
}
