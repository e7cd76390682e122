package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"graph/cmd/internal/graphtest"
	"graph/events"
	"graph/projections/callindex"
	"graph/shapes/jsonvalue"
)

const (
	// No float64 holds the first number, and none prints as the others.
	exact = `[9223372036854775807,0.10,1E+400,-0,"Zoë <&> 😀"]`
	// secretStem starts each call's secret, and its tag ends it.
	secretStem = "open-" + "sesame-"
	largeBytes = 300_000
	runsFile   = "runs"
)

// The script notes its run, and whether the store held its request by then.
const script = `if grep -qsF "$1" "$STORE"/*.blk; then state=recorded; else state=unrecorded; fi
echo "$1 ${2:-none} $state" >>` + runsFile + `
sleep "$4"
printf '{"tag":"%s","password":"%s","exact":%s,"padding":"%*s"}' "$1" "$2" "$3" "$5" ""`

func (r *round) defineTools() {
	const schema = "input_schema: {type: object, properties: {password: {type: string, default: ''}}}\n"
	for name, access := range map[string]string{"write": "", "read": "read_only: true\n"} {
		r.ShellTool(name, "STORE='"+r.streamDir(eventStream)+"'\n"+script,
			"{{input.tag}}", "{{input.password}}", "{{input.exact}}", "{{input.seconds}}", "{{input.padding}}")
		path := ".graph/tools/" + name + ".yaml"
		r.Write(path, r.Read(path)+schema+access)
	}
	r.WriteGlobalConfig(fmt.Sprintf("[mcp.s]\ncommand = 'mcptest'\nargs = [%q, %q]\n", r.folder(serverRole), r.Path(runsFile)))
}

// A job is a kind of call.
type job struct {
	name, tool string
	queued     bool
	// detached is set if the submitter doesn't wait, and so can pass no secret.
	detached bool
	padding  int
}

func (j job) writes() bool { return j.tool == "user__write" || j.tool == "s__wait" }

func directJobs() []job {
	return []job{
		{name: "write", tool: "user__write"},
		{name: "read", tool: "user__read"},
		{name: "large", tool: "user__write", padding: largeBytes},
		{name: "MCP write", tool: "s__wait"},
		{name: "MCP read", tool: "s__echo"},
	}
}

func queuedJobs() []job {
	return []job{
		{name: "queued write", tool: "user__write", queued: true, detached: true},
		{name: "queued read", tool: "user__read", queued: true, detached: true},
		{name: "awaited write", tool: "user__write", queued: true},
		{name: "awaited large read", tool: "user__read", queued: true, padding: largeBytes},
	}
}

// An attempt is one call as its caller saw it.
type attempt struct {
	job
	tag    string
	code   int
	stdout string
	// queried is set if a listing was had right after the call, and listed is what that held.
	queried bool
	listed  []events.Status
}

// answered reports whether the caller was given a result, with no word of a failure.
func (a attempt) answered() bool { return a.code == 0 && !a.detached }

func (a attempt) secret() string {
	if a.detached {
		return "none"
	}
	return secretStem + a.tag
}

func (r *round) startCallers(ctx context.Context) {
	r.t.Cleanup(r.callers.Wait)
	for lane, jobs := range [][]job{directJobs(), directJobs(), slices.Concat(directJobs(), queuedJobs()[:2]), queuedJobs()} {
		random := rand.New(rand.NewPCG(r.random.Uint64(), 0))
		r.callers.Go(func() {
			for n := 0; ctx.Err() == nil; n++ {
				tag := fmt.Sprintf("tag-%d-%d-end", lane, n)
				if r.call(r.as(callerRole), jobs[random.IntN(len(jobs))], tag, random.IntN(80), random.IntN(3) == 0).Code > 0 {
					time.Sleep(200 * time.Millisecond) // or most calls would be refusals
				}
			}
		})
	}
}

// call makes a call whose tool takes so many milliseconds, and may then ask about it.
func (r *round) call(w *graphtest.World, j job, tag string, ms int, query bool) graphtest.Result {
	a := attempt{job: j, tag: tag}
	password, args := fmt.Sprintf(`"password":%q,`, a.secret()), []string{"tool", "test", "--fail"}
	if j.detached {
		password, args = "", []string{"call", "submit"}
	} else if j.queued {
		args = []string{"call", "submit", "--wait", "--fail"}
	}
	input := fmt.Sprintf(`{"tag":%q,%s"exact":%s,"ms":%d,"seconds":"0.%03[4]d","padding":%d}`, tag, password, exact, ms+1, j.padding)
	result := w.WithEnv("GRAPH_LABELS=tag=" + tag).Run(append(args, j.tool, input)...)
	a.code, a.stdout = result.Code, result.Stdout
	r.heard("caller", result)
	if query && a.code == 0 {
		var calls []callindex.Call
		calls, a.queried = list(r.World, "--label", "tag="+tag)
		for _, call := range calls {
			a.listed = append(a.listed, call.Status)
		}
	}
	r.note(func(o *observation) { o.attempts = append(o.attempts, a) })
	select {
	case r.progress <- struct{}{}:
	default:
	}
	return result
}

// list is `call list`, which may fail while faults are being dealt.
func list(w *graphtest.World, filters ...string) ([]callindex.Call, bool) {
	var listing struct {
		Calls []callindex.Call `json:"calls"`
	}
	result := w.Run(slices.Concat([]string{"call", "list", "--json", "--limit", "0"}, filters)...)
	ok := result.Code == 0 && !strings.Contains(result.Stderr, "damaged") && jsonvalue.Unmarshal([]byte(result.Stdout), &listing) == nil
	return listing.Calls, ok
}
