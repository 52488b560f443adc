// What the library's C files share. None of it is exported.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef _WIN32
#define EXPORTED __declspec(dllexport)
#else
#define EXPORTED __attribute__((visibility("default")))
#pragma GCC visibility push(hidden)
#endif

typedef void (*function)(void);

// entry_points has a function for each of the driver's entry numbers.
extern const function entry_points[];

// The numbers for enter that are not Vulkan's commands: driver.FindForInstance and its fellows.
enum { FIND_FOR_INSTANCE = -1, FIND_FOR_PHYSICAL_DEVICE = -2, FIND_FOR_DEVICE = -3, EXTEND_BATCH = -4 };

// enter calls driver.Call, with the thread made safe for Go.
uint64_t enter(uint32_t number, const uint64_t *args);

// enter_for_long is enter for a call that may run shaders or wait.
uint64_t enter_for_long(uint32_t number, const uint64_t *args);

// The floating-point mode: rounding, flushing to zero, and traps.
uint64_t set_default_float_mode(void);
void restore_float_mode(uint64_t mode);

// resend_preemption sends each thread the SIGURG that a Go host may have lost.
void resend_preemption(void);

#ifndef _WIN32
#pragma GCC visibility pop
#endif
