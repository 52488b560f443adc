package limits

// Limits of the source-language compilers. Each is at least what the WGSL
// specification asks for (section "Limits").
const (
	// SourceErrors is how many errors are reported before a compiler gives up.
	SourceErrors = 20
	// StatementNesting is the depth of statements; each "else if" is a level.
	StatementNesting = 255
	// ExpressionNesting is the depth of an expression's tree; each operator of
	// a chain such as a+b+c is a level.
	ExpressionNesting = 1024
	// CompositeNesting is the depth of arrays and structures in a source type.
	CompositeNesting = 127
	// SourceTypeBytes is the size of a source type.
	SourceTypeBytes = 1<<32 - 1
	// SourceOperands is the number of members of a structure and of selectors of a
	// switch, as SPIR-V limits them, and of arguments of an SkSL constructor.
	SourceOperands = 16383
	// SourceArguments is the number of arguments of a WGSL constructor, as in Tint.
	SourceArguments = 32767
	// SourceParameters is the number of parameters of a function.
	SourceParameters = 255
	// ConstantScalars is the number of scalars in a constant that is not all zero.
	ConstantScalars = 1 << 18
	// UniformityMerges bounds the one step of WGSL's uniformity analysis that is not
	// linear: the sum, over branches, of the variables that their construct changes.
	UniformityMerges = 1 << 25
	// SourceExpansion is how many operations a compiler emits, beyond four for
	// each byte of source, before it refuses. Only nested constants, copies of nested
	// structures and functions specialised for their pointer arguments get there.
	SourceExpansion = 1 << 19
)
