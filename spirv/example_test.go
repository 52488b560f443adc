package spirv_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/lockstep/lockstep/spirv"
)

// This builds a kernel that doubles each number in a buffer.
func ExampleBuilder() {
	b := spirv.NewBuilder(spirv.Version1_3)
	float, index := b.Float(32), b.Uint(32)

	block := b.Struct(b.RuntimeArray(float, 4))
	b.Decorate(block, spirv.DecorationBlock)
	b.DecorateMember(block, 0, spirv.DecorationOffset, 0)
	data := b.Variable(spirv.StorageClassStorageBuffer, block, 0)
	b.Decorate(data, spirv.DecorationDescriptorSet, 0)
	b.Decorate(data, spirv.DecorationBinding, 0)
	id := b.Variable(spirv.StorageClassInput, b.Vector(index, 3), 0)
	b.Decorate(id, spirv.DecorationBuiltIn, uint32(spirv.BuiltInGlobalInvocationId))

	f := b.Function(b.Void())
	element := f.AccessChain(float, data, b.ConstUint(0), f.Extract(index, f.Load(id), 0))
	f.Store(element, f.Op(spirv.OpFMul, float, f.Load(element), b.ConstFloat(2)))
	f.Return(0)
	b.EntryPoint(spirv.ExecutionModelGLCompute, f.ID, "main", id)
	b.ExecutionMode(f.ID, spirv.ExecutionModeLocalSize, 64, 1, 1)

	text, err := spirv.Disassemble(b.Module(), spirv.DisassembleOptions{NoIndent: true})
	if err != nil {
		log.Fatal(err)
	}
	_, code, _ := strings.Cut(text, "OpLabel\n")
	fmt.Print(code)
	// Output:
	// %15 = OpLoad %v3uint %gl_GlobalInvocationID
	// %16 = OpCompositeExtract %uint %15 0
	// %18 = OpAccessChain %_ptr_StorageBuffer_float %6 %uint_0 %16
	// %19 = OpLoad %float %18
	// %21 = OpFMul %float %19 %float_2
	// OpStore %18 %21
	// OpReturn
	// OpFunctionEnd
}

func ExampleAssemble() {
	m, err := spirv.Assemble(`
		OpName %answer "answer"
		%int = OpTypeInt 32 1
		%answer = OpConstant %int 42`, spirv.AssembleOptions{})
	if err != nil {
		log.Fatal(err)
	}
	x, err := spirv.NewIndex(m)
	if err != nil {
		log.Fatal(err)
	}
	for _, inst := range m.Instructions {
		if value, ok := x.Constant(inst.Result); ok {
			fmt.Println(x.Name(inst.Result), "=", value)
		}
	}
	// Output: answer = 42
}
