package gateway

import (
	"errors"
	"sync"
	"time"

	"graph/cmd/internal/web"
)

// maxSessions bounds the memory of sessions that their clients never ended. A client whose session has gone starts another.
const maxSessions = 4096

var errSessionEnded = errors.New("the client ended its session")

// sessions are the HTTP clients that made a handshake.
type sessions struct {
	mu   sync.Mutex
	byID map[string]*session
}

type session struct {
	*client
	requests int // open streams too
	lastUsed time.Time
}

func (s *sessions) add(id string, c *client) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byID == nil {
		s.byID = map[string]*session{}
	}
	s.byID[id] = &session{client: c, lastUsed: time.Now()}
}

func (s *sessions) remove(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ended := s.byID[id]; ended != nil {
		ended.cancelAll(errSessionEnded)
		delete(s.byID, id)
	}
}

// enter returns nil if there is no such session. Otherwise the caller has to leave it.
func (s *sessions) enter(id string) *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := s.byID[id]
	if found != nil {
		found.requests++
	}
	return found
}

func (s *sessions) leave(left *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	left.requests--
	left.lastUsed = time.Now()
}

// surplus reports whether there is no room for another session of bearer's, and takes out the one that has been
// idle longest, if any is. A token that has its share gives up one of its own.
func (s *sessions) surplus(bearer *web.Bearer) (id string, full bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	own := 0
	for _, other := range s.byID {
		if other.bearer == bearer {
			own++
		}
	}
	hasShare := own >= maxSessions/tokenShare
	if !hasShare && len(s.byID) < maxSessions {
		return "", false
	}
	for candidate, other := range s.byID {
		if other.requests == 0 && (!hasShare || other.bearer == bearer) && (id == "" || other.lastUsed.Before(s.byID[id].lastUsed)) {
			id = candidate
		}
	}
	delete(s.byID, id)
	return id, true
}

func (s *sessions) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.byID)
}
