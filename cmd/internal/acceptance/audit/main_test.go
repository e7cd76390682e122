// Package audit tests, from outside, the questions that can be asked of past calls and of their shapes.
package audit

import (
	"testing"

	"graph/cmd/internal/graphtest"
)

func TestMain(m *testing.M) {
	graphtest.Main(m, nil)
}

func TestTranscripts(t *testing.T) {
	graphtest.Scripts(t, "testdata")
}
