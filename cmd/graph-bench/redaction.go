package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"graph/events/redact"
	"graph/shapes/jsonvalue"
)

const sampleBytes = 1 << 20

// measureRedaction runs this checkout's redactor in this process, whatever --graph says.
func measureRedaction(ctx context.Context, l *lab) ([]row, error) {
	redactor := redact.New(redact.Options{Environ: []string{"DEPLOY_TOKEN=a-value-from-the-environment"}})
	random := rand.New(rand.NewPCG(1, 2))
	var rows []row
	for _, sample := range []struct {
		what    string
		json    []byte
		secrets bool
	}{
		{"records", arrayOf(random, record), false},
		{"prose and log lines", arrayOf(random, logText), false},
		{"numbers", arrayOf(random, point), false},
		{"JSON inside a string", jsonvalue.MustMarshal(string(arrayOf(random, record))), false},
		{"records, 1 in 100 with a secret", arrayOf(random, recordOrLogin), true},
	} {
		parse := func() error {
			_, err := jsonvalue.Parse(sample.json)
			return errors.Join(err, ctx.Err())
		}
		scan := func() error {
			if _, paths := redactor.NewScope().JSON(sample.json, nil); len(paths) > 0 != sample.secrets {
				return fmt.Errorf("redaction of %s found %d secrets", sample.what, len(paths))
			}
			return nil
		}
		took, err := l.medians(trial{run: parse}, trial{run: scan})
		if err != nil {
			return nil, err
		}
		rows = append(rows, row{
			what: "Redaction: " + sample.what, value: megabytesPerSecond(len(sample.json), took[1]), unit: "MB/s", target: atLeast(100, "MB/s"),
			baselineName: "parsing it", baseline: megabytesPerSecond(len(sample.json), took[0]),
		})
	}
	return rows, nil
}

func arrayOf(random *rand.Rand, element func(*rand.Rand) string) []byte {
	array := []byte("[" + element(random))
	for len(array) < sampleBytes {
		array = append(append(array, ','), element(random)...)
	}
	return append(array, ']')
}

func sentence(random *rand.Rand, length int) string {
	words := strings.Fields("the a build fails when token cache is empty and after each retry we skip key größe 数据 /srv/app v1.2 it's (again)")
	chosen := make([]string, length)
	for i := range chosen {
		chosen[i] = words[random.IntN(len(words))]
	}
	return strings.Join(chosen, " ")
}

func record(random *rand.Rand) string {
	return fmt.Sprintf(`{"id":%d,"sha":"%016x","title":"%s","url":"https://example.com/pulls/%d?page=2","author":{"login":"user%d","admin":false},`+
		`"labels":["bug","ci"],"closed_at":null,"body":"%s\n\n\"%s\""}`,
		random.Int64(), random.Uint64(), sentence(random, 6), random.IntN(1e5), random.IntN(500), sentence(random, 20), sentence(random, 4))
}

func recordOrLogin(random *rand.Rand) string {
	if random.IntN(100) > 0 {
		return record(random)
	}
	return fmt.Sprintf(`{"user":"user%d","password":"%x"}`, random.IntN(500), random.Uint64())
}

func logText(random *rand.Rand) string {
	return fmt.Sprintf(`"10:%02d:00 level=info took=%dms %s\n"`, random.IntN(60), random.IntN(900), sentence(random, 40))
}

func point(random *rand.Rand) string {
	return fmt.Sprintf("[%d,%.6f,%.6f]", random.Int32(), random.Float64()*90, random.Float64()*180)
}
