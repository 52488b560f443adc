#include <dlfcn.h>

// The loader closes a driver with its last instance, but Go's threads cannot be
// stopped. On Linux the go command marks the library so that it stays.
__attribute__((constructor)) static void stay_loaded(void) {
	Dl_info library;
	if (dladdr((const void *)stay_loaded, &library)) {
		dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
	}
}
