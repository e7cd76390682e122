// Package search ranks tools by how well they match some words, with BM25 over
// their names, descriptions and input names.
package search

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/shapes/jsonvalue"
)

const (
	// BM25's k1 and b.
	saturation    = 1.2
	lengthPenalty = 0.75

	// What a word is worth in each place.
	nameWeight        = 5
	descriptionWeight = 1
	inputWeight       = 0.7

	// What an inexact match is worth, and how many letters a word needs to have one.
	prefixWorth, minPrefix = 0.6, 2
	slipWorth, minSlip     = 0.5, 4

	// maxQueryWords bounds the work for a query that is a whole text.
	maxQueryWords = 64
)

// An Index is immutable, and so safe for concurrent use.
type Index struct {
	names []string
	terms []term
	ids   map[string]int // by stem
}

type term struct {
	stem     string
	letters  []rune
	postings []posting // in the order of the tools
}

type posting struct {
	tool      int
	frequency float64 // weighted by place, and by the length of what it stands in
}

// New indexes tools.
func New(tools []*catalog.Definition) *Index {
	x := &Index{names: make([]string, len(tools)), ids: map[string]int{}}
	weights := [...]float64{nameWeight, descriptionWeight, inputWeight}
	fields := make([][len(weights)][]int, len(tools))
	var totals [len(weights)]float64
	known := map[string][]int{} // the terms of each word as it is written
	for i, tool := range tools {
		x.names[i] = tool.Name
		for f, text := range [...]string{tool.Name, tool.Description, inputNames(tool)} {
			for word := range words(text) {
				ids, seen := known[word]
				if !seen {
					ids = x.addTerms(word)
					known[word] = ids
				}
				fields[i][f] = append(fields[i][f], ids...)
			}
			totals[f] += float64(len(fields[i][f]))
		}
	}
	for i := range tools {
		for f, ids := range fields[i] {
			relativeLength := float64(len(ids)) * float64(len(tools)) / totals[f]
			for _, id := range ids {
				x.terms[id].count(i, weights[f]/(1-lengthPenalty+lengthPenalty*relativeLength))
			}
		}
	}
	return x
}

// inputNames reads only a schema's own properties: to resolve its references would take most of the time of indexing.
func inputNames(tool *catalog.Definition) string {
	var schema struct {
		Properties map[string]jsontext.Value `json:"properties"`
	}
	_ = jsonvalue.Unmarshal(tool.InputSchema, &schema) // a tool with an odd schema is still found by its other words
	return strings.Join(slices.Sorted(maps.Keys(schema.Properties)), " ")
}

// addTerms keeps GitHub whole as well as in its parts.
func (x *Index) addTerms(word string) (ids []int) {
	for _, part := range append(humps(word), word) {
		key := stem(part)
		id, known := x.ids[key]
		if !known {
			id = len(x.terms)
			x.ids[key], x.terms = id, append(x.terms, term{stem: key, letters: []rune(key)})
		}
		ids = append(ids, id)
	}
	return ids
}

func (t *term) count(tool int, frequency float64) {
	if len(t.postings) == 0 || t.postings[len(t.postings)-1].tool != tool {
		t.postings = append(t.postings, posting{tool: tool})
	}
	t.postings[len(t.postings)-1].frequency += frequency
}

// Rank returns the positions, among the tools given to [New], of those that match any word of query.
// A tool whose very name is the query comes first, then the best match. Equals go by name.
func (x *Index) Rank(query string) []int {
	scores, matched := make([]float64, len(x.names)), make([]float64, len(x.names))
	strengths := make([]float64, len(x.names))
	for _, word := range x.queryStems(query) {
		clear(strengths)
		found := float64(x.match(word, strengths))
		rarity := math.Log(1 + (float64(len(x.names))-found+0.5)/(found+0.5))
		for i, strength := range strengths {
			if strength > 0 {
				scores[i] += rarity * strength
				matched[i]++
			}
		}
	}
	var ranked []int
	query = strings.TrimSpace(query)
	for i, name := range x.names {
		scores[i] *= matched[i] // more of the words beat more of one word
		if _, bare, _ := strings.Cut(name, catalog.Separator); query != "" && (strings.EqualFold(query, name) || strings.EqualFold(query, bare)) {
			scores[i] = math.Inf(1)
		}
		if scores[i] > 0 {
			ranked = append(ranked, i)
		}
	}
	slices.SortFunc(ranked, func(a, b int) int {
		if order := cmp.Compare(scores[b], scores[a]); order != 0 {
			return order
		}
		return cmp.Compare(x.names[a], x.names[b])
	})
	return ranked
}

// queryStems leaves out words such as "the", unless there are no others.
func (x *Index) queryStems(query string) []string {
	var telling, fillers []string
	for word := range words(query) {
		parts := humps(word)
		if _, known := x.ids[stem(word)]; known || parts == nil {
			parts = []string{word}
		}
		for _, part := range parts {
			list := &telling
			if isFiller(part) {
				list = &fillers
			}
			if key := stem(part); len(*list) < maxQueryWords && !slices.Contains(*list, key) {
				*list = append(*list, key)
			}
		}
	}
	if telling == nil {
		return fillers
	}
	return telling
}

// match sets, for each tool, the strength of its best match with word, and counts the tools that have one.
// Only a word that no tool has is taken for a slip: "fine" must not find every "file".
func (x *Index) match(word string, strengths []float64) (found int) {
	_, known := x.ids[word]
	letters := []rune(word)
	for _, t := range x.terms {
		var worth float64
		switch {
		case t.stem == word:
			worth = 1
		case len(letters) >= minPrefix && strings.HasPrefix(t.stem, word):
			worth = prefixWorth
		case !known && len(letters) >= minSlip && oneSlip(letters, t.letters):
			worth = slipWorth
		default:
			continue
		}
		for _, p := range t.postings {
			if strengths[p.tool] == 0 {
				found++
			}
			strengths[p.tool] = max(strengths[p.tool], worth*p.frequency/(p.frequency+saturation))
		}
	}
	return found
}
