package console

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/lockstep/lockstep/internal/diag"
)

// Status is an exit status, and the error of a command that has already said
// what went wrong.
type Status int

// The statuses other than success.
const (
	Fault       Status = 1   // the input is at fault
	Unable      Status = 2   // lockstep could not do the job
	Interrupted Status = 130 // what shells report for SIGINT
)

func (s Status) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// StatusOf blames the input only for an error that says so.
func StatusOf(err error) Status {
	if status, ok := errors.AsType[Status](err); ok {
		return status
	}
	if e, ok := errors.AsType[*diag.Error](err); ok && e.Class == diag.Invalid {
		return Fault
	}
	return Unable
}

// Run calls a command, prints why it failed if it did, and returns its exit status.
func (s Streams) Run(ctx context.Context, command func() error) int {
	err := func() (err error) {
		defer diag.Recover(&err)
		return command()
	}()
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		fmt.Fprintln(s.Err, "interrupted")
		return int(Interrupted)
	}
	PrintError(s.Err, err)
	return int(StatusOf(err))
}

// interruptGrace is how long a command has to stop by itself after Ctrl-C.
// Shaders stop at once; a read from a terminal or a busy driver never would.
const interruptGrace = 500 * time.Millisecond

// CatchInterrupts makes Ctrl-C call stop, and end the process if that does not.
// Catching starts two threads, which the command does not wait for. Until then a
// signal just ends the process, which harms no existing file.
func CatchInterrupts(stop func()) {
	go func() {
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
		<-signals
		stop()
		time.Sleep(interruptGrace)
		removeTemporaries()
		os.Exit(int(Interrupted))
	}()
}

// CatchInterruptsSoon is CatchInterrupts for a command that may be over in less
// time than catching takes.
func CatchInterruptsSoon(stop func()) {
	time.AfterFunc(10*time.Millisecond, func() { CatchInterrupts(stop) })
}
