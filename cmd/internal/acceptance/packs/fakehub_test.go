package packs

import (
	"encoding/json"
	"encoding/pem"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"graph/cmd/internal/graphtest"
)

var realGH = flag.String("gh", "", "a `folder` with the real gh, to run against the stand-in for GitHub")

const hubToken = "gh" + "p_standin0123456789"

type object = map[string]any

// A hub stands in for GitHub, with one pull request and two items to a page.
type hub struct {
	sync.Mutex
	comments, threads []object
	writes            []string
	ids               int
	// faults maps an operation to how it next fails: "limit" before it is done, or "lost" after.
	faults map[string]string
}

func newHub(t *testing.T) (*hub, *graphtest.World) {
	w, h := newWorld(t), &hub{faults: map[string]string{}}
	server := httptest.NewTLSServer(h)
	t.Cleanup(server.Close)
	w.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	host := server.Listener.Addr().String()
	return h, w.WithEnv("GH_HOST="+host, "GH_REPO="+host+"/o/r", "GH_ENTERPRISE_TOKEN="+hubToken, "SSL_CERT_FILE="+w.Path("ca.pem"),
		"GH_TELEMETRY=false", "DO_NOT_TRACK=1", "GH_FORCE_TTY=1", "CLICOLOR_FORCE=1", "PATH="+*realGH+":"+os.Getenv("PATH"))
}

func (h *hub) comment(author, body string) object {
	h.ids++
	id := "C" + strconv.Itoa(h.ids)
	return object{"id": id, "url": "https://hub.example/" + id, "body": body, "author": object{"login": author}, "viewerDidAuthor": author == "ci"}
}

func (h *hub) thread(line int, comments ...object) object {
	t := object{"id": "T" + comments[0]["id"].(string), "path": "a.go", "line": line, "originalLine": line, "diffSide": "RIGHT", "comments": comments}
	h.threads = append(h.threads, t)
	return t
}

func (h *hub) fail(operation, how string) {
	h.Lock()
	defer h.Unlock()
	h.faults[operation] = how
}

func (h *hub) wantWrites(t *testing.T, want string) {
	t.Helper()
	h.Lock()
	defer h.Unlock()
	if got := strings.Join(h.writes, ", "); got != want {
		t.Errorf("GitHub was told to %q, want %q", got, want)
	}
}

type hubRequest struct {
	Query, Body string
	Line        int
	Commit      string `json:"commit_id"`
	Variables   struct{ ID, Body, After string }
}

