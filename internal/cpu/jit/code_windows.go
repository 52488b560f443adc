package jit

import (
	"io/fs"

	"golang.org/x/sys/windows"

	"github.com/lockstep/lockstep/internal/base/diag"
)

var flushInstructionCache = windows.NewLazySystemDLL("kernel32.dll").NewProc("FlushInstructionCache")

func makeExecutable(memory []byte) error {
	start, size := addressOf(memory), uintptr(len(memory))
	if err := windows.VirtualProtect(start, size, windows.PAGE_EXECUTE_READ, new(uint32)); err == windows.ERROR_DYNAMIC_CODE_BLOCKED {
		return fs.ErrPermission
	} else if err != nil {
		return err
	}
	// Windows asks for this on x86 too: it is how its emulator on Arm learns of new code.
	if ok, _, err := flushInstructionCache.Call(uintptr(windows.CurrentProcess()), start, size); ok == 0 {
		return err
	}
	return nil
}

func notePerfMap(uintptr, int, string) error {
	return diag.Errorf(diag.Unsupported, diag.Position{}, "Windows has no perf to write a map for")
}
