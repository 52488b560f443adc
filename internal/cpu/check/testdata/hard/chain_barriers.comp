#version 450
// A chain of workgroups in which barriers, availability and visibility carry the payload.
// groups: 8192,1,1
// buffer 0: u32 8192 zero out
// buffer 1: u32 8192 zero
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
#define DEVICE gl_ScopeQueueFamily, gl_StorageSemanticsBuffer
#define MEET controlBarrier(gl_ScopeWorkgroup, DEVICE, gl_SemanticsAcquireRelease | gl_SemanticsMakeAvailable | gl_SemanticsMakeVisible)
layout(local_size_x = 2) in;
layout(binding = 0) nonprivate buffer Sums { uint sums[]; };
layout(binding = 1) buffer Flags { uint flags[]; };
void main() {
    uint g = gl_WorkGroupID.x, i = gl_LocalInvocationIndex;
    if (i == 0 && g > 0) while (atomicLoad(flags[g - 1], DEVICE, gl_SemanticsAcquire) == 0) {}
    MEET;
    if (i == 1) sums[g] = g > 0 ? sums[g - 1] + g : 0;
    MEET;
    if (i == 0) atomicStore(flags[g], 1u, DEVICE, gl_SemanticsRelease);
}
