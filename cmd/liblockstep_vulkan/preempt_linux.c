#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "library.h"

// Go sends a thread no second SIGURG until the first has reached its handler.
void resend_preemption(void) {
	DIR *threads = opendir("/proc/self/task");
	if (!threads) {
		return;
	}
	for (struct dirent *thread; (thread = readdir(threads));) {
		syscall(SYS_tgkill, getpid(), atoi(thread->d_name), SIGURG); // "." and ".." are no threads, and fail
	}
	closedir(threads);
}
