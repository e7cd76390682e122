// Package usage sums up what requests to models have cost, from their recorded results.
package usage

import (
	"math"

	"graph/catalog/config"
)

// RequestTool is the name under which a request to a model is recorded.
const RequestTool = "model_request"

// Tokens are counted as Anthropic does: Input leaves out what went through the cache.
type Tokens struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
}

// An Attempt is one exchange with a provider. A request makes several during an outage.
type Attempt struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	Tokens
	// Price is the one that was configured at the time, so a later change rewrites no history.
	Price *config.Price `json:"price,omitzero"`
	Error string        `json:"error,omitzero"`
}

// A Sum has no cost if any of its tokens have no price: part of a cost would pass for the whole.
type Sum struct {
	Calls int `json:"calls"`
	Tokens
	CostUSD *float64 `json:"cost_usd,omitzero"`

	microUSD float64
	unpriced bool
}

func (s *Sum) add(a Attempt) {
	s.Input += a.Input
	s.Output += a.Output
	s.CacheWrite += a.CacheWrite
	s.CacheRead += a.CacheRead
	if p := a.Price; p != nil {
		s.microUSD += float64(a.Input)*p.Input + float64(a.Output)*p.Output + float64(a.CacheWrite)*p.CacheWrite + float64(a.CacheRead)*p.CacheRead
		s.CostUSD = new(math.Round(s.microUSD*1e3) / 1e9)
	} else if a.Tokens != (Tokens{}) {
		s.unpriced = true
	}
	if s.unpriced {
		s.CostUSD = nil
	}
}

// A Total is the usage of all the requests inside a call.
type Total struct {
	Sum
	ByStep  map[string]*Sum `json:"by_step"`
	ByModel map[string]*Sum `json:"by_model"`
}

// Add counts one request, made for a step. It is a call of the model that was tried last.
func (t *Total) Add(step string, attempts []Attempt) {
	for i, attempt := range attempts {
		isLast := i == len(attempts)-1
		if !isLast && attempt.Tokens == (Tokens{}) {
			continue
		}
		for _, sum := range []*Sum{&t.Sum, entry(&t.ByStep, step), entry(&t.ByModel, attempt.Model)} {
			if sum.add(attempt); isLast {
				sum.Calls++
			}
		}
	}
}

func entry(sums *map[string]*Sum, key string) *Sum {
	if *sums == nil {
		*sums = map[string]*Sum{}
	}
	if (*sums)[key] == nil {
		(*sums)[key] = new(Sum)
	}
	return (*sums)[key]
}
