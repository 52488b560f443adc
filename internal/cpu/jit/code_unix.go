//go:build unix

package jit

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

func makeExecutable(memory []byte) error {
	return unix.Mprotect(memory, unix.PROT_READ|unix.PROT_EXEC)
}

// notePerfMap adds a symbol to this process's map. The name is fixed and its
// folder is public, so a link that someone put there is not followed.
func notePerfMap(address uintptr, size int, name string) error {
	file, err := os.OpenFile(fmt.Sprintf("/tmp/perf-%d.map", os.Getpid()), os.O_WRONLY|os.O_APPEND|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "%x %x lockstep %q\n", address, size, name)
	return errors.Join(err, file.Close())
}
