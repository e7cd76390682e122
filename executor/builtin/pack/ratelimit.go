package pack

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"time"
)

const (
	maxAttempts = 4
	maxWait     = time.Minute
)

// RateLimited says that a service turned a request away without acting on it.
type RateLimited struct {
	Service string
	Wait    time.Duration
}

func (e *RateLimited) Error() string {
	return fmt.Sprintf("%s's rate limit is reached; try again in %v", e.Service, e.Wait)
}

// RetryAfter reads the header of that name, which is in seconds.
func RetryAfter(header http.Header) (time.Duration, bool) {
	seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 31)
	return time.Duration(seconds) * time.Second, err == nil
}

// Patiently sends a request, and sends it again only after a short [RateLimited]:
// after any other failure the service may have acted on it.
func Patiently(ctx context.Context, send func() error) error {
	for attempt := 1; ; attempt++ {
		err := send()
		limited, ok := errors.AsType[*RateLimited](err)
		if !ok || attempt == maxAttempts || limited.Wait > maxWait {
			return err
		}
		slog.Warn("waiting for a rate limit", "service", limited.Service, "wait", limited.Wait)
		select {
		case <-time.After(limited.Wait):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
