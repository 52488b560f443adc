// Times the calls that every Vulkan application makes, on the first device.
// Usage: calls SHADER.spv. Prints the name of each job and its median microseconds.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <vulkan/vulkan.h>

#define CHECK(call) \
    do { \
        VkResult result = (call); \
        if (result != VK_SUCCESS) { \
            fprintf(stderr, "%s gave %d\n", #call, result); \
            exit(1); \
        } \
    } while (0)

enum { DISPATCHES = 1000, COPY_BYTES = 64 << 20, MOST_ROUNDS = 1001 };

static VkPhysicalDevice physical;
static VkDevice device;
static VkQueue queue;
static VkFence fence;
static VkCommandBuffer empty, dispatches, copy;
static VkPipelineLayout layout;
static VkPipeline pipeline;
static VkDescriptorSet set;
static uint32_t code[1 << 14];
static size_t code_bytes;

static void open_device(void) {
    VkInstance instance;
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo instance_info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    CHECK(vkCreateInstance(&instance_info, NULL, &instance));
    CHECK(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &physical));
    VkDeviceQueueCreateInfo queues = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo device_info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1, .pQueueCreateInfos = &queues};
    CHECK(vkCreateDevice(physical, &device_info, NULL, &device));
    vkGetDeviceQueue(device, 0, 0, &queue);
    CHECK(vkCreateFence(device, &(VkFenceCreateInfo){VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, NULL, &fence));

    VkCommandPool pool;
    VkCommandPoolCreateInfo pool_info = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT};
    CHECK(vkCreateCommandPool(device, &pool_info, NULL, &pool));
    VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool, .commandBufferCount = 1};
    CHECK(vkAllocateCommandBuffers(device, &one, &empty));
    CHECK(vkAllocateCommandBuffers(device, &one, &dispatches));
    CHECK(vkAllocateCommandBuffers(device, &one, &copy));
}

// new_buffer returns a buffer in which every byte has a value, and its memory.
static VkBuffer new_buffer(VkDeviceSize size, int value, uint32_t **mapped) {
    VkBuffer buffer;
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size,
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    CHECK(vkCreateBuffer(device, &info, NULL, &buffer));
    VkPhysicalDeviceMemoryProperties types;
    vkGetPhysicalDeviceMemoryProperties(physical, &types);
    VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .allocationSize = size};
    while (!(types.memoryTypes[allocation.memoryTypeIndex].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)) allocation.memoryTypeIndex++;
    VkDeviceMemory memory;
    CHECK(vkAllocateMemory(device, &allocation, NULL, &memory));
    CHECK(vkBindBufferMemory(device, buffer, memory, 0));
    CHECK(vkMapMemory(device, memory, 0, size, 0, (void **)mapped));
    memset(*mapped, value, size);
    return buffer;
}

static void bind_counters(VkBuffer counters) {
    VkDescriptorSetLayout set_layout;
    VkDescriptorSetLayoutBinding binding = {0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT};
    VkDescriptorSetLayoutCreateInfo set_info = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = 1, .pBindings = &binding};
    CHECK(vkCreateDescriptorSetLayout(device, &set_info, NULL, &set_layout));
    VkPipelineLayoutCreateInfo layout_info = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1, .pSetLayouts = &set_layout};
    CHECK(vkCreatePipelineLayout(device, &layout_info, NULL, &layout));
    VkDescriptorPool pool;
    VkDescriptorPoolCreateInfo pool_info = {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1, .poolSizeCount = 1,
        .pPoolSizes = &(VkDescriptorPoolSize){VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1}};
    CHECK(vkCreateDescriptorPool(device, &pool_info, NULL, &pool));
    VkDescriptorSetAllocateInfo allocation = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, .descriptorPool = pool, .descriptorSetCount = 1, .pSetLayouts = &set_layout};
    CHECK(vkAllocateDescriptorSets(device, &allocation, &set));
    VkWriteDescriptorSet write = {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, .dstSet = set, .descriptorCount = 1,
        .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, .pBufferInfo = &(VkDescriptorBufferInfo){counters, 0, VK_WHOLE_SIZE}};
    vkUpdateDescriptorSets(device, 1, &write, 0, NULL);
}

