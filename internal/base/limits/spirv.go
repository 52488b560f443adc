package limits

// The universal limits of the SPIR-V specification (2.17), which every
// implementation must reach and no portable module exceeds.
const (
	IDBound         = 1<<22 - 1 // the header's bound on ids
	StructMembers   = 16383
	SwitchCases     = 16383
	Parameters      = 255  // of a function
	Indices         = 255  // of an access chain, OpCompositeExtract or OpCompositeInsert
	ControlNesting  = 1023 // selections and loops within one another, in one function
	GlobalVariables = 65535
	LocalVariables  = 524287 // of a function
)

const (
	// TypeNesting is how deep arrays and structures may lie within one another.
	// It is the specification's limit for structures.
	TypeNesting = 255

	// EntryPoints is the most entry points in a module. Each is checked against
	// all the functions that it reaches.
	EntryPoints = 1024

	// GroupDecorations is the most decorations that a module's decoration groups
	// may expand to. Their number is the product of two lists' lengths.
	GroupDecorations = 1 << 20

	// ValidationErrors is how many errors the validator reports before it stops.
	ValidationErrors = 100
)
