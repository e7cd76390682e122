package packs

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
)

// fakeGH is the three commands of gh that the tools use. Like gh, it asks the server at GH_HOST.
func fakeGH(args []string) int {
	roots := x509.NewCertPool()
	certificate, _ := os.ReadFile(os.Getenv("SSL_CERT_FILE"))
	roots.AppendCertsFromPEM(certificate)
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	last := args[len(args)-1]
	path, body := "v3/"+last, io.Reader(os.Stdin)
	switch {
	case args[0] == "pr":
		path, body = "graphql", strings.NewReader(`{"query":"query PullRequestByNumber("}`)
	case args[0] == "release" && args[len(args)-2] == "--":
		path, body = "v3/repos/o/r/releases/tags/"+last, nil
	case args[0] == "release":
		path, body = "v3/repos/o/r/releases/latest", nil
	case last == "graphql":
		path = last
	}
	response, err := client.Post("https://"+os.Getenv("GH_HOST")+"/api/"+path, "application/json", body)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	var reply struct {
		Errors []any
		Data   struct {
			Repository struct{ PullRequest json.RawMessage }
		}
	}
	_ = json.Unmarshal(text, &reply)
	if args[0] == "release" && response.StatusCode == http.StatusNotFound {
		fmt.Fprintln(os.Stderr, "release not found")
		return 1
	}
	switch args[0] {
	case "pr":
		text = reply.Data.Repository.PullRequest
	case "release":
		text = []byte(strings.NewReplacer("tag_name", "tagName", "html_url", "url", "published_at", "publishedAt", "target_commitish", "targetCommitish").Replace(string(text)))
	default:
		fmt.Printf("%s %s\n", response.Proto, response.Status)
		_ = response.Header.Write(os.Stdout)
		fmt.Print("\r\n")
	}
	fmt.Print(string(text))
	if response.StatusCode >= 300 || reply.Errors != nil {
		return 1
	}
	return 0
}
