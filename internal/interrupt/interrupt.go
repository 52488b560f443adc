// Package interrupt catches Ctrl-C for a command. Catching starts two threads,
// which takes as long as a small job does, so the job does not wait for it unless
// it has something to clean up. Until then a signal just ends the process.
package interrupt

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// catch does nothing in a program that has not called Catch.
var catch = func() {}

// Catch has the first SIGINT or SIGTERM call handle. It is for the start of main.
func Catch(handle func()) {
	catch = sync.OnceFunc(func() {
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
		go func() {
			<-signals
			handle()
		}()
	})
	go catch()
}

// Await returns once signals are caught, if they are to be. It comes before the
// making of a temporary file, which would otherwise be left behind.
func Await() { catch() }
