package arm64

import (
	"encoding/binary"

	"github.com/lockstep/lockstep/internal/cpu/jit/abi"
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
)

// assembler turns allocated mir into an image.
type assembler struct {
	encoder
	locations []mir.Location
	labels    []int
	fixups    []fixup
	far       bool                // conditional branches may not reach, so each goes around a plain one
	leave     int                 // the routine that saves registers and returns to the host
	taken     [mir.NumClasses]int // scratch registers, by the current instruction
}

type fixup struct {
	at     int
	branch branch
	label  mir.Label
}

// Assemble implements target.Target. The entries take the context in X26, and
// may overwrite any register but X18, X28, X29, X30 and SP.
func (m *Machine) Assemble(code *mir.Code, coroutines bool, frameOffset int32) *target.Image {
	registers := registers()
	registers.FrameBase = abi.FrameSize
	allocation := mir.Allocate(code, registers)
	allocation.Locations[mir.Context] = mir.Location{Number: uint8(context)}
	image := &target.Image{
		Text: len(m.Pool()), Width: width, FrameSize: abi.AlignUp(int(allocation.FrameSize)),
		Locations: allocation.Locations, Disassemble: disassemble,
	}
	for _, far := range [...]bool{false, true} {
		a := assembler{locations: allocation.Locations, labels: make([]int, code.NumLabels), far: far}
		a.code = append(make([]byte, 0, image.Text+6*len(code.Instrs)+1024), m.Pool()...)
		a.sealed, a.leave = image.Text, image.Text

		// A host call comes here with its site and where to go on in scratch registers.
		a.access(storing, mir.Scalar, scalarScratch[0], context, abi.Resume)
		a.access(storing, mir.Scalar, scalarScratch[1], context, abi.Site)
		a.transferRegisters(storing, registers)
		a.encode(ret, 0, 0, 0, 0, 0)

		image.Continue = a.entry(coroutines, frameOffset)
		a.transferRegisters(loading, registers)
		a.jumpThrough(context, abi.Resume)

		image.Start = a.entry(coroutines, frameOffset)
		for in := range code.Layout() {
			a.instruction(in)
		}
		if a.link() {
			image.Bytes = a.code
			return image
		}
	}
	panic("arm64: the code is longer than a branch reaches")
}

// entry sets the registers that the host does not, and returns its address.
func (a *assembler) entry(coroutines bool, frameOffset int32) int {
	at := len(a.code)
	a.adr(scalarScratch[0], 0)
	a.offset(pool, scalarScratch[0], int32(-at))
	if coroutines {
		a.access(loading, mir.Scalar, frame, context, abi.Running)
	} else {
		a.offset(frame, context, frameOffset)
	}
	return at
}

func (a *assembler) transferRegisters(t transfer, registers *mir.Target) {
	for _, n := range registers.Registers[mir.Scalar] {
		a.access(t, mir.Scalar, register(n), context, abi.Scalars+8*int32(n))
	}
	for _, n := range registers.Registers[mir.Vector] {
		a.access(t, mir.Vector, register(n), context, abi.Vectors+4*target.MaxWidth*int32(n))
	}
}

// jumpThrough goes to the address that is at base + disp.
func (a *assembler) jumpThrough(base register, disp int32) {
	a.access(loading, mir.Scalar, scalarScratch[0], base, disp)
	a.encode(br, 0, 0, scalarScratch[0], 0, 0)
}

func (a *assembler) jump(b branch, label mir.Label) {
	if a.far && b != always {
		a.skip(b.negated(), 2)
		b = always
	}
	a.fixups = append(a.fixups, fixup{len(a.code), b, label})
	a.word(uint32(b))
}

// link gives each jump its distance, and reports whether all reach.
func (a *assembler) link() bool {
	for _, f := range a.fixups {
		w, ok := f.branch.by(a.labels[f.label] - f.at)
		if !ok {
			return false
		}
		binary.LittleEndian.PutUint32(a.code[f.at:], w)
	}
	return true
}
