//go:build unix && !linux

#include "library.h"

// POSIX has no list of a process's threads.
void resend_preemption(void) {}
