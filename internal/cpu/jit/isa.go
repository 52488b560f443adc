package jit

import (
	"errors"
	"io/fs"
	"sync"
)

// ISA is an instruction set that code can be made for.
type ISA string

// The instruction sets.
const (
	None   ISA = ""
	AVX2   ISA = "avx2"
	AVX512 ISA = "avx512"
	NEON   ISA = "neon"
)

// Available returns the instruction sets that this process can run, the best first.
func Available() []ISA {
	if !mayMapCode() {
		return nil
	}
	return processorISAs()
}

// mayMapCode reports whether the system lets memory become executable, which sandboxes often do not.
var mayMapCode = sync.OnceValue(func() bool {
	c, err := newCode(make([]byte, 4))
	if err == nil {
		c.free()
	}
	return !errors.Is(err, fs.ErrPermission)
})

// Best returns the first of Available, or None.
func Best() ISA { return append(Available(), None)[0] }
