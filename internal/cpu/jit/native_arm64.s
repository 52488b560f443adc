//go:build linux || darwin

#include "textflag.h"

#define ISH $0xb
#define SY $0xf

// func enter(entry, context uintptr)
//
// Generated code uses no stack, and leaves R18, g, the frame pointer and the link register alone.
TEXT ·enter(SB), NOSPLIT, $16-16
	MOVD entry+0(FP), R16
	MOVD context+8(FP), R26
	ISB  SY // another core may have written the code
	CALL (R16)
	RET

// func cacheType() uint64
TEXT ·cacheType(SB), NOSPLIT, $0-8
	MRS  CTR_EL0, R0
	MOVD R0, ret+0(FP)
	RET

// func flushLines(start, end, line uintptr)
TEXT ·flushLines(SB), NOSPLIT, $0-24
	MOVD start+0(FP), R0
	MOVD end+8(FP), R1
	MOVD line+16(FP), R2
	MOVD R0, R3

clean:
	DC  CVAU, R3
	ADD R2, R3
	CMP R1, R3
	BLO clean
	DSB ISH

invalidate:
	WORD $0xd50b7520 // IC IVAU, R0, which Go's assembler lacks
	ADD  R2, R0
	CMP  R1, R0
	BLO  invalidate
	DSB  ISH
	ISB  SY
	RET
