package proof

import (
	"strings"
	"testing"

	"graph/cmd/internal/graphtest"
)

func replacing(old, forged string) func([]string) []string {
	return func(lines []string) []string {
		return strings.Split(strings.Replace(strings.Join(lines, "\n"), old, forged, 1), "\n")
	}
}

func TestAnAlteredPayloadIsNeverShown(t *testing.T) {
	for part, old := range map[string]string{"input": `"second"`, "result": `"result second"`} {
		t.Run(part, func(t *testing.T) {
			w := graphtest.New(t)
			call(w, "first", "second", "third")
			victim := w.Calls()[1].ID.String()
			rewrite(t, w, replacing(old, `"forged"`))
			remove(w, "witness.json", "log-snapshots")
			try(w, "fourth").Exits(1).Says("the log is damaged")

			for _, step := range []string{"verify", "accept-damage"} {
				w.Run("log", step)
				for _, result := range []graphtest.Result{
					w.Run("call", "export").Exits(1).Prints(`"lost":["`+part+`"]`, "result first", "result third").Says("1 call"),
					w.Run("call", "export", "--format", "csv").Exits(1).Prints(`[""`+part+`""]`, "result third"),
					w.Run("call", "show", victim).Exits(1).Says("altered"),
					w.Graph("call", "list", "--grep", "result first").Prints("first").Says("incomplete"),
					w.Graph("call", "list", "--json"),
					w.Graph("shape", "list", "--json"),
				} {
					if strings.Contains(result.Stdout, "forged") {
						t.Errorf("after %s: %s", step, result)
					}
				}
			}
			w.Graph("log", "replay", "--check")
			call(w, "fourth")
		})
	}
}
