package model

import "time"

// Clock tells the time that events and buckets live in. Tests inject their own.
// Time-outs and retries use the real clock.
type Clock func() time.Time
