package workbench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path/filepath"
	"strings"

	"graph/catalog"
	"graph/catalog/config"
	"graph/catalog/plan"
	"graph/cmd/internal/app"
	"graph/executor/model"
)

// SourceOf returns the source that has the files of a kind, tool or plan; or "" for any other word.
func SourceOf(kind string) string {
	return map[string]string{"tool": catalog.SourceUser, "plan": catalog.SourcePlan}[kind]
}

// NewFilePage is the editor on a new file of a kind.
func NewFilePage(kind string) string { return "edit/" + kind }

func editURL(file app.OwnFile) string {
	if file.Source == catalog.SourcePlan {
		return link(NewFilePage("plan"), "file", file.Path)
	}
	return link(NewFilePage("tool"), "file", file.Path)
}

// PageOf is the editor on a tool's file, or the tool's page if it has no file to edit.
func PageOf(ctx context.Context, runtime *app.Runtime, name string) (string, error) {
	tool, err := runtime.Catalog.Lookup(ctx, name)
	if err == nil {
		if file, ok := runtime.OwnFileOf(tool); ok {
			return editURL(file), nil
		}
		return link("tool", "name", name), nil
	}
	if source, bare, _ := strings.Cut(name, catalog.Separator); !errors.Is(err, catalog.ErrUnknownTool) {
		for _, file := range runtime.OwnFiles(source) { // a broken file is the one most in need of editing
			if base := filepath.Base(file.Path); strings.TrimSuffix(base, filepath.Ext(base)) == bare {
				return editURL(file), nil
			}
		}
	}
	return "", err
}

type fileGroup struct {
	Kind, Title string
	Files       []listedFile
}

type listedFile struct {
	app.OwnFile
	URL string
	// Tool is nil if the file doesn't load, or another has its name.
	Tool    *catalog.Definition
	Problem string
}

func (b *Workbench) showFiles(v *visit) error {
	groups := []fileGroup{{Kind: "tool", Title: "Tools"}, {Kind: "plan", Title: "Plans"}}
	listing := b.runtime.Catalog.Local().List(v.ctx())
	tools, problems := map[string]*catalog.Definition{}, map[string]string{}
	for _, tool := range listing.Tools {
		tools[tool.File] = tool
	}
	for _, skipped := range listing.Skipped {
		problems[skipped.Path] = skipped.Error
	}
	for i, group := range groups {
		for _, file := range b.runtime.OwnFiles(SourceOf(group.Kind)) {
			groups[i].Files = append(groups[i].Files, listedFile{file, editURL(file), tools[file.Shown], problems[file.Shown]})
		}
	}
	return b.page(v, frame{Title: "Tools and plans", Section: "files"}, "files", groups)
}

type editorPage struct {
	Kind, Text string
	File       app.OwnFile
	Review     review
	// NoModel says why nothing can be drafted.
	NoModel error
}

type review struct {
	app.Unsaved
	Form testForm
}

// draft returns the source and the text that the editor sent.
func (v *visit) draft() (source, text string, err error) {
	if source = SourceOf(v.r.PathValue("kind")); source == "" {
		err = refusal{http.StatusNotFound, errors.New("only tools and plans are edited")}
	}
	return source, strings.ReplaceAll(v.r.PostForm.Get("text"), "\r\n", "\n"), err
}

func (b *Workbench) review(v *visit, source, text string) (r review, err error) {
	if r.Unsaved, err = b.runtime.ReadUnsaved(v.ctx(), source, text); r.Tool != nil {
		r.Form = newTestForm(r.Tool)
	}
	return r, err
}

func (b *Workbench) showEditor(v *visit) error {
	source, _, err := v.draft()
	if err != nil {
		return err
	}
	page := editorPage{Kind: v.r.PathValue("kind"), NoModel: (&model.Client{Config: b.runtime.Config}).Check(config.RolePlanner)}
	if path := v.query("file"); path != "" {
		page.File, page.Text, err = b.runtime.ReadOwnFile(source, path)
	} else {
		var starter []byte
		starter, err = fs.ReadFile(embedded, "templates/new_"+page.Kind+".yaml")
		page.Text = string(starter)
	}
	if err != nil {
		return err
	}
	if page.Review, err = b.review(v, source, page.Text); err != nil {
		return err
	}
	return b.page(v, frame{Title: cmp.Or(page.File.Path, "New "+page.Kind), Section: "files"}, "editor", page)
}

func (b *Workbench) checkDraft(v *visit) error {
	source, text, err := v.draft()
	if err != nil {
		return err
	}
	r, err := b.review(v, source, text)
	if err != nil {
		return err
	}
	problems, err := execute("problems", r)
	if err != nil {
		return err
	}
	var form template.HTML
	if r.Tool != nil { // while the text is broken, the page keeps the form that it has
		if form, err = execute("test-fields", r.Form); err != nil {
			return err
		}
	}
	return v.json(struct {
		Problems template.HTML `json:"problems"`
		Form     template.HTML `json:"form,omitzero"`
	}{problems, form})
}

// edited is what an action did to the editor.
type edited struct {
	Text    string `json:"text,omitzero"`
	Paste   string `json:"paste,omitzero"`
	Message string `json:"message"`

	File    string `json:"file,omitzero"`
	Version string `json:"version,omitzero"`
	URL     string `json:"url,omitzero"`
}

func (b *Workbench) writeDraft(v *visit) error {
	source, _, err := v.draft()
	if err != nil {
		return err
	}
	goal := strings.TrimSpace(v.r.PostForm.Get("goal"))
	if goal == "" {
		return badRequest(errors.New("say what it should do"))
	}
	scope, err := b.scope(v)
	if err != nil {
		return err
	}
	write := b.runtime.DraftTool
	if source == catalog.SourcePlan {
		write = b.runtime.DraftPlan
	}
	draft, err := write(v.ctx(), scope, goal)
	if err != nil {
		return err
	}
	return v.json(edited{Text: draft.Text, Message: "Drafted. Nothing has been run or saved: read it first."})
}

func (b *Workbench) runDraft(v *visit) error {
	source, text, err := v.draft()
	if err != nil {
		return err
	}
	draft, err := b.runtime.ReadUnsaved(v.ctx(), source, text)
	if err != nil {
		return err
	}
	if len(draft.Problems) > 0 {
		return badRequest(fmt.Errorf("not run: %w", plan.Summary(draft.Problems)))
	}
	return b.runFromForm(v, draft.Invoker, draft.Tool, map[string]string{"draft": "true"})
}

func (b *Workbench) adoptShape(v *visit) error {
	source, text, err := v.draft()
	if err != nil {
		return err
	}
	block, adopted, err := b.runtime.AdoptShape(v.ctx(), source, text)
	switch {
	case err != nil:
		return badRequest(err)
	case adopted == "":
		return v.json(edited{Paste: block, Message: "The file has an output_schema, or ends so that none can be appended. Paste this one in by hand."})
	default:
		return v.json(edited{Text: adopted, Message: "Appended the observed shape as output_schema. Save to keep it."})
	}
}

func (b *Workbench) saveDraft(v *visit) error {
	source, text, err := v.draft()
	if err != nil {
		return err
	}
	b.saving.Lock()
	defer b.saving.Unlock()
	saved, err := b.runtime.SaveOwnFile(v.ctx(), app.OwnFile{Source: source, Path: v.r.PostForm.Get("file"), Version: v.r.PostForm.Get("version")}, text)
	if err != nil {
		return refusal{http.StatusConflict, err}
	}
	return v.json(edited{Message: "Saved " + saved.Shown + ".", File: saved.Path, Version: saved.Version, URL: editURL(saved)})
}
