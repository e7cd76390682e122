package usage

import (
	"testing"

	"graph/catalog/config"
)

func TestCost(t *testing.T) {
	price := &config.Price{Input: 3, Output: 15, CacheWrite: 3.75, CacheRead: 0.3}
	var total Total
	total.Add("a", []Attempt{
		{Model: "down", Error: "HTTP 503"},
		{Model: "m", Price: price, Tokens: Tokens{Input: 1000}, Error: "broke off"},
		{Model: "m", Price: price, Tokens: Tokens{Input: 1000, Output: 100, CacheWrite: 200, CacheRead: 10000}},
	})
	if total.Calls != 1 || total.Input != 2000 || *total.CostUSD != 0.01125 || len(total.ByModel) != 1 {
		t.Errorf("got %+v, costing %v", total, *total.CostUSD)
	}
	total.Add("b", []Attempt{{Model: "unpriced", Tokens: Tokens{Input: 1}}})
	total.Add("a", []Attempt{{Model: "m", Price: price, Tokens: Tokens{Input: 1000}}})
	if total.CostUSD != nil || total.ByStep["b"].CostUSD != nil || *total.ByStep["a"].CostUSD != 0.01425 {
		t.Errorf("part of a cost passes for the whole: %+v", total)
	}
}
