package mcptest

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
	"time"

	"graph/shapes/jsonvalue"
)

// Main is a stdio server, for the commands of a test binary. Its flags are the [Options], and -hang and -stubborn.
func Main() {
	os.Exit(Run(os.Args[1:]))
}

// Run is [Main] with the given flags. It returns the exit code.
func Run(args []string) int {
	var o Options
	flags := flag.NewFlagSet("mcptest", flag.ContinueOnError)
	flags.StringVar(&o.Journal, "journal", "", "note starts, calls and cancellations in this file")
	flags.IntVar(&o.Tools, "tools", 0, "list so many numbered tools")
	flags.IntVar(&o.Page, "page", 0, "tools to a page")
	flags.BoolVar(&o.StuckCursor, "stuck-cursor", false, "never advance the cursor")
	flags.StringVar(&o.Protocol, "protocol", "", "the revision to speak")
	flags.BoolVar(&o.Quiet, "quiet", false, "announce no change of tools")
	flags.BoolVar(&o.NoPing, "no-ping", false, "answer no ping")
	hang := flags.Bool("hang", false, "read and answer nothing")
	stubborn := flags.Bool("stubborn", false, "outlast SIGTERM and the end of stdin")
	if flags.Parse(args) != nil {
		return 2
	}
	if *stubborn {
		signal.Ignore(syscall.SIGTERM, syscall.SIGPIPE)
	}
	s := New(o)
	s.note("start %d", os.Getpid())
	if !*hang {
		s.serveStdio()
	}
	if *hang || *stubborn {
		time.Sleep(10 * time.Minute) // not for ever, in case a test fails
	}
	return 0
}

func (s *Server) serveStdio() {
	var writing sync.Mutex
	client := peer{
		send: func(m message) {
			line := encode(m)
			writing.Lock()
			defer writing.Unlock()
			fmt.Printf("%s\n", line)
		},
		drop: func() {
			fmt.Fprintln(os.Stderr, "out of cheese")
			os.Exit(3)
		},
	}
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 2*jsonvalue.MaxBytes)
	for lines.Scan() {
		var m message
		if jsonvalue.Unmarshal(lines.Bytes(), &m) != nil {
			continue
		}
		if work := s.receive(m, client); work != nil {
			go work()
		}
	}
}

func encode(m message) []byte {
	m.JSONRPC = "2.0"
	return jsonvalue.MustMarshal(m)
}

// ForgetSessions is what a restart does to an HTTP server.
func (s *Server) ForgetSessions() { s.session.Add(1) }

// ServeHTTP speaks Streamable HTTP, with an event stream for each request.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const sessionHeader = "Mcp-Session-Id"
	body, _ := io.ReadAll(r.Body)
	var m message
	if r.Method != http.MethodPost || jsonvalue.Unmarshal(body, &m) != nil {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	switch session := strconv.FormatInt(s.session.Load(), 10); {
	case s.Protocol == Stateless:
	case m.Method == "initialize":
		w.Header().Set(sessionHeader, session)
	case r.Header.Get(sessionHeader) != session:
		w.WriteHeader(http.StatusNotFound)
		return
	}
	work := s.receive(m, peer{
		send: func(m message) {
			fmt.Fprintf(w, "data: %s\n\n", encode(m))
			_ = http.NewResponseController(w).Flush() // the client may have left
		},
		drop: func() { panic(http.ErrAbortHandler) },
	})
	if work == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	work()
}
