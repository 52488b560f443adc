package harden_test

import (
	"strings"
	"testing"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/spv/harden"
)

// extended is framed, with untyped pointers, bfloat16 and a vector whose length is specialised.
func extended(body string) string {
	return strings.NewReplacer(
		"OpMemoryModel", `OpCapability UntypedPointersKHR
			OpCapability BFloat16TypeKHR
			OpCapability LongVectorEXT
			OpCapability RawAccessChainsNV
			OpMemoryModel`,
		"OpDecorate %length", "OpDecorate %bytes DescriptorSet 0\nOpDecorate %bytes Binding 0\nOpDecorate %length",
		"%null =", `%any = OpTypeUntypedPointerKHR StorageBuffer
			%brain = OpTypeFloat 16 BFloat16KHR
			%sized = OpTypeVectorIdEXT %int %length
			%bytes = OpUntypedVariableKHR %any StorageBuffer %block
			%null =`,
	).Replace(framed(body))
}

func TestExtensionsAreGuarded(t *testing.T) {
	for body, want := range map[string]int32{
		"%p = OpUntypedAccessChainKHR %any %block %bytes %zero %a; %r = OpLoad %int %p":                                                 7,
		"%all = OpUntypedAccessChainKHR %any %block %data %zero; %p = OpUntypedAccessChainKHR %any %words %all %a; %r = OpLoad %int %p": 7,
		"%v = OpCompositeConstruct %sized %one %one %b; %r = OpVectorExtractDynamic %int %v %a":                                         7,
		"%x = OpConvertSToF %brain %a; %narrow = OpConvertFToS %short %x; %r = OpSConvert %int %narrow":                                 32767,
	} {
		shader, err := lockstep.NewShader(hardened(t, assemble(t, extended(body)), harden.All), "")
		if err != nil {
			t.Fatal(err)
		}
		program, err := shader.Compile(t.Context(), lockstep.Options{Check: true})
		if err != nil {
			t.Fatal(err)
		}
		words := []int32{1 << 20, 7}
		result, err := program.Dispatch(t.Context(), &lockstep.Dispatch{Groups: [3]uint32{1, 1, 1}, Bindings: []lockstep.Binding{{Buffer: lockstep.Bytes(words)}}})
		if err != nil || len(result.Findings) > 0 || words[0] != want {
			t.Errorf("%s gives %d, %v, %v", body, words[0], result.Findings, err)
		}
	}
}

func TestReinterpretingIsRefused(t *testing.T) {
	for body, want := range map[string]string{
		"%p = OpUntypedAccessChainKHR %any %block %bytes %zero %a; %x = OpLoad %long %p; %r = OpSConvert %int %x": "OpLoad",
		"%p = OpUntypedAccessChainKHR %any %words %bytes %a; %r = OpLoad %int %p":                                 "OpUntypedAccessChainKHR",
		"%p = OpRawAccessChainNV %to_word %data %zero %zero %a; %r = OpLoad %int %p Aligned 4":                    "OpRawAccessChainNV",
	} {
		if _, err := tryHarden(t, assemble(t, extended(body)), harden.All); err == nil || !strings.Contains(err.Error(), "cannot make "+want+" safe") {
			t.Errorf("%s gives %v", body, err)
		}
	}
}
