// Package faults keeps calls going while it kills, freezes and starves graph's
// processes at random, and then checks every promise from outside.
package faults

import (
	"bufio"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"graph/cmd/internal/cli"
	"graph/cmd/internal/graphtest"
	"graph/cmd/internal/host"
	"graph/events/wallclock"
	"graph/executor/mcpclient/mcptest"
	"graph/shapes/jsonvalue"
)

// A role is a kind of process that a fault can strike.
type role string

const (
	hostRole   role = "host"
	callerRole role = "caller"
	workerRole role = "worker"
	serverRole role = "server"
)

const (
	// controlDir, beside the data directory, has a folder for each role and its conditions.
	controlDir = "control"
	// roleVariable is the folder of a caller's or a worker's role. A host is started with no environment.
	roleVariable = "FAULTS_ROLE"
	// reread has a process read its conditions again. It does nothing to one that is still starting.
	reread = syscall.SIGWINCH
)

// conditions are what the processes of a role run under.
type conditions struct {
	ClockSeconds int `json:"clock_seconds"`
	// FileBytes, if set, is the size past which no file can be written.
	FileBytes uint64 `json:"file_bytes"`
}

func TestMain(m *testing.M) {
	graphtest.Main(m, map[string]func(){"graph": graphMain, "mcptest": serverMain})
}

func graphMain() {
	folder := os.Getenv(roleVariable)
	if len(os.Args) == 3 && os.Args[1] == host.AutomaticCommand {
		folder = filepath.Join(filepath.Dir(os.Args[2]), controlDir, string(hostRole))
	}
	if folder == "" {
		os.Exit(cli.Main())
	}
	changed := make(chan os.Signal, 1)
	signal.Notify(changed, reread)
	place := enlist(folder)
	obey(folder)
	go func() {
		for range changed {
			obey(folder)
		}
	}()
	code := cli.Main()
	place.Close()
	os.Exit(code)
}

// enlist holds a lock that is named by the process id, so that no fault strikes a stranger who has that id later.
func enlist(folder string) *flock.Flock {
	place := flock.New(filepath.Join(folder, strconv.Itoa(os.Getpid())))
	_ = place.Lock() // without the folder, the test is over
	return place
}

func obey(folder string) {
	var c conditions
	if data, err := os.ReadFile(folder + ".json"); err == nil && jsonvalue.Unmarshal(data, &c) == nil {
		wallclock.SetOffset(time.Duration(c.ClockSeconds) * time.Second)
		limitFiles(c.FileBytes)
	}
}

func limitFiles(bytes uint64) {
	var limit syscall.Rlimit
	must(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	if limit.Cur = limit.Max; bytes > 0 {
		limit.Cur = bytes
	}
	must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
}

// serverMain is mcptest, noting each call's tag and secret as the tool files do. It takes its role's folder and the file of runs.
func serverMain() {
	limitFiles(0) // its host's limit is not meant for it
	defer enlist(os.Args[1]).Close()
	runs, err := os.OpenFile(os.Args[2], os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	must(err)
	passed, pass, err := os.Pipe()
	must(err)
	lines := bufio.NewScanner(os.Stdin)
	os.Stdin = passed
	tagged := regexp.MustCompile(`"tag":"([^"]*)","password":"([^"]*)"`)
	go func() {
		defer pass.Close()
		for lines.Scan() {
			if found := tagged.FindStringSubmatch(lines.Text()); found != nil {
				fmt.Fprintln(runs, found[1], found[2], "unchecked")
			}
			fmt.Fprintln(pass, lines.Text())
		}
	}()
	mcptest.Run(nil)
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
