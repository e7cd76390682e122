package workbench

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

// unfold follows every link to more, and returns each leaf as path=text.
func unfold(t *testing.T, document jsontext.Value, path string, n node) (leaves []string) {
	for n.More != "" {
		more, _ := url.Parse(n.More)
		at, _ := strconv.Atoi(more.Query().Get("at"))
		from, _ := strconv.Atoi(more.Query().Get("from"))
		builder := &treeBuilder{document: document, url: "value", room: nodesPerPiece}
		piece, err := builder.piece(place{offset: at, depth: 1}, from)
		if err != nil || len(piece.Text) > nextTextBytes || -builder.room > openDepth*membersPerPiece {
			t.Fatalf("%s: %d bytes of text and %d nodes, %v", n.More, len(piece.Text), nodesPerPiece-builder.room, err)
		}
		n.Members, n.Text, n.More = append(n.Members, piece.Members...), n.Text+piece.Text, piece.More
	}
	if !n.IsContainer() {
		return []string{path + "=" + n.Text}
	}
	for _, member := range n.Members {
		leaves = append(leaves, unfold(t, document, path+"."+member.Key, member)...)
	}
	return leaves
}

func TestThePiecesOfAValueAddUpToIt(t *testing.T) {
	text, digits := strings.Repeat("é€😀", 20_000), strings.Repeat("9", 5000)
	want := []string{".a=0.10", ".a=" + digits, ".text=" + text, ".={}", ".deep" + strings.Repeat(".0", 40) + "=\"\n"}
	var rows []string
	for i := range 1234 {
		rows, want = append(rows, fmt.Sprintf(`{"n":%d,"in":[[]]}`, i)), append(want, fmt.Sprintf(".rows.%d.n=%[1]d", i), fmt.Sprintf(".rows.%d.in.0=[]", i))
	}
	document := jsontext.Value(fmt.Sprintf(`{"a":0.10,"a":%s,"text":"%s","":{},"deep":%s"\"\n"%s,"rows":[%s]}`,
		digits, text, strings.Repeat("[", 40), strings.Repeat("]", 40), strings.Join(rows, ",")))

	first := (&treeBuilder{document: document, url: "value", room: nodesPerPiece}).node(place{}, document)
	for name, root := range map[string]node{"in pieces": first, "whole": wholeTree(document)} {
		if got := unfold(t, document, "", root); !slices.Equal(got, want) {
			t.Errorf("%s: got %d leaves, want %d: %.300q", name, len(got), len(want), got[:min(len(got), 8)])
		}
	}
}
