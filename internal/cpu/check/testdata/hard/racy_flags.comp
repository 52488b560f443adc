#version 450
// One word in every 16 is cleared, and much later is a flag that releases.
// groups: 262144,1,1
// buffer 0: u32 2097152 zero
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 1) in;
layout(binding = 0) buffer Flags { uint flags[]; };
void main() {
    uint at = 16 * gl_WorkGroupID.x;
    if (at < flags.length()) {
        flags[at] = 0;
    } else {
        atomicStore(flags[at - flags.length()], 1u, gl_ScopeQueueFamily, gl_StorageSemanticsBuffer, gl_SemanticsRelease);
    }
}
