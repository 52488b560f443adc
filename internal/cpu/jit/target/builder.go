package target

import (
	"encoding/binary"
	"slices"

	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
)

// Builder is the part of a Target that is the same for every instruction set.
type Builder struct {
	*mir.Builder
	Traits
	AllLanes uint32 // a bit for each lane

	pool      []byte
	constants map[Lanes]int32
	splats    map[uint32]int32 // nearly all constants, under a far smaller key
	epoch     mir.Label
}

// NewBuilder returns a builder with no code.
func NewBuilder(traits Traits) *Builder {
	return &Builder{
		Builder: mir.NewBuilder(), Traits: traits, AllLanes: 1<<traits.Width - 1,
		constants: make(map[Lanes]int32), splats: make(map[uint32]int32),
	}
}

// Base implements Target for those that embed a Builder.
func (b *Builder) Base() *Builder { return b }

// The macros that a Builder makes, and that every target expands when it encodes
// them, so that flags and fixed registers never show in mir. They are numbered
// above any target's own operations. Their Mode is a condition.
const (
	OpConstant mir.Op = 1<<15 + iota // Dst = the 32 bits of Imm
	OpBranch                         // to Label if Src[0] Mode (Src[1] or Imm)
	OpSet                            // Dst = Src[0] Mode (Src[1] or Imm)
	OpSelect                         // Dst = Src[2] if Src[0] Mode (Src[1] or Imm), else Src[3]
	OpPoll                           // to Label unless the dispatch is cancelled
	OpHost                           // calls the host for site Imm
	OpReturn                         // ends the kernel
)

// Pool returns the constants that a mir.Mem of kind mir.Pool lies in.
func (b *Builder) Pool() []byte { return b.pool }

// PoolEntry returns where the pool holds the vector x.
func (b *Builder) PoolEntry(x *Lanes) mir.Mem {
	var key Lanes
	lanes := key[:b.Width]
	copy(lanes, x[:])
	if slices.Equal(lanes[1:], lanes[:b.Width-1]) {
		return intern(b, b.splats, lanes[0], lanes)
	}
	return intern(b, b.constants, key, lanes)
}

func intern[K comparable](b *Builder, offsets map[K]int32, key K, lanes []uint32) mir.Mem {
	offset, ok := offsets[key]
	if !ok {
		offset = int32(len(b.pool))
		offsets[key] = offset
		for _, word := range lanes {
			b.pool = binary.LittleEndian.AppendUint32(b.pool, word)
		}
	}
	return mir.Mem{Kind: mir.Pool, Disp: offset}
}

// Fixed returns what is at mem, which does not change while the current island runs.
func (b *Builder) Fixed(class mir.Class, mem mir.Mem) mir.Reg {
	return b.Pure(class, mir.Instr{Op: mir.OpFixed, Mem: mem})
}

// Constant returns the vector x.
func (b *Builder) Constant(x *Lanes) mir.Reg { return b.Fixed(mir.Vector, b.PoolEntry(x)) }

// ConstantOf returns the lanes of x if it came from Constant, and else nil.
func (b *Builder) ConstantOf(x mir.Reg) *Lanes {
	def := b.Def(x)
	if def.Op != mir.OpFixed || def.Mem.Kind != mir.Pool {
		return nil
	}
	return b.Each(func(i int) uint32 { return binary.LittleEndian.Uint32(b.pool[int(def.Mem.Disp)+4*i:]) })
}

// Splat returns the vector with x in every lane.
func (b *Builder) Splat(x uint32) mir.Reg { return b.Constant(b.Each(func(int) uint32 { return x })) }

// Splat64 returns the vector with low in its even lanes and high in the odd ones.
func (b *Builder) Splat64(low, high uint32) mir.Reg {
	return b.Constant(b.Each(func(i int) uint32 { return [2]uint32{low, high}[i&1] }))
}

// Each returns the constants that lane gives.
func (b *Builder) Each(lane func(i int) uint32) *Lanes {
	var x Lanes
	for i := range b.Width {
		x[i] = lane(i)
	}
	return &x
}

// Repeat goes back to head, or to cancelled if the dispatch has been.
func (b *Builder) Repeat(head, cancelled mir.Label) {
	b.Emit(mir.Instr{Op: OpPoll, Label: head})
	b.Jump(cancelled)
}

// Return ends the kernel.
func (b *Builder) Return() { b.Emit(mir.Instr{Op: OpReturn}) }

// Switch runs each other coroutine until it switches too.
func (b *Builder) Switch() { b.Emit(mir.Instr{Op: mir.OpSwitch}) }

// Host returns to Go, which finds the given number in the context, reads the
// registers uses and writes defs. All other registers are preserved.
func (b *Builder) Host(site int, uses, defs []mir.Reg) {
	for _, r := range uses {
		b.Emit(mir.Instr{Op: mir.OpUse, Src: [4]mir.Reg{r}})
	}
	b.Emit(mir.Instr{Op: OpHost, Imm: int32(site)})
	for _, r := range defs {
		b.Emit(mir.Instr{Op: mir.OpDef, Dst: r})
	}
}

// Forget keeps later loads from reusing earlier ones. Write does that itself.
func (b *Builder) Forget() { b.epoch++ }

// Read returns the vector that in loads, reusing the same load if nothing was written since.
func (b *Builder) Read(in mir.Instr) mir.Reg {
	in.Label = b.epoch // has no other meaning beside a Dst
	return b.Shared(mir.Vector, in)
}

// Write appends the store in.
func (b *Builder) Write(in mir.Instr) {
	b.Forget()
	b.Emit(in)
}
