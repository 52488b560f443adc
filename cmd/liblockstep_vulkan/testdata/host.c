// A host that does to the driver what applications do. Usage: host LIBRARY SHADER SCENE.
// It opens the library itself, as the loader would, and prints "done" if all is well.
#define _GNU_SOURCE
#define VK_NO_PROTOTYPES
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <vulkan/vulkan_core.h>

#ifdef _WIN32
#include <windows.h>
#define dlopen(path, flags) LoadLibraryA(path)
#define dlsym GetProcAddress
#define dlclose FreeLibrary
#define setenv(name, value, overwrite) _putenv_s(name, value)
#else
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#endif

#define EXPECT(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _exit(1)))
#define VK(name) ((PFN_vk##name)find(NULL, "vk" #name))
#define OK(call) EXPECT((call) == VK_SUCCESS)

enum { WORDS = 1 << 18 };

static const char *library, *shader;
static PFN_vkGetInstanceProcAddr find;
static VkInstance instance;
static VkPhysicalDevice physical;
static VkDevice device;
static VkQueue queue;
static VkCommandPool pool;
static VkCommandBuffer commands;
static VkDeviceMemory memory;
static VkDescriptorSetLayout set_layout;
static VkDescriptorPool sets;
static VkPipeline pipeline;
static VkBuffer buffer;
static VkPipelineLayout layout;
static VkDescriptorSet set;
static VkShaderModule module;
static uint32_t *data;

static void *handle;

static void load(void) {
	handle = dlopen(library, RTLD_NOW);
	EXPECT(handle);
	find = (PFN_vkGetInstanceProcAddr)dlsym(handle, "vk_icdGetInstanceProcAddr");
}

static void open_device(void) {
	if (!find) load();
	OK(VK(CreateInstance)(&(VkInstanceCreateInfo){0}, NULL, &instance));
	OK(VK(EnumeratePhysicalDevices)(instance, &(uint32_t){1}, &physical));
	VkDeviceQueueCreateInfo one = {.queueCount = 1};
	OK(VK(CreateDevice)(physical, &(VkDeviceCreateInfo){.queueCreateInfoCount = 1, .pQueueCreateInfos = &one}, NULL, &device));
	VK(GetDeviceQueue)(device, 0, 0, &queue);
	OK(VK(CreateCommandPool)(device, &(VkCommandPoolCreateInfo){0}, NULL, &pool));
	OK(VK(AllocateCommandBuffers)(device, &(VkCommandBufferAllocateInfo){.commandPool = pool, .commandBufferCount = 1}, &commands));

	OK(VK(CreateBuffer)(device, &(VkBufferCreateInfo){.size = 4 * WORDS}, NULL, &buffer));
	OK(VK(AllocateMemory)(device, &(VkMemoryAllocateInfo){.allocationSize = 4 * WORDS}, NULL, &memory));
	OK(VK(BindBufferMemory)(device, buffer, memory, 0));
	OK(VK(MapMemory)(device, memory, 0, VK_WHOLE_SIZE, 0, (void **)&data));

	VkDescriptorSetLayoutBinding binding = {0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT};
	OK(VK(CreateDescriptorSetLayout)(device, &(VkDescriptorSetLayoutCreateInfo){.bindingCount = 1, .pBindings = &binding}, NULL, &set_layout));
	OK(VK(CreatePipelineLayout)(device, &(VkPipelineLayoutCreateInfo){.setLayoutCount = 1, .pSetLayouts = &set_layout}, NULL, &layout));
	OK(VK(CreateDescriptorPool)(device, &(VkDescriptorPoolCreateInfo){0}, NULL, &sets));
	OK(VK(AllocateDescriptorSets)(device, &(VkDescriptorSetAllocateInfo){.descriptorPool = sets, .descriptorSetCount = 1, .pSetLayouts = &set_layout}, &set));
	VkWriteDescriptorSet write = {.dstSet = set, .descriptorCount = 1, .descriptorType = binding.descriptorType,
		.pBufferInfo = &(VkDescriptorBufferInfo){buffer, 0, VK_WHOLE_SIZE}};
	VK(UpdateDescriptorSets)(device, 1, &write, 0, NULL);

	static uint32_t code[1 << 12];
	static size_t size;
	if (size == 0) size = fread(code, 1, sizeof code, fopen(shader, "rb"));
	OK(VK(CreateShaderModule)(device, &(VkShaderModuleCreateInfo){.codeSize = size, .pCode = code}, NULL, &module));
}

