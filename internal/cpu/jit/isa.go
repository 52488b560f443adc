package jit

// ISA is an instruction set that code can be made for.
type ISA string

// The instruction sets.
const (
	None   ISA = ""
	AVX2   ISA = "avx2"
	AVX512 ISA = "avx512"
)

// Best returns the first of Available, or None.
func Best() ISA { return append(Available(), None)[0] }
