package cli

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"

	"golang.org/x/sys/windows"
)

// supervise runs an application to its end, and returns its status. The console
// gives Ctrl-C to the application too, which decides when it ends.
func supervise(application *exec.Cmd) (exitStatus, error) {
	if windows.GetCurrentProcessToken().IsElevated() {
		fmt.Fprintln(application.Stderr, "lockstep: the Vulkan loader will not use lockstep for an application that runs as administrator")
	}
	signals := make(chan os.Signal, 1)
	catch(signals, os.Interrupt)
	defer signal.Stop(signals)
	signal.Stop(interrupts)
	if err := application.Run(); application.ProcessState == nil {
		return 0, err
	}
	return exitStatus(application.ProcessState.ExitCode()), nil
}
