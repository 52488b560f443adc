package diag

import "cmp"

// rule describes a kind of finding to a code review service.
type rule struct{ title, description, help string }

var rules = map[Kind]rule{
	DataRace: {"Data race",
		"Two invocations access the same memory, at least one writes, and nothing orders the two.",
		"Put a barrier between the accesses, make both atomic, or give each invocation memory of its own."},
	OutOfBounds: {"Access out of bounds",
		"A shader reads or writes outside an array, buffer or image.",
		"Compare the index with the length before the access. The last workgroup often reaches past the data."},
	Uninitialized: {"Use of an unset value",
		"A value that nothing has written affects a result, an address or a branch.",
		"Write the variable or the memory on every path before it is read."},
	BarrierDivergence: {"Divergent barrier",
		"Some invocations of a workgroup reach a barrier that the others do not.",
		"Move the barrier out of the branch or loop whose condition differs between invocations, and return only after it."},
	InvalidPointer: {"Invalid pointer",
		"A shader follows a device address that is null, misaligned or in no live buffer.",
		"Check how the address is computed, and that its buffer outlives the dispatch."},
	UndefinedResult: {"Undefined result",
		"A shader uses the result of an operation that is undefined for its operands, so drivers may differ.",
		"Keep the operands in range, such as a divisor that is not zero and a shift below the width."},
	Hang: {"Hang",
		"A dispatch did not finish within the timeout.",
		"Check the condition of the loop. An invocation must not wait for another of its subgroup."},
	MissingBarrier: {"Missing barrier",
		"Two Vulkan commands access the same memory, at least one writes, and no dependency of the right stages, accesses and range lies between them.",
		"Add the barrier or the semaphore that the message gives."},
	NonFinite: {"NaN or infinity",
		"An operation makes a NaN or an infinity, and that reaches an output.",
		"Accumulate in a wider type, scale the operands down, or test the divisor."},
	DeviceLimit: {"Past a device's limit",
		"A dispatch needs more than Vulkan guarantees, and than common GPUs give.",
		"Stay within the limit, or ask the device for its own."},
	Expectation: {"Failed expectation",
		"A result differs from what a test expects.",
		"Mend the shader, or else the expected values or their tolerance."},
}

// ruleOf describes any other id by its first diagnostic.
func ruleOf(d Diagnostic) rule {
	if r, ok := rules[Kind(d.ID)]; ok {
		return r
	}
	if d.ID == "" {
		return rule{"Error", "A shader or script could not be compiled or run.", "The message names the cause."}
	}
	return rule{d.ID, "A shader or script breaks the rule " + d.ID + ".", cmp.Or(d.Help, "The message names the cause.")}
}
