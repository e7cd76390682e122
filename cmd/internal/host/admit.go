package host

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"graph/events"
	"graph/projections"
)

const (
	// diskReserve is left free for the endings of running calls, the largest result included.
	diskReserve = 128 << 20
	warnPercent = 80

	// A status is refreshed once it is statusFresh old. While one caller does
	// that, the others go on with the old one until it is statusStale.
	statusFresh = 250 * time.Millisecond
	statusStale = 2 * time.Second
)

// ErrFull means that the log takes no new calls until it is given room.
var ErrFull = errors.New("the log is full")

type lastStatus struct {
	refreshing sync.Mutex
	latest     atomic.Pointer[datedStatus]
}

type datedStatus struct {
	Status
	at time.Time
}

func (s *lastStatus) within(age time.Duration) *datedStatus {
	if latest := s.latest.Load(); latest != nil && time.Since(latest.at) < age {
		return latest
	}
	return nil
}

func (c *Client) status(ctx context.Context) (Status, error) {
	if fresh := c.seen.within(statusFresh); fresh != nil {
		return fresh.Status, nil
	}
	if !c.seen.refreshing.TryLock() {
		if usable := c.seen.within(statusStale); usable != nil {
			return usable.Status, nil
		}
		return c.Status(ctx)
	}
	defer c.seen.refreshing.Unlock()
	return c.Status(ctx)
}

// Status asks the host how it and its log stand.
func (c *Client) Status(ctx context.Context) (Status, error) {
	status, err := statusMethod.Call(ctx, c.Conn, struct{}{})
	if err == nil {
		c.seen.latest.Store(&datedStatus{Status: status, at: time.Now()})
	}
	return status, err
}

// Damage returns the first loss that the host knows of, or nil.
func (c *Client) Damage(ctx context.Context) (*projections.Loss, error) {
	status, err := c.Status(ctx)
	return status.Damage, err
}

// Admission returns the check that refuses new calls when the log is damaged
// or full. maxBytes is [log] max_bytes, or 0. warn is told once that room is running out.
func (c *Client) Admission(maxBytes int64, warn func(string)) func(context.Context) error {
	var warned sync.Once
	return func(ctx context.Context) error {
		status, err := c.status(ctx)
		if err != nil {
			return err
		}
		warning, err := status.admits(maxBytes)
		if warning != "" {
			warned.Do(func() { warn(warning) })
		}
		return err
	}
}

func (s Status) admits(maxBytes int64) (warning string, err error) {
	if s.Damage != nil && s.Damage.Kind == events.UnfinishedImport {
		return "", events.ErrUnfinishedImport
	} else if s.Damage != nil {
		return "", fmt.Errorf("%s; it takes no calls until it is restored from a backup, or 'graph log accept-damage' is run", s.Damage.Reason)
	}
	limit := int64(math.MaxInt64)
	if s.FreeBytes != nil {
		limit = s.Bytes + *s.FreeBytes - diskReserve
	}
	if maxBytes > 0 {
		limit = min(limit, maxBytes)
	}
	if float64(s.Bytes) < float64(limit)*warnPercent/100 {
		return "", nil
	}
	remedy := fmt.Sprintf("it holds %s of the %s allowed; raise [log] max_bytes", size(s.Bytes), size(maxBytes))
	if maxBytes == 0 || limit < maxBytes {
		remedy = fmt.Sprintf("its disk has %s left; free some space", size(*s.FreeBytes))
	}
	if s.Bytes >= limit {
		return "", fmt.Errorf("%w: %s", ErrFull, remedy)
	}
	return "the log is nearly full: " + remedy, nil
}

func size(bytes int64) string {
	return humanize.Bytes(uint64(bytes))
}
