package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

// The budgets of a prompt, in bytes. docs/models.md states them.
const (
	// SystemBudget is for a system prompt that a user wrote.
	SystemBudget = 32 << 10
	// MessageBudget is for one message, with all the data that was put into it.
	MessageBudget = 256 << 10
	// ConversationBudget is for all the messages of a request.
	ConversationBudget = 384 << 10
)

const (
	// markerRoom holds the longest word of what was left out.
	markerRoom = 64
	// minShare is the least that is worth giving to one value.
	minShare = 2 * markerRoom
	// Below maxFitDepth nothing is shown, which keeps the work linear.
	maxFitDepth = 16
	// A cut moves this far to fall between words, so that no half of a secret escapes redaction.
	maxWord = 256
)

// FitText cuts the middle out of text that is longer than room, and says so there.
func FitText(text string, room int) string {
	if len(text) <= room {
		return text
	}
	room = max(room-markerRoom, 0)
	head, tail := text[:boundary(text, room-room/4, -1)], text[boundary(text, len(text)-room/4, 1):]
	return fmt.Sprintf("%s [… %d bytes left out …] %s", head, len(text)-len(head)-len(tail), tail)
}

// boundary is the nearest place to cut text, looking from at in one direction.
func boundary(text string, at, direction int) int {
	for i, steps := at, 0; steps < maxWord; i, steps = i+direction, steps+1 {
		if i <= 0 || i >= len(text) || strings.IndexByte(" \t\n,", text[i]) >= 0 {
			return i
		}
	}
	for at > 0 && at < len(text) && !utf8.RuneStart(text[at]) {
		at += direction
	}
	return at
}

// FitJSON shortens a compact value that is longer than room. What is left is still JSON with the same
// keys, so its secrets are still found, and it says at each place how much was left out there.
func FitJSON(value jsontext.Value, room int) jsontext.Value {
	return fit(value, room, 0)
}

func fit(value jsontext.Value, room, depth int) jsontext.Value {
	switch kind := value.Kind(); {
	case len(value) <= room:
		return value
	case room < minShare || depth == maxFitDepth || kind == '0':
		return leftOut(len(value), "bytes")
	case kind == '[':
		return fitArray(value, room, depth)
	case kind == '{':
		return fitObject(membersOf(value), room, depth)
	}
	var text string
	_ = jsonvalue.Unmarshal(value, &text)     // only a string is left
	for keep := room; ; keep = keep * 3 / 4 { // escapes take room too
		if short := jsonvalue.MustMarshal(FitText(text, keep)); len(short) <= room {
			return short
		}
	}
}

func leftOut(count int, what string) jsontext.Value {
	return fmt.Appendf(nil, `"[… %d %s left out …]"`, count, what)
}

// fitArray keeps the first items whole: a few real ones say more than many stumps.
func fitArray(array jsontext.Value, room, depth int) jsontext.Value {
	decoder := jsonvalue.NewDecoder(array)
	_, _ = decoder.ReadToken() // the value is valid
	out, dropped := jsontext.Value("["), 0
	for decoder.PeekKind() != ']' {
		item, err := decoder.ReadValue()
		if err != nil {
			break
		}
		if len(out) == 1 {
			item = fit(item, room-markerRoom, depth+1)
		} else if dropped > 0 || len(out)+len(item) > room-markerRoom {
			dropped++
			continue
		}
		out = append(append(out, item...), ',')
	}
	if dropped == 0 {
		return append(out[:len(out)-1], ']')
	}
	return append(append(out, leftOut(dropped, "more items")...), ']')
}

// fitObject keeps the small members whole, and shares out the rest of the room among the large ones.
func fitObject(all members, room, depth int) jsontext.Value {
	room -= markerRoom
	kept, reserved := all, 0
	for i, each := range all {
		key, least := len(jsonvalue.MustMarshal(each.name))+len(":,"), min(len(each.value), minShare)
		if reserved+key+least > room {
			kept = all[:i:i]
			break
		}
		room, reserved = room-key, reserved+least
	}
	bySize := make([]*member, len(kept))
	for i := range kept {
		bySize[i] = &kept[i]
	}
	slices.SortStableFunc(bySize, func(a, b *member) int { return cmp.Compare(len(a.value), len(b.value)) })
	for i, each := range bySize {
		each.value = fit(each.value, room/(len(bySize)-i), depth+1)
		room -= len(each.value)
	}
	if len(kept) < len(all) {
		kept = append(kept, member{"…", leftOut(len(all)-len(kept), "more keys")})
	}
	return kept.json()
}
