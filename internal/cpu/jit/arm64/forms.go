package arm64

import "github.com/lockstep/lockstep/internal/cpu/jit/mir"

// form is one way of encoding an instruction (Arm ARM, chapter C4).
//
// A mir.Instr has Dst in the field d, Src[0] in n and Src[1] in m. Its Imm holds
// any other fields, in their places in the word.
type form struct {
	syntax string // with a Size of 4 and an Imm of 0
	bits   uint32
	flags  flags
}

type flags uint8

const (
	tied     flags = 1 << iota // Dst is also read, and starts as Src[2]
	sized                      // a Size of 8 makes the scalars 64 bits wide
	floating                   // a Size of 8 makes two lanes of 64 bits
	atomic                     // accesses Size bytes
)

// The forms.
const (
	add = mir.FirstTargetOp + iota
	sub
	mul
	mla
	neg
	and
	bic
	orr
	eor
	bsl
	bit
	bif
	ushl
	sshl
	shl
	ushr
	sshr
	umin
	umax
	smin
	smax
	umull
	umull2
	smull
	smull2
	cmeq
	cmhi
	cmhs
	cmgt
	cmge
	umaxp
	uminp
	addv
	addvBytes
	cnt

	fadd
	fsub
	fmul
	fdiv
	fmla
	fmls
	fneg
	fabs
	fsqrt
	frintn
	frintm
	frintp
	frintz
	fcmeq
	fcmge
	fcmgt
	scvtf
	fcvtzs
	fmulLane
	fmlaLane
	fmlsLane
	faddHalf
	fsubHalf
	fmulHalf
	fdivHalf
	fmlaHalf
	sdot
	usdot

	fcvtlHalf
	fcvtnHalf
	fcvtl
	fcvtl2
	fcvtn
	fcvtn2
	sxtl
	sxtl2
	sqxtn
	sqxtn2
	uxtlHalf
	uxtlByte
	xtnHalf
	xtnByte

	zip1
	zip2
	uzp1
	uzp2
	trn1
	trn2
	ext
	rev64
	tbl
	dupLane
	dupScalar
	ins
	umov
	fmovToScalar
	fmovFromScalar

	addReg
	subReg
	andReg
	orrReg
	eorReg
	mulReg
	lslv
	lsrv
	asrv
	addImm
	subImm
	andImm
	orrImm
	eorImm
	ubfm
	sbfm
	rbit
	clz
	cmpReg
	cmpImm
	cmnImm
	csel
	cset
	movz
	movn
	movk

	ld1Byte
	ld1Half
	ld1Word
	ld1Double
	st1Word
	st1Double
	ld2
	ld3
	ld4
	st2
	st3
	st4

	ldadd
	ldclr
	ldeor
	ldset
	swp
	cas
	ldxr
	stxr
	dmbAll
	dmbLoads
	br
	ret

	numForms
)

