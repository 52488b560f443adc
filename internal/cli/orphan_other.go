//go:build unix && !linux

package cli

import "syscall"

// diesWithParent asks for nothing, as only Linux offers that.
func diesWithParent() *syscall.SysProcAttr { return nil }
