package events_test

import (
	"testing"

	"graph/events"
)

func TestResultOfAReply(t *testing.T) {
	const image, files = `{"type":"image","mimeType":"image/png","data":"AAE="}`, `"files":[{"ref":"1","mime":"image/png","bytes":2}]`
	for reply, want := range map[string]string{
		`{}`: `{}`,
		`{"content":[],"structuredContent":{"n":0.10}}`:                                   `{"n":0.10}`,
		`{"content":[{"type":"text","text":"1"}],"structuredContent":[2]}`:                `[2]`,
		`{"content":[{"type":"text","text":" [ 1e400 ]\n"}],"structuredContent":null}`:    `[1e400]`,
		`{"content":[{"type":"text","text":"a"},{"type":"text","text":"<b>"}]}`:           `{"text":"a\n<b>"}`,
		`{"content":[{"type":"text","text":""}]}`:                                         `{"text":""}`,
		`{"content":[` + image + `]}`:                                                     `{` + files + `}`,
		`{"content":[` + image + `],"structuredContent":{ }}`:                             `{` + files + `}`,
		`{"content":[` + image + `],"structuredContent":{"a":1}}`:                         `{"a":1,` + files + `}`,
		`{"content":[` + image + `,{"type":"text","text":"[1]"}]}`:                        `{"result":[1],` + files + `}`,
		`{"content":[` + image + `],"structuredContent":{"files":null}}`:                  `{"result":{"files":null},` + files + `}`,
		`{"content":[{"type":"resource_link","uri":"x:y"}],"_meta":{"k":"a"},"more":"b"}`: `{"files":[{"ref":"1","mime":"application/json","bytes":36,"uri":"x:y"}]}`,
	} {
		record := events.Record{Event: events.Event{Ending: &events.Ending{Form: events.FormMCP}}, Payload: []byte(reply)}
		if got := record.Result(); string(got) != want {
			t.Errorf("%s gives %s, want %s", reply, got, want)
		}
	}
}
