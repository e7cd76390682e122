package gateway

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strconv"
	"time"
)

// transferWait bounds the upload or the download of a large message, during which it keeps others waiting.
const transferWait = 2 * time.Minute

// An upload is a request's body, and the room that is held for it.
type upload struct {
	share *share
	text  []byte
	held  int64
}

func (u *upload) hold(ctx context.Context, size int64) (err error) {
	if u.held == 0 {
		u.held, err = u.share.hold(ctx, size)
	}
	return err
}

// keep releases the room that is held beyond size.
func (u *upload) keep(size int64) {
	size = min(size, u.held)
	u.share.release(u.held - size)
	u.held = size
}

// read reads a large body only once there is room for it.
func (u *upload) read(w http.ResponseWriter, r *http.Request) (err error) {
	length := r.ContentLength
	if length > maxMessageBytes {
		return errTooLarge
	}
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(transferWait))
	defer control.SetReadDeadline(time.Time{}) //nolint:errcheck // both protocols have deadlines
	if length < 0 {
		if u.text, err = io.ReadAll(io.LimitReader(r.Body, smallMessage+1)); err != nil || len(u.text) <= smallMessage {
			return err
		}
		length = maxMessageBytes
	}
	if length > smallMessage {
		_ = control.SetReadDeadline(time.Time{})
		if err := u.hold(r.Context(), length); err != nil {
			return err
		}
		_ = control.SetReadDeadline(time.Now().Add(transferWait)) // the wait for room was not the client's
	}
	if r.ContentLength >= 0 {
		u.text = make([]byte, length)
		_, err = io.ReadFull(r.Body, u.text)
		return err
	}
	if u.text, err = io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(u.text), r.Body), length+1)); len(u.text) > maxMessageBytes {
		return errTooLarge
	}
	u.keep(int64(len(u.text)))
	return err
}

// A responder sends plain JSON, unless something has to go ahead of the response.
type responder struct {
	w         http.ResponseWriter
	streaming bool
}

func (o *responder) stream(message []byte) {
	if !o.streaming {
		o.streaming = true
		o.w.Header().Set("Content-Type", "text/event-stream")
		o.w.Header().Set("Cache-Control", "no-cache")
	}
	if message != nil {
		control := http.NewResponseController(o.w)
		_ = control.SetWriteDeadline(time.Now().Add(transferWait))
		_, _ = io.WriteString(o.w, "event: message\ndata: ")
		_, _ = o.w.Write(message)
		_, _ = io.WriteString(o.w, "\n\n")
		_ = control.Flush()
		_ = control.SetWriteDeadline(time.Time{})
	}
}

// finish takes nil for a call that is owed no response.
func (o *responder) finish(response []byte) {
	if o.streaming || response == nil {
		o.stream(response)
		return
	}
	o.w.Header().Set("Content-Type", "application/json")
	if len(response) > smallMessage {
		o.w.Header().Set("Content-Length", strconv.Itoa(len(response)))
		_ = http.NewResponseController(o.w).SetWriteDeadline(time.Now().Add(transferWait)) // the server lifts it after the response
	}
	_, _ = o.w.Write(response)
}
