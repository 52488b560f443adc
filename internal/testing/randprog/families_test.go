package randprog

import "github.com/lockstep/lockstep/spirv"

// A family is a shape of program that comes in any size.
type family struct {
	name string
	// build emits n of whatever the family has many of.
	build func(k *kernel, n int)
}

// levelWork is how many steps each level of a nest takes, so that 100,000
// instructions stay within SPIR-V's limit on depth.
const levelWork = 25

var families = []family{
	{"straight", func(k *kernel, n int) { k.work(n) }},
	{"floats", func(k *kernel, n int) {
		float := k.b.Float(32)
		start := k.f.Op(spirv.OpBitcast, float, k.f.Load(k.hash))
		x := start
		for i := range n {
			x = k.f.Op(spirv.OpFAdd, float, k.f.Op(spirv.OpFMul, float, x, start), k.b.ConstFloat(float32(i)))
		}
		k.mix(k.f.Op(spirv.OpBitcast, k.word, x))
	}},
	{"live", func(k *kernel, n int) { k.useAfter(n, func() {}) }},
	{"barriers", func(k *kernel, n int) { k.useAfter(n, k.barrier) }},
	{"coroutines", func(k *kernel, n int) {
		k.f.If(k.varying(0), func() { k.useAfter(n, k.barrier) }, nil)
	}},
	{"ifs", func(k *kernel, n int) {
		for i := range n {
			k.f.If(k.varying(i), func() { k.mix(k.load(i)) }, func() { k.work(1) })
		}
	}},
	{"returns", func(k *kernel, n int) {
		for i := range n {
			k.f.If(k.varying(i), func() { k.f.Return(0) }, nil)
			k.work(1)
			k.store(i, k.f.Load(k.hash))
		}
	}},
	{"breaks", func(k *kernel, n int) {
		k.loop(func(breakTo, continueTo spirv.ID) {
			for i := range n {
				k.f.If(k.varying(i), func() { k.f.Branch([]spirv.ID{breakTo, continueTo}[i%2]) }, nil)
				k.work(1)
			}
		})
	}},
	{"switch", func(k *kernel, n int) { k.cases(n, func(i int) { k.mix(k.load(i)) }) }},
	{"loops", func(k *kernel, n int) {
		for i := range n {
			k.loop(func(_, _ spirv.ID) { k.mix(k.load(i)) })
		}
	}},
	{"else-ifs", func(k *kernel, n int) {
		k.nest(n, func(i int, inner func()) { k.f.If(k.varying(i), func() { k.work(levelWork) }, inner) })
	}},
	{"nested-ifs", func(k *kernel, n int) {
		k.nest(n, func(i int, inner func()) {
			k.work(levelWork)
			k.f.If(k.varying(i), inner, nil)
		})
	}},
	{"nested-loops", func(k *kernel, n int) {
		k.nest(n, func(_ int, inner func()) {
			k.work(levelWork)
			k.loop(func(_, _ spirv.ID) { inner() })
		})
	}},
	{"nested-breaks", func(k *kernel, n int) {
		k.nest(n, func(i int, inner func()) {
			k.loop(func(breakTo, _ spirv.ID) {
				k.work(levelWork)
				k.f.If(k.varying(i), func() { k.f.Branch(breakTo) }, nil)
				inner()
			})
		})
	}},
	{"nested-returns", func(k *kernel, n int) {
		variables := k.variables(n)
		k.nest(n/10, func(i int, inner func()) {
			k.loop(func(_, _ spirv.ID) {
				for j := 0; i == 1 && j < n; j++ {
					k.mix(k.f.Load(variables[j]))
					k.f.If(k.varying(j), func() { k.f.Return(0) }, nil)
				}
				inner()
			})
		})
	}},
	{"shifting", func(k *kernel, n int) {
		chain := append(k.variables(n), k.hash)
		k.loop(func(_, _ spirv.ID) {
			for i := range n {
				k.f.Store(chain[i], k.f.Load(chain[i+1]))
			}
		})
		k.mix(k.f.Load(chain[0]))
	}},
	{"variables", func(k *kernel, n int) {
		variables := k.variables(n)
		k.loop(func(_, _ spirv.ID) {
			for i, v := range variables {
				k.f.If(k.varying(i), func() { k.f.Store(v, k.load(i)) }, nil)
			}
		})
		k.mixAll(variables)
	}},
	{"globals", func(k *kernel, n int) {
		for i := range n {
			v := k.b.Variable(spirv.StorageClassPrivate, k.word, k.constant(i))
			k.globals = append(k.globals, v)
			k.f.If(k.varying(i), func() { k.f.Store(v, k.index) }, nil)
			k.mix(k.f.Load(v))
		}
	}},
	{"case-variables", func(k *kernel, n int) {
		variables := k.variables(n)
		k.cases(n, func(i int) { k.f.Store(variables[i], k.load(i)) })
		k.mixAll(variables)
	}},
	{"carried", func(k *kernel, n int) {
		variables := k.variables(n)
		k.loop(func(_, _ spirv.ID) {
			for _, v := range variables {
				k.mix(k.f.Load(v))
				k.f.Store(v, k.f.Load(k.hash))
			}
			k.barrier()
		})
		k.mixAll(variables)
	}},
	{"calls", func(k *kernel, n int) {
		f := k.b.Function(k.word, k.word)
		x := f.Parameters[0]
		f.If(f.Op(spirv.OpULessThan, k.b.Bool(), x, k.constant(9)), func() { f.Return(k.constant(77)) }, nil)
		f.Return(f.Op(spirv.OpIMul, k.word, x, x))
		for range n {
			k.mix(k.f.Call(f.ID, k.f.Load(k.hash)))
		}
	}},
	{"array", func(k *kernel, n int) {
		array := k.f.Variable(k.b.Array(k.word, k.constant(n), 0), 0)
		for i := range n {
			k.f.Store(k.f.AccessChain(k.word, array, k.constant(i)), k.load(i))
		}
		for i := range n {
			k.mix(k.f.Load(k.f.AccessChain(k.word, array, k.constant(n-1-i))))
		}
	}},
	{"accesses", func(k *kernel, n int) {
		for i := range n {
			k.store(i, k.load(i+1))
		}
	}},
	{"bindings", func(k *kernel, n int) {
		for i := range n {
			k.buffer = k.bind()
			k.mix(k.load(i))
		}
	}},
	{"histograms", func(k *kernel, n int) {
		for range n {
			k.buffer = k.bind()
			k.f.Op(spirv.OpAtomicIAdd, k.word, k.element(k.f.Load(k.hash)), k.constant(int(spirv.ScopeDevice)), k.constant(0), k.index)
			k.work(1)
		}
	}},
	{"shared", func(k *kernel, n int) {
		for i := range n {
			array := k.b.Variable(spirv.StorageClassWorkgroup, k.b.Array(k.word, k.constant(64), 0), 0)
			k.globals = append(k.globals, array)
			k.f.Store(k.f.AccessChain(k.word, array, k.index), k.f.Load(k.hash))
			k.barrier()
			k.mix(k.f.Load(k.f.AccessChain(k.word, array, k.constant(i%64))))
		}
	}},
}

