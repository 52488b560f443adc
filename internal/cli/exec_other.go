//go:build !linux

package cli

import (
	"errors"
	"os/exec"
)

// supervise is never reached where there is no driver.
func supervise(*exec.Cmd) (exitStatus, error) { return 0, errors.ErrUnsupported }
