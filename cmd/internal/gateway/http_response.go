package gateway

import (
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// heartbeat is well within the time for which proxies and clients wait on a silent response.
const heartbeat = 15 * time.Second

const messageEvent = "event: message\ndata: "

// A responder sends plain JSON, unless something has to go ahead of the response.
type responder struct {
	mu        sync.Mutex
	w         http.ResponseWriter
	streaming bool
	// beat is nil unless the response is being kept open.
	beat *time.Timer
}

// keepOpen sends a comment now and then, until finish.
func (o *responder) keepOpen() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.beat = time.AfterFunc(heartbeat, func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		if o.beat != nil {
			o.event(":", nil)
			o.beat.Reset(heartbeat)
		}
	})
}

func (o *responder) stream(message []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.event(messageEvent, message)
}

func (o *responder) startStream() {
	if !o.streaming {
		o.streaming = true
		o.w.Header().Set("Content-Type", "text/event-stream")
		o.w.Header().Set("Cache-Control", "no-cache")
	}
}

func (o *responder) event(start string, data []byte) {
	o.startStream()
	control := http.NewResponseController(o.w)
	_ = control.SetWriteDeadline(time.Now().Add(transferWait))
	_, _ = io.WriteString(o.w, start)
	_, _ = o.w.Write(data)
	_, _ = io.WriteString(o.w, "\n\n")
	_ = control.Flush()
	_ = control.SetWriteDeadline(time.Time{})
}

// finish takes nil for a call that is owed no response.
func (o *responder) finish(response []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.beat != nil {
		o.beat.Stop()
		o.beat = nil
	}
	switch {
	case response == nil:
		o.startStream()
	case o.streaming:
		o.event(messageEvent, response)
	default:
		o.w.Header().Set("Content-Type", "application/json")
		if len(response) > smallMessage {
			o.w.Header().Set("Content-Length", strconv.Itoa(len(response)))
			_ = http.NewResponseController(o.w).SetWriteDeadline(time.Now().Add(transferWait)) // the server lifts it after the response
		}
		_, _ = o.w.Write(response)
	}
}