func (h *hub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.Lock()
	defer h.Unlock()
	var in hubRequest
	_ = json.NewDecoder(r.Body).Decode(&in)
	operation := r.URL.Path[strings.LastIndex(r.URL.Path, "/")+1:]
	if words := strings.FieldsFunc(in.Query, func(r rune) bool { return strings.ContainsRune(" ({\n\t", r) }); len(words) > 1 {
		operation = words[1]
	}
	fault := h.faults[operation]
	delete(h.faults, operation)
	status, reply := http.StatusOK, any(nil)
	switch {
	case fault == "limit" && in.Query != "":
		w.Header().Set("X-Ratelimit-Remaining", "0")
		w.Header().Set("X-Ratelimit-Reset", "1")
		reply = object{"errors": []object{{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}}}
	case fault == "limit":
		w.Header().Set("Retry-After", "0")
		status, reply = http.StatusForbidden, object{"message": "You have exceeded a secondary rate limit"}
	case operation == "latest":
		reply = object{"tag_name": "v2", "html_url": "https://" + r.Host + "/o/r/releases/tag/v2", "published_at": "2026-03-01T00:00:00Z", "target_commitish": "main"}
	case strings.Contains(r.URL.Path, "/releases/tags/"):
		published := map[string]string{"v0": "2025-01-01T00:00:00Z", "v1": "2026-01-01T00:00:00Z"}[operation]
		reply = object{"tag_name": operation, "html_url": "https://" + r.Host + "/o/r/releases/tag/" + operation, "published_at": published}
		if published == "" {
			status, reply = http.StatusNotFound, object{"message": "Not Found"}
		}
	case operation == "comments" && in.Line > 100:
		status, reply = http.StatusUnprocessableEntity, object{"message": "Validation Failed", "errors": []string{"line must be part of the diff"}}
	case operation == "comments":
		c := h.comment("ci", in.Body)
		c["originalCommit"] = object{"oid": in.Commit}
		h.thread(in.Line, c)
		h.writes = append(h.writes, fmt.Sprint("Post ", in.Line))
		status, reply = http.StatusCreated, object{"html_url": c["url"]}
	case strings.HasPrefix(in.Query, "mutation"):
		h.writes = append(h.writes, operation+" "+in.Variables.ID)
		reply = object{"data": h.mutate(operation, in.Variables.ID, in.Variables.Body)}
	default:
		reply = object{"data": h.query(operation, in, r.Host)}
	}
	if fault == "lost" {
		status, reply = http.StatusBadGateway, object{"message": "Server Error"}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(reply)
}

func pageOf(all []object, after string) object {
	start, _ := strconv.Atoi(after)
	end := min(start+2, len(all))
	return object{"nodes": all[start:end], "pageInfo": object{"hasNextPage": end < len(all), "endCursor": strconv.Itoa(end)}}
}

func byID(all []object, id string) object {
	return all[slices.IndexFunc(all, func(o object) bool { return o["id"] == id })]
}

func (h *hub) query(operation string, in hubRequest, host string) object {
	var list []object
	switch operation {
	case "Comments":
		list = h.comments
	case "Replies":
		list = byID(h.threads, in.Variables.ID)["comments"].([]object)
	case "Threads":
		for _, t := range h.threads {
			shown := object{"comments": pageOf(t["comments"].([]object), "")}
			for _, key := range []string{"id", "path", "line", "originalLine", "diffSide", "isResolved", "resolvedBy"} {
				shown[key] = t[key]
			}
			list = append(list, shown)
		}
	case "Releases":
		list = []object{
			{"tagName": "v3", "isDraft": true, "publishedAt": nil}, {"tagName": "v2", "publishedAt": "2026-03-01T00:00:00Z"},
			{"tagName": "v2-rc", "isPrerelease": true, "publishedAt": "2026-02-01T00:00:00Z"},
			{"tagName": "v0", "publishedAt": "2025-01-01T00:00:00Z"}, {"tagName": "v1", "publishedAt": "2026-01-01T00:00:00Z"},
		}
	default:
		return object{"repository": object{"pullRequest": object{
			"id": "PR", "number": 7, "url": "https://" + host + "/o/r/pull/7", "title": "Fixes 2 bugs in ops-12", "body": "XY9", "state": "OPEN",
			"baseRefOid": "b1", "headRefOid": "h1", "headRefName": "utf8", "author": object{"id": "U", "login": "dev"},
		}}}
	}
	return object{"parent": object{"page": pageOf(list, in.Variables.After)}}
}

func (h *hub) mutate(operation, id, body string) object {
	switch operation {
	case "AddComment":
		c := h.comment("ci", body)
		h.comments = append(h.comments, c)
		return object{"addComment": object{"commentEdge": object{"node": c}}}
	case "EditComment":
		byID(h.comments, id)["body"] = body
	case "DeleteComment":
		h.threads = slices.DeleteFunc(h.threads, func(t object) bool { return t["id"] == "T"+id })
	case "Reply":
		t := byID(h.threads, id)
		t["comments"] = append(t["comments"].([]object), h.comment("ci", body))
	case "Resolve":
		t := byID(h.threads, id)
		t["isResolved"], t["resolvedBy"] = true, object{"login": "ci[bot]"}
	}
	return object{}
}
