package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/catalog/search"
	"graph/events"
	"graph/executor"
	"graph/executor/model"
	"graph/projections"
	"graph/shapes/jsonvalue"
)

const (
	// CatalogBudget is for all that a prompt says of tools.
	CatalogBudget = 64 << 10
	// Providers take 128 tools, and models choose badly among far fewer.
	maxShown = 100
	maxFound = 8
	// aboutBudget is for each remark beside the tools: the user's context, and what was left out.
	aboutBudget = 4 << 10
)

// The tools that stand in for a catalog that doesn't fit. Found tools are called through one of them, so the prompt's prefix never changes.
const (
	findTool = "find_tools"
	callTool = "call_tool"
)

// A toolbox is the part of the catalog that one session may use.
type toolbox struct {
	*Agent
	task Task

	listed  bool
	tools   []*catalog.Definition
	skipped []catalog.Skipped
	index   *search.Index
}

func (t *toolbox) grant() executor.Grant {
	return slices.Concat(t.task.Parent.Scope.Grant, t.task.Grant)
}

// list leaves out what could only be rejected. That includes a pinned tool that has changed, whose new description must reach no model.
func (t *toolbox) list(ctx context.Context) error {
	if t.listed {
		return nil
	}
	source := t.Catalog
	if slices.ContainsFunc(t.grant(), t.rulesOutServers) {
		source = source.Local()
	}
	listing := source.List(ctx)
	tools := make([]projections.Tool, len(listing.Tools))
	for i, tool := range listing.Tools {
		tools[i].Definition = tool
	}
	if err := t.Queries.MarkUnapproved(ctx, t.Models.Config.ProjectID, tools); err != nil {
		return err
	}
	parent, grant := t.task.Parent, t.grant()
	for _, tool := range tools {
		encloses := tool.Name == parent.Tool || slices.Contains(parent.Scope.Chain, tool.Name)
		if tool.Kind != catalog.KindControl && !tool.AwaitsApproval && !encloses && grant.Check(tool.Definition) == nil {
			t.tools = append(t.tools, tool.Definition)
		}
	}
	t.listed, t.skipped = true, listing.Skipped
	return nil
}

