// Package randprog generates random compute shaders that have one right result.
//
// A program is valid SPIR-V 1.5 for Vulkan. It has no data race, reads
// nothing unset, does nothing undefined, and ends. No NaN payload and no order
// of atomics reaches its buffers. So engines that disagree on it have a bug, and
// so has a checker that finds fault with it.
//
// The generator is one recursive walk: control.go makes statements, value.go
// arithmetic, memory.go accesses, subgroup.go subgroup operations, and extensions.go
// and matrix.go what needs more than Vulkan 1.2. It folds
// values into a hash that each invocation stores, so that little is dead.
package randprog

import (
	"cmp"
	"encoding/binary"
	"math/rand/v2"

	"github.com/lockstep/lockstep/internal/spv/memorymodel"
	"github.com/lockstep/lockstep/spirv"
)

// Options choose a kind of program. The zero value gives a small one.
type Options struct {
	// Statements is about how many the program has; each is about 20 instructions.
	Statements int
	// SubgroupSize fixes what is otherwise a random power of two from 4 to 128.
	SubgroupSize int
	// OutOfBounds adds accesses outside buffers, which need a robust dispatch.
	// Unless Portable is set, it adds some outside other arrays too.
	OutOfBounds bool
	// Portable keeps floats to exact operations on small numbers, and subgroup
	// operations to uniform control flow, so that any Vulkan driver must give the same bits.
	Portable bool
	// DropBarrier leaves out one barrier, so that the program has a data race.
	DropBarrier bool
}

// Program is a shader with a dispatch of it.
type Program struct {
	Module       *spirv.Module
	SubgroupSize int
	Groups       [3]uint32
	Buffers      [][]byte // the first contents of the storage buffers of set 0, by binding
	Push         []byte
}

// defaultStatements keeps a program to a few milliseconds on each engine.
const defaultStatements = 48

// Generate returns the program that seed and o determine.
func Generate(seed uint64, o Options) *Program {
	g := &generator{Options: o, rng: rand.New(rand.NewPCG(seed, 0)), b: spirv.NewBuilder(spirv.Version1_5)}
	g.SubgroupSize = cmp.Or(g.SubgroupSize, 4<<g.rng.IntN(6))
	g.fuel = cmp.Or(o.Statements, 4+g.rng.IntN(2*defaultStatements))
	g.favourite = firstSimpleStatement + g.rng.IntN(statementChoices-firstSimpleStatement)
	g.chooseShape()
	g.declareTypes()
	g.declareMemory()
	if g.main(); g.cooperates {
		memorymodel.Upgrade(g.b, spirv.Version1_5)
	}
	return &Program{
		Module: g.b.Module(), SubgroupSize: g.SubgroupSize, Groups: g.groups,
		Buffers: g.contents, Push: g.randomWords(pushWords),
	}
}

type generator struct {
	Options
	rng *rand.Rand
	b   *spirv.Builder

	size, groups [3]uint32
	invocations  uint32 // of a workgroup
	kinds        []kind // that this program computes with
	types        [numKinds]spirv.ID
	builtins     map[spirv.BuiltIn]spirv.ID
	globals      []spirv.ID
	quads        spirv.ExecutionMode // that derivatives need, or zero
	cooperates   bool                // it has cooperative matrices
	memory

	fuel int // statements left
	// favourite picks a third of the statements. Programs that dwell on one feature
	// meet its rare cases sooner (Groce et al., "Swarm Testing", 2012).
	favourite int
	place
}

func choose[T any](g *generator, options ...T) T { return options[g.rng.IntN(len(options))] }

// oneIn is true with probability 1/n.
func (g *generator) oneIn(n int) bool { return g.rng.IntN(n) == 0 }