// kernel builds a member of a family. All that it computes ends in a hash that it stores, so nothing is dead.
type kernel struct {
	b *spirv.Builder
	f *spirv.FunctionBuilder

	word, block  spirv.ID   // types
	globals      []spirv.ID // the position of a buffer is its binding
	buffer, hash spirv.ID   // variables
	index, trips spirv.ID   // a varying value and a uniform one
}

func (f family) module(n int) *spirv.Module {
	b := spirv.NewBuilder(spirv.Version1_5)
	k := &kernel{b: b, f: b.Function(b.Void()), word: b.Uint(32)}
	k.block = b.Struct(b.RuntimeArray(k.word, 4))
	b.Decorate(k.block, spirv.DecorationBlock)
	b.DecorateMember(k.block, 0, spirv.DecorationOffset, 0)
	k.globals = []spirv.ID{b.Variable(spirv.StorageClassInput, k.word, 0)}
	b.Decorate(k.globals[0], spirv.DecorationBuiltIn, uint32(spirv.BuiltInLocalInvocationIndex))
	k.buffer, k.hash, k.index = k.bind(), k.f.Variable(k.word, 0), k.f.Load(k.globals[0])
	k.trips = k.f.Load(k.element(k.constant(0)))
	k.f.Store(k.hash, k.load(1))
	f.build(k, n)
	k.store(0, k.f.Load(k.hash))
	k.f.Return(0)
	b.EntryPoint(spirv.ExecutionModelGLCompute, k.f.ID, "main", k.globals...)
	b.ExecutionMode(k.f.ID, spirv.ExecutionModeLocalSize, 64, 1, 1)
	return b.Module()
}

