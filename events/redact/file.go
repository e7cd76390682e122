package redact

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// longFile is the length from which base64 is taken for a file under any name, and no longer for text as well.
	longFile = 1024
	// longestBareToken bounds the token formats that are valid base64 too. A longer line only looks like one by chance.
	longestBareToken = 58
	// minStretch is the length from which printable bytes in a binary file are text, and no accident.
	minStretch = 16
)

// isFileLabel reports whether a string under label may be a file in base64.
func isFileLabel(label []byte) bool {
	return isOneOf(label[lastWord(label):], "data", "blob", "content", "contents", "body", "image") || hasAt(label, len(label)-2, "64")
}

// encoded scans a string that may be a file in base64, bare or as a data: URL.
func (sc *scanner) encoded(text []byte) {
	start := 0
	if n := bytes.IndexByte(text, ','); hasAt(text, 0, "data:") && hasAt(text, n-len(";base64"), ";base64") {
		start = n + 1
	}
	code := text[start:]
	content, standard := decodeBase64(code)
	if len(content) < minSecret {
		sc.content(text)
		return
	}
	media := isMedia(content)
	if standard && (media || len(code) >= longFile && inLine.skip(code, 0) > longestBareToken) {
		sc.content(text[:start])
		if !media || sc.startsKnown(code) { // a stretch of a picture may have been taken for a token elsewhere
			sc.knownValues(text)
		}
	} else {
		sc.content(text)
	}
	if media {
		return
	}
	if clean := sc.file(content); clean != nil {
		sc.edits = append(sc.edits, edit{start, len(text), base64.StdEncoding.EncodeToString(clean)})
	}
}

// decodeBase64 returns nil for what is in neither the standard alphabet nor that for URLs.
func decodeBase64(code []byte) (content []byte, standard bool) {
	const common = alnum | base64Signs | newlines
	encoding := base64.RawStdEncoding
	if standard = common.all(code); !standard {
		if encoding = base64.RawURLEncoding; !(common | urlSafe).all(code) {
			return nil, false
		}
	}
	content, err := encoding.AppendDecode(nil, bytes.TrimRight(code, "=\r\n"))
	if err != nil {
		return nil, false
	}
	return content, standard
}

// isMedia goes by the bytes, never by what a tool says they are.
func isMedia(content []byte) bool {
	kind, _, _ := strings.Cut(http.DetectContentType(content), "/")
	return (kind == "image" || kind == "audio" || kind == "video") && !utf8.Valid(content)
}

// file returns content without its secrets, or nil if it has none.
func (sc *scanner) file(content []byte) []byte {
	if isBinaryKey(content) {
		return []byte(Placeholder)
	}
	content, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), content) // it replaces what it can't decode
	first := len(sc.edits)
	if bytes.ContainsFunc(content, func(r rune) bool { return r < '\a' }) && !utf8.Valid(content) {
		sc.binary(content)
	} else {
		sc.content(content)
	}
	edits := merge(sc.edits[first:])
	if sc.edits = sc.edits[:first]; len(edits) == 0 {
		return nil
	}
	return apply(content, edits)
}

// binary scans the stretches of text in a file such as a database or a tar archive.
func (sc *scanner) binary(content []byte) {
	sc.knownValues(content)
	start := 0
	for end := range len(content) + 1 {
		if end < len(content) && (' ' <= content[end] && content[end] <= '~' || '\t' <= content[end] && content[end] <= '\r') {
			continue
		}
		if end-start >= minStretch {
			first := len(sc.edits)
			sc.text(content[start:end])
			move(sc.edits[first:], start)
		}
		start = end + 1
	}
}

// isBinaryKey reports whether content is a private key in DER.
func isBinaryKey(content []byte) bool {
	const sequence = 0x30
	if content[0] != sequence {
		return false
	}
	_, pkcs8 := x509.ParsePKCS8PrivateKey(content)
	_, pkcs1 := x509.ParsePKCS1PrivateKey(content)
	_, sec1 := x509.ParseECPrivateKey(content)
	return pkcs8 == nil || pkcs1 == nil || sec1 == nil
}
