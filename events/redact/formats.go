package redact

import (
	"bytes"
	"math/bits"
	"strings"
	"sync"
)

// A format is a kind of secret that shows by its first bytes.
type format struct {
	prefix string
	// anchor is the offset of the prefix's rarest byte, which the scan waits for.
	anchor int
	find   finder
}

// A finder is given a prefix at text[start:body], and returns the range of the secret or zeros.
// It reads far only when it succeeds or when no other start can cover the same bytes.
type finder func(text []byte, start, body int) (from, to int)

func formats() []format {
	list := []format{
		{"AKIA", 1, capitals(16)},
		{"ASIA", 2, capitals(16)},
		{"AIza", 1, run(urlSafe, 35)},
		{"SU", 1, capitals(56)}, // NATS seeds of a user, an account and an operator
		{"SA", 1, capitals(56)},
		{"SO", 1, capitals(56)},
		{"eyJ", 2, webToken},
		{"Bearer ", 0, bearer},
		{"-----BEGIN ", 5, privateKey},
		{"://", 0, urlSecret},
		{"ya29.", 3, run(urlSafe|dot, 30)},
	}
	add := func(find finder, prefixes ...string) {
		for _, prefix := range prefixes {
			list = append(list, format{prefix, strings.LastIndexAny(prefix, "_-"), find})
		}
	}
	add(run(alnum, 30), "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "npm_", "whsec_")
	add(run(alnum, 32), "graph_pat_")
	add(run(alnum, 16), "sk_live_", "sk_test_", "rk_live_", "rk_test_")
	add(run(identifier, 30), "github_pat_")
	add(run(urlSafe, 20), "glpat-", "glrt-", "gldt-", "glptt-", "GOCSPX-", "sk-ant-", "sk-proj-", "pypi-AgE")
	add(run(urlSafe, 15), "xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxe-", "xoxc-", "xapp-1-")
	add(random(urlSafe, 20), "sk-")
	add(random(alnum, 34), "hf_")
	return list
}

// A formatIndex narrows the formats by two bytes. Bit n stands for list[n].
type formatIndex struct {
	list           []format
	anchor, before [256]uint64
	triggers       [256]bool // anchors, and the signs that follow or start a name
}

var indexedFormats = sync.OnceValue(func() *formatIndex {
	index := &formatIndex{list: formats()}
	for n, f := range index.list {
		index.anchor[f.prefix[f.anchor]] |= 1 << n
		index.triggers[f.prefix[f.anchor]] = true
		if f.anchor > 0 {
			index.before[f.prefix[f.anchor-1]] |= 1 << n
			continue
		}
		for b := range index.before {
			index.before[b] |= 1 << n
		}
	}
	index.triggers[':'], index.triggers['='], index.triggers['-'] = true, true, true
	return index
})

// token hides the secret of a known format that has its anchor at i, and returns its end or 0.
func (sc *scanner) token(text []byte, i int) int {
	for set := sc.formats.anchor[text[i]] & sc.formats.before[at(text, i-1)]; set != 0; set &= set - 1 {
		f := &sc.formats.list[bits.TrailingZeros64(set)]
		if start := i - f.anchor; hasAt(text, start, f.prefix) {
			if from, to := f.find(text, start, start+len(f.prefix)); to > 0 {
				sc.hideValue(text, from, to)
				return to
			}
		}
	}
	return 0
}

// startsWord also accepts what follows an escape such as \n, %3D or a terminal's colour code.
func startsWord(text []byte, i int) bool {
	return !alnum.has(at(text, i-1)) || at(text, i-2) == '\\' || at(text, i-3) == '%' ||
		text[i-1] == 'm' && at(text, digits.back(text, i-1)-1) == '['
}

func run(c class, least int) finder {
	return func(text []byte, start, body int) (int, int) {
		if end := c.skip(text, body); end-body >= least {
			return start, end
		}
		return 0, 0
	}
}

// capitals finds a word that goes on for exactly length capitals and digits.
func capitals(length int) finder {
	return func(text []byte, start, body int) (int, int) {
		end := body + length
		if end <= len(text) && startsWord(text, start) && (upper | digits).all(text[body:end]) && !alnum.has(at(text, end)) {
			return start, end
		}
		return 0, 0
	}
}

// random is run for prefixes that ordinary names have too, such as sk-learn-0-to-100-in-a-week.
func random(c class, least int) finder {
	return func(text []byte, start, body int) (int, int) {
		if !startsWord(text, start) {
			return 0, 0
		}
		window := text[:min(len(text), body+64)]
		head := window[body:c.skip(window, body)]
		if len(head) >= least && (alnum.all(head) || upper.any(head) && lower.any(head) && digits.any(head) || alnum.back(head, len(head)) <= len(head)-32) {
			return start, c.skip(text, body)
		}
		return 0, 0
	}
}

// webToken finds a JWT, signed or encrypted. A lone base64 object, such as a page cursor, is none.
func webToken(text []byte, start, body int) (int, int) {
	if !startsWord(text, start) || at(text, start-1) == '-' || at(text, start-1) == '_' {
		return 0, 0
	}
	end, dots := urlSafe.skip(text, body), 0
	if end-body < 8 {
		return 0, 0
	}
	for dots < 4 && at(text, end) == '.' && (dots < 2 || urlSafe.has(at(text, end+1))) {
		end, dots = urlSafe.skip(text, end+1), dots+1
	}
	if dots < 2 {
		return 0, 0
	}
	return start, end
}

// bearer leaves prose such as "Bearer authentication".
func bearer(text []byte, _, body int) (int, int) {
	end := body
	for (urlSafe | dot | base64Signs).has(at(text, end)) || at(text, end) == '~' {
		end++
	}
	end = max(body, dot.back(text, end))
	if word := text[body:end]; len(word) >= minSecret && digits.any(word) || len(word) >= 20 {
		return body, end
	}
	return 0, 0
}

// privateKey finds a PEM block, or as much of one as there is.
func privateKey(text []byte, start, body int) (int, int) {
	label := (upper | digits | blanks).skip(text, body)
	if !bytes.Contains(text[body:label], []byte("PRIVATE KEY")) || !hasAt(text, label, "-----") {
		return 0, 0
	}
	first := label + len("-----")
	end := first
	for i := first; i < len(text); {
		switch next := (alnum | base64Signs).skip(text, i); {
		case hasAt(text, i, "-----END "):
			return start, dash.skip(text, (upper|digits|blanks).skip(text, i+len("-----END ")))
		case spaces.has(text[i]):
			i++
		case text[i] == '\\':
			i += 2
		case hasAt(text, i, "Proc-Type:"), hasAt(text, i, "DEK-Info:"), hasAt(text, i, "Version:"), hasAt(text, i, "Comment:"):
			i = inLine.skip(text, i)
			end = i
		case next > i && (next-i >= 16 || at(text, next) != ' ' || hasAt(text, next, " -----END ")):
			i, end = next, next
		default:
			i = len(text)
		}
	}
	if end == first {
		return 0, 0 // only the mention of a key
	}
	return start, end
}

// urlSecret finds the password in a URL, or the path of a webhook, which serves as one.
func urlSecret(text []byte, _, body int) (int, int) {
	for _, hook := range [...]string{"hooks.slack.com/services/", "discord.com/api/webhooks/"} {
		if hasAt(text, body, hook) {
			from := body + len(hook)
			return from, (urlSafe | base64Signs).skip(text, from)
		}
	}
	colon, sign := 0, 0
	for i := body; i < len(text) && inWord.has(text[i]); i++ {
		b := text[i]
		if after := referenceEnd(text, i); after > 0 && !bytes.Contains(text[i:after], []byte("://")) {
			i = after - 1
			continue
		}
		// People leave these signs unescaped in passwords, so after a colon they end only a port.
		if (b == '/' || b == '?' || b == '#' || b == ',') && (colon == 0 || sign > 0 || text[body] == '[' || isPort(text[colon+1:i])) || hasAt(text, i, "://") {
			break
		}
		if b == ':' && colon == 0 && sign == 0 {
			colon = i
		} else if b == '@' && colon > 0 {
			sign = i
		}
	}
	if sign == 0 {
		return 0, 0
	}
	return colon + 1, sign
}

func isPort(text []byte) bool {
	return len(text) <= len("65535") && digits.all(text) || isOneOf(text, "port") || text[0] == '$' || text[0] == '{' || text[0] == '<'
}
