package texel

// The formats, with the names and numbers of Khronos's Vulkan registry.
const (
	R4G4B4A4UNormPack16    Format = 2
	B4G4R4A4UNormPack16    Format = 3
	R5G6B5UNormPack16      Format = 4
	B5G6R5UNormPack16      Format = 5
	R5G5B5A1UNormPack16    Format = 6
	B5G5R5A1UNormPack16    Format = 7
	A1R5G5B5UNormPack16    Format = 8
	R8UNorm                Format = 9
	R8SNorm                Format = 10
	R8UInt                 Format = 13
	R8SInt                 Format = 14
	R8SRGB                 Format = 15
	R8G8UNorm              Format = 16
	R8G8SNorm              Format = 17
	R8G8UInt               Format = 20
	R8G8SInt               Format = 21
	R8G8SRGB               Format = 22
	R8G8B8UNorm            Format = 23
	R8G8B8SNorm            Format = 24
	R8G8B8UInt             Format = 27
	R8G8B8SInt             Format = 28
	R8G8B8SRGB             Format = 29
	B8G8R8UNorm            Format = 30
	B8G8R8SNorm            Format = 31
	B8G8R8UInt             Format = 34
	B8G8R8SInt             Format = 35
	B8G8R8SRGB             Format = 36
	R8G8B8A8UNorm          Format = 37
	R8G8B8A8SNorm          Format = 38
	R8G8B8A8UInt           Format = 41
	R8G8B8A8SInt           Format = 42
	R8G8B8A8SRGB           Format = 43
	B8G8R8A8UNorm          Format = 44
	B8G8R8A8SNorm          Format = 45
	B8G8R8A8UInt           Format = 48
	B8G8R8A8SInt           Format = 49
	B8G8R8A8SRGB           Format = 50
	A8B8G8R8UNormPack32    Format = 51
	A8B8G8R8SNormPack32    Format = 52
	A8B8G8R8UIntPack32     Format = 55
	A8B8G8R8SIntPack32     Format = 56
	A8B8G8R8SRGBPack32     Format = 57
	A2R10G10B10UNormPack32 Format = 58
	A2R10G10B10SNormPack32 Format = 59
	A2R10G10B10UIntPack32  Format = 62
	A2R10G10B10SIntPack32  Format = 63
	A2B10G10R10UNormPack32 Format = 64
	A2B10G10R10SNormPack32 Format = 65
	A2B10G10R10UIntPack32  Format = 68
	A2B10G10R10SIntPack32  Format = 69
	R16UNorm               Format = 70
	R16SNorm               Format = 71
	R16UInt                Format = 74
	R16SInt                Format = 75
	R16SFloat              Format = 76
	R16G16UNorm            Format = 77
	R16G16SNorm            Format = 78
	R16G16UInt             Format = 81
	R16G16SInt             Format = 82
	R16G16SFloat           Format = 83
	R16G16B16UNorm         Format = 84
	R16G16B16SNorm         Format = 85
	R16G16B16UInt          Format = 88
	R16G16B16SInt          Format = 89
	R16G16B16SFloat        Format = 90
	R16G16B16A16UNorm      Format = 91
	R16G16B16A16SNorm      Format = 92
	R16G16B16A16UInt       Format = 95
	R16G16B16A16SInt       Format = 96
	R16G16B16A16SFloat     Format = 97
	R32UInt                Format = 98
	R32SInt                Format = 99
	R32SFloat              Format = 100
	R32G32UInt             Format = 101
	R32G32SInt             Format = 102
	R32G32SFloat           Format = 103
	R32G32B32UInt          Format = 104
	R32G32B32SInt          Format = 105
	R32G32B32SFloat        Format = 106
	R32G32B32A32UInt       Format = 107
	R32G32B32A32SInt       Format = 108
	R32G32B32A32SFloat     Format = 109
	R64UInt                Format = 110
	R64SInt                Format = 111
	B10G11R11UFloatPack32  Format = 122
	E5B9G9R9UFloatPack32   Format = 123
	D16UNorm               Format = 124
	X8D24UNormPack32       Format = 125
	D32SFloat              Format = 126
	S8UInt                 Format = 127
	D16UNormS8UInt         Format = 128
	D24UNormS8UInt         Format = 129
	D32SFloatS8UInt        Format = 130
)

