package lockstep

import "io"

// Engine names a way of running shaders on the CPU. All give the same bits.
type Engine string

// The engines.
const (
	Auto        Engine = ""       // the JIT where the CPU has one, else the interpreter
	JIT         Engine = "jit"    // vector machine code
	Interpreter Engine = "interp" // portable
)

// ISA names an instruction set of the JIT.
type ISA string

// The instruction sets.
const (
	BestISA ISA = ""
	AVX512  ISA = "avx512"
	AVX2    ISA = "avx2"
	NEON    ISA = "neon"
)

// Specialization gives the bits of specialisation constants by their SpecId:
// math.Float32bits of a float, 1 for true. As in Vulkan, an id that the shader
// lacks is ignored.
type Specialization map[uint32]uint64

// DefaultSubgroupSize does not follow the CPU, so that results do not.
const DefaultSubgroupSize = 32

const minSubgroupSize, maxSubgroupSize = 4, 128

// Options say how to compile a Program. The zero value runs the only entry
// point as fast as the CPU can.
type Options struct {
	Entry          string
	Specialization Specialization
	// SubgroupSize is a power of two from 4 to 128. Zero means
	// DefaultSubgroupSize on the CPU, and a Device's own choice.
	SubgroupSize int

	// Engine never falls back to another: it is an error if it cannot run here.
	Engine Engine
	ISA    ISA
	// Threads is the most that one dispatch uses; zero means all cores.
	Threads int
	// Device runs the program. Nil means the CPU, with no memory of its own.
	// Engine, ISA, Threads, Check, Strict and Debug apply only to a CPU.
	Device Device

	// Robust says that accesses out of bounds are intended, as under
	// robustBufferAccess2, and are no findings. They are confined either way.
	Robust bool
	// RobustBuffers and RobustImages make only warnings of the accesses outside a bound buffer
	// or image on a CPU, which robustBufferAccess and robustImageAccess would confine on a GPU.
	RobustBuffers, RobustImages bool
	// Check runs the program under the checker. The findings do not depend on the Engine.
	Check bool
	// Strict makes the checker report the idioms that the Vulkan memory model
	// forbids but drivers honour: a barrier with no acquire after it, buffers
	// without "coherent" shared inside a workgroup, and the stores to shared or
	// coherent memory that glslang emits as private. It also reports order that is
	// relied on through two bindings, crossed edges in smoothstep, and wrapped indices.
	Strict bool
	// ExplainOnce gives a finding that an earlier dispatch of the program has had with
	// the indices and counts of that one. Working those out is slow, and this does it once.
	ExplainOnce bool
	// CheckMemory is the most bytes that checking one dispatch may take. Zero means
	// half of the machine's memory.
	CheckMemory int64
	// AdaptsToLimits says that the caller asks a GPU for its limits, so that the
	// checker warns only of those that no common GPU goes past.
	AdaptsToLimits bool

	// Coverage, if set, is told which lines and branches run, with or without Check.
	Coverage *Coverage
	// Order, unless it is zero, starts workgroups and subgroups in another order: 1 is
	// from last to first, and any other number scatters them. They then run on one
	// thread of the interpreter, whatever Engine and Threads say.
	Order uint64
	// NameInvocations begins each of Result.Printed with the invocation that printed it, on a CPU.
	NameInvocations bool

	Debug Debug
}

// Debug holds the tools for looking into the compiler.
type Debug struct {
	// DisablePasses names optimisation passes to leave out, or "all".
	DisablePasses []string
	// Dump names what to write to Output: "lower" for the IR as first made, a
	// pass for the IR after it, "ir" for the final IR, "asm" for the machine
	// code, or "all".
	Dump   []string
	Output io.Writer
	// Verify checks the IR after every pass, and the JIT's code.
	Verify bool
	// PerfMap lists machine code in /tmp/perf-PID.map, for Linux's perf.
	PerfMap bool
	// Specialize says when the JIT compiles again for a dispatch's sizes and parameters.
	Specialize Tiering
}

// Tiering is a rule for when a kernel is compiled again. Only the default depends on timing.
type Tiering string

// The rules.
const (
	SpecializeWhenHot Tiering = ""       // once dispatches like it have taken long enough
	SpecializeAlways  Tiering = "always" // before its first dispatch
	SpecializeNever   Tiering = "never"
)
