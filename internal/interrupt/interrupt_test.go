//go:build unix

package interrupt

import (
	"runtime"
	"syscall"
	"testing"
)

// With one thread, nothing but Await gets to catch the signal, which would
// otherwise end the test.
func TestASignalAfterAwaitIsHandled(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	handled := make(chan struct{})
	Catch(func() { close(handled) })
	Await()
	if err := syscall.Kill(syscall.Getpid(), syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	<-handled
}
