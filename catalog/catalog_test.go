package catalog_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"graph/catalog"
)

// server is a source that is down, and counts how often it is asked.
type server struct{ asked int }

var errDown = errors.New("down")

func (*server) Name() string       { return "linear" }
func (*server) CostlyToList() bool { return true }

func (s *server) List(context.Context) (catalog.Listing, error) {
	s.asked++
	return catalog.Listing{}, errDown
}

func (s *server) Lookup(context.Context, string) (*catalog.Definition, error) {
	s.asked++
	return nil, errDown
}

func sample(down *server) *catalog.Catalog {
	return catalog.New(
		catalog.Static("user", &catalog.Definition{Name: "user__status"}, &catalog.Definition{Name: "user__log"}),
		down,
		catalog.Static("builtin", &catalog.Definition{Name: "builtin__jq"}))
}

func TestUnknownNamesGetHintsAndStartNoServer(t *testing.T) {
	down := &server{}
	for name, hint := range map[string]string{
		"user__statsu":       "; did you mean user__status?",
		"status":             "; did you mean user__status?",
		"user_status":        "; did you mean user__status?",
		"usr__log":           "; did you mean user__log?",
		"linear.teams":       "; did you mean linear__teams?",
		"mcp__linear__teams": "; did you mean linear__teams?",
		"linaer__teams":      "; did you mean linear__teams?",
		"user__xyz":          "",
	} {
		_, err := sample(down).Lookup(t.Context(), name)
		if !errors.Is(err, catalog.ErrUnknownTool) || err.Error() != "unknown tool "+name+hint {
			t.Errorf("%s gave %v, want the hint %q", name, err, hint)
		}
	}
	if down.asked > 0 {
		t.Error("the server was asked")
	}
	if _, err := sample(down).Lookup(t.Context(), "linear__teams"); !errors.Is(err, errDown) {
		t.Errorf("got %v, want the server's error", err)
	}
}

func TestAFailingSourceCostsOnlyItsOwnTools(t *testing.T) {
	listing := sample(&server{}).List(t.Context())
	var names []string
	for _, tool := range listing.Tools {
		names = append(names, tool.Name)
	}
	if !slices.Equal(names, []string{"user__log", "user__status", "builtin__jq"}) ||
		!slices.Equal(listing.Skipped, []catalog.Skipped{{Path: "linear", Error: "down", Source: "linear"}}) {
		t.Errorf("got %v, skipping %v", names, listing.Skipped)
	}
}

func TestIdentity(t *testing.T) {
	type tool = catalog.Definition
	base := func() *tool {
		return &tool{Name: "user__a", Kind: catalog.KindExec, InputSchema: []byte(`{"a":1,"b":2}`), Exec: &catalog.Exec{Command: "git"}}
	}
	for name, c := range map[string]struct {
		edit                  func(*tool)
		sameDigest, sameShape bool
	}{
		"key order":     {func(d *tool) { d.InputSchema = []byte(`{"b":2, "a":1}`) }, true, true},
		"description":   {func(d *tool) { d.Description = "x" }, false, true},
		"output schema": {func(d *tool) { d.OutputSchema = []byte(`{}`) }, false, true},
		"timeout":       {func(d *tool) { d.Exec.TimeoutSecs = 5 }, false, true},
		"arguments":     {func(d *tool) { d.Exec.Args = []string{"log"} }, false, false},
		"project":       {func(d *tool) { d.Project = "p" }, true, false},
	} {
		edited := base()
		c.edit(edited)
		if digest, shape := edited.Digest() == base().Digest(), edited.ShapeKey() == base().ShapeKey(); digest != c.sameDigest || shape != c.sameShape {
			t.Errorf("%s: same digest %v, same shape key %v", name, digest, shape)
		}
	}
}
