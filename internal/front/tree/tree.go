// Package tree is a checked program in a form that no source language owns. A
// front end builds one, and package emit turns it into SPIR-V.
//
// Everything is explicit in a tree: loads, conversions and splats are
// operations, and constant expressions are already folded, so that no abstract
// type is left.
package tree

import (
	"github.com/lockstep/lockstep/internal/front/constant"
	"github.com/lockstep/lockstep/internal/front/op"
	"github.com/lockstep/lockstep/internal/front/report"
	"github.com/lockstep/lockstep/internal/front/types"
)

// Module is a program.
type Module struct {
	Globals   []*Variable // vars and overrides, each after those that it uses
	Functions []*Function // each after those that it calls
	Entries   []*Entry
	Lengths   map[*types.Length]*Expr
	// HalfViews says that buffers of type types.KindBuffer must be addressable in
	// units of two bytes.
	HalfViews bool
}

// Entry is a compute entry point.
type Entry struct {
	Function      *Function
	WorkgroupSize [3]*Expr // integers, at most as late as Pipeline
	// Inputs gives the built-in value of each parameter, or of each member of a
	// parameter that is a structure, in order.
	Inputs []Input
}

// Input is a built-in value of a compute shader.
type Input uint8

// The inputs. The first four are vectors.
const (
	LocalInvocationID Input = iota
	GlobalInvocationID
	WorkgroupID
	NumWorkgroups
	LocalInvocationIndex
	SubgroupInvocationID
	SubgroupSize
	SubgroupID
	NumSubgroups
	GlobalInvocationIndex
	WorkgroupIndex
)

// Function is a function with its body.
type Function struct {
	report.Span
	Name   string
	Params []*Variable
	Result *types.Type
	Body   []Stmt
	Locals int // how many parameters and local variables it has
	// Sourceless says that the language provides it, so that its spans are not of the user's file.
	Sourceless bool
}

// VariableKind says what a Variable is.
type VariableKind uint8

// The kinds of Variable.
const (
	Var      VariableKind = iota // memory, or a texture or sampler
	Let                          // a value, which may be a pointer or a handle
	Param                        // like a Let
	Override                     // a value that the pipeline may set
)

// Variable is anything with a name that has a value at run time.
type Variable struct {
	report.Span
	Name   string
	Kind   VariableKind
	Global bool
	Slot   int // its index in Module.Globals, or a number below Function.Locals
	Type   *types.Type
	Init   *Expr     // a Var without one starts unset
	Root   *Variable // of a Let that is a pointer: Init.Root()

	Relaxed bool // it may be computed at a lower precision

	// Of a Var.
	Space          types.Space
	Access         types.Access
	Layout         types.Layout
	Group, Binding uint32

	// Of an Override. One with an Init stands for that expression of other
	// overrides. The rest are specialisation constants, whose Default may be nil.
	SpecID  uint32
	Default *constant.Value
}

// Phase is the earliest time at which an expression can be evaluated.
type Phase uint8

// The phases.
const (
	Compile Phase = iota
	Pipeline
	Run
)

// Expr is an operation with its operands, which are evaluated in order.
type Expr struct {
	report.Span
	Op    op.Op
	Phase Phase
	Field uint16   // of op.Member
	Picks [4]uint8 // of op.Swizzle; see Components
	Roles op.Roles // of a texture operation
	Type  *types.Type
	Args  []*Expr
	// Value is set for op.Constant. At phase Pipeline it is what the overrides'
	// present values give, if they all have one.
	Value *constant.Value

	Variable *Variable // of op.Variable
	Function *Function // of op.Call
}

// Components returns the components that an op.Swizzle selects.
func (e *Expr) Components() []uint8 {
	if e.Type.Kind == types.KindReference {
		return e.Picks[:e.Type.Elem.Count]
	}
	return e.Picks[:e.Type.Count]
}

// Root returns the variable or parameter through which a reference or pointer
// reaches its memory (WGSL specification, "Root Identifier").
func (e *Expr) Root() *Variable {
	for e.Op != op.Variable {
		e = e.Args[0]
	}
	if e.Variable.Root != nil {
		return e.Variable.Root
	}
	return e.Variable
}

// Stmt is one of the statements below.
type Stmt interface{ Range() report.Span }

// The statements. Names are already bound, so a block is just a list.
type (
	// Declare gives a local Var or Let its first value.
	Declare struct{ *Variable }
	// Assign stores Value through the reference Target, which is evaluated
	// first. In a compound assignment, Value holds an op.Load whose operand is
	// the very same Target; that does not evaluate it again.
	Assign struct {
		report.Span
		Target, Value *Expr
	}
	// Evaluate computes an expression for its effects.
	Evaluate struct{ *Expr }
	// If is a conditional.
	If struct {
		report.Span
		Condition  *Expr
		Then, Else []Stmt
	}
	// Switch runs one of its cases, exactly one of which is the default.
	Switch struct {
		report.Span
		Selector *Expr
		Cases    []Case
	}
	// Loop repeats: leave unless While; Body; Continuing; leave if Until.
	// Either condition may be nil.
	Loop struct {
		report.Span
		While, Until     *Expr
		Body, Continuing []Stmt
	}
	// Break leaves the innermost Loop or Switch.
	Break struct{ report.Span }
	// Continue goes to the Continuing part of the innermost Loop.
	Continue struct{ report.Span }
	// Return leaves the function.
	Return struct {
		report.Span
		Value *Expr
	}
)

// Case is one arm of a Switch.
type Case struct {
	Values      []int64
	Default     bool
	Fallthrough bool // the end of Body leads into the next case
	Body        []Stmt
}
