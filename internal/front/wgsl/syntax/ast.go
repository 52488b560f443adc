// Package syntax parses WGSL.
//
// The parser also binds the names that functions declare, since their scopes
// follow the text. What is left unbound is a module-scope or predeclared name,
// and is listed with its declaration so that declarations can be put in
// dependency order without another walk.
package syntax

import "github.com/lockstep/lockstep/internal/front/report"

// File is a parsed module.
type File struct {
	Enables, Requires   []Name
	Filters             []Filter
	Globals             []Global
	Symbols, Structures int // how many there are
}

// Global is a module-scope declaration.
type Global struct {
	Decl   Node     // *Var, *Alias, *Struct, *Function or *Assert
	Name   Name     // empty for an assertion
	Symbol Symbol   // of Name
	Uses   []*Ident // the names in it that it does not declare itself
}

// Node is any piece of syntax.
type Node interface{ Range() report.Span }

// Name is a word with its place.
type Name struct {
	report.Span
	Text string
}

// Symbol numbers the different spellings of the names that a file declares or
// uses, from 0, so that each is hashed only where it is read.
type Symbol int32

// Filter is the argument of a diagnostic directive or attribute.
type Filter struct{ Severity, Rule Name }

// Attribute is an @name with its arguments. Which of the last three fields
// holds them depends on the name.
type Attribute struct {
	Name
	Args   []Expr
	Words  []Name // of @builtin and @interpolate
	Filter Filter // of @diagnostic
}

// Expr is an expression or a type.
type Expr interface {
	Node
	expr()
}

// The expressions.
type (
	// Ident is a name with its template arguments.
	Ident struct {
		report.Span
		Name     string
		Symbol   Symbol // of Name
		Template []Expr
		Local    *Var // the parameter or local declaration that it names, if any
	}
	// Literal is a number, true or false.
	Literal struct {
		report.Span
		Kind Token
	}
	// Call is a call of a function or a constructor. It is also a statement.
	Call struct {
		report.Span
		Callee *Ident
		Args   []Expr
	}
	// Unary is Op X.
	Unary struct {
		report.Span
		Op Token
		X  Expr
	}
	// Binary is X Op Y.
	Binary struct {
		report.Span
		Op   Token
		X, Y Expr
	}
	// Index is X[Index].
	Index struct {
		report.Span
		X, Index Expr
	}
	// Member is X.Name.
	Member struct {
		report.Span
		X    Expr
		Name Name
	}
)

func (*Ident) expr()   {}
func (*Literal) expr() {}
func (*Call) expr()    {}
func (*Unary) expr()   {}
func (*Binary) expr()  {}
func (*Index) expr()   {}
func (*Member) expr()  {}

// The declarations. The span of one that has a name is that of its name.
type (
	// Var is a var, let, const or override declaration, a parameter or a member.
	Var struct {
		Name
		Attributes []Attribute
		Template   []Expr
		Type       *Ident
		Init       Expr
		Slot       int    // its index among the declarations of its function
		Keyword    Token  // EOF for a parameter or member
		symbol     Symbol // once it is declared in a function
	}
	// Alias gives a type another name.
	Alias struct {
		Name
		Type *Ident
	}
	// Struct declares a structure.
	Struct struct {
		Name
		Members []*Var
	}
	// Function declares a function.
	Function struct {
		Name
		Attributes       []Attribute
		Params           []*Var
		Result           *Ident
		ResultAttributes []Attribute
		Body             *Block
		Locals           []*Var // by Slot
	}
	// Assert is a const_assert.
	Assert struct {
		report.Span
		Condition Expr
	}
)

// Stmt is one of the types below, a *Var, an *Assert or a *Call.
type Stmt = Node

// The statements. The span of one that starts with a keyword is that keyword's.
type (
	// Block is a list of statements in braces. Its span is the closing brace.
	Block struct {
		report.Span
		Attributes []Attribute
		Stmts      []Stmt
	}
	// Assign is an assignment, increment or decrement.
	Assign struct {
		report.Span
		Op     Token // Equal, PlusPlus, MinusMinus, or the operator of a compound assignment
		Target Expr  // nil for _
		Value  Expr
	}
	// If is a conditional.
	If struct {
		report.Span
		Attributes []Attribute
		Condition  Expr
		Then       *Block
		Else       Stmt // nil, *If or *Block
	}
	// Switch selects one clause.
	Switch struct {
		report.Span
		Attributes, BodyAttributes []Attribute
		Selector                   Expr
		Clauses                    []Clause
	}
	// Loop is a loop, for or while statement.
	Loop struct {
		report.Span
		Attributes   []Attribute
		Init, Update Stmt
		Condition    Expr
		Body         *Block
		Continuing   *Block
		BreakIf      Expr
	}
	// Jump is a break, continue, discard or return.
	Jump struct {
		report.Span
		Keyword Token
		Value   Expr
	}
)

// Clause is one arm of a Switch.
type Clause struct {
	Selectors []Expr
	Defaults  []report.Span // each 'default' among the selectors
	Body      *Block
}
