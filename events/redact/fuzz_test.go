package redact_test

import (
	"bytes"
	"strings"
	"testing"

	"graph/shapes/jsonvalue"
)

// A secret is gone from wherever it reappears, whatever stands around it, and also from JSON in a string and from a file.
func FuzzPlantedSecret(f *testing.F) {
	f.Add("login failed for ", "\"é\\\n", ".", uint8(0))
	f.Add(`{"a":"`, " x", `"}`, uint8(1))
	f.Add("https://a:b@c/?token=", "%20&", "\nCookie: a=b", uint8(2))
	f.Fuzz(func(t *testing.T, before, tail, after string, depth uint8) {
		const mark = "PLANTED"
		secret := "s3" + mark + strings.ToValidUTF8(tail, "")
		if strings.Contains(before+" "+tail+" "+after, mark[:4]) {
			return
		}
		text := strings.ToValidUTF8(before, "") + secret + strings.ToValidUTF8(after, "")
		for range depth % 3 {
			text = string(jsonvalue.MustMarshal([]string{text}))
		}
		in := jsonvalue.MustMarshal([]any{text, map[string]string{text: "", "password": secret}})
		got, paths := newScope().JSON(in, nil)
		if bytes.Contains(got, []byte(mark)) || strings.Contains(strings.Join(paths, " "), mark) || !got.IsValid(jsonvalue.Lenient) {
			t.Fatalf("%s gave %s at %q", in, got, paths)
		}
		var file struct {
			Blob     []byte `json:"blob"`
			Password string `json:"password"`
		}
		file.Blob, file.Password = []byte(text), secret
		got, _ = newScope().JSON(jsonvalue.MustMarshal(file), nil)
		if jsonvalue.Unmarshal(got, &file) == nil && bytes.Contains(file.Blob, []byte(mark)) {
			t.Fatalf("the file %q gave %q", text, file.Blob)
		}
	})
}
