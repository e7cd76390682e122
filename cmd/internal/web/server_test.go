package web

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"graph/cmd/internal/app"
	"graph/events"
)

func TestAStopIsNotTakenForARevocation(t *testing.T) {
	var s Server
	life, stop := context.WithCancelCause(t.Context())
	s.keys.life = life
	s.keys.bearer(events.Token{Hash: app.HashToken("a-token")})
	var cause error
	s.Handle("/", AnyToken, func(_ http.ResponseWriter, r *http.Request, _ *Bearer) {
		stop(errStopping)
		<-r.Context().Done()
		cause = context.Cause(r.Context())
	})
	request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
	request.Header.Set("Authorization", "Bearer a-token")
	s.mux.ServeHTTP(httptest.NewRecorder(), request)
	if !errors.Is(cause, errStopping) {
		t.Errorf("the request ended because %v", cause)
	}
}
