package model

import (
	"context"
	"time"
)

// Clock tells the time that events and buckets live in. Tests inject their own.
// Time-outs and retries use the real clock.
type Clock func() time.Time

// Sleep waits on the real clock. It returns nil unless ctx has ended.
func Sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
	return ctx.Err()
}
