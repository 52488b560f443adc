package limits

// The limits of a kernel once its calls are inlined.
const (
	// InlinedInstructions is the most SPIR-V instructions in an entry point, counting each call's copy.
	InlinedInstructions = 1 << 20
	// KernelOperations is the most scalar operations that those may expand to.
	KernelOperations = 1 << 21
	// KernelNesting is the deepest that constructs and calls may nest, taken together.
	KernelNesting = 4096
	// VectorComponents is the longest vector, and Vulkan's maxVectorComponents.
	VectorComponents = 1024
	// MatrixSide is the most rows or columns of a cooperative matrix.
	MatrixSide = 1024
	// MatrixComponents is the most elements of one that an invocation holds.
	MatrixComponents = 1024
	// GatheredElements is the most in the left factor of a product at workgroup scope, which each subgroup holds whole.
	GatheredElements = 1 << 15

	// WorkgroupInvocations is the most invocations in a workgroup.
	WorkgroupInvocations = 4096
	// WorkgroupBytes is the most workgroup memory.
	WorkgroupBytes = 16 << 20
	// PrivateBytes is the most memory for the function and private arrays of one invocation.
	PrivateBytes = 4 << 20
	// WorkgroupPrivateBytes is the most for those of a whole workgroup.
	WorkgroupPrivateBytes = 256 << 20
	// TableBytes is the most memory for a kernel's tables of constants.
	TableBytes = 64 << 20

	// Descriptors is the most descriptors that a kernel may use, counting each element of an array.
	Descriptors = 1 << 16
	// PrintfBytes is the room for DebugPrintf records in one dispatch. Those past it are counted.
	PrintfBytes = 16 << 20
)
