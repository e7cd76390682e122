package redact_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"graph/events/redact"
	"graph/shapes/jsonvalue"
)

func newScope() *redact.Scope { return redact.New(redact.Options{}).NewScope() }

// expand turns the tables' █ into the placeholder.
func expand(want string) string { return strings.ReplaceAll(want, "█", redact.Placeholder) }

func TestSecretName(t *testing.T) {
	r := redact.New(redact.Options{Redact: []string{"patient-id", "Contraseña"}, Keep: []string{"Board_Token"}})
	for want, names := range map[bool]string{
		true: `apiKey API_KEY X-Api-Key apikey password PGPASSWORD Authorization client_secret access_token GITHUB_TOKEN
			token Set-Cookie private_key AWS_SECRET_ACCESS_KEY MYSQL_PWD DB_PASS password2 password_confirmation auth
			API_KEY_PROD SECRET_KEY_BASE credentials developerToken ADMIN_TOKEN HOMEPAGE_TOKEN patientId PATIENT_ID CONTRASEÑA`,
		false: `max_tokens input_tokens token_count nextPageToken nextpagetoken NextToken progressToken key author PWD OLDPWD
			SSH_AUTH_SOCK PASSWORD_FILE TOKEN_URL API_KEY_PATH secretName token_type public_key bypass pass oauth value
			eos_token GOOGLE_APPLICATION_CREDENTIALS imagePullSecrets boardToken`,
	} {
		for name := range strings.FieldsSeq(names) {
			if r.SecretName(name) != want {
				t.Errorf("SecretName(%q) = %v", name, !want)
			}
		}
	}
}

