package console

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/lockstep/lockstep/internal/base/diag"
	"github.com/lockstep/lockstep/internal/interrupt"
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
func CatchInterrupts(stop func()) {
	interrupt.Catch(func() {
		stop()
		time.Sleep(interruptGrace)
		removeTemporaries()
		os.Exit(int(Interrupted))
	})
}
