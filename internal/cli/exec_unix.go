//go:build unix

package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// supervise runs an application to its end, passing signals on to it, and returns
// its status as a shell would.
func supervise(application *exec.Cmd) (exitStatus, error) {
	signals := make(chan os.Signal, 8)
	catch(signals, unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2)
	defer signal.Stop(signals)
	signal.Stop(interrupts) // the application decides when it ends

	// SIGKILL cannot be passed on, so that is left to the kernel, which watches this thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	application.SysProcAttr = diesWithParent()
	if err := application.Start(); err != nil {
		return 0, err
	}
	ended := make(chan error)
	go func() { ended <- application.Wait() }()
	for {
		select {
		case s := <-signals:
			if fromKeyboard := (s == unix.SIGINT || s == unix.SIGQUIT) && inForeground(); !fromKeyboard {
				_ = application.Process.Signal(s) // it may just have ended
			}
		case err := <-ended:
			if _, failed := errors.AsType[*exec.ExitError](err); err != nil && !failed {
				return 0, err
			}
			status := application.ProcessState.Sys().(syscall.WaitStatus)
			if !status.Signaled() {
				return exitStatus(status.ExitStatus()), nil
			}
			if s := status.Signal(); s != unix.SIGINT && s != unix.SIGPIPE {
				fmt.Fprintf(application.Stderr, "lockstep: the application was ended by %s\n", unix.SignalName(s))
			}
			return exitStatus(128 + status.Signal()), nil
		}
	}
}

// inForeground reports whether a terminal sends its signals to this process's
// group. The application then has had Ctrl-C already, and may take a second for
// an order to skip its cleaning up.
func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == unix.Getpgrp()
}
