#version 450
// Each workgroup adds to two accounts at random, each under its own lock.
// groups: 16384,1,1
// buffer 0: u32 16384 zero out
// buffer 1: u32 16384 zero
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
#define DEVICE gl_ScopeQueueFamily, gl_StorageSemanticsBuffer
layout(local_size_x = 1) in;
layout(binding = 0) queuefamilycoherent buffer Accounts { uint balances[]; };
layout(binding = 1) buffer Locks { uint locks[]; };
void add(uint account) {
    while (atomicExchange(locks[account], 1u, DEVICE, gl_SemanticsAcquire) != 0) {}
    balances[account] += 1;
    atomicStore(locks[account], 0u, DEVICE, gl_SemanticsRelease);
}
void main() {
    add(gl_WorkGroupID.x * 6151u % gl_NumWorkGroups.x);
    add((gl_WorkGroupID.x * gl_WorkGroupID.x * 2654435761u >> 8) % gl_NumWorkGroups.x);
}