func TestText(t *testing.T) {
	body := strings.Repeat("aB3", 12)
	pem := "-----BEGIN RSA " + "PRIVATE KEY-----\n" + body + "\n" + body
	cases := map[string]string{
		"DB_PASSWORD=hunter2 ./run":                       "DB_PASSWORD=█ ./run",
		"HOME=/h\nDB_PASSWORD=two words\nA=b":             "HOME=/h\nDB_PASSWORD=█\nA=b",
		"GET /a?access_token=abc&page=2":                  "GET /a?access_token=█&page=2",
		"Server=a;Password=b!c;Port=1":                    "Server=a;Password=█;Port=1",
		"Authorization: Basic dXNlcg==\r\nHost: h":        "Authorization: Basic █\r\nHost: h",
		"Cookie: a=b; c=d\nHost: h":                       "Cookie: █\nHost: h",
		"db:\n  password: swordfish\n  port: 1":           "db:\n  password: █\n  port: 1",
		"- name: DB_PASSWORD\n  value: s3cr3t":            "- name: DB_PASSWORD\n  value: █",
		`log {"password":"a\"b","pin":1,"token":12} x`:    `log {"password":"█","pin":1,"token":0} x`,
		`log {\"password\":\"a b\"} x`:                    `log {\"password\":\"█\"} x`,
		`log {"credentials":{"u":"a","p":["b"]},"c":"d"}`: `log {"credentials":{"u":"█","p":["█"]},"c":"d"}`,
		`cut {"password": "abc`:                           `cut {"password": "█`,
		"login --password hunter2 -v":                     "login --password █ -v",
		`apiKey := "abc"`:                                 `apiKey := "█"`,
		"postgres://u:p@ss@db:5432/x":                     "postgres://u:█@db:5432/x",
		"redis://:a/b#c@db:1":                             "redis://:█@db:1",
		"got longsecret1 for password=longsecret1":        "got █ for password=█",
		"a " + pem + "\n-----END RSA PRIVATE KEY-----\nb": "a █\nb",
		"a " + pem:                  "a █",
		"sent Bearer " + body + ".": "sent Bearer █.",
		"ey" + "JhbGciOiJIUzI1NiJ9.eyJhIjoxfQ." + body + " x": "█ x",
		"AK" + "IA" + strings.Repeat("A2", 8):                 "█",
		"S" + "U" + strings.Repeat("A2", 28):                  "█",
	}
	for prefix := range strings.FieldsSeq("ghp_ github_pat_ glpat- xoxb- AIza sk_live_ sk- sk-ant-api03- npm_ graph_pat_") {
		cases["("+prefix+body+")"] = "(█)"
	}
	for _, text := range []string{
		"invalid token: expired", "unexpected token: }", "token: unexpected end of input", "cat: /etc/passwd: No such file",
		"--- PASS: TestX", "password: string;", `input("Password: ")`, "if token == other {", "token := next()",
		`connect(password=password, api_key=os.environ["K"])`, "Token: cfg.Token,", "secret := make([]byte, 48)", "a.secret = b.master", "newSecret: func(b []byte) {", "use --token to sign in",
		"--password PASSWORD", "TOKEN=$TOKEN", "password=${PW}", "password=****", "Bearer authentication", "max_tokens=100",
		"https://host:8080/a@b", "git@host:a/b", "task-management-for-everyone-2024", "sk-learn-0-to-100-in-a-week",
		"-----BEGIN " + "PRIVATE KEY----- starts a key", "token= next", "Authorization: Bearer <token>",
	} {
		cases[text] = text
	}
	for text, want := range cases {
		s := newScope()
		got := s.Text(text)
		if got != expand(want) {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
		if again := s.Text(got); again != got {
			t.Errorf("Text(%q) = %q the second time", got, again)
		}
	}
}

func TestJSON(t *testing.T) {
	for _, c := range []struct{ in, marked, want, paths string }{
		{`{"credentials":{"a":"x","b":[7,1.5,true,null,""]},"n":0.10}`, "", `{"credentials":{"a":"█","b":[0,0.5,true,null,""]},"n":0.10}`, "credentials.a credentials.b.0 credentials.b.1"},
		{`{"a/b":[1,"x"],"c":"y"}`, "/a~1b/1", `{"a/b":[1,"█"],"c":"y"}`, "a/b.1"},
		{`{"pass\u0077ord":"a","password":"b"}`, "", `{"pass\u0077ord":"█","password":"█"}`, "password"},
		{`["\ud800\u00e9 abc\u0064efgh\/",{"authorization":"Bearer abcdefgh"}]`, "", `["\ud800\u00e9 █\/",{"authorization":"█"}]`, "0 1.authorization"},
		{`{"text":"{\n \"token\": 12, \"secret\": \"a\\\"b\"\n}"}`, "", `{"text":"{\n \"token\": 0, \"secret\": \"█\"\n}"}`, "text"},
		{`[{"value":"x","name":"DB_PASSWORD"},{"name":"HOME","value":"y"}]`, "", `[{"value":"█","name":"DB_PASSWORD"},{"name":"HOME","value":"y"}]`, "0.value"},
		{`["--token","x","y"]`, "", `["--token","█","y"]`, "1"},
		{`{"secret":["aaaabbbb","ccccdddd"],"m":{"aaaabbbb":1,"ccccdddd":2}}`, "", `{"secret":["█","█"],"m":{"█":1,"█#2":2}}`, "m.█ m.█#2 secret.0 secret.1"},
		{`{"id":12345678,"otp":12345678}`, "", `{"id":0,"otp":0}`, "id otp"},
		{`{"password":"password"}`, "", `{"password":"█"}`, "password"},
		{`{"token":"ab\"cd<ef","e":"saw \"ab\\\"cd\\u003cef\""}`, "", `{"token":"█","e":"saw \"█\""}`, "e token"},
		{`{"auth":{"type":"password","dbUser":"postgres","pw":"abcd1234"},"db":"postgres abcd1234","has_password":true}`, "", `{"auth":{"type":"█","dbUser":"█","pw":"█"},"db":"postgres █","has_password":true}`, "auth.dbUser auth.pw auth.type db"},
		{`"token=abc"`, "", `"token=█"`, ""},
	} {
		got, paths := newScope().JSON([]byte(c.in), strings.Fields(c.marked))
		if string(got) != expand(c.want) || !slices.Equal(paths, strings.Split(expand(c.paths), " ")) {
			t.Errorf("JSON(%s) = %s, %q", c.in, got, paths)
		}
	}
}

func TestDefinition(t *testing.T) {
	for in, want := range map[string]string{
		`{"properties":{"password":{"type":"string","minLength":8,"default":"a","anyOf":[{"enum":["b"]}]},"n":{"default":1}}}`: `{"properties":{"password":{"type":"string","minLength":8,"default":"█","anyOf":[{"enum":["█"]}]},"n":{"default":1}}}`,
		`{"properties":{"a":{"default":"x","writeOnly":true},"b":{"format":"password","const":5}}}`:                            `{"properties":{"a":{"default":"█","writeOnly":true},"b":{"format":"password","const":0}}}`,
		`{"env":{"API_KEY":"abc","TOKEN":"${T:-abc}","AUTH":"Bearer ${T}","SECRET":"{{ input.s }}","A":"${B:-c}"}}`:            `{"env":{"API_KEY":"█","TOKEN":"${T:-█}","AUTH":"Bearer ${T}","SECRET":"{{ input.s }}","A":"${B:-c}"}}`,
		`["--token","{{input.t}}","--password={{ input.p }}","x://u:${P}@h","${API_KEY:-abc}"]`:                                `["--token","{{input.t}}","--password={{ input.p }}","x://u:${P}@h","${API_KEY:-█}"]`,
	} {
		if got, _ := newScope().Definition([]byte(in)); string(got) != expand(want) {
			t.Errorf("Definition(%s) = %s", in, got)
		}
	}
}

func TestKnownValues(t *testing.T) {
	long := strings.Repeat("é0123456789", 99)
	r := redact.New(redact.Options{Environ: []string{"A_TOKEN=from-env", "HOME=/home/me", "B_TOKEN=short"}, Credentials: []string{long}})
	s := r.NewScope()
	s.LearnEnv("API_KEY", "from-tool")
	s.LearnEnv("MODE", "verbosely")
	text := "from-env /home/me short from-tool verbosely " + long
	if got := s.Text(text); got != expand("█ /home/me short █ verbosely █") {
		t.Errorf("got %q", got)
	}
	if got := r.NewScope().Text("from-tool"); got != "from-tool" {
		t.Errorf("another scope gave %q", got)
	}
}

func TestManySecretsGiveFewPaths(t *testing.T) {
	got, paths := newScope().JSON(rows(1<<20, passwordRow), nil)
	if strings.Contains(string(got), "hunter") || !slices.Equal(paths, []string{"items"}) {
		t.Errorf("paths = %q, value = %.80s", paths, got)
	}
}

func TestDeepPairs(t *testing.T) {
	in := strings.Repeat(`{"value":`, jsonvalue.MaxDepth) + `"x"` + strings.Repeat(`,"name":"token"}`, jsonvalue.MaxDepth)
	// All is under the outermost value, the inner names included.
	want := strings.Replace(strings.Replace(in, "x", redact.Placeholder, 1), "token", redact.Placeholder, jsonvalue.MaxDepth-1)
	if got, _ := newScope().JSON([]byte(in), nil); string(got) != want {
		t.Errorf("got %.80s", got)
	}
}

func TestChildrenShareAScope(t *testing.T) {
	s := newScope()
	var children sync.WaitGroup
	for i := range 50 {
		children.Go(func() {
			s.JSON(passwordRow(nil, i), nil)
			if got := s.Text(fmt.Sprintf("hunter-%07d", i)); got != redact.Placeholder {
				t.Errorf("got %q", got)
			}
		})
	}
	children.Wait()
}
