//go:build unix

// What keeps the Go runtime and a POSIX host from harming each other.
//
// A signal handler that lacks SA_ONSTACK runs on the stack that the signal finds,
// and overflows a goroutine's. So signals are blocked on Go's own threads, and on
// the host's while they are in Go.

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "_cgo_export.h"
#include "library.h"

#define COUNT(array) (sizeof(array) / sizeof(array)[0])

enum { ERROR_DEVICE_LOST = -4 };

static sigset_t host_signals; // all but those that Go needs
static bool forked;

// A forked child has only the thread that forked, and would wait for Go's others for ever.
static void notice_fork(void) { forked = true; }

static uint64_t refuse_after_fork(void) {
	static const char reason[] = "lockstep: the device is lost: the driver cannot be used in the child of a fork; start a new program instead\n";
	static atomic_flag said = ATOMIC_FLAG_INIT;
	if (!atomic_flag_test_and_set(&said)) {
		(void)!write(STDERR_FILENO, reason, sizeof reason - 1);
	}
	return (uint64_t)ERROR_DEVICE_LOST;
}

static uint64_t enter_blocking(const sigset_t *signals, uint32_t number, const uint64_t *args) {
	if (forked) {
		return refuse_after_fork();
	}
	sigset_t mask;
	pthread_sigmask(SIG_BLOCK, signals, &mask);
	uint64_t mode = set_default_float_mode();
	uint64_t result = lockstep_call(number, (void *)args);
	restore_float_mode(mode);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	return result;
}

uint64_t enter(uint32_t number, const uint64_t *args) { return enter_blocking(&host_signals, number, args); }

static bool has_handler(const struct sigaction *action) { return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN; }

// needs_host_stack reports whether a signal must not arrive in Go, and gives its action.
static bool needs_host_stack(int signal, struct sigaction *action) {
	return sigaction(signal, NULL, action) == 0 && has_handler(action) && !(action->sa_flags & SA_ONSTACK);
}

uint64_t enter_for_long(uint32_t number, const uint64_t *args) {
	// Ctrl-C and kill must end a process whose only thread is in an endless shader.
	static const int stopping[] = {SIGINT, SIGTERM};
	// Go unblocks these on its threads, so their handlers have to change stacks.
	static const int unblockable[] = {SIGCHLD, SIGPROF};
	struct sigaction action;
	sigset_t signals = host_signals;
	for (size_t i = 0; i < COUNT(stopping); i++) {
		if (!needs_host_stack(stopping[i], &action)) {
			sigdelset(&signals, stopping[i]);
		}
	}
	for (size_t i = 0; i < COUNT(unblockable); i++) {
		if (needs_host_stack(unblockable[i], &action)) {
			action.sa_flags |= SA_ONSTACK;
			sigaction(unblockable[i], &action, NULL);
		}
	}
	return enter_blocking(&signals, number, args);
}

// Go preempts goroutines with SIGURG, and its handler passes none on. A host that
// is written in Go needs them too.
static struct sigaction host_preemption, our_preemption;

static void preempt_both(int signal, siginfo_t *info, void *context) {
	our_preemption.sa_sigaction(signal, info, context);
	if (host_preemption.sa_flags & SA_SIGINFO) {
		host_preemption.sa_sigaction(signal, info, context);
	} else {
		host_preemption.sa_handler(signal);
	}
}

// Go's constructor runs between the next two, as it has no priority and is linked
// first. It starts the thread from which all of Go's take their signal mask and
// floating-point mode.

static sigset_t loading_mask;
static uint64_t loading_mode;

__attribute__((constructor(101))) static void before_go_starts(void) {
	static const int for_go[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGURG};
	sigfillset(&host_signals);
	for (size_t i = 0; i < COUNT(for_go); i++) {
		sigdelset(&host_signals, for_go[i]);
	}
	pthread_sigmask(SIG_BLOCK, &host_signals, &loading_mask);
	loading_mode = set_default_float_mode();
	sigaction(SIGURG, NULL, &host_preemption);
	pthread_atfork(NULL, NULL, notice_fork);
}

__attribute__((constructor)) static void after_go_starts(void) {
	sigaction(SIGURG, NULL, &our_preemption);
	if (has_handler(&host_preemption) && our_preemption.sa_handler != host_preemption.sa_handler) {
		struct sigaction both = our_preemption;
		both.sa_sigaction = preempt_both;
		sigaction(SIGURG, &both, NULL);
		resend_preemption();
	}
	restore_float_mode(loading_mode);
	pthread_sigmask(SIG_SETMASK, &loading_mask, NULL);
}
