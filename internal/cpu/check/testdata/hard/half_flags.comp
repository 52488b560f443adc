#version 450
// As mailboxes.comp, with flags and mail of 16 bits.
// groups: 2048,1,1
// buffer 0: u32 131072 zero out
// buffer 1: u32 131072 zero
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_atomic_float2 : require
#define DEVICE gl_ScopeQueueFamily, gl_StorageSemanticsBuffer
layout(local_size_x = 256) in;
layout(binding = 0) queuefamilycoherent buffer Mail { uint16_t mail[]; };
layout(binding = 1) buffer Flags { float16_t flags[]; };
void main() {
    uint boxes = gl_NumWorkGroups.x * 128, at = gl_GlobalInvocationID.x % boxes;
    if (gl_GlobalInvocationID.x < boxes) {
        mail[at] = uint16_t(at);
        atomicStore(flags[at], 1.0hf, DEVICE, gl_SemanticsRelease);
    } else {
        while (atomicLoad(flags[at], DEVICE, gl_SemanticsAcquire) == 0.0hf) {}
        mail[at] *= uint16_t(3);
    }
}
