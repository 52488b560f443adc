package amd64

import "github.com/lockstep/lockstep/internal/cpu/jit/mir"

// form is one way of encoding an instruction (Intel SDM, volume 2).
type form struct {
	name   string
	layout layout
	opmap  uint8 // 0: one byte, 1: 0F, 2: 0F 38, 3: 0F 3A
	prefix uint8 // 0: none, 1: 66, 2: F3, 3: F2
	opcode uint8
	digit  uint8 // in ModRM.reg, for the layouts with no register there
	memory uint8 // bytes of the memory operand, or half or quarter; 0 for a whole vector
	flags  flags
}

// layout says which field holds which operand of a mir.Instr. ModRM.rm is the
// instruction's Mem if it has one.
type layout uint8

const (
	rvm  layout = iota // reg = Dst, vvvv = Src[0], rm = Src[1]
	rm                 // reg = Dst, rm = Src[1]
	vm                 // vvvv = Dst, rm = Src[1]
	mr                 // rm = Dst, reg = Src[0]
	mvr                // rm = Mem, vvvv = Src[0], reg = Src[2]
	only               // rm alone
)

// Sizes of a memory operand relative to the vector.
const (
	half    = 0x81
	quarter = 0x82
)

type flags uint16

const (
	vex       flags = 1 << iota // has a VEX encoding
	evex                        // has an EVEX encoding
	w1                          // EVEX.W is set
	vexW1                       // VEX.W is set
	sized                       // a scalar instruction, whose size sets W or the 66 prefix
	imm8                        // ends in a byte of Imm
	imm32                       // ends in Imm, which is a byte in the form whose opcode is 2 more
	is4                         // ends in the register Src[2]
	tied                        // Dst is also read, and starts as Src[2]
	commutes                    // Src[0] and Src[1] can be swapped
	broadcast                   // its EVEX memory operand can be one 32-bit element
	noMemory                    // its VEX encoding takes no memory operand
	byteReg                     // a register operand is 8 bits wide

	both   = vex | evex
	lanes  = both | broadcast
	double = both | w1
)

// The forms. Those of float64 follow their float32 twin.
const (
	vmovups = mir.FirstTargetOp + iota
	vmovupsStore
	vpaddd
	vpsubd
	vpmulld
	vpmuludq
	vpmuldq
	vpand
	vpandn
	vpor
	vpxor
	vpslld
	vpsrld
	vpsrad
	vpsrlq
	vpsllvd
	vpsrlvd
	vpsravd
	vpminud
	vpmaxud
	vpminsd
	vpmaxsd
	vprold
	vpopcntd
	vpternlogd
	vpmaddwd
	vpdpbusd
	vpsllw
	vpsraw

	vaddps
	vaddpd
	vsubps
	vsubpd
	vmulps
	vmulpd
	vdivps
	vdivpd
	vminps
	vminpd
	vmaxps
	vmaxpd
	vsqrtps
	vsqrtpd
	vroundps
	vroundpd
	vcmpps
	vcmppd
	vfmadd231ps
	vfmadd231pd
	vfmsub231ps
	vfmsub231pd
	vfnmadd231ps
	vfnmadd231pd
	vfnmsub231ps
	vfnmsub231pd

	vpcmpeqd
	vpcmpgtd
	vpcmpd
	vpcmpud
	vptestmd
	vtestps
	vmovmskps
	vpmovm2d
	vpmovm2q

	vcvtdq2ps
	vcvttps2dq
	vcvtdq2pd
	vcvttpd2dq
	vcvtps2pd
	vcvtpd2ps
	vcvtph2ps
	vcvtps2ph
	vpmovzxwd
	vpmovzxbd
	vpmovdw
	vpmovdb

	vpshufb
	vpshufd
	vpermilps
	vpermd
	vpermq
	vpermt2d
	vpermi2d
	vpermw
	vpermt2w
	vpermi2w
	vshufps
	vunpcklps
	vunpckhps
	vinsertf128
	vinsertf32x8
	vextractf128
	vextractf32x8
	vpblendd
	vblendvps
	vpblendmd

	vpbroadcastd
	vpbroadcastdScalar
	vmovd
	vmovdStore
	vmovq
	vmovqToScalar
	vmovqStore
	vpinsrb
	vpinsrw
	vpinsrd
	vpinsrq
	vpextrd
	vpextrq
	vpmaskmovd
	vpmaskmovdStore
	vpgatherdd

	kmovw
	kmovwStore
	kmovwToScalar
	kandw
	kandnw
	korw
	kxorw
	ktestw

	add // these six have the digits of their opImmediate forms
	or
	and
	sub
	xor
	cmp
	addStore
	orStore
	andStore
	xorStore
	opImmediate
	imul
	imulImmediate
	shl
	shr
	sar
	shlx
	shrx
	sarx
	mov
	movStore
	movStoreByte
	movImmediate
	movzxb
	movzxw
	movsxd
	lea
	cmovo // plus a condition, here and in the next
	seto
	tzcnt
	popcnt
	blsr
	xadd
	xchg
	cmpxchg
	jmpIndirect
	pop
	prefetcht0
	prefetchw

	numForms
)

