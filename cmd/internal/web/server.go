// Package web is the HTTP server of `graph serve`: its listener, its checks of Host and Origin, and its bearer tokens.
package web

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"graph/cmd/internal/app"
)

const (
	// stopGrace is how long running requests have to finish once the server stops; they are then cancelled.
	stopGrace = 10 * time.Second
	// farewell is how long cancelled requests have to say so.
	farewell = 5 * time.Second

	headerWait     = 10 * time.Second
	idleConnection = 2 * time.Minute
	maxHeaderBytes = 64 << 10
)

var errStopping = errors.New("graph is stopping")

// Options say where and how a [Server] can be reached.
type Options struct {
	Address         string
	TLSCert, TLSKey string
	// BehindProxy allows plain HTTP off loopback, where something in front provides the TLS.
	BehindProxy bool
	// Hosts and Origins are allowed besides the server's own.
	Hosts, Origins []string
}

// Access says who may reach a handler.
type Access int

// The levels of access.
const (
	FullAccess Access = iota // a token with no limits
	AnyToken                 // the handler has to hold the bearer to its grant
)

// A Handler serves a request whose token has been checked. The request's context ends if the token is revoked.
type Handler func(http.ResponseWriter, *http.Request, *Bearer)

// A Server has its port from [Listen] on, and answers during [Server.Serve].
type Server struct {
	listener net.Listener
	tls      *tls.Config
	site     site
	mux      http.ServeMux
	keys     keyring
	handling sync.WaitGroup
}

// Listen refuses to carry tokens off loopback in the clear.
func Listen(options Options) (*Server, error) {
	s := &Server{}
	if err := s.site.allow(options.Hosts, options.Origins); err != nil {
		return nil, err
	}
	if options.TLSCert != "" {
		pair, err := tls.LoadX509KeyPair(options.TLSCert, options.TLSKey)
		if err != nil {
			return nil, fmt.Errorf("load --tls-cert and --tls-key: %w", err)
		}
		s.tls, s.site.certificate = &tls.Config{Certificates: []tls.Certificate{pair}}, pair.Leaf
	}
	address, err := net.ResolveTCPAddr("tcp", options.Address)
	if err != nil {
		return nil, fmt.Errorf("--http takes an address such as 127.0.0.1:8080: %w", err)
	}
	if !address.IP.IsLoopback() && s.tls == nil && !options.BehindProxy {
		return nil, fmt.Errorf("%s can be reached from other machines, so it needs TLS: give --tls-cert and --tls-key, "+
			"or --behind-proxy if a proxy in front provides it, or listen on 127.0.0.1:%d", options.Address, address.Port)
	}
	if s.listener, err = net.ListenTCP("tcp", address); err != nil {
		return nil, err
	}
	s.site.address = s.listener.Addr().(*net.TCPAddr).IP
	if name := hostname(options.Address); name != "" {
		s.site.hosts = append(s.site.hosts, name)
	}
	s.mux.HandleFunc("GET /healthz", s.health)
	return s, nil
}

// URL is the server's address, with the port that it really has.
func (s *Server) URL() string {
	if s.tls != nil {
		return "https://" + s.listener.Addr().String()
	}
	return "http://" + s.listener.Addr().String()
}

// Close gives the port back.
func (s *Server) Close() {
	s.listener.Close()
}

// Handle mounts a handler at a pattern of [http.ServeMux].
func (s *Server) Handle(pattern string, access Access, handler Handler) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		bearer := s.Authorize(w, r, access)
		if bearer == nil {
			return
		}
		ctx, cancel := context.WithCancelCause(r.Context())
		defer cancel(nil)
		defer context.AfterFunc(bearer.Life, func() { cancel(context.Cause(bearer.Life)) })()
		handler(w, r.WithContext(ctx), bearer)
	})
}

// HandleOpen mounts a handler that decides by itself whom it serves. Host and Origin have been checked.
func (s *Server) HandleOpen(pattern string, handler http.Handler) {
	s.mux.Handle(pattern, handler)
}

// Bearer returns who holds a token, or nil if it is unknown or revoked.
func (s *Server) Bearer(ctx context.Context, secret string) (*Bearer, error) {
	return s.keys.find(ctx, secret)
}

// Authorize checks the bearer header. It has answered the request if it returns nil.
func (s *Server) Authorize(w http.ResponseWriter, r *http.Request, access Access) *Bearer {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	var bearer *Bearer
	var err error
	if secret = strings.TrimSpace(secret); strings.EqualFold(scheme, "Bearer") && secret != "" {
		bearer, err = s.keys.find(r.Context(), secret)
	}
	switch {
	case err != nil:
		slog.Info("tokens not read", "error", err)
		http.Error(w, "The token can't be checked just now.", http.StatusServiceUnavailable)
	case bearer == nil:
		w.Header().Set("WWW-Authenticate", `Bearer realm="graph"`)
		http.Error(w, "Send a live token as 'Authorization: Bearer TOKEN'; 'graph token create NAME' makes one.", http.StatusUnauthorized)
	case access == FullAccess && len(bearer.Grant) > 0:
		http.Error(w, "This needs a token without limits.", http.StatusForbidden)
	default:
		return bearer
	}
	return nil
}

// health needs no token, so it says only whether calls can be recorded.
func (s *Server) health(w http.ResponseWriter, r *http.Request) {
	if err := s.keys.runtime.Log.Admits(r.Context()); err != nil {
		http.Error(w, "unavailable", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n")
}

func (s *Server) route(w http.ResponseWriter, r *http.Request) {
	s.handling.Add(1)
	defer s.handling.Done()
	if s.site.admits(w, r) {
		s.mux.ServeHTTP(w, r)
	}
}

// Serve answers with the tokens of runtime's log until ctx ends, and returns once every handler has.
func (s *Server) Serve(ctx context.Context, runtime *app.Runtime) error {
	requests, cancelRequests := context.WithCancelCause(context.Background())
	defer cancelRequests(nil)
	s.keys.runtime = runtime
	stopKeeping, err := s.keys.keep(requests)
	if err != nil {
		return err
	}
	defer stopKeeping()
	server := &http.Server{
		Handler: http.HandlerFunc(s.route), TLSConfig: s.tls, BaseContext: func(net.Listener) context.Context { return requests },
		ReadHeaderTimeout: headerWait, IdleTimeout: idleConnection, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() {
		if s.tls != nil {
			failed <- server.ServeTLS(s.listener, "", "")
		} else {
			failed <- server.Serve(s.listener)
		}
	}()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	defer time.AfterFunc(stopGrace, func() { cancelRequests(errStopping) }).Stop()
	patience, giveUp := context.WithTimeout(context.WithoutCancel(ctx), stopGrace+farewell)
	defer giveUp()
	if server.Shutdown(patience) != nil {
		err = cmp.Or(err, server.Close())
	}
	s.handling.Wait()
	return err
}
