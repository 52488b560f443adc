package resolve

import "strings"

// foreignNames pairs names of GLSL and HLSL with WGSL's. Many kernels are
// ported from those, and no spelling is near enough to be suggested.
var foreignNames = [...][2]string{
	{"int", "i32"}, {"uint", "u32"}, {"float", "f32"}, {"half", "f16"},
	{"lerp", "mix"}, {"frac", "fract"}, {"rsqrt", "inverseSqrt"}, {"mad", "fma"}, {"roundEven", "round"},
	{"bitCount", "countOneBits"}, {"countbits", "countOneBits"}, {"findMSB", "firstLeadingBit"}, {"findLSB", "firstTrailingBit"},
	{"bitfieldExtract", "extractBits"}, {"bitfieldInsert", "insertBits"}, {"bitfieldReverse", "reverseBits"},
	{"floatBitsToInt", "bitcast<i32>"}, {"floatBitsToUint", "bitcast<u32>"}, {"asint", "bitcast<i32>"}, {"asuint", "bitcast<u32>"},
	{"intBitsToFloat", "bitcast<f32>"}, {"uintBitsToFloat", "bitcast<f32>"}, {"asfloat", "bitcast<f32>"},
	{"barrier", "workgroupBarrier"}, {"GroupMemoryBarrierWithGroupSync", "workgroupBarrier"},
	{"imageLoad", "textureLoad"}, {"texelFetch", "textureLoad"}, {"imageStore", "textureStore"},
	{"imageSize", "textureDimensions"}, {"textureSize", "textureDimensions"}, {"textureLod", "textureSampleLevel"},
	{"atomicCompSwap", "atomicCompareExchangeWeak"},
	{"gl_GlobalInvocationID", "@builtin(global_invocation_id)"}, {"gl_LocalInvocationID", "@builtin(local_invocation_id)"},
	{"gl_LocalInvocationIndex", "@builtin(local_invocation_index)"}, {"gl_WorkGroupID", "@builtin(workgroup_id)"},
	{"gl_NumWorkGroups", "@builtin(num_workgroups)"},
}

// foreignVectors pairs the stems of vectors' names with the suffixes of WGSL's.
var foreignVectors = [...][2]string{{"float", "f"}, {"half", "h"}, {"int", "i"}, {"ivec", "i"}, {"uint", "u"}, {"uvec", "u"}}

// translate returns WGSL's word for a name of another language, or "".
func translate(name string) string {
	for _, pair := range foreignNames {
		if pair[0] == name {
			return pair[1]
		}
	}
	for _, pair := range foreignVectors {
		if n, ok := strings.CutPrefix(name, pair[0]); ok && (n == "2" || n == "3" || n == "4") {
			return "vec" + n + pair[1]
		}
	}
	return ""
}
