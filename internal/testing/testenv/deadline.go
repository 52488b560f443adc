package testenv

import (
	"context"
	"testing"
	"time"
)

// WithGrowingDeadline is for a test of what is reported when a deadline cuts work short.
// One that passes before the work has begun shows nothing, and a busy machine may take any
// time to begin. So it calls try with ever later deadlines, until try reports success.
func WithGrowingDeadline(t testing.TB, try func(context.Context) bool) (succeeded bool) {
	for limit := 20 * time.Millisecond; limit < time.Minute/2 && !succeeded; limit *= 4 {
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		succeeded = try(ctx)
		cancel()
	}
	return succeeded
}