static void close_device(void) {
	VK(DestroyPipeline)(device, pipeline, NULL);
	VK(DestroyShaderModule)(device, module, NULL);
	VK(DestroyDescriptorPool)(device, sets, NULL);
	VK(DestroyPipelineLayout)(device, layout, NULL);
	VK(DestroyDescriptorSetLayout)(device, set_layout, NULL);
	VK(DestroyBuffer)(device, buffer, NULL);
	VK(FreeMemory)(device, memory, NULL);
	VK(DestroyCommandPool)(device, pool, NULL);
	VK(DestroyDevice)(device, NULL);
	VK(DestroyInstance)(instance, NULL);
}

static void begin(const char *entry) {
	VkComputePipelineCreateInfo info = {.stage = {.module = module, .pName = entry}, .layout = layout};
	OK(VK(CreateComputePipelines)(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
	OK(VK(BeginCommandBuffer)(commands, &(VkCommandBufferBeginInfo){0}));
	VK(CmdBindPipeline)(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
	VK(CmdBindDescriptorSets)(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, NULL);
}

static VkResult submit(void) {
	VkResult result = VK(EndCommandBuffer)(commands);
	if (result == VK_SUCCESS) result = VK(QueueSubmit)(queue, 1, &(VkSubmitInfo){.commandBufferCount = 1, .pCommandBuffers = &commands}, VK_NULL_HANDLE);
	return result == VK_SUCCESS ? VK(QueueWaitIdle)(queue) : result;
}

static VkResult run(const char *entry, uint32_t groups) {
	begin(entry);
	VK(CmdDispatch)(commands, groups, 1, 1);
	return submit();
}

#ifndef _WIN32
static pthread_t main_thread;
static char *main_stack;
static volatile sig_atomic_t handled;

static void needs_own_stack(int signal) {
	char here;
	EXPECT(pthread_equal(pthread_self(), main_thread) && &here < main_stack && main_stack - &here < 8 << 20);
	handled++;
}

static void signals(void) {
	main_thread = pthread_self(), main_stack = __builtin_frame_address(0);
	load();
	sigaction(SIGALRM, &(struct sigaction){.sa_handler = needs_own_stack, .sa_flags = SA_RESTART}, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
	open_device();
	while (handled < 200) OK(run("halve", WORDS / 64));
}

static void child_signal(void) {
	open_device();
	struct sigaction action = {.sa_handler = needs_own_stack};
	sigaction(SIGCHLD, &action, NULL);
	OK(run("count", 1));
	sigaction(SIGCHLD, NULL, &action);
	EXPECT(action.sa_handler == needs_own_stack && action.sa_flags & SA_ONSTACK);
}

static void interrupt(void) {
	open_device();
	timer_t timer;
	timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGTERM}, &timer);
	timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 200000000}, NULL);
	run("endless", 1);
}

static sigjmp_buf recovery;
static void on_fault(int signal) { siglongjmp(recovery, 1); }

static void earlier_fault_handler(void) {
	sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault}, NULL);
	open_device();
	if (!sigsetjmp(recovery, 1)) EXPECT(*(volatile int *)8 && 0);
	OK(run("count", 1));
}

// With the host's handler in place of Go's, no mistake may be caught by a fault.
static void later_fault_handler(void) {
	open_device();
	sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_ONSTACK}, NULL);
	EXPECT(!sigsetjmp(recovery, 1));
	OK(VK(BeginCommandBuffer)(commands, &(VkCommandBufferBeginInfo){0}));
	VK(CmdDispatch)(commands, 1, 1, 1);
	EXPECT(submit() < 0);
	VkBuffer unbound;
	OK(VK(CreateBuffer)(device, &(VkBufferCreateInfo){.size = 4}, NULL, &unbound));
	EXPECT(VK(BindBufferMemory)(device, unbound, VK_NULL_HANDLE, 0) < 0);
	begin("count");
	VK(CmdFillBuffer)(commands, unbound, 0, 4, 1);
	EXPECT(submit() == VK_ERROR_DEVICE_LOST);
}

static void forks(void) {
	open_device();
	PFN_vkQueueWaitIdle wait_idle = VK(QueueWaitIdle);
	if (fork() == 0) _exit(wait_idle(queue) != VK_ERROR_DEVICE_LOST);
	int status;
	EXPECT(wait(&status) > 0 && status == 0);
	OK(run("count", 1));
}
#endif

static float halved(float x) {
	volatile float half = 0.5f;
	return x * half;
}

