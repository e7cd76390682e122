package redact_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func encode(content string) string { return base64.StdEncoding.EncodeToString([]byte(content)) }

func TestFilesInBase64(t *testing.T) {
	const env, cleanEnv = "HOST=db\nDB_PASSWORD=hunter2-hunter2\n", "HOST=db\nDB_PASSWORD=█\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(env)
	key, _ := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	for content, want := range map[string]string{
		env:                               cleanEnv,
		wide:                              cleanEnv,
		"PASSWORD=caf\xe9-au-lait\n":      "PASSWORD=█\n",
		"\x00\xff" + env + "\x00":         "\x00\xff" + cleanEnv + "\x00",
		"BM_TOKEN=hunter2-hunter2":        "BM_TOKEN=█", // a bitmap starts so too
		`{"client_secret":"a\nb","n":1}`:  `{"client_secret":"█","n":1}`,
		string(key):                       "█",
		"\x89PNG\r\n\x1a\n\x00\x00" + env: "\x89PNG\r\n\x1a\n\x00\x00" + env,
		"nothing to hide in here":         "nothing to hide in here",
	} {
		for _, form := range []string{`{"blob":"%"}`, `{"fileContent":"%"}`, `["data:text/plain;base64,%"]`, `"{\"data\":\"%\"}"`} {
			got, _ := newScope().JSON([]byte(strings.Replace(form, "%", encode(content), 1)), nil)
			if want := strings.Replace(form, "%", encode(expand(want)), 1); string(got) != want {
				t.Errorf("%q gave %s, want %s", content, got, want)
			}
		}
	}
}

func TestWhatSurroundsAFile(t *testing.T) {
	const secret = "TOKEN=hunter2-hunter2??>>"
	code, clean := encode(secret), encode(expand("TOKEN=█"))
	for in, want := range map[string]string{
		`{"note":"it is hunter2-hunter2??>>","blob":"` + code + `"}`:                `{"note":"it is █","blob":"` + clean + `"}`,
		`{"content":"` + code[:16] + `\n` + code[16:] + `\n"}`:                      `{"content":"` + clean + `"}`,
		`{"data":"` + base64.RawURLEncoding.EncodeToString([]byte(secret)) + `"}`:   `{"data":"` + clean + `"}`,
		`{"data":"AKIA` + `IOSFODNN7EXAMPLE"}`:                                      `{"data":"█"}`,
		`{"data":"github_pat_` + strings.Repeat("a1", 41) + `"}`:                    `{"data":"█"}`,
		`{"data":"` + encode(code+code) + `","secret":"` + encode(code+code) + `"}`: `{"data":"█","secret":"█"}`,
	} {
		if got, _ := newScope().JSON([]byte(in), nil); string(got) != expand(want) {
			t.Errorf("%s gave %s, want %s", in, got, expand(want))
		}
	}
}

func TestCompressedBytesHoldNoSecretByChance(t *testing.T) {
	noise := make([]byte, 3<<18)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	copy(noise[1000:], "\x01jwt=x1\x02")
	in := `{"blob":"` + encode(string(noise)) + "AIza" + strings.Repeat("a1", 18) + `"}`
	if _, paths := newScope().JSON([]byte(in), nil); paths != nil {
		t.Errorf("%q changed", paths)
	}
}

func TestALongFileIsOneUnderAnyName(t *testing.T) {
	picture := `{"b64_json":"` + encode("\x89PNG\r\n\x1a\n"+strings.Repeat("\xff", 1000)) + "AIza" + strings.Repeat("a1", 18) + `"}`
	if _, paths := newScope().JSON([]byte(picture), nil); paths != nil {
		t.Errorf("%q changed", paths)
	}
	padding := strings.Repeat("# a comment\n", 100)
	got, _ := newScope().JSON([]byte(`["`+encode(padding+"TOKEN=hunter2-hunter2")+`"]`), nil)
	if want := `["` + encode(expand(padding+"TOKEN=█")) + `"]`; string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestTextThatReadsAsBase64IsStillSearched(t *testing.T) {
	const key = "AKIA" + "IOSFODNN7EXAMPLE"
	for _, in := range []string{
		`{"content":"` + strings.Repeat("0f", 32) + `\n` + key + `\n"}`,
		`{"data":"/srv/backups/accounts/production/europe/west/keys/` + key + `/key"}`,
		`{"password":"` + "hunter2hunter2" + `","a":"data:image/png;name=hunter2hunter2;base64,` + encode("\x89PNG\r\n\x1a\n\x00\x00") + `"}`,
	} {
		if got, _ := newScope().JSON([]byte(in), nil); strings.Contains(string(got), key) || strings.Contains(string(got), "hunter2") {
			t.Errorf("got %s", got)
		}
	}
}
