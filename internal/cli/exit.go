package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/lockstep/lockstep/internal/base/diag"
)

// exitStatus is an exit status, and the error of a command that has already said
// what went wrong.
type exitStatus int

// The statuses other than success.
const (
	statusFault       exitStatus = 1   // the input is at fault
	statusUnable      exitStatus = 2   // lockstep could not do the job
	statusInterrupted exitStatus = 130 // what shells report for SIGINT
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// statusOf blames the input only for an error that says so.
func statusOf(err error) exitStatus {
	if status, ok := errors.AsType[exitStatus](err); ok {
		return status
	}
	if e, ok := errors.AsType[*diag.Error](err); ok && e.Class == diag.Invalid {
		return statusFault
	}
	return statusUnable
}

// Run calls a command, prints why it failed if it did, and returns its exit status.
func (s stdio) Run(ctx context.Context, command func() error) int {
	err := func() (err error) {
		defer diag.Recover(&err)
		return command()
	}()
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		fmt.Fprintln(s.Err, "interrupted")
		return int(statusInterrupted)
	}
	printError(s.Err, err)
	return int(statusOf(err))
}

// interruptGrace is how long a command has to stop by itself after Ctrl-C.
// Shaders stop at once; a read from a terminal or a busy driver never would.
const interruptGrace = 500 * time.Millisecond

// catchInterrupts returns a context that Ctrl-C cancels, and ends the process if
// that does not.
func catchInterrupts() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	catch(interrupts, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-interrupts
		cancel()
		time.Sleep(interruptGrace)
		removeTemporaries()
		os.Exit(int(statusInterrupted))
	}()
	return ctx
}

// interrupts receives the signals that end a command.
var interrupts = make(chan os.Signal, 1)

// catch leaves alone the signals that the process was started to ignore, as by
// nohup, so that its children ignore them too.
func catch(c chan<- os.Signal, signals ...os.Signal) {
	for _, s := range signals {
		if !signal.Ignored(s) {
			signal.Notify(c, s)
		}
	}
}