static void flush_to_zero(void) {
#ifdef __x86_64__
	__builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#else
	__asm__ volatile("msr fpcr, %0" : : "r"(1ul << 24));
#endif
	open_device();
	for (int i = 0; i < WORDS; i++) data[i] = 1 << 10;
	for (int i = 0; i < 10; i++) OK(run("halve", WORDS / 64));
	for (int i = 0; i < WORDS; i++) EXPECT(data[i] == 1);
	union { float f; uint32_t bits; } own = {halved(0x1p-126f)};
	EXPECT(own.bits == 0);
}

static void later_setenv(void) {
	load();
	VK(CreateInstance); // Go has its copy of the environment by now
	setenv("LOCKSTEP_TIMEOUT", "50ms", 1);
	open_device();
	EXPECT(run("endless", 1) == VK_ERROR_DEVICE_LOST);
}

static void abrupt_exit(void) {
	setenv("LOCKSTEP_CHECK", "1", 1);
	open_device();
	OK(run("race", 1));
}

// Commands keep their order and their arguments, whether or not they wait in a batch.
static void batches(void) {
	enum { ROUNDS = 3000 };
	open_device();
	for (int again = 0; again < 2; again++) {
		begin("count");
		VK(CmdFillBuffer)(commands, buffer, 0, VK_WHOLE_SIZE, 0);
		static uint32_t large[WORDS / 16];
		for (uint32_t i = 1; i <= ROUNDS; i++) {
			VK(CmdDispatch)(commands, 1, 1, 1);
			VkBufferCopy2 regions[] = {{.dstOffset = 4 * i, .size = 2}, {.srcOffset = 2, .dstOffset = 4 * i + 2, .size = 2}};
			VkCopyBufferInfo2 info = {.srcBuffer = buffer, .dstBuffer = buffer, .regionCount = 2, .pRegions = regions};
			info.pNext = i % 1300 ? NULL : &(VkBaseInStructure){0};
			VK(CmdCopyBuffer2)(commands, &info);
			if (i % 1000 == 0) {
				large[0] = i;
				VK(CmdUpdateBuffer)(commands, buffer, 2 * WORDS, sizeof large, large);
			}
		}
		large[0] = 0;
		OK(submit());
		for (uint32_t i = 1; i <= ROUNDS; i++) EXPECT(data[i] == i);
		EXPECT(data[WORDS / 2] == ROUNDS);
	}
}

// The loader closes a driver with its last instance, but Go's threads go on.
static void unloads(void) {
	for (int again = 0; again < 2; again++) {
		open_device();
		OK(run("halve", WORDS / 64));
		dlclose(handle);
		find = NULL;
		usleep(200000);
	}
}

static void graphics(void) {
	open_device();
	pipeline = (VkPipeline)1;
	EXPECT(VK(CreateGraphicsPipelines)(device, VK_NULL_HANDLE, 1, &(VkGraphicsPipelineCreateInfo){0}, NULL, &pipeline) < 0 && !pipeline);
	begin("count");
	VK(CmdSetLineWidth)(commands, 1);
	OK(submit());
	begin("count");
	VK(CmdDraw)(commands, 3, 1, 0, 0);
	VK(CmdDraw)(commands, 3, 1, 0, 0);
	EXPECT(submit() < 0);
}

#ifndef _WIN32
static long resident_bytes(void) {
	long pages;
	EXPECT(fscanf(fopen("/proc/self/statm", "r"), "%*d %ld", &pages) == 1);
	return pages * getpagesize();
}

static void cycles(void) {
	long warm = 0;
	for (int i = 0; i < 10000; i++) {
		if (i == 1000) warm = resident_bytes();
		open_device();
		OK(run("count", 1));
		close_device();
	}
	EXPECT(resident_bytes() - warm < 8 << 20); // a page for each cycle would be 35 MiB
}
#endif

int main(int count, char **args) {
#define SCENE(name) {#name, name}
	static const struct { const char *name; void (*play)(void); } scenes[] = {
#ifndef _WIN32
		SCENE(signals), SCENE(child_signal), SCENE(interrupt), SCENE(earlier_fault_handler), SCENE(later_fault_handler), SCENE(forks), SCENE(cycles),
#endif
		SCENE(flush_to_zero), SCENE(unloads), SCENE(later_setenv), SCENE(abrupt_exit), SCENE(batches), SCENE(graphics),
	};
	library = args[1], shader = args[2];
	for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++) {
		if (strcmp(scenes[i].name, args[3]) == 0) {
			scenes[i].play();
			fputs("done\n", stderr);
		}
	}
	_exit(0); // no exit handler runs
}