var forms = [numForms]form{
	add:       {"add Vd.4s, Vn.4s, Vm.4s", 0x4ea08400, 0},
	sub:       {"sub Vd.4s, Vn.4s, Vm.4s", 0x6ea08400, 0},
	mul:       {"mul Vd.4s, Vn.4s, Vm.4s", 0x4ea09c00, 0},
	mla:       {"mla Vd.4s, Vn.4s, Vm.4s", 0x4ea09400, tied},
	neg:       {"neg Vd.4s, Vn.4s", 0x6ea0b800, 0},
	and:       {"and Vd.16b, Vn.16b, Vm.16b", 0x4e201c00, 0},
	bic:       {"bic Vd.16b, Vn.16b, Vm.16b", 0x4e601c00, 0},
	orr:       {"orr Vd.16b, Vn.16b, Vm.16b", 0x4ea01c00, 0},
	eor:       {"eor Vd.16b, Vn.16b, Vm.16b", 0x6e201c00, 0},
	bsl:       {"bsl Vd.16b, Vn.16b, Vm.16b", 0x6e601c00, tied},
	bit:       {"bit Vd.16b, Vn.16b, Vm.16b", 0x6ea01c00, tied},
	bif:       {"bif Vd.16b, Vn.16b, Vm.16b", 0x6ee01c00, tied},
	ushl:      {"ushl Vd.4s, Vn.4s, Vm.4s", 0x6ea04400, 0},
	sshl:      {"sshl Vd.4s, Vn.4s, Vm.4s", 0x4ea04400, 0},
	shl:       {"shl Vd.4s, Vn.4s, #0", 0x4f205400, 0},
	ushr:      {"ushr Vd.4s, Vn.4s, #32", 0x6f200400, 0},
	sshr:      {"sshr Vd.4s, Vn.4s, #32", 0x4f200400, 0},
	umin:      {"umin Vd.4s, Vn.4s, Vm.4s", 0x6ea06c00, 0},
	umax:      {"umax Vd.4s, Vn.4s, Vm.4s", 0x6ea06400, 0},
	smin:      {"smin Vd.4s, Vn.4s, Vm.4s", 0x4ea06c00, 0},
	smax:      {"smax Vd.4s, Vn.4s, Vm.4s", 0x4ea06400, 0},
	umull:     {"umull Vd.2d, Vn.2s, Vm.2s", 0x2ea0c000, 0},
	umull2:    {"umull2 Vd.2d, Vn.4s, Vm.4s", 0x6ea0c000, 0},
	smull:     {"smull Vd.2d, Vn.2s, Vm.2s", 0x0ea0c000, 0},
	smull2:    {"smull2 Vd.2d, Vn.4s, Vm.4s", 0x4ea0c000, 0},
	cmeq:      {"cmeq Vd.4s, Vn.4s, Vm.4s", 0x6ea08c00, 0},
	cmhi:      {"cmhi Vd.4s, Vn.4s, Vm.4s", 0x6ea03400, 0},
	cmhs:      {"cmhs Vd.4s, Vn.4s, Vm.4s", 0x6ea03c00, 0},
	cmgt:      {"cmgt Vd.4s, Vn.4s, Vm.4s", 0x4ea03400, 0},
	cmge:      {"cmge Vd.4s, Vn.4s, Vm.4s", 0x4ea03c00, 0},
	umaxp:     {"umaxp Vd.4s, Vn.4s, Vm.4s", 0x6ea0a400, 0},
	uminp:     {"uminp Vd.4s, Vn.4s, Vm.4s", 0x6ea0ac00, 0},
	addv:      {"addv Sd, Vn.4s", 0x4eb1b800, 0},
	addvBytes: {"addv Bd, Vn.16b", 0x4e31b800, 0},
	cnt:       {"cnt Vd.16b, Vn.16b", 0x4e205800, 0},

	fadd:     {"fadd Vd.4s, Vn.4s, Vm.4s", 0x4e20d400, floating},
	fsub:     {"fsub Vd.4s, Vn.4s, Vm.4s", 0x4ea0d400, floating},
	fmul:     {"fmul Vd.4s, Vn.4s, Vm.4s", 0x6e20dc00, floating},
	fdiv:     {"fdiv Vd.4s, Vn.4s, Vm.4s", 0x6e20fc00, floating},
	fmla:     {"fmla Vd.4s, Vn.4s, Vm.4s", 0x4e20cc00, floating | tied},
	fmls:     {"fmls Vd.4s, Vn.4s, Vm.4s", 0x4ea0cc00, floating | tied},
	fneg:     {"fneg Vd.4s, Vn.4s", 0x6ea0f800, floating},
	fabs:     {"fabs Vd.4s, Vn.4s", 0x4ea0f800, floating},
	fsqrt:    {"fsqrt Vd.4s, Vn.4s", 0x6ea1f800, floating},
	frintn:   {"frintn Vd.4s, Vn.4s", 0x4e218800, floating},
	frintm:   {"frintm Vd.4s, Vn.4s", 0x4e219800, floating},
	frintp:   {"frintp Vd.4s, Vn.4s", 0x4ea18800, floating},
	frintz:   {"frintz Vd.4s, Vn.4s", 0x4ea19800, floating},
	fcmeq:    {"fcmeq Vd.4s, Vn.4s, Vm.4s", 0x4e20e400, floating},
	fcmge:    {"fcmge Vd.4s, Vn.4s, Vm.4s", 0x6e20e400, floating},
	fcmgt:    {"fcmgt Vd.4s, Vn.4s, Vm.4s", 0x6ea0e400, floating},
	scvtf:    {"scvtf Vd.4s, Vn.4s", 0x4e21d800, floating},
	fcvtzs:   {"fcvtzs Vd.4s, Vn.4s", 0x4ea1b800, floating},
	fmulLane: {"fmul Vd.4s, Vn.4s, Vm.s[0]", 0x4f809000, 0},
	fmlaLane: {"fmla Vd.4s, Vn.4s, Vm.s[0]", 0x4f801000, tied},
	fmlsLane: {"fmls Vd.4s, Vn.4s, Vm.s[0]", 0x4f805000, tied},
	faddHalf: {"fadd Vd.4h, Vn.4h, Vm.4h", 0x0e401400, 0},
	fsubHalf: {"fsub Vd.4h, Vn.4h, Vm.4h", 0x0ec01400, 0},
	fmulHalf: {"fmul Vd.4h, Vn.4h, Vm.4h", 0x2e401c00, 0},
	fdivHalf: {"fdiv Vd.4h, Vn.4h, Vm.4h", 0x2e403c00, 0},
	fmlaHalf: {"fmla Vd.4h, Vn.4h, Vm.4h", 0x0e400c00, tied},
	sdot:     {"sdot Vd.4s, Vn.16b, Vm.16b", 0x4e809400, tied},
	usdot:    {"usdot Vd.4s, Vn.16b, Vm.16b", 0x4e809c00, tied},

	fcvtlHalf: {"fcvtl Vd.4s, Vn.4h", 0x0e217800, 0},
	fcvtnHalf: {"fcvtn Vd.4h, Vn.4s", 0x0e216800, 0},
	fcvtl:     {"fcvtl Vd.2d, Vn.2s", 0x0e617800, 0},
	fcvtl2:    {"fcvtl2 Vd.2d, Vn.4s", 0x4e617800, 0},
	fcvtn:     {"fcvtn Vd.2s, Vn.2d", 0x0e616800, 0},
	fcvtn2:    {"fcvtn2 Vd.4s, Vn.2d", 0x4e616800, tied},
	sxtl:      {"sxtl Vd.2d, Vn.2s", 0x0f20a400, 0},
	sxtl2:     {"sxtl2 Vd.2d, Vn.4s", 0x4f20a400, 0},
	sqxtn:     {"sqxtn Vd.2s, Vn.2d", 0x0ea14800, 0},
	sqxtn2:    {"sqxtn2 Vd.4s, Vn.2d", 0x4ea14800, tied},
	uxtlHalf:  {"uxtl Vd.4s, Vn.4h", 0x2f10a400, 0},
	uxtlByte:  {"uxtl Vd.8h, Vn.8b", 0x2f08a400, 0},
	xtnHalf:   {"xtn Vd.4h, Vn.4s", 0x0e612800, 0},
	xtnByte:   {"xtn Vd.8b, Vn.8h", 0x0e212800, 0},

	zip1:           {"zip1 Vd.4s, Vn.4s, Vm.4s", 0x4e803800, floating},
	zip2:           {"zip2 Vd.4s, Vn.4s, Vm.4s", 0x4e807800, floating},
	uzp1:           {"uzp1 Vd.4s, Vn.4s, Vm.4s", 0x4e801800, 0},
	uzp2:           {"uzp2 Vd.4s, Vn.4s, Vm.4s", 0x4e805800, 0},
	trn1:           {"trn1 Vd.4s, Vn.4s, Vm.4s", 0x4e802800, 0},
	trn2:           {"trn2 Vd.4s, Vn.4s, Vm.4s", 0x4e806800, 0},
	ext:            {"ext Vd.16b, Vn.16b, Vm.16b, #0", 0x6e000000, 0},
	rev64:          {"rev64 Vd.4s, Vn.4s", 0x4ea00800, 0},
	tbl:            {"tbl Vd.16b, {Vn.16b}, Vm.16b", 0x4e000000, 0},
	dupLane:        {"dup Vd.4s, Vn.s[0]", 0x4e040400, 0},
	dupScalar:      {"dup Vd.4s, Wn", 0x4e040c00, 0},
	ins:            {"mov Vd.s[0], Vn.s[0]", 0x6e040400, tied},
	umov:           {"mov Wd, Vn.s[0]", 0x0e043c00, 0},
	fmovToScalar:   {"fmov Xd, Dn", 0x9e660000, 0},
	fmovFromScalar: {"fmov Dd, Xn", 0x9e670000, 0},

	addReg: {"add Wd, Wn, Wm", 0x0b000000, sized},
	subReg: {"sub Wd, Wn, Wm", 0x4b000000, sized},
	andReg: {"and Wd, Wn, Wm", 0x0a000000, sized},
	orrReg: {"orr Wd, Wn, Wm", 0x2a000000, sized},
	eorReg: {"eor Wd, Wn, Wm", 0x4a000000, sized},
	mulReg: {"mul Wd, Wn, Wm", 0x1b007c00, sized},
	lslv:   {"lsl Wd, Wn, Wm", 0x1ac02000, sized},
	lsrv:   {"lsr Wd, Wn, Wm", 0x1ac02400, sized},
	asrv:   {"asr Wd, Wn, Wm", 0x1ac02800, sized},
	addImm: {"add Wd, Wn, #0x0", 0x11000000, sized},
	subImm: {"sub Wd, Wn, #0x0", 0x51000000, sized},
	andImm: {"and Wd, Wn, #0x1", 0x12000000, sized},
	orrImm: {"orr Wd, Wn, #0x1", 0x32000000, sized},
	eorImm: {"eor Wd, Wn, #0x1", 0x52000000, sized},
	ubfm:   {"ubfx Wd, Wn, #0, #1", 0x53000000, 0},
	sbfm:   {"sbfx Wd, Wn, #0, #1", 0x13000000, 0},
	rbit:   {"rbit Wd, Wn", 0x5ac00000, sized},
	clz:    {"clz Wd, Wn", 0x5ac01000, sized},
	cmpReg: {"cmp Wn, Wm", 0x6b00001f, sized},
	cmpImm: {"cmp Wn, #0x0", 0x7100001f, sized},
	cmnImm: {"cmn Wn, #0x0", 0x3100001f, sized},
	csel:   {"csel Wd, Wn, Wm, eq", 0x1a800000, sized},
	cset:   {"cset Wd, ne", 0x1a9f07e0, sized},
	movz:   {"mov Wd, #0x0", 0x52800000, sized},
	movn:   {"mov Wd, #0xffffffff", 0x12800000, 0},
	movk:   {"movk Wd, #0x0", 0x72800000, sized},

	ld1Byte:   {"ld1 {Vd.b}[0], [Xn]", 0x0d400000, tied},
	ld1Half:   {"ld1 {Vd.h}[0], [Xn]", 0x0d404000, tied},
	ld1Word:   {"ld1 {Vd.s}[0], [Xn]", 0x0d408000, tied},
	ld1Double: {"ld1 {Vd.d}[0], [Xn]", 0x0d408400, tied},
	st1Word:   {"st1 {Vd.s}[0], [Xn]", 0x0d008000, 0},
	st1Double: {"st1 {Vd.d}[0], [Xn]", 0x0d008400, 0},
	ld2:       {"ld2 {Vd.4s, Vd+1.4s}, [Xn]", 0x4c408800, 0},
	ld3:       {"ld3 {Vd.4s-Vd+2.4s}, [Xn]", 0x4c404800, 0},
	ld4:       {"ld4 {Vd.4s-Vd+3.4s}, [Xn]", 0x4c400800, 0},
	st2:       {"st2 {Vd.4s, Vd+1.4s}, [Xn]", 0x4c008800, 0},
	st3:       {"st3 {Vd.4s-Vd+2.4s}, [Xn]", 0x4c004800, 0},
	st4:       {"st4 {Vd.4s-Vd+3.4s}, [Xn]", 0x4c000800, 0},

	ldadd:    {"ldadd Wm, Wd, [Xn]", 0xb8200000, atomic},
	ldclr:    {"ldclr Wm, Wd, [Xn]", 0xb8201000, atomic},
	ldeor:    {"ldeor Wm, Wd, [Xn]", 0xb8202000, atomic},
	ldset:    {"ldset Wm, Wd, [Xn]", 0xb8203000, atomic},
	swp:      {"swp Wm, Wd, [Xn]", 0xb8208000, atomic},
	cas:      {"cas Wm, Wd, [Xn]", 0x88a07c00, atomic},
	ldxr:     {"ldxr Wd, [Xn]", 0x885f7c00, atomic},
	stxr:     {"stxr Wm, Wd, [Xn]", 0x88007c00, atomic},
	dmbAll:   {"dmb ish", 0xd5033bbf, 0},
	dmbLoads: {"dmb ishld", 0xd50339bf, 0},
	br:       {"br Xn", 0xd61f0000, 0},
	ret:      {"ret", 0xd65f03c0, 0},
}