static void begin(VkCommandBuffer commands) {
    CHECK(vkBeginCommandBuffer(commands, &(VkCommandBufferBeginInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO}));
}

static void submit_and_wait(VkCommandBuffer commands) {
    CHECK(vkQueueSubmit(queue, 1, &(VkSubmitInfo){VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands}, fence));
    CHECK(vkWaitForFences(device, 1, &fence, VK_TRUE, UINT64_MAX));
    CHECK(vkResetFences(device, 1, &fence));
}

static void record(int count) {
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_SHADER_WRITE_BIT, VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
    begin(dispatches);
    for (int i = 0; i < count; i++) {
        vkCmdBindPipeline(dispatches, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
        vkCmdBindDescriptorSets(dispatches, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, NULL);
        vkCmdDispatch(dispatches, 1, 1, 1);
        vkCmdPipelineBarrier(dispatches, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 1, &barrier, 0, NULL, 0, NULL);
    }
    CHECK(vkEndCommandBuffer(dispatches));
}

// new_pipeline gives each a constant of its own, so that no cache serves it, and runs
// it once, since a driver may leave the compiling until then.
static void new_pipeline(void) {
    static uint32_t step;
    step++;
    VkShaderModule module;
    CHECK(vkCreateShaderModule(device, &(VkShaderModuleCreateInfo){VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = code_bytes, .pCode = code}, NULL, &module));
    VkSpecializationInfo constants = {1, &(VkSpecializationMapEntry){0, 0, sizeof step}, sizeof step, &step};
    VkComputePipelineCreateInfo info = {VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .layout = layout,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, NULL, 0, VK_SHADER_STAGE_COMPUTE_BIT, module, "main", &constants}};
    vkDestroyPipeline(device, pipeline, NULL);
    CHECK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    vkDestroyShaderModule(device, module, NULL);
    record(1);
    submit_and_wait(dispatches);
}

static void record_all(void) { record(DISPATCHES); }
static void submit_nothing(void) { submit_and_wait(empty); }
static void submit_dispatches(void) { submit_and_wait(dispatches); }
static void submit_copy(void) { submit_and_wait(copy); }

static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void measure(const char *name, int rounds, void (*job)(void)) {
    double times[MOST_ROUNDS];
    for (int i = 0; i < rounds; i++) {
        double start = microseconds();
        job();
        times[i] = microseconds() - start;
    }
    qsort(times, rounds, sizeof *times, ascending);
    printf("%s %.3f\n", name, times[rounds / 2]);
}

int main(int argc, char **argv) {
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file) return fputs("usage: calls SHADER.spv\n", stderr), 2;
    code_bytes = fread(code, 1, sizeof code, file);
    open_device();
    uint32_t *counters, *from, *to;
    bind_counters(new_buffer(256, 0, &counters));
    begin(empty);
    CHECK(vkEndCommandBuffer(empty));
    begin(copy);
    vkCmdCopyBuffer(copy, new_buffer(COPY_BYTES, 1, &from), new_buffer(COPY_BYTES, 0, &to), 1, &(VkBufferCopy){.size = COPY_BYTES});
    CHECK(vkEndCommandBuffer(copy));

    enum { ROUNDS = 15 };
    measure("pipeline", ROUNDS, new_pipeline);
    measure("record", 101, record_all);
    measure("submit", MOST_ROUNDS, submit_nothing);
    measure("dispatches", ROUNDS, submit_dispatches);
    measure("copy", ROUNDS, submit_copy);
    if (counters[63] != ROUNDS * (ROUNDS + 1) / 2 + ROUNDS * DISPATCHES * ROUNDS || memcmp(from, to, COPY_BYTES)) return fputs("wrong results\n", stderr), 1;
    return 0;
}
