#version 450
// As handover.comp, with four words an invocation.
// groups: 2048,1,1
// buffer 0: u32 1048576 zero out
// buffer 1: u32 1024 zero
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
#define BUFFER gl_StorageSemanticsBuffer
layout(local_size_x = 256) in;
layout(binding = 0) queuefamilycoherent buffer Payload { uvec4 payload[]; };
layout(binding = 1) buffer Flags { uint flags[]; };
void main() {
    uint i = gl_LocalInvocationIndex, pairs = gl_NumWorkGroups.x / 2, pair = gl_WorkGroupID.x % pairs, at = 256 * pair + i;
    if (gl_WorkGroupID.x < pairs) {
        payload[at] = uvec4(at);
        controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, BUFFER, gl_SemanticsAcquireRelease);
        if (i == 0) atomicStore(flags[pair], 1u, gl_ScopeQueueFamily, BUFFER, gl_SemanticsRelease);
    } else {
        if (i == 0) while (atomicLoad(flags[pair], gl_ScopeQueueFamily, BUFFER, gl_SemanticsAcquire) == 0) {}
        controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, BUFFER, gl_SemanticsAcquireRelease);
        payload[at] = 3 * payload[at];
    }
}