func (k *kernel) constant(i int) spirv.ID { return k.b.ConstUint(uint32(i)) }

func (k *kernel) bind() spirv.ID {
	buffer := k.b.Variable(spirv.StorageClassStorageBuffer, k.block, 0)
	k.b.Decorate(buffer, spirv.DecorationDescriptorSet, 0)
	k.b.Decorate(buffer, spirv.DecorationBinding, uint32(len(k.globals)))
	k.globals = append(k.globals, buffer)
	return buffer
}

func (k *kernel) element(index spirv.ID) spirv.ID {
	return k.f.AccessChain(k.word, k.buffer, k.constant(0), index)
}

// own returns a pointer to the invocation's element of a row of the buffer.
func (k *kernel) own(row int) spirv.ID {
	return k.element(k.f.Op(spirv.OpIAdd, k.word, k.index, k.constant(64*row)))
}

func (k *kernel) load(row int) spirv.ID { return k.f.Load(k.own(row)) }

func (k *kernel) store(row int, x spirv.ID) { k.f.Store(k.own(row), x) }

func (k *kernel) mix(x spirv.ID) {
	scaled := k.f.Op(spirv.OpIMul, k.word, k.f.Load(k.hash), k.constant(31))
	k.f.Store(k.hash, k.f.Op(spirv.OpBitwiseXor, k.word, scaled, x))
}

func (k *kernel) mixAll(variables []spirv.ID) {
	for _, v := range variables {
		k.mix(k.f.Load(v))
	}
}

func (k *kernel) work(steps int) {
	for range steps {
		k.mix(k.index)
	}
}

func (k *kernel) varying(i int) spirv.ID {
	return k.f.Op(spirv.OpIEqual, k.b.Bool(), k.f.Load(k.hash), k.constant(i))
}

func (k *kernel) variables(n int) []spirv.ID {
	variables := make([]spirv.ID, n)
	for i := range variables {
		variables[i] = k.f.Variable(k.word, k.constant(i))
	}
	return variables
}

func (k *kernel) barrier() {
	scope := k.constant(int(spirv.ScopeWorkgroup))
	k.f.Op(spirv.OpControlBarrier, 0, scope, scope, k.constant(int(spirv.MemorySemanticsAcquireRelease|spirv.MemorySemanticsWorkgroupMemory)))
}

// useAfter loads n values, calling between after each, and only then uses them.
func (k *kernel) useAfter(n int, between func()) {
	values := make([]spirv.ID, n)
	for i := range values {
		values[i] = k.load(i)
		between()
	}
	for _, v := range values {
		k.mix(v)
	}
}

// loop emits a loop whose trips are uniform and unknown.
func (k *kernel) loop(body func(breakTo, continueTo spirv.ID)) {
	counter := k.f.Variable(k.word, 0)
	k.f.Store(counter, k.constant(0))
	k.f.Loop(func() spirv.ID { return k.f.Op(spirv.OpULessThan, k.b.Bool(), k.f.Load(counter), k.trips) }, body,
		func() { k.f.Store(counter, k.f.Op(spirv.OpIAdd, k.word, k.f.Load(counter), k.constant(1))) })
}

// nest emits the levels from n down to 1, each of which emits the next by calling inner.
func (k *kernel) nest(n int, level func(i int, inner func())) {
	if n > 0 {
		level(n, func() { k.nest(n-1, level) })
	}
}

// cases emits a switch on the hash.
func (k *kernel) cases(n int, body func(i int)) {
	merge, labels := k.b.NewID(), make([]spirv.ID, n)
	operands := spirv.Words(k.f.Load(k.hash), merge)
	for i := range labels {
		labels[i] = k.b.NewID()
		operands = append(operands, uint32(i), uint32(labels[i]))
	}
	k.f.Emit(spirv.OpSelectionMerge, 0, uint32(merge), uint32(spirv.SelectionControlNone))
	k.f.Emit(spirv.OpSwitch, 0, operands...)
	for i, label := range labels {
		k.f.Label(label)
		body(i)
		k.f.Branch(merge)
	}
	k.f.Label(merge)
}
