#version 450
// One invocation hands every word to another of its workgroup, each behind its own flag.
// groups: 4,1,1
// buffer 0: u32 65536 zero out
// buffer 1: u32 65536 zero
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
#define GROUP gl_ScopeWorkgroup, gl_StorageSemanticsBuffer
layout(local_size_x = 64) in;
layout(binding = 0) workgroupcoherent buffer Mail { uint mail[]; };
layout(binding = 1) buffer Flags { uint flags[]; };
void main() {
    for (uint at = 0; gl_GlobalInvocationID.x == 0 && at < mail.length(); at++) {
        mail[at] = at;
        atomicStore(flags[at], 1u, GROUP, gl_SemanticsRelease);
    }
    for (uint at = 0; gl_GlobalInvocationID.x == 32 && at < mail.length(); at++) {
        while (atomicLoad(flags[at], GROUP, gl_SemanticsAcquire) == 0) {}
        mail[at] *= 3;
    }
}