var formats = [...]formatInfo{
	R4G4B4A4UNormPack16:    {"R4G4B4A4_UNORM_PACK16", "", "", 0, UNorm, 2, [4]Field{{12, 4}, {8, 4}, {4, 4}, {0, 4}}},
	B4G4R4A4UNormPack16:    {"B4G4R4A4_UNORM_PACK16", "", "", 0, UNorm, 2, [4]Field{{4, 4}, {8, 4}, {12, 4}, {0, 4}}},
	R5G6B5UNormPack16:      {"R5G6B5_UNORM_PACK16", "", "", 0, UNorm, 2, [4]Field{{11, 5}, {5, 6}, {0, 5}}},
	B5G6R5UNormPack16:      {"B5G6R5_UNORM_PACK16", "", "", 0, UNorm, 2, [4]Field{{0, 5}, {5, 6}, {11, 5}}},
	R5G5B5A1UNormPack16:    {"R5G5B5A1_UNORM_PACK16", "", "", 0, UNorm, 2, [4]Field{{11, 5}, {6, 5}, {1, 5}, {0, 1}}},
	B5G5R5A1UNormPack16:    {"B5G5R5A1_UNORM_PACK16", "", "", 0, UNorm, 2, [4]Field{{1, 5}, {6, 5}, {11, 5}, {0, 1}}},
	A1R5G5B5UNormPack16:    {"A1R5G5B5_UNORM_PACK16", "", "", 0, UNorm, 2, [4]Field{{10, 5}, {5, 5}, {0, 5}, {15, 1}}},
	R8UNorm:                {"R8_UNORM", "r8unorm", "r8", 15, UNorm, 1, [4]Field{{0, 8}}},
	R8SNorm:                {"R8_SNORM", "r8snorm", "r8_snorm", 20, SNorm, 1, [4]Field{{0, 8}}},
	R8UInt:                 {"R8_UINT", "r8uint", "r8ui", 39, UInt, 1, [4]Field{{0, 8}}},
	R8SInt:                 {"R8_SINT", "r8sint", "r8i", 29, SInt, 1, [4]Field{{0, 8}}},
	R8SRGB:                 {"R8_SRGB", "r8unorm-srgb", "r8_srgb", 0, SRGB, 1, [4]Field{{0, 8}}},
	R8G8UNorm:              {"R8G8_UNORM", "rg8unorm", "rg8", 13, UNorm, 2, [4]Field{{0, 8}, {8, 8}}},
	R8G8SNorm:              {"R8G8_SNORM", "rg8snorm", "rg8_snorm", 18, SNorm, 2, [4]Field{{0, 8}, {8, 8}}},
	R8G8UInt:               {"R8G8_UINT", "rg8uint", "rg8ui", 37, UInt, 2, [4]Field{{0, 8}, {8, 8}}},
	R8G8SInt:               {"R8G8_SINT", "rg8sint", "rg8i", 27, SInt, 2, [4]Field{{0, 8}, {8, 8}}},
	R8G8SRGB:               {"R8G8_SRGB", "rg8unorm-srgb", "rg8_srgb", 0, SRGB, 2, [4]Field{{0, 8}, {8, 8}}},
	R8G8B8UNorm:            {"R8G8B8_UNORM", "rgb8unorm", "rgb8", 0, UNorm, 3, [4]Field{{0, 8}, {8, 8}, {16, 8}}},
	R8G8B8SNorm:            {"R8G8B8_SNORM", "rgb8snorm", "rgb8_snorm", 0, SNorm, 3, [4]Field{{0, 8}, {8, 8}, {16, 8}}},
	R8G8B8UInt:             {"R8G8B8_UINT", "rgb8uint", "rgb8ui", 0, UInt, 3, [4]Field{{0, 8}, {8, 8}, {16, 8}}},
	R8G8B8SInt:             {"R8G8B8_SINT", "rgb8sint", "rgb8i", 0, SInt, 3, [4]Field{{0, 8}, {8, 8}, {16, 8}}},
	R8G8B8SRGB:             {"R8G8B8_SRGB", "rgb8unorm-srgb", "rgb8_srgb", 0, SRGB, 3, [4]Field{{0, 8}, {8, 8}, {16, 8}}},
	B8G8R8UNorm:            {"B8G8R8_UNORM", "bgr8unorm", "bgr8", 0, UNorm, 3, [4]Field{{16, 8}, {8, 8}, {0, 8}}},
	B8G8R8SNorm:            {"B8G8R8_SNORM", "bgr8snorm", "bgr8_snorm", 0, SNorm, 3, [4]Field{{16, 8}, {8, 8}, {0, 8}}},
	B8G8R8UInt:             {"B8G8R8_UINT", "bgr8uint", "bgr8ui", 0, UInt, 3, [4]Field{{16, 8}, {8, 8}, {0, 8}}},
	B8G8R8SInt:             {"B8G8R8_SINT", "bgr8sint", "bgr8i", 0, SInt, 3, [4]Field{{16, 8}, {8, 8}, {0, 8}}},
	B8G8R8SRGB:             {"B8G8R8_SRGB", "bgr8unorm-srgb", "bgr8_srgb", 0, SRGB, 3, [4]Field{{16, 8}, {8, 8}, {0, 8}}},
	R8G8B8A8UNorm:          {"R8G8B8A8_UNORM", "rgba8unorm", "rgba8", 4, UNorm, 4, [4]Field{{0, 8}, {8, 8}, {16, 8}, {24, 8}}},
	R8G8B8A8SNorm:          {"R8G8B8A8_SNORM", "rgba8snorm", "rgba8_snorm", 5, SNorm, 4, [4]Field{{0, 8}, {8, 8}, {16, 8}, {24, 8}}},
	R8G8B8A8UInt:           {"R8G8B8A8_UINT", "rgba8uint", "rgba8ui", 32, UInt, 4, [4]Field{{0, 8}, {8, 8}, {16, 8}, {24, 8}}},
	R8G8B8A8SInt:           {"R8G8B8A8_SINT", "rgba8sint", "rgba8i", 23, SInt, 4, [4]Field{{0, 8}, {8, 8}, {16, 8}, {24, 8}}},
	R8G8B8A8SRGB:           {"R8G8B8A8_SRGB", "rgba8unorm-srgb", "rgba8_srgb", 0, SRGB, 4, [4]Field{{0, 8}, {8, 8}, {16, 8}, {24, 8}}},
	B8G8R8A8UNorm:          {"B8G8R8A8_UNORM", "bgra8unorm", "bgra8", 0, UNorm, 4, [4]Field{{16, 8}, {8, 8}, {0, 8}, {24, 8}}},
	B8G8R8A8SNorm:          {"B8G8R8A8_SNORM", "bgra8snorm", "bgra8_snorm", 0, SNorm, 4, [4]Field{{16, 8}, {8, 8}, {0, 8}, {24, 8}}},
	B8G8R8A8UInt:           {"B8G8R8A8_UINT", "bgra8uint", "bgra8ui", 0, UInt, 4, [4]Field{{16, 8}, {8, 8}, {0, 8}, {24, 8}}},
	B8G8R8A8SInt:           {"B8G8R8A8_SINT", "bgra8sint", "bgra8i", 0, SInt, 4, [4]Field{{16, 8}, {8, 8}, {0, 8}, {24, 8}}},
	B8G8R8A8SRGB:           {"B8G8R8A8_SRGB", "bgra8unorm-srgb", "bgra8_srgb", 0, SRGB, 4, [4]Field{{16, 8}, {8, 8}, {0, 8}, {24, 8}}},
	A8B8G8R8UNormPack32:    {"A8B8G8R8_UNORM_PACK32", "", "", 0, UNorm, 4, [4]Field{{0, 8}, {8, 8}, {16, 8}, {24, 8}}},
	A8B8G8R8SNormPack32:    {"A8B8G8R8_SNORM_PACK32", "", "", 0, SNorm, 4, [4]Field{{0, 8}, {8, 8}, {16, 8}, {24, 8}}},
	A8B8G8R8UIntPack32:     {"A8B8G8R8_UINT_PACK32", "", "", 0, UInt, 4, [4]Field{{0, 8}, {8, 8}, {16, 8}, {24, 8}}},
	A8B8G8R8SIntPack32:     {"A8B8G8R8_SINT_PACK32", "", "", 0, SInt, 4, [4]Field{{0, 8}, {8, 8}, {16, 8}, {24, 8}}},
	A8B8G8R8SRGBPack32:     {"A8B8G8R8_SRGB_PACK32", "", "", 0, SRGB, 4, [4]Field{{0, 8}, {8, 8}, {16, 8}, {24, 8}}},
	A2R10G10B10UNormPack32: {"A2R10G10B10_UNORM_PACK32", "", "", 0, UNorm, 4, [4]Field{{20, 10}, {10, 10}, {0, 10}, {30, 2}}},
	A2R10G10B10SNormPack32: {"A2R10G10B10_SNORM_PACK32", "", "", 0, SNorm, 4, [4]Field{{20, 10}, {10, 10}, {0, 10}, {30, 2}}},
	A2R10G10B10UIntPack32:  {"A2R10G10B10_UINT_PACK32", "", "", 0, UInt, 4, [4]Field{{20, 10}, {10, 10}, {0, 10}, {30, 2}}},
	A2R10G10B10SIntPack32:  {"A2R10G10B10_SINT_PACK32", "", "", 0, SInt, 4, [4]Field{{20, 10}, {10, 10}, {0, 10}, {30, 2}}},
	A2B10G10R10UNormPack32: {"A2B10G10R10_UNORM_PACK32", "rgb10a2unorm", "rgb10_a2", 11, UNorm, 4, [4]Field{{0, 10}, {10, 10}, {20, 10}, {30, 2}}},
	A2B10G10R10SNormPack32: {"A2B10G10R10_SNORM_PACK32", "", "", 0, SNorm, 4, [4]Field{{0, 10}, {10, 10}, {20, 10}, {30, 2}}},
	A2B10G10R10UIntPack32:  {"A2B10G10R10_UINT_PACK32", "rgb10a2uint", "rgb10_a2ui", 34, UInt, 4, [4]Field{{0, 10}, {10, 10}, {20, 10}, {30, 2}}},
	A2B10G10R10SIntPack32:  {"A2B10G10R10_SINT_PACK32", "", "", 0, SInt, 4, [4]Field{{0, 10}, {10, 10}, {20, 10}, {30, 2}}},
	R16UNorm:               {"R16_UNORM", "r16unorm", "r16", 14, UNorm, 2, [4]Field{{0, 16}}},
	R16SNorm:               {"R16_SNORM", "r16snorm", "r16_snorm", 19, SNorm, 2, [4]Field{{0, 16}}},
	R16UInt:                {"R16_UINT", "r16uint", "r16ui", 38, UInt, 2, [4]Field{{0, 16}}},
	R16SInt:                {"R16_SINT", "r16sint", "r16i", 28, SInt, 2, [4]Field{{0, 16}}},
	R16SFloat:              {"R16_SFLOAT", "r16float", "r16f", 9, SFloat, 2, [4]Field{{0, 16}}},
	R16G16UNorm:            {"R16G16_UNORM", "rg16unorm", "rg16", 12, UNorm, 4, [4]Field{{0, 16}, {16, 16}}},
	R16G16SNorm:            {"R16G16_SNORM", "rg16snorm", "rg16_snorm", 17, SNorm, 4, [4]Field{{0, 16}, {16, 16}}},
	R16G16UInt:             {"R16G16_UINT", "rg16uint", "rg16ui", 36, UInt, 4, [4]Field{{0, 16}, {16, 16}}},
	R16G16SInt:             {"R16G16_SINT", "rg16sint", "rg16i", 26, SInt, 4, [4]Field{{0, 16}, {16, 16}}},
	R16G16SFloat:           {"R16G16_SFLOAT", "rg16float", "rg16f", 7, SFloat, 4, [4]Field{{0, 16}, {16, 16}}},
	R16G16B16UNorm:         {"R16G16B16_UNORM", "rgb16unorm", "rgb16", 0, UNorm, 6, [4]Field{{0, 16}, {16, 16}, {32, 16}}},
	R16G16B16SNorm:         {"R16G16B16_SNORM", "rgb16snorm", "rgb16_snorm", 0, SNorm, 6, [4]Field{{0, 16}, {16, 16}, {32, 16}}},
	R16G16B16UInt:          {"R16G16B16_UINT", "rgb16uint", "rgb16ui", 0, UInt, 6, [4]Field{{0, 16}, {16, 16}, {32, 16}}},
	R16G16B16SInt:          {"R16G16B16_SINT", "rgb16sint", "rgb16i", 0, SInt, 6, [4]Field{{0, 16}, {16, 16}, {32, 16}}},
	R16G16B16SFloat:        {"R16G16B16_SFLOAT", "rgb16float", "rgb16f", 0, SFloat, 6, [4]Field{{0, 16}, {16, 16}, {32, 16}}},
	R16G16B16A16UNorm:      {"R16G16B16A16_UNORM", "rgba16unorm", "rgba16", 10, UNorm, 8, [4]Field{{0, 16}, {16, 16}, {32, 16}, {48, 16}}},
	R16G16B16A16SNorm:      {"R16G16B16A16_SNORM", "rgba16snorm", "rgba16_snorm", 16, SNorm, 8, [4]Field{{0, 16}, {16, 16}, {32, 16}, {48, 16}}},
	R16G16B16A16UInt:       {"R16G16B16A16_UINT", "rgba16uint", "rgba16ui", 31, UInt, 8, [4]Field{{0, 16}, {16, 16}, {32, 16}, {48, 16}}},
	R16G16B16A16SInt:       {"R16G16B16A16_SINT", "rgba16sint", "rgba16i", 22, SInt, 8, [4]Field{{0, 16}, {16, 16}, {32, 16}, {48, 16}}},
	R16G16B16A16SFloat:     {"R16G16B16A16_SFLOAT", "rgba16float", "rgba16f", 2, SFloat, 8, [4]Field{{0, 16}, {16, 16}, {32, 16}, {48, 16}}},
	R32UInt:                {"R32_UINT", "r32uint", "r32ui", 33, UInt, 4, [4]Field{{0, 32}}},
	R32SInt:                {"R32_SINT", "r32sint", "r32i", 24, SInt, 4, [4]Field{{0, 32}}},
	R32SFloat:              {"R32_SFLOAT", "r32float", "r32f", 3, SFloat, 4, [4]Field{{0, 32}}},
	R32G32UInt:             {"R32G32_UINT", "rg32uint", "rg32ui", 35, UInt, 8, [4]Field{{0, 32}, {32, 32}}},
	R32G32SInt:             {"R32G32_SINT", "rg32sint", "rg32i", 25, SInt, 8, [4]Field{{0, 32}, {32, 32}}},
	R32G32SFloat:           {"R32G32_SFLOAT", "rg32float", "rg32f", 6, SFloat, 8, [4]Field{{0, 32}, {32, 32}}},
	R32G32B32UInt:          {"R32G32B32_UINT", "rgb32uint", "rgb32ui", 0, UInt, 12, [4]Field{{0, 32}, {32, 32}, {64, 32}}},
	R32G32B32SInt:          {"R32G32B32_SINT", "rgb32sint", "rgb32i", 0, SInt, 12, [4]Field{{0, 32}, {32, 32}, {64, 32}}},
	R32G32B32SFloat:        {"R32G32B32_SFLOAT", "rgb32float", "rgb32f", 0, SFloat, 12, [4]Field{{0, 32}, {32, 32}, {64, 32}}},
	R32G32B32A32UInt:       {"R32G32B32A32_UINT", "rgba32uint", "rgba32ui", 30, UInt, 16, [4]Field{{0, 32}, {32, 32}, {64, 32}, {96, 32}}},
	R32G32B32A32SInt:       {"R32G32B32A32_SINT", "rgba32sint", "rgba32i", 21, SInt, 16, [4]Field{{0, 32}, {32, 32}, {64, 32}, {96, 32}}},
	R32G32B32A32SFloat:     {"R32G32B32A32_SFLOAT", "rgba32float", "rgba32f", 1, SFloat, 16, [4]Field{{0, 32}, {32, 32}, {64, 32}, {96, 32}}},
	R64UInt:                {"R64_UINT", "r64uint", "r64ui", 40, UInt, 8, [4]Field{{0, 64}}},
	R64SInt:                {"R64_SINT", "r64sint", "r64i", 41, SInt, 8, [4]Field{{0, 64}}},
	B10G11R11UFloatPack32:  {"B10G11R11_UFLOAT_PACK32", "rg11b10ufloat", "r11f_g11f_b10f", 8, UFloat, 4, [4]Field{{0, 11}, {11, 11}, {22, 10}}},
	E5B9G9R9UFloatPack32:   {"E5B9G9R9_UFLOAT_PACK32", "rgb9e5ufloat", "", 0, SharedExponent, 4, [4]Field{{0, 9}, {9, 9}, {18, 9}}},
	D16UNorm:               {"D16_UNORM", "depth16unorm", "", 0, UNorm, 2, [4]Field{{0, 16}}},
	X8D24UNormPack32:       {"X8_D24_UNORM_PACK32", "depth24plus", "", 0, UNorm, 4, [4]Field{{0, 24}}},
	D32SFloat:              {"D32_SFLOAT", "depth32float", "", 0, SFloat, 4, [4]Field{{0, 32}}},
	S8UInt:                 {"S8_UINT", "stencil8", "", 0, UInt, 1, [4]Field{{0, 8}}},
	D16UNormS8UInt:         {"D16_UNORM_S8_UINT", "", "", 0, UNorm, 2, [4]Field{{0, 16}}},
	D24UNormS8UInt:         {"D24_UNORM_S8_UINT", "depth24plus-stencil8", "", 0, UNorm, 4, [4]Field{{0, 24}}},
	D32SFloatS8UInt:        {"D32_SFLOAT_S8_UINT", "depth32float-stencil8", "", 0, SFloat, 4, [4]Field{{0, 32}}},
}
