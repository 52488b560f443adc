//go:build !linux

package cli

import (
	"errors"
	"os/exec"
)

// supervise is never reached here, as exec refuses first.
func supervise(*exec.Cmd) (exitStatus, error) { return 0, errors.ErrUnsupported }
