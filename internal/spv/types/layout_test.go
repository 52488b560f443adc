package types

import (
	"testing"

	"github.com/lockstep/lockstep/spirv"
)

const declarations = `
OpMemberDecorate %rows 0 Offset 16
OpMemberDecorate %rows 0 MatrixStride 16
OpMemberDecorate %rows 0 RowMajor
OpDecorate %padded ArrayStride 16
%bool = OpTypeBool
%u8 = OpTypeInt 8 0
%u64 = OpTypeInt 64 0
%f32 = OpTypeFloat 32
%two = OpConstant %u64 2
%vast = OpConstant %u64 0xffffffffffffffff
%vec3 = OpTypeVector %f32 3
%vec9 = OpTypeVector %f32 9
%mat2x3 = OpTypeMatrix %vec3 2
%rows = OpTypeStruct %mat2x3
%padded = OpTypeArray %f32 %two
%mixed = OpTypeStruct %u8 %vec3 %bool %u64
%long = OpTypeStruct %u8 %vec9
%endless = OpTypeArray %mixed %vast
%nested = OpTypeArray %endless %vast
`

func TestSizesUnderEachRule(t *testing.T) {
	m, err := spirv.Assemble(declarations, spirv.AssembleOptions{})
	if err != nil {
		t.Fatal(err)
	}
	x, err := spirv.NewIndex(m)
	if err != nil {
		t.Fatal(err)
	}
	table, layouts := NewTable(x, x.Constant), Layouts{}
	for name, want := range map[string][4]uint64{
		"%mat2x3": {Explicit: 24, Packed: 24, Std430: 32, Words: 24},
		"%rows":   {Explicit: 64, Packed: 24, Std430: 32, Words: 24},
		"%padded": {Explicit: 32, Packed: 8, Std430: 8, Words: 8},
		"%mixed":  {Explicit: 32, Packed: 32, Std430: 48, Words: 28},
		"%long":   {Explicit: 40, Packed: 40, Std430: 64, Words: 40},
		"%nested": {Huge, Huge, Huge, Huge},
	} {
		for rule, size := range want {
			if got := layouts.Of(table.Of(m.Symbols[name]), Rule(rule)).Size; got != size {
				t.Errorf("%s has %d bytes under rule %d, want %d", name, got, rule, size)
			}
		}
	}
}
