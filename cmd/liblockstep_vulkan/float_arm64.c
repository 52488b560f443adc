#include "library.h"

void restore_float_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }

uint64_t set_default_float_mode(void) {
	uint64_t mode;
	__asm__ volatile("mrs %0, fpcr" : "=r"(mode));
	restore_float_mode(0);
	return mode;
}
