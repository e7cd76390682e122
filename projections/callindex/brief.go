package callindex

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"slices"

	"graph/events"
	"graph/projections/ledger"
)

// A brief is what filters and statistics read of a call.
type brief struct {
	seq        uint64
	at         int64 // Unix microseconds
	durationUS int64
	tool       string
	status     events.Status
	terms      []byte // the call's facets, as terms side by side
}

// A term stands for one value of one facet, such as actor=ci. Callers choose
// the values, so the hash is one in which they can't choose a collision.
type term [8]byte

// The facets on which a call can be matched exactly.
const (
	facetActor    = 'a'
	facetProject  = 'p'
	facetLabel    = 'l'
	facetBatch    = 'b'
	facetParent   = 'r'
	facetResumes  = 's'
	facetInternal = 'i'
	facetNoTool   = 'n' // the name was of no tool
)

func appendTerm(terms []byte, facet byte, value string) []byte {
	if value == "" {
		return terms
	}
	var buffer [128]byte
	sum := sha256.Sum256(append(append(buffer[:0], facet), value...))
	return append(terms, sum[:len(term{})]...)
}

// facets are the values of a call that a filter can ask for, or that it does ask for.
type facets struct {
	actor, project string
	labels         map[string]string
	batch, parent  events.ID
	resumes        events.ID
}

func (f facets) terms() []byte {
	terms := make([]byte, 0, (4+len(f.labels))*len(term{}))
	terms = appendTerm(appendTerm(terms, facetActor, f.actor), facetProject, f.project)
	if !f.batch.IsZero() {
		terms = appendTerm(terms, facetBatch, string(f.batch[:]))
	}
	if !f.parent.IsZero() {
		terms = appendTerm(terms, facetParent, string(f.parent[:]))
	}
	if !f.resumes.IsZero() {
		terms = appendTerm(terms, facetResumes, string(f.resumes[:]))
	}
	if len(f.labels) > 0 {
		for _, name := range slices.Sorted(maps.Keys(f.labels)) {
			terms = appendTerm(terms, facetLabel, name+"="+f.labels[name])
		}
	}
	return terms
}

func briefOf(entry *ledger.Entry) brief {
	r := entry.Request
	b := brief{
		seq:    entry.Seq,
		at:     entry.At.UnixMicro(),
		tool:   r.Tool,
		status: events.StatusRunning,
		terms:  facets{actor: r.Actor, project: r.Project, labels: r.Labels, batch: r.Batch, parent: r.Parent, resumes: r.Resumes}.terms(),
	}
	if r.Queue != "" {
		b.status = events.StatusQueued
	}
	if r.Definition == "" {
		b.terms = append(b.terms, noToolTerm()...)
	}
	if r.Internal {
		b.terms = append(b.terms, internalTerm()...)
	}
	return b
}

func internalTerm() []byte {
	return appendTerm(nil, facetInternal, "true")
}

// claim notes that a worker has the tool, which the submitter may not have known.
func (b *brief) claim() {
	b.status = events.StatusRunning
	if before, after, found := bytes.Cut(b.terms, noToolTerm()); found {
		b.terms = slices.Concat(before, after)
	}
}

func noToolTerm() []byte {
	return appendTerm(nil, facetNoTool, "true")
}

// hasAll reports whether the call has each of the wanted terms.
func (b *brief) hasAll(wanted []byte) bool {
	const size = len(term{})
next:
	for ; len(wanted) > 0; wanted = wanted[size:] {
		for have := b.terms; len(have) > 0; have = have[size:] {
			if term(have) == term(wanted) {
				continue next
			}
		}
		return false
	}
	return true
}

// encodeBriefs writes each tool name and status once, where it is first used,
// and sequence numbers and times as steps from the call before.
func encodeBriefs(briefs []brief) []byte {
	blob := make([]byte, 0, 48*len(briefs))
	words := map[string]uint64{}
	appendWord := func(word string) {
		index, known := words[word]
		if !known {
			index = uint64(len(words))
			words[word] = index
		}
		if blob = binary.AppendUvarint(blob, index); !known {
			blob = appendBytes(blob, []byte(word))
		}
	}
	var previous brief
	for _, b := range briefs {
		blob = binary.AppendUvarint(blob, b.seq-previous.seq)
		blob = binary.AppendVarint(blob, b.at-previous.at)
		blob = binary.AppendVarint(blob, b.durationUS)
		appendWord(b.tool)
		appendWord(string(b.status))
		blob = appendBytes(blob, b.terms)
		previous = b
	}
	return blob
}

// A briefDecoder reuses its memory from block to block.
type briefDecoder struct {
	// only, if set, leaves empty a block in which it can match nothing.
	only   *matcher
	blob   []byte
	briefs []brief
	words  []string
}

func (d *briefDecoder) decode() []brief {
	d.briefs, d.words = d.briefs[:0], d.words[:0]
	if d.only != nil && !d.only.mayMatch(d.blob) {
		return nil
	}
	var b brief
	for in := cursor(d.blob); len(in) > 0; {
		b.seq += in.uvarint()
		b.at += in.varint()
		b.durationUS = in.varint()
		b.tool = d.word(&in)
		b.status = events.Status(d.word(&in))
		b.terms = in.bytes()
		d.briefs = append(d.briefs, b)
	}
	return d.briefs
}

func (d *briefDecoder) word(in *cursor) string {
	index := in.uvarint()
	if index == uint64(len(d.words)) {
		d.words = append(d.words, string(in.bytes()))
	}
	return d.words[index]
}
