//go:build !unix

package journal

import (
	"errors"
	"sync/atomic"
)

func mapCounter(string) (*atomic.Uint64, error) { return nil, errors.ErrUnsupported }
