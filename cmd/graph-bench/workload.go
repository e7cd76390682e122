package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"graph/events"
)

const (
	workloadTools = 200
	workloadSpan  = 90 * 24 * time.Hour
	resultBytes   = 1000
	callsPerJob   = 40
)

// A workload makes up calls. Each depends only on its number, so any writer can make any of them.
type workload struct {
	calls int
	end   time.Time
	words []string
	tools []madeUpTool
}

// A madeUpTool returns a list of records with fields of its own.
type madeUpTool struct {
	name   string
	fields []string
}

func newWorkload(calls int) *workload {
	w := &workload{calls: calls, end: time.Now(), words: strings.Fields(`account agent amount archive branch build cache change
		channel comment commit customer deploy draft event filter folder image index invoice issue label member message metric
		order owner page patch payment queue region release report review route schema search status thread ticket version`)}
	random := rand.New(rand.NewPCG(0, 0))
	for i := range workloadTools {
		tool := madeUpTool{name: fmt.Sprintf("server%d__%s_%d", i%12, w.words[i%len(w.words)], i)}
		for _, word := range random.Perm(len(w.words))[:6+i%9] {
			tool.fields = append(tool.fields, w.words[word])
		}
		w.tools = append(w.tools, tool)
	}
	return w
}

// call returns the two events of call number n. A few tools get most of the calls, and one in thirty fails.
func (w *workload) call(n int) (request, ending events.Draft) {
	random := rand.New(rand.NewPCG(1, uint64(n)))
	tool := w.tools[int(random.Float64()*random.Float64()*workloadTools)]
	at := w.end.Add(-workloadSpan + workloadSpan/time.Duration(w.calls)*time.Duration(n))
	job := n / callsPerJob
	request.Event = events.Event{ID: events.IDAt(at), Kind: events.CallRequested, At: at, Request: &events.Request{
		Tool:    tool.name,
		Binding: events.Binding{Definition: "definition-of-" + tool.name, Shape: "shape-of-" + tool.name},
		Origin: events.Origin{
			Actor: "actor-" + strconv.Itoa(random.IntN(25)), ActorKind: events.ActorDeclared, User: "runner",
			Machine: "machine-" + strconv.Itoa(job%9), Project: "project-" + strconv.Itoa(job%14), Surface: events.SurfaceCLI,
			Labels: map[string]string{"job": strconv.Itoa(job), "stage": w.words[job%5]},
		},
		Process: events.IDAt(at).String(),
	}}
	request.Payload = fmt.Appendf(nil, `{"query":%q,"limit":%d}`, w.sentence(random, 4), random.IntN(100))

	took := time.Duration(random.ExpFloat64() * float64(80*time.Millisecond))
	ending.Event = events.Event{Kind: events.CallEnded, At: at.Add(took), Ending: &events.Ending{
		Call: request.ID, Status: events.StatusOK, DurationUS: took.Microseconds(),
	}}
	if random.IntN(30) > 0 {
		ending.Payload = w.result(random, tool)
	} else {
		ending.Ending.Status, ending.Payload = events.StatusError, fmt.Appendf(nil, `{"error":%q}`, w.sentence(random, 12))
	}
	return request, ending
}

func (w *workload) result(random *rand.Rand, tool madeUpTool) []byte {
	result := append(make([]byte, 0, 2*resultBytes), `{"items":[`...)
	for len(result) < resultBytes*9/10 {
		result = strconv.AppendUint(append(result, `{"id":`...), random.Uint64()>>24, 10)
		for i, field := range tool.fields {
			if i%4 != 3 || random.IntN(3) > 0 {
				result = w.appendValue(append(append(append(result, `,"`...), field...), `":`...), random, i)
			}
		}
		result = append(result, "},"...)
	}
	return fmt.Appendf(result[:len(result)-1], `],"total":%d}`, random.IntN(5000))
}

func (w *workload) appendValue(result []byte, random *rand.Rand, kind int) []byte {
	switch kind % 6 {
	case 0:
		return strconv.AppendQuote(result, w.sentence(random, 5))
	case 1:
		return strconv.AppendFloat(result, random.Float64()*1000, 'f', 2, 64)
	case 2:
		return append(w.end.Add(-time.Duration(random.Int64N(int64(workloadSpan)))).UTC().AppendFormat(append(result, '"'), time.RFC3339), '"')
	case 3:
		return append(result, [...]string{"true", "false", "null"}[random.IntN(3)]...)
	case 4:
		return fmt.Appendf(result, `{"name":%q,"ref":"%x"}`, w.sentence(random, 1), random.Uint32())
	default:
		return fmt.Appendf(result, `[%q,%q]`, w.sentence(random, 1), w.sentence(random, 1))
	}
}

func (w *workload) sentence(random *rand.Rand, length int) string {
	words := make([]string, length)
	for i := range words {
		words[i] = w.words[random.IntN(len(w.words))]
	}
	return strings.Join(words, " ")
}
