#include <windows.h>

#include "_cgo_export.h"
#include "library.h"

// Windows has neither signals nor fork.

uint64_t enter(uint32_t number, const uint64_t *args) {
	uint64_t mode = set_default_float_mode();
	uint64_t result = lockstep_call(number, (void *)args);
	restore_float_mode(mode);
	return result;
}

uint64_t enter_for_long(uint32_t number, const uint64_t *args) { return enter(number, args); }

// The loader frees a driver with its last instance, but Go's threads cannot be stopped.
__attribute__((constructor)) static void stay_loaded(void) {
	static HMODULE module;
	GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, (LPCWSTR)&module, &module);
}
