#include <xmmintrin.h>

#include "library.h"

enum { DEFAULT_MXCSR = 0x1f80, STICKY_FLAGS = 0x3f };

uint64_t set_default_float_mode(void) {
	uint32_t mode = _mm_getcsr();
	if ((mode & ~STICKY_FLAGS) != DEFAULT_MXCSR) {
		_mm_setcsr(DEFAULT_MXCSR);
	}
	return mode;
}

void restore_float_mode(uint64_t mode) { _mm_setcsr((uint32_t)mode); }