var forms = [numForms]form{
	vmovups:      {"vmovups", rm, 1, 0, 0x10, 0, 0, both},
	vmovupsStore: {"vmovups", mr, 1, 0, 0x11, 0, 0, both},
	vpaddd:       {"vpaddd", rvm, 1, 1, 0xfe, 0, 0, lanes | commutes},
	vpsubd:       {"vpsubd", rvm, 1, 1, 0xfa, 0, 0, lanes},
	vpmulld:      {"vpmulld", rvm, 2, 1, 0x40, 0, 0, lanes | commutes},
	vpmuludq:     {"vpmuludq", rvm, 1, 1, 0xf4, 0, 0, double | commutes},
	vpmuldq:      {"vpmuldq", rvm, 2, 1, 0x28, 0, 0, double | commutes},
	vpand:        {"vpand", rvm, 1, 1, 0xdb, 0, 0, lanes | commutes},
	vpandn:       {"vpandn", rvm, 1, 1, 0xdf, 0, 0, lanes},
	vpor:         {"vpor", rvm, 1, 1, 0xeb, 0, 0, lanes | commutes},
	vpxor:        {"vpxor", rvm, 1, 1, 0xef, 0, 0, lanes | commutes},
	vpslld:       {"vpslld", vm, 1, 1, 0x72, 6, 0, both | imm8 | noMemory},
	vpsrld:       {"vpsrld", vm, 1, 1, 0x72, 2, 0, both | imm8 | noMemory},
	vpsrad:       {"vpsrad", vm, 1, 1, 0x72, 4, 0, both | imm8 | noMemory},
	vpsrlq:       {"vpsrlq", vm, 1, 1, 0x73, 2, 0, double | imm8 | noMemory},
	vpsllvd:      {"vpsllvd", rvm, 2, 1, 0x47, 0, 0, lanes},
	vpsrlvd:      {"vpsrlvd", rvm, 2, 1, 0x45, 0, 0, lanes},
	vpsravd:      {"vpsravd", rvm, 2, 1, 0x46, 0, 0, lanes},
	vpminud:      {"vpminud", rvm, 2, 1, 0x3b, 0, 0, lanes | commutes},
	vpmaxud:      {"vpmaxud", rvm, 2, 1, 0x3f, 0, 0, lanes | commutes},
	vpminsd:      {"vpminsd", rvm, 2, 1, 0x39, 0, 0, lanes | commutes},
	vpmaxsd:      {"vpmaxsd", rvm, 2, 1, 0x3d, 0, 0, lanes | commutes},
	vprold:       {"vprold", vm, 1, 1, 0x72, 1, 0, evex | imm8},
	vpopcntd:     {"vpopcntd", rm, 2, 1, 0x55, 0, 0, evex},
	vpternlogd:   {"vpternlogd", rvm, 3, 1, 0x25, 0, 0, evex | broadcast | imm8 | tied},
	vpmaddwd:     {"vpmaddwd", rvm, 1, 1, 0xf5, 0, 0, both | commutes},
	vpdpbusd:     {"vpdpbusd", rvm, 2, 1, 0x50, 0, 0, evex | broadcast | tied},
	vpsllw:       {"vpsllw", vm, 1, 1, 0x71, 6, 0, both | imm8 | noMemory},
	vpsraw:       {"vpsraw", vm, 1, 1, 0x71, 4, 0, both | imm8 | noMemory},

	vaddps:       {"vaddps", rvm, 1, 0, 0x58, 0, 0, lanes | commutes},
	vaddpd:       {"vaddpd", rvm, 1, 1, 0x58, 0, 0, double | commutes},
	vsubps:       {"vsubps", rvm, 1, 0, 0x5c, 0, 0, lanes},
	vsubpd:       {"vsubpd", rvm, 1, 1, 0x5c, 0, 0, double},
	vmulps:       {"vmulps", rvm, 1, 0, 0x59, 0, 0, lanes | commutes},
	vmulpd:       {"vmulpd", rvm, 1, 1, 0x59, 0, 0, double | commutes},
	vdivps:       {"vdivps", rvm, 1, 0, 0x5e, 0, 0, lanes},
	vdivpd:       {"vdivpd", rvm, 1, 1, 0x5e, 0, 0, double},
	vminps:       {"vminps", rvm, 1, 0, 0x5d, 0, 0, lanes},
	vminpd:       {"vminpd", rvm, 1, 1, 0x5d, 0, 0, double},
	vmaxps:       {"vmaxps", rvm, 1, 0, 0x5f, 0, 0, lanes},
	vmaxpd:       {"vmaxpd", rvm, 1, 1, 0x5f, 0, 0, double},
	vsqrtps:      {"vsqrtps", rm, 1, 0, 0x51, 0, 0, lanes},
	vsqrtpd:      {"vsqrtpd", rm, 1, 1, 0x51, 0, 0, double},
	vroundps:     {"vroundps", rm, 3, 1, 0x08, 0, 0, lanes | imm8},
	vroundpd:     {"vroundpd", rm, 3, 1, 0x09, 0, 0, double | imm8},
	vcmpps:       {"vcmpps", rvm, 1, 0, 0xc2, 0, 0, lanes | imm8},
	vcmppd:       {"vcmppd", rvm, 1, 1, 0xc2, 0, 0, double | imm8},
	vfmadd231ps:  {"vfmadd231ps", rvm, 2, 1, 0xb8, 0, 0, lanes | tied | commutes},
	vfmadd231pd:  {"vfmadd231pd", rvm, 2, 1, 0xb8, 0, 0, double | vexW1 | tied | commutes},
	vfmsub231ps:  {"vfmsub231ps", rvm, 2, 1, 0xba, 0, 0, lanes | tied | commutes},
	vfmsub231pd:  {"vfmsub231pd", rvm, 2, 1, 0xba, 0, 0, double | vexW1 | tied | commutes},
	vfnmadd231ps: {"vfnmadd231ps", rvm, 2, 1, 0xbc, 0, 0, lanes | tied | commutes},
	vfnmadd231pd: {"vfnmadd231pd", rvm, 2, 1, 0xbc, 0, 0, double | vexW1 | tied | commutes},
	vfnmsub231ps: {"vfnmsub231ps", rvm, 2, 1, 0xbe, 0, 0, lanes | tied | commutes},
	vfnmsub231pd: {"vfnmsub231pd", rvm, 2, 1, 0xbe, 0, 0, double | vexW1 | tied | commutes},

	vpcmpeqd:  {"vpcmpeqd", rvm, 1, 1, 0x76, 0, 0, vex | commutes},
	vpcmpgtd:  {"vpcmpgtd", rvm, 1, 1, 0x66, 0, 0, vex},
	vpcmpd:    {"vpcmpd", rvm, 3, 1, 0x1f, 0, 0, evex | broadcast | imm8},
	vpcmpud:   {"vpcmpud", rvm, 3, 1, 0x1e, 0, 0, evex | broadcast | imm8},
	vptestmd:  {"vptestmd", rvm, 2, 1, 0x27, 0, 0, evex | broadcast | commutes},
	vtestps:   {"vtestps", rm, 2, 1, 0x0e, 0, 0, vex},
	vmovmskps: {"vmovmskps", rm, 1, 0, 0x50, 0, 0, vex | noMemory},
	vpmovm2d:  {"vpmovm2d", rm, 2, 2, 0x38, 0, 0, evex | noMemory},
	vpmovm2q:  {"vpmovm2q", rm, 2, 2, 0x38, 0, 0, evex | w1 | noMemory},

	vcvtdq2ps:  {"vcvtdq2ps", rm, 1, 0, 0x5b, 0, 0, lanes},
	vcvttps2dq: {"vcvttps2dq", rm, 1, 2, 0x5b, 0, 0, lanes},
	vcvtdq2pd:  {"vcvtdq2pd", rm, 1, 2, 0xe6, 0, half, both},
	vcvttpd2dq: {"vcvttpd2dq", rm, 1, 1, 0xe6, 0, 0, double},
	vcvtps2pd:  {"vcvtps2pd", rm, 1, 0, 0x5a, 0, half, both},
	vcvtpd2ps:  {"vcvtpd2ps", rm, 1, 1, 0x5a, 0, 0, double},
	vcvtph2ps:  {"vcvtph2ps", rm, 2, 1, 0x13, 0, half, both},
	vcvtps2ph:  {"vcvtps2ph", mr, 3, 1, 0x1d, 0, half, both | imm8},
	vpmovzxwd:  {"vpmovzxwd", rm, 2, 1, 0x33, 0, half, both},
	vpmovzxbd:  {"vpmovzxbd", rm, 2, 1, 0x31, 0, quarter, both},
	vpmovdw:    {"vpmovdw", mr, 2, 2, 0x33, 0, half, evex},
	vpmovdb:    {"vpmovdb", mr, 2, 2, 0x31, 0, quarter, evex},

	vpshufb:       {"vpshufb", rvm, 2, 1, 0x00, 0, 0, both},
	vpshufd:       {"vpshufd", rm, 1, 1, 0x70, 0, 0, both | imm8},
	vpermilps:     {"vpermilps", rvm, 2, 1, 0x0c, 0, 0, both},
	vpermd:        {"vpermd", rvm, 2, 1, 0x36, 0, 0, both},
	vpermq:        {"vpermq", rm, 3, 1, 0x00, 0, 0, vex | vexW1 | imm8},
	vpermt2d:      {"vpermt2d", rvm, 2, 1, 0x7e, 0, 0, evex | tied},
	vpermi2d:      {"vpermi2d", rvm, 2, 1, 0x76, 0, 0, evex | tied},
	vpermw:        {"vpermw", rvm, 2, 1, 0x8d, 0, 0, evex | w1},
	vpermt2w:      {"vpermt2w", rvm, 2, 1, 0x7d, 0, 0, evex | w1 | tied},
	vpermi2w:      {"vpermi2w", rvm, 2, 1, 0x75, 0, 0, evex | w1 | tied},
	vshufps:       {"vshufps", rvm, 1, 0, 0xc6, 0, 0, both | imm8},
	vunpcklps:     {"vunpcklps", rvm, 1, 0, 0x14, 0, 0, both},
	vunpckhps:     {"vunpckhps", rvm, 1, 0, 0x15, 0, 0, both},
	vinsertf128:   {"vinsertf128", rvm, 3, 1, 0x18, 0, 16, both | imm8},
	vinsertf32x8:  {"vinsertf32x8", rvm, 3, 1, 0x1a, 0, 32, evex | imm8},
	vextractf128:  {"vextractf128", mr, 3, 1, 0x19, 0, 16, both | imm8},
	vextractf32x8: {"vextractf32x8", mr, 3, 1, 0x1b, 0, 32, evex | imm8},
	vpblendd:      {"vpblendd", rvm, 3, 1, 0x02, 0, 0, vex | imm8},
	vblendvps:     {"vblendvps", rvm, 3, 1, 0x4a, 0, 0, vex | is4},
	vpblendmd:     {"vpblendmd", rvm, 2, 1, 0x64, 0, 0, evex | broadcast},

	vpbroadcastd:       {"vpbroadcastd", rm, 2, 1, 0x58, 0, 4, both},
	vpbroadcastdScalar: {"vpbroadcastd", rm, 2, 1, 0x7c, 0, 0, evex | noMemory},
	vmovd:              {"vmovd", rm, 1, 1, 0x6e, 0, 4, both},
	vmovdStore:         {"vmovd", mr, 1, 1, 0x7e, 0, 4, both},
	vmovq:              {"vmovq", rm, 1, 1, 0x6e, 0, 8, double | vexW1},
	vmovqToScalar:      {"vmovq", mr, 1, 1, 0x7e, 0, 8, double | vexW1},
	vmovqStore:         {"vmovq", mr, 1, 1, 0xd6, 0, 8, double},
	vpinsrb:            {"vpinsrb", rvm, 3, 1, 0x20, 0, 1, both | imm8},
	vpinsrw:            {"vpinsrw", rvm, 1, 1, 0xc4, 0, 2, both | imm8},
	vpinsrd:            {"vpinsrd", rvm, 3, 1, 0x22, 0, 4, both | imm8},
	vpinsrq:            {"vpinsrq", rvm, 3, 1, 0x22, 0, 8, double | vexW1 | imm8},
	vpextrd:            {"vpextrd", mr, 3, 1, 0x16, 0, 4, both | imm8},
	vpextrq:            {"vpextrq", mr, 3, 1, 0x16, 0, 8, double | vexW1 | imm8},
	vpmaskmovd:         {"vpmaskmovd", rvm, 2, 1, 0x8c, 0, 0, vex},
	vpmaskmovdStore:    {"vpmaskmovd", mvr, 2, 1, 0x8e, 0, 0, vex},
	vpgatherdd:         {"vpgatherdd", rm, 2, 1, 0x90, 0, 4, evex},

	kmovw:         {"kmovw", rm, 1, 0, 0x90, 0, 2, vex},
	kmovwStore:    {"kmovw", mr, 1, 0, 0x91, 0, 2, vex},
	kmovwToScalar: {"kmovw", rm, 1, 0, 0x93, 0, 0, vex | noMemory},
	kandw:         {"kandw", rvm, 1, 0, 0x41, 0, 0, vex | noMemory},
	kandnw:        {"kandnw", rvm, 1, 0, 0x42, 0, 0, vex | noMemory},
	korw:          {"korw", rvm, 1, 0, 0x45, 0, 0, vex | noMemory},
	kxorw:         {"kxorw", rvm, 1, 0, 0x47, 0, 0, vex | noMemory},
	ktestw:        {"ktestw", rm, 1, 0, 0x99, 0, 0, vex | noMemory},

	add:           {"add", rm, 0, 0, 0x03, 0, 0, sized | commutes},
	or:            {"or", rm, 0, 0, 0x0b, 1, 0, sized | commutes},
	and:           {"and", rm, 0, 0, 0x23, 4, 0, sized | commutes},
	sub:           {"sub", rm, 0, 0, 0x2b, 5, 0, sized},
	xor:           {"xor", rm, 0, 0, 0x33, 6, 0, sized | commutes},
	cmp:           {"cmp", rm, 0, 0, 0x3b, 7, 0, sized},
	addStore:      {"add", mr, 0, 0, 0x01, 0, 0, sized},
	orStore:       {"or", mr, 0, 0, 0x09, 1, 0, sized},
	andStore:      {"and", mr, 0, 0, 0x21, 4, 0, sized},
	xorStore:      {"xor", mr, 0, 0, 0x31, 6, 0, sized},
	opImmediate:   {"add", only, 0, 0, 0x81, 0, 0, sized | imm32},
	imul:          {"imul", rm, 1, 0, 0xaf, 0, 0, sized | commutes},
	imulImmediate: {"imul", rm, 0, 0, 0x69, 0, 0, sized | imm32},
	shl:           {"shl", only, 0, 0, 0xc1, 4, 0, sized | imm8},
	shr:           {"shr", only, 0, 0, 0xc1, 5, 0, sized | imm8},
	sar:           {"sar", only, 0, 0, 0xc1, 7, 0, sized | imm8},
	shlx:          {"shlx", rvm, 2, 1, 0xf7, 0, 0, vex | sized},
	shrx:          {"shrx", rvm, 2, 3, 0xf7, 0, 0, vex | sized},
	sarx:          {"sarx", rvm, 2, 2, 0xf7, 0, 0, vex | sized},
	mov:           {"mov", rm, 0, 0, 0x8b, 0, 0, sized},
	movStore:      {"mov", mr, 0, 0, 0x89, 0, 0, sized},
	movStoreByte:  {"mov", mr, 0, 0, 0x88, 0, 1, byteReg},
	movImmediate:  {"mov", only, 0, 0, 0xc7, 0, 0, sized | imm32},
	movzxb:        {"movzx", rm, 1, 0, 0xb6, 0, 1, sized | byteReg},
	movzxw:        {"movzx", rm, 1, 0, 0xb7, 0, 2, sized},
	movsxd:        {"movsxd", rm, 0, 0, 0x63, 0, 4, sized},
	lea:           {"lea", rm, 0, 0, 0x8d, 0, 0, sized},
	cmovo:         {"cmovo", rm, 1, 0, 0x40, 0, 0, sized},
	seto:          {"seto", only, 1, 0, 0x90, 0, 1, byteReg},
	tzcnt:         {"tzcnt", rm, 1, 2, 0xbc, 0, 0, sized},
	popcnt:        {"popcnt", rm, 1, 2, 0xb8, 0, 0, sized},
	blsr:          {"blsr", vm, 2, 0, 0xf3, 1, 0, vex | sized},
	xadd:          {"xadd", mr, 1, 0, 0xc1, 0, 0, sized},
	xchg:          {"xchg", mr, 0, 0, 0x87, 0, 0, sized},
	cmpxchg:       {"cmpxchg", mr, 1, 0, 0xb1, 0, 0, sized},
	jmpIndirect:   {"jmp", only, 0, 0, 0xff, 4, 8, 0},
	prefetcht0:    {"prefetcht0", only, 1, 0, 0x18, 1, 1, 0},
	prefetchw:     {"prefetchw", only, 1, 0, 0x0d, 1, 1, 0},
	pop:           {"pop", only, 0, 0, 0x8f, 0, 8, 0},
}

// variant returns op with delta added to its opcode, as the conditions of cmov
// and the operand orders of FMA are encoded.
func variant(op mir.Op, delta int) *form {
	f := forms[op]
	f.opcode += uint8(delta)
	return &f
}

// The operand orders of FMA, as variants of 231.
const (
	order132 = -0x20 // reg×rm + vvvv
	order213 = -0x10 // vvvv×reg + rm
)

// withImmediate returns the form of the scalar op whose second operand is a constant.
func withImmediate(op mir.Op) *form {
	f := forms[opImmediate]
	f.digit = forms[op].digit
	return &f
}
