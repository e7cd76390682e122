package events

// Status is where a call stands. A call is queued or running until its one ending.
type Status string

// The statuses of a call.
const (
	StatusQueued    Status = "queued"    // recorded; a worker's claim moves it on
	StatusRunning   Status = "running"   // its ending, or the silence of its process, moves it on
	StatusOK        Status = "ok"        // the tool returned a result
	StatusError     Status = "error"     // the tool ran and failed
	StatusRejected  Status = "rejected"  // never ran: bad input, an unknown tool, not permitted
	StatusCancelled Status = "cancelled" // stopped on request
	StatusUnknown   Status = "unknown"   // its process died; it may have had effects
)

// Statuses lists them all.
func Statuses() []Status {
	return []Status{StatusQueued, StatusRunning, StatusOK, StatusError, StatusRejected, StatusCancelled, StatusUnknown}
}

// Ended reports whether s is one of the five endings.
func (s Status) Ended() bool {
	switch s {
	case StatusOK, StatusError, StatusRejected, StatusCancelled, StatusUnknown:
		return true
	default:
		return false
	}
}

// Failure is the result of a call that did not end ok and has no more to say.
type Failure struct {
	Error string `json:"error"`
}