func (t *toolbox) rulesOutServers(limit executor.Limit) bool {
	return len(limit.Tools) > 0 && !slices.ContainsFunc(limit.Tools, func(glob string) bool {
		source, _, _ := strings.Cut(glob, catalog.Separator)
		return strings.ContainsAny(source, `*?[\`) || t.Catalog.IsCostly(glob) || source == catalog.SourcePlan
	})
}

func (t *toolbox) rank(words string) (ranked []*catalog.Definition) {
	if t.index == nil {
		t.index = search.New(t.tools)
	}
	const maxWords = 4 << 10
	for _, i := range t.index.Rank(model.FitText(words, maxWords)) {
		ranked = append(ranked, t.tools[i])
	}
	return ranked
}

// cards describes as many of the tools as fit, in order.
func (t *toolbox) cards(ctx context.Context, tools []*catalog.Definition, most, room int) (cards []card, err error) {
	described, err := t.Queries.Describe(ctx, tools[:min(len(tools), most)], projections.WithShapes)
	scope := t.task.Parent.Scope
	limitedToken := scope.Origin.ActorKind == events.ActorToken && len(scope.Grant) > 0
	for _, tool := range described {
		if c := cardOf(tool, t.Models.Config.ProjectID, !limitedToken); c.size() <= room {
			cards, room = append(cards, c), room-c.size()
		}
	}
	return cards, err
}

// shown is the whole toolbox if it fits, and else the best matches for the task.
func (t *toolbox) shown(ctx context.Context) ([]card, error) {
	const room = CatalogBudget - 3*aboutBudget
	if len(t.tools) <= maxShown {
		if cards, err := t.cards(ctx, t.tools, maxShown, room); err != nil || len(cards) == len(t.tools) {
			return cards, err
		}
	}
	ranked := t.rank(t.task.Topic)
	ranked = ranked[:min(len(ranked), maxShown)]
	for _, tool := range t.tools {
		if len(ranked) < maxShown && !slices.Contains(ranked, tool) {
			ranked = append(ranked, tool)
		}
	}
	return t.cards(ctx, ranked, maxShown, room)
}

func (t *toolbox) brief(ctx context.Context) (briefing model.Briefing, err error) {
	if err := t.list(ctx); err != nil {
		return briefing, err
	}
	cards, err := t.shown(ctx)
	if err != nil {
		return briefing, err
	}
	var system []string
	for _, c := range cards {
		if t.task.Describe {
			system = append(system, c.text())
		} else {
			briefing.Tools = append(briefing.Tools, c.offer())
		}
	}
	if t.task.Describe {
		system = slices.Insert(system, 0, "# Tools")
	}
	if len(cards) < len(t.tools) {
		system, briefing.Tools = append(system, t.leftOut(len(cards))), append(briefing.Tools, t.finders()...)
	}
	briefing.System = strings.Join(slices.Concat(system, t.unavailable(), t.setting()), "\n\n")
	briefing.Secrets = t.secrets
	return briefing, nil
}

func (t *toolbox) leftOut(shown int) string {
	counts := map[string]int{}
	for _, tool := range t.tools {
		counts[tool.Source]++
	}
	var sources []string
	for _, source := range slices.Sorted(maps.Keys(counts)) {
		sources = append(sources, fmt.Sprintf("%s (%d)", source, counts[source]))
	}
	return fmt.Sprintf("The catalog has %d tools, of which %d are left out here. Search them all with %s before you decide that none fits. Their sources: %s.",
		len(t.tools), len(t.tools)-shown, findTool, model.FitText(strings.Join(sources, ", "), aboutBudget/2))
}

func (t *toolbox) finders() []model.Tool {
	tools := []model.Tool{{
		Name: findTool, Description: "Search the whole catalog by keywords or by a tool's name. Returns the best matches, with their inputs and outputs.",
		InputSchema: jsontext.Value(`{"type":"object","required":["query"],"properties":{"query":{"type":"string"}}}`),
	}}
	if t.task.Describe {
		return tools
	}
	return append(tools, model.Tool{
		Name: callTool, Description: "Call a tool that " + findTool + " has found.",
		InputSchema: jsontext.Value(`{"type":"object","required":["name","input"],"properties":{"name":{"type":"string"},"input":{"type":"object"}}}`),
	})
}

func (t *toolbox) unavailable() []string {
	var paths []string
	for _, skipped := range t.skipped {
		paths = append(paths, skipped.Path)
	}
	if len(paths) == 0 || len(t.task.Parent.Scope.Grant) > 0 {
		return nil
	}
	return []string{"The tools of these files and servers could not be loaded: " + model.FitText(strings.Join(paths, ", "), aboutBudget/2)}
}

// setting gives the date and not the time, which would spoil the provider's cache every minute.
func (t *toolbox) setting() (lines []string) {
	user, now := t.Models.Config.User, t.Now()
	if user.Name != "" {
		lines = append(lines, "You are working for "+user.Name+".")
	}
	if user.Context != "" {
		lines = append(lines, "They want you to know: "+model.FitText(user.Context, aboutBudget))
	}
	if user.Timezone != "" {
		lines = append(lines, "Their time zone is "+user.Timezone+".")
		if zone, err := time.LoadLocation(user.Timezone); err == nil {
			now = now.In(zone)
		}
	}
	return append(lines, now.Format("Today is Monday, 2006-01-02 (UTC-07:00)."))
}

// secrets finds what the tool's schema marks as secret.
func (t *toolbox) secrets(wish *model.ToolCall) (pointers []string) {
	name, input := unwrap(wish)
	at := slices.IndexFunc(t.tools, func(tool *catalog.Definition) bool {
		return tool.Name == name || catalog.PortableName(tool.Name) == name
	})
	if wish.Input == nil {
		return []string{"/malformed"} // as for the call itself: nothing can say which parts are secret
	}
	if at < 0 {
		return nil
	}
	prefix := "/input"
	if name != wish.Tool {
		prefix += "/input"
	}
	for _, pointer := range t.tools[at].Prepare(input).Secret {
		pointers = append(pointers, prefix+pointer)
	}
	return pointers
}

// search is the call that answers find_tools.
func (t *toolbox) search(step string, input jsontext.Value) executor.Call {
	var asked struct {
		Query string `json:"query"`
	}
	_ = jsonvalue.Unmarshal(input, &asked) // an empty query is answered below
	return model.Internal(findTool, step, asked, func(ctx context.Context, _ executor.Call, _ executor.Invoker) executor.Result {
		if asked.Query == "" {
			return executor.Failed(errors.New(`the input must be {"query": "some words"}`))
		}
		if err := t.list(ctx); err != nil {
			return model.Result(ctx, nil, err)
		}
		ranked := t.rank(asked.Query)
		cards, err := t.cards(ctx, ranked, maxFound, ResultBudget-aboutBudget)
		found := struct {
			Tools   []string `json:"tools"`
			LeftOut int      `json:"weaker_matches_left_out"`
		}{LeftOut: len(ranked) - len(cards)}
		for _, c := range cards {
			found.Tools = append(found.Tools, c.text())
		}
		return model.Result(ctx, found, err)
	})
}
