package randprog

import "github.com/lockstep/lockstep/spirv"

// extension makes a statement with an instruction that only some drivers have,
// so no portable program has one.
func (g *generator) extension() {
	choose(g, g.encodedFloat, g.longVector, g.derivative, g.readClock, g.reinterpret, g.rawRead, g.halfAtomic, g.floatAtomic, g.matrixProduct, g.matrixProduct, g.matrixProduct)()
}

func (g *generator) enable(extension string, capabilities ...spirv.Capability) {
	g.b.Extension(extension)
	for _, c := range capabilities {
		g.b.Capability(c)
	}
}

// encodedFloat takes a float to bfloat16 or to eight bits, and back.
func (g *generator) encodedFloat() {
	width, encoding := uint32(8), choose(g, spirv.FPEncodingBFloat16KHR, spirv.FPEncodingFloat8E4M3EXT, spirv.FPEncodingFloat8E5M2EXT)
	if encoding == spirv.FPEncodingBFloat16KHR {
		width = 16
		g.enable("SPV_KHR_bfloat16", spirv.CapabilityBFloat16TypeKHR)
	} else {
		g.enable("SPV_EXT_float8", spirv.CapabilityFloat8EXT)
	}
	narrow := g.f.Op(spirv.OpFConvert, g.b.Unique(spirv.OpTypeFloat, 0, width, uint32(encoding)), g.pick(g.kindWhere(kind.isFloat)))
	if width == 8 && g.oneIn(2) {
		g.b.Decorate(narrow, spirv.DecorationSaturatedToLargestFloat8NormalConversionEXT)
	}
	k := g.kindWhere(kind.isFloat)
	g.keep(value{id: g.f.Op(spirv.OpFConvert, g.types[k], narrow), kind: k})
}

func (g *generator) longVector() {
	g.enable("SPV_EXT_long_vector", spirv.CapabilityLongVectorEXT)
	k, n := g.integerKind(), choose(g, 5, 7, 16)
	vector := func() spirv.ID {
		parts := make([]spirv.ID, n)
		for i := range parts {
			parts[i] = g.operand(k)
		}
		return g.f.Op(spirv.OpCompositeConstruct, g.b.Vector(g.types[k], n), parts...)
	}
	result := g.op(choose(g, spirv.OpIAdd, spirv.OpIMul, spirv.OpBitwiseXor), vector(), vector())
	g.keep(value{id: g.f.Op(spirv.OpVectorExtractDynamic, g.types[k], result, g.index(uint32(n))), kind: k})
}

func (g *generator) derivative() {
	switch {
	case !g.converged || g.invocations%4 != 0:
		return
	case g.quads != 0:
	case (g.size[0]|g.size[1])%2 == 0 && !g.cooperates:
		g.quads = spirv.ExecutionModeDerivativeGroupQuadsKHR
		g.enable("SPV_KHR_compute_shader_derivatives", spirv.CapabilityComputeDerivativeGroupQuadsKHR)
	default:
		g.quads = spirv.ExecutionModeDerivativeGroupLinearKHR
		g.enable("SPV_KHR_compute_shader_derivatives", spirv.CapabilityComputeDerivativeGroupLinearKHR)
	}
	g.b.Capability(spirv.CapabilityDerivativeControl)
	g.keep(value{id: g.op(spirv.OpDPdx+spirv.Op(g.rng.IntN(9)), g.pick(f32)), kind: f32})
}

func (g *generator) readClock() {
	g.enable("SPV_KHR_shader_clock", spirv.CapabilityShaderClockKHR)
	g.keep(value{id: g.foldWords(g.group(spirv.OpReadClockKHR, g.vector(2))), kind: u32})
}

// untyped returns an untyped pointer to an element of a buffer's bytes, taken as an array of some type.
func (g *generator) untyped(a array, element spirv.ID, size uint32, index spirv.ID) spirv.ID {
	g.enable("SPV_KHR_untyped_pointers", spirv.CapabilityUntypedPointersKHR)
	pointer := g.b.Unique(spirv.OpTypeUntypedPointerKHR, 0, uint32(spirv.StorageClassStorageBuffer))
	return g.f.Op(spirv.OpUntypedAccessChainKHR, pointer, g.b.RuntimeArray(element, size), a.variable, index)
}

// reinterpret reads the source as integers of another width.
func (g *generator) reinterpret() {
	k := g.integerKind()
	size := uint32(k.width() / 8)
	g.keep(value{id: g.f.Op(spirv.OpLoad, g.types[k], g.untyped(g.source, g.types[k], size, g.index(4*sourceWords/size))), kind: k})
}

func (g *generator) rawRead() {
	g.enable("SPV_NV_raw_access_chains", spirv.CapabilityRawAccessChainsNV)
	words := choose[uint32](g, 1, 3, 8)
	pointer := g.f.Op(spirv.OpRawAccessChainNV, g.b.Pointer(spirv.StorageClassStorageBuffer, g.types[u32]),
		g.source.variable, g.word(4*words), g.index(sourceWords/words), g.with(spirv.OpIMul, g.index(words), 4))
	g.keep(value{id: g.f.Emit(spirv.OpLoad, g.types[u32], uint32(pointer), uint32(spirv.MemoryAccessAligned), 4), kind: u32})
}

// halfAtomic updates half of a word that the invocation owns, which it first makes a number.
func (g *generator) halfAtomic() {
	if g.types[f16] == 0 {
		return
	}
	g.enable("SPV_EXT_shader_atomic_float16_add", spirv.CapabilityAtomicFloat16AddEXT)
	g.enable("SPV_EXT_shader_atomic_float_add")
	g.enable("SPV_EXT_shader_atomic_float_min_max", spirv.CapabilityAtomicFloat16MinMaxEXT)
	small := func() spirv.ID {
		return g.f.Op(spirv.OpConvertUToF, g.types[f16], g.with(spirv.OpBitwiseAnd, g.pick(u32), 1023))
	}
	a := g.outputs[0]
	pointer := g.untyped(a, g.types[f16], 2, g.affine(g.slot(a, g.globalIndex(), g.index(slots), g.interleaved), 2, g.index(2)))
	g.f.Store(pointer, small())
	op := choose(g, spirv.OpAtomicFAddEXT, spirv.OpAtomicFMinEXT, spirv.OpAtomicFMaxEXT, spirv.OpAtomicExchange)
	g.keep(value{id: g.f.Op(op, g.types[f16], pointer, g.word(uint32(spirv.ScopeDevice)), g.word(0), small()), kind: f16})
}

// floatAtomic adds whole numbers, whose sum is exact in any order, to a buffer of their own.
func (g *generator) floatAtomic() {
	g.enable("SPV_EXT_shader_atomic_float_add", spirv.CapabilityAtomicFloat32AddEXT)
	if g.sums.variable == 0 {
		g.sums = g.declareBuffer(f32, 1, choose[uint32](g, 3, 100), false)
		clear(g.contents[len(g.contents)-1])
	}
	term := g.f.Op(spirv.OpConvertUToF, g.types[f32], g.with(spirv.OpBitwiseAnd, g.pick(u32), 3))
	g.f.Op(spirv.OpAtomicFAddEXT, g.types[f32], g.element(g.sums, g.index(g.sums.length)), g.scopeOf(g.sums), g.word(0), term)
}
