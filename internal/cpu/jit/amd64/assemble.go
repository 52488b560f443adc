package amd64

import (
	"encoding/binary"

	"github.com/lockstep/lockstep/internal/cpu/jit/abi"
	"github.com/lockstep/lockstep/internal/cpu/jit/mir"
	"github.com/lockstep/lockstep/internal/cpu/jit/target"
)

// assembler turns allocated mir into an Image.
type assembler struct {
	encoder
	size      uint8
	locations []mir.Location
	frame     operand
	scratch   [mir.NumClasses][2]uint8
	labels    []int32
	fixups    []fixup
	leave     int // the routine that saves registers and returns to the host
}

type fixup struct {
	end   int32 // of the 32-bit displacement
	label mir.Label
}

// Assemble implements target.Target.
func (m *Machine) Assemble(code *mir.Code, coroutines bool, frameOffset int32) *target.Image {
	registers := m.registers()
	m.foldLoads(code)
	registers.FrameBase = abi.FrameSize
	a := assembler{size: m.size, frame: memory(r15, frameOffset), labels: make([]int32, code.NumLabels)}
	if coroutines {
		scalars := registers.Registers[mir.Scalar]
		registers.Registers[mir.Scalar], a.frame = scalars[:len(scalars)-1], memory(r14, 0)
	}
	allocation := mir.Allocate(code, registers)
	a.locations = allocation.Locations
	a.locations[mir.Context] = mir.Location{Number: r15}
	a.scratch = [...][2]uint8{mir.Scalar: {rax, r11}, mir.Vector: {uint8(m.Registers), uint8(m.Registers + 1)}, mir.Mask: {k0, k7}}
	a.evex, a.fixups = m.AVX512, make([]fixup, 0, 2*code.NumLabels)
	a.code = append(make([]byte, 0, len(m.Pool())+8*len(code.Instrs)+1024), m.Pool()...)

	image := &target.Image{
		Text: len(a.code), Width: m.Width, FrameSize: abi.AlignUp(int(allocation.FrameSize)),
		Locations: a.locations, Disassemble: disassemble,
	}
	image.Continue = a.hostRoutines()
	image.Start = len(a.code)
	if coroutines {
		a.encode(&forms[mov], fields{size: 8, reg: r14, rm: memory(r15, abi.Running)})
	}
	for in := range code.Layout() {
		a.instruction(in)
	}
	for _, f := range a.fixups {
		binary.LittleEndian.PutUint32(a.code[f.end-4:], uint32(a.labels[f.label]-f.end))
	}
	image.Bytes = a.code
	return image
}

// hostRoutines emits the two halves of a host call, and returns the second's address.
func (a *assembler) hostRoutines() int {
	a.leave = len(a.code)
	a.encode(&forms[pop], fields{rm: memory(r15, abi.Resume)})
	a.transferRegisters(a.store)
	a.ret()

	resume := len(a.code)
	a.transferRegisters(a.load)
	a.encode(&forms[jmpIndirect], fields{rm: memory(r15, abi.Resume)})
	return resume
}

func (a *assembler) transferRegisters(transfer func(mir.Class, uint8, operand)) {
	const rsp = 4
	for n := range uint8(r15) {
		if n != rax && n != rsp && n != r11 {
			transfer(mir.Scalar, n, memory(r15, abi.Scalars+8*int32(n)))
		}
	}
	for n := range a.scratch[mir.Vector][0] {
		transfer(mir.Vector, n, memory(r15, abi.Vectors+4*target.MaxWidth*int32(n)))
	}
	for n := uint8(1); a.evex && n < k7; n++ {
		transfer(mir.Mask, n, memory(r15, abi.Masks+8*int32(n)))
	}
}

var vzeroupper = []byte{0xc5, 0xf8, 0x77}

// ret clears the upper halves, which would slow Go's SSE code, and returns.
func (a *assembler) ret() {
	a.bytes(vzeroupper...)
	a.bytes(0xc3)
}

// always is the condition of a plain jump.
const always mir.Mode = 0x10

func (a *assembler) jump(condition mir.Mode, label mir.Label) {
	if back := a.labels[label] - int32(len(a.code)+2); a.labels[label] != 0 && fitsByte(back) {
		if condition == always {
			a.bytes(0xeb, uint8(back))
		} else {
			a.bytes(0x70|uint8(condition), uint8(back))
		}
		return
	}
	if condition == always {
		a.bytes(0xe9)
	} else {
		a.bytes(0x0f, 0x80|uint8(condition))
	}
	a.int32(0)
	a.fixups = append(a.fixups, fixup{int32(len(a.code)), label})
}
