// Package wallclock gives the times that go into the log, or are compared with those in it.
// Durations and deadlines use the time package, whose monotonic clock can't be stepped.
package wallclock

import (
	"sync/atomic"
	"time"
)

// offset belongs to the whole process, as the clock does.
var offset atomic.Int64

// Now is the time of day, with no monotonic reading.
func Now() time.Time {
	return time.Now().Round(0).Add(time.Duration(offset.Load()))
}

// SetOffset makes this process's clock wrong by so much. Only tests call it, so a released binary lacks it.
func SetOffset(by time.Duration) {
	offset.Store(int64(by))
}