func (g *generator) chooseShape() {
	switch g.rng.IntN(4) {
	case 0:
		g.size = [3]uint32{1 + g.rng.Uint32N(100), 1, 1}
	case 1:
		g.size = [3]uint32{8 << g.rng.IntN(6), 1, 1}
	case 2:
		g.size = [3]uint32{2 << g.rng.IntN(4), 1 << g.rng.IntN(4), 1 << g.rng.IntN(2)}
	default:
		g.size = [3]uint32{1 + g.rng.Uint32N(9), 1 + g.rng.Uint32N(5), 1 + g.rng.Uint32N(3)}
	}
	if g.DropBarrier {
		g.size[0] = max(g.size[0], 2)
	}
	g.invocations = g.size[0] * g.size[1] * g.size[2]
	g.groups = choose(g, [3]uint32{1, 1, 1}, [3]uint32{2, 1, 1}, [3]uint32{3, 1, 1}, [3]uint32{1, 2, 1}, [3]uint32{2, 1, 2})
}

// randomWords returns words that are mostly small or at an edge, as those decide comparisons both ways.
func (g *generator) randomWords(n int) []byte {
	words := make([]byte, 0, 4*n)
	for range n {
		words = binary.LittleEndian.AppendUint32(words, uint32(g.randomBits(32)))
	}
	return words
}

func (g *generator) randomBits(width int) uint64 {
	switch g.rng.IntN(8) {
	case 0, 1, 2:
		return g.rng.Uint64N(9)
	case 3:
		return g.rng.Uint64N(300)
	case 4:
		return -g.rng.Uint64N(5)
	case 5:
		return 1<<g.rng.IntN(width) - g.rng.Uint64N(2)
	}
	return g.rng.Uint64()
}

func (g *generator) global(class spirv.StorageClass, typ spirv.ID, name string) spirv.ID {
	variable := g.b.Variable(class, typ, 0)
	g.b.Name(variable, name)
	g.globals = append(g.globals, variable)
	return variable
}

func (g *generator) builtin(which spirv.BuiltIn, typ spirv.ID) spirv.ID {
	if g.builtins[which] == 0 {
		g.builtins[which] = g.global(spirv.StorageClassInput, typ, which.String())
		g.b.Decorate(g.builtins[which], spirv.DecorationBuiltIn, uint32(which))
	}
	return g.f.Load(g.builtins[which])
}

func (g *generator) scalarInput(which spirv.BuiltIn) spirv.ID { return g.builtin(which, g.types[u32]) }

func (g *generator) vectorInput(which spirv.BuiltIn, axis uint32) spirv.ID {
	return g.f.Extract(g.types[u32], g.builtin(which, g.vector(3)), axis)
}

func (g *generator) localIndex() spirv.ID { return g.scalarInput(spirv.BuiltInLocalInvocationIndex) }

func (g *generator) main() {
	g.builtins = map[spirv.BuiltIn]spirv.ID{}
	g.place = place{f: g.b.Function(g.b.Void()), converged: true, repeats: 1}
	g.f.Store(g.hash, g.localIndex())
	g.declareLocals()
	g.initialiseShared()
	// The length decides nothing but where to stop, so a shorter program from a seed is the start of a longer one.
	for exchanged := false; g.fuel > 0 || !exchanged; {
		if !exchanged && (g.oneIn(12) || g.fuel <= 0) {
			g.exchange()
			exchanged = true
		}
		g.statement()
		// Real programs keep few values alive for long, however long they are.
		g.values = g.values[max(0, len(g.values)-maxLiveValues):]
	}
	g.finish()
	g.b.EntryPoint(spirv.ExecutionModelGLCompute, g.f.ID, "main", g.globals...)
	g.b.ExecutionMode(g.f.ID, spirv.ExecutionModeLocalSize, g.size[:]...)
	if g.quads != 0 {
		g.b.ExecutionMode(g.f.ID, g.quads)
	}
}

// finish stores the hash, after a tail from which invocations may return, as no barrier follows.
func (g *generator) finish() {
	for _, v := range g.variables {
		g.mix(value{id: g.f.Load(v.id), kind: v.kind})
	}
	g.mixShared()
	g.storeHash()
	g.converged, g.mayReturn, g.fuel = false, true, g.rng.IntN(6)
	for g.fuel > 0 {
		g.statement()
	}
	g.storeHash()
	g.f.Return(0)
}
