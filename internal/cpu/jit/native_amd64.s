#include "textflag.h"

// func enter(entry, context uintptr)
//
// Having a frame makes the assembler save and restore BP. Go's own ABI wrapper
// restores R14 and X15. Generated code pushes one return address at most.
TEXT ·enter(SB), NOSPLIT, $16-16
	MOVQ entry+0(FP), AX
	MOVQ context+8(FP), R15
	CALL AX
	RET
