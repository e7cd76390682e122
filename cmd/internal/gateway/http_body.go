package gateway

import (
	"bytes"
	"context"
	"io"
	"net/http"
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
