package jq

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == ChildCommand {
		os.Exit(ServeChild(context.Background(), os.Stdin, os.Stdout, os.Stderr))
	}
	m.Run()
}

func input(query string) jsontext.Value {
	return jsontext.Value(`{"data":{"a":[3,1,0.10],"s":"x,y"},"query":` + string(jsonvalue.MustMarshal(query)) + `}`)
}

func TestChecksOfSizeChangeNoAnswer(t *testing.T) {
	for _, query := range []string{
		".a | map(select(. > 1)) | length - 1", `.a as [$x] | {n: ($x + 1), s: "\(.s)!"}`, `.s | split(",") | join("-")`, ".a | sort_by(-.)[0]",
		"reduce .a[] as $x (0; . + $x)", `try (.s + 1) catch "caught"`, "with_entries({key, value: (.value | tojson)})", "[limit(2; .a[])], .b // 4",
	} {
		j, _ := parse(input(query))
		want, err := j.evaluate(t.Context())
		if got, failed := run(t.Context(), input(query)); err != nil || failed != nil || string(got) != string(want) {
			t.Errorf("%s: got %s, %v; want %s, %v", query, got, failed, want, err)
		}
	}
}

func TestLargeStepsLeaveTheProcess(t *testing.T) {
	for _, query := range []string{
		`"x" * 2e9`, ".[5e8] = 1", "def f: f; f", ".a - .a", ".s as $s | .a | join($s)", `.s | test("x")`,
		"try (" + strings.Repeat("[.,.] | ", 60) + ". == .) catch 1", ".s" + strings.Repeat(" | . + .", 40),
	} {
		if _, err := runQuick(t.Context(), input(query)); !errors.Is(err, errNotQuick) {
			t.Errorf("%s: %v", query, err)
		}
	}
}

func TestOneEndlessStepIsKilled(t *testing.T) {
	_, err := runInChild(t.Context(), input("reduce range(100) as $i (1; [., .]) | . == ."), 200*time.Millisecond)
	if err == nil || !strings.Contains(err.Error(), "limit of 200ms") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkTrivialQuery(b *testing.B) {
	query := input(".a | length")
	for b.Loop() {
		if _, err := run(b.Context(), query); err != nil {
			b.Fatal(err)
		}
	}
}
