package app

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"graph/catalog"
	"graph/catalog/plan"
	"graph/catalog/yamlfile"
)

const ownFolder = ".graph"

// ErrNotSaved begins each refusal to save.
var ErrNotSaved = errors.New("not saved")

// An OwnFile is a tool or plan file inside the project's .graph folder.
type OwnFile struct {
	Source string // user or plan
	// Path is below .graph, and empty for a file that is yet to be made.
	Path string
	// Shown is the path as a definition has it.
	Shown string
	// Version stands for the bytes that were read or written.
	Version string
}

// An ownDir is a folder of tools or plans, and its path below .graph.
type ownDir struct {
	yamlfile.Dir
	inside string
}

func (d ownDir) file(source, base string) OwnFile {
	return OwnFile{Source: source, Path: filepath.Join(d.inside, base), Shown: d.Show(base)}
}

func (p *Project) ownDirs(source string) (own []ownDir) {
	dirs := p.Config.ToolDirs
	if source == catalog.SourcePlan {
		dirs = p.Config.PlanDirs
	}
	for _, dir := range dirs {
		if inside, err := filepath.Rel(filepath.Join(p.Config.Dir, ownFolder), dir.Path); err == nil && filepath.IsLocal(inside) {
			own = append(own, ownDir{yamlfile.Dir(dir), inside})
		}
	}
	return own
}

// OwnFiles lists the files of a source that can be edited. It doesn't read them.
func (p *Project) OwnFiles(source string) (files []OwnFile) {
	for _, dir := range p.ownDirs(source) {
		bases, _ := dir.Files() // the catalog reports a folder that can't be read
		for _, base := range bases {
			files = append(files, dir.file(source, base))
		}
	}
	return files
}

// OwnFileOf returns the file that defines a tool, if it can be edited.
func (p *Project) OwnFileOf(tool *catalog.Definition) (OwnFile, bool) {
	files := p.OwnFiles(tool.Source)
	if i := slices.IndexFunc(files, func(f OwnFile) bool { return f.Shown == tool.File }); i >= 0 {
		return files[i], true
	}
	return OwnFile{}, false
}

// ReadOwnFile returns one of [Project.OwnFiles] with its version, and its text with plain newlines.
func (p *Project) ReadOwnFile(source, path string) (OwnFile, string, error) {
	file, data, err := p.readOwnFile(source, path)
	if err == nil && !utf8.Valid(data) {
		err = fmt.Errorf("%s is not UTF-8 text, so editing it here would damage it", file.Shown)
	}
	return file, strings.ReplaceAll(string(data), "\r\n", "\n"), err
}

func (p *Project) readOwnFile(source, path string) (OwnFile, []byte, error) {
	files := p.OwnFiles(source)
	i := slices.IndexFunc(files, func(f OwnFile) bool { return f.Path == path })
	if i < 0 {
		return OwnFile{}, nil, fmt.Errorf("%s/%s: %w", ownFolder, path, fs.ErrNotExist)
	}
	file := files[i]
	root, err := p.openOwnFolder()
	if err != nil {
		return file, nil, err
	}
	defer root.Close()
	if info, err := root.Lstat(path); err != nil {
		return file, nil, err
	} else if !info.Mode().IsRegular() {
		return file, nil, fmt.Errorf("%s is a link; edit the file that it leads to", file.Shown)
	}
	data, err := yamlfile.Read(filepath.Join(root.Name(), path))
	file.Version = versionOf(data)
	return file, data, err
}

func versionOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// openOwnFolder follows no link out of the project, nor does its root follow one out of .graph.
func (p *Project) openOwnFolder() (*os.Root, error) {
	path := filepath.Join(p.Config.Dir, ownFolder)
	if err := os.Mkdir(path, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	if info, err := os.Lstat(path); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is a link or a file, and only a real folder is edited", ownFolder)
	}
	return os.OpenRoot(path)
}

// SaveOwnFile writes text whole or not at all. It replaces only the version that file names,
// and hides no other tool. The caller lets one save run at a time.
func (r *Runtime) SaveOwnFile(ctx context.Context, file OwnFile, text string) (saved OwnFile, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%w: %w", ErrNotSaved, err)
		}
	}()
	draft, err := r.ReadUnsaved(ctx, file.Source, text)
	if err != nil {
		return file, err
	}
	if draft.Tool == nil {
		return file, plan.Summary(draft.Problems)
	}
	name := strings.TrimPrefix(draft.Tool.Name, file.Source+catalog.Separator)
	if file.Path == "" {
		return r.createOwnFile(ctx, file.Source, name, text)
	}
	file, before, err := r.unchanged(file)
	if err != nil {
		return file, err
	}
	// A broken file fails the lookup of the name that it claims, so its own name is never in doubt.
	other, err := r.Catalog.Local().Lookup(ctx, draft.Tool.Name)
	if err == nil && other.File != file.Shown && !claims(before, name) {
		return file, fmt.Errorf("%s is defined by %s", other.Name, other.File)
	}
	if first, _, _ := strings.Cut(string(before), "\n"); strings.HasSuffix(first, "\r") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	err = r.writeBeside(file.Path, text, func(root *os.Root, partial string) error {
		info, err := root.Stat(file.Path)
		if err == nil {
			err = root.Chmod(partial, info.Mode().Perm())
		}
		if err == nil {
			_, _, err = r.unchanged(file) // again, since the sync took a while
		}
		if err != nil {
			return err
		}
		return root.Rename(partial, file.Path)
	})
	file.Version = versionOf([]byte(text))
	return file, err
}

func claims(text []byte, name string) bool {
	return cmp.Or(yamlfile.Peek(text, "identifier"), yamlfile.Peek(text, "name")) == name
}

func (p *Project) unchanged(file OwnFile) (OwnFile, []byte, error) {
	now, data, err := p.readOwnFile(file.Source, file.Path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && now.Version != file.Version {
		err = fmt.Errorf("%s/%s has changed on disk since it was opened; copy your text, and reload the page", ownFolder, file.Path)
	}
	return now, data, err
}

func (p *Project) createOwnFile(ctx context.Context, source, name, text string) (OwnFile, error) {
	dirs := p.ownDirs(source)
	if len(dirs) == 0 {
		return OwnFile{}, fmt.Errorf("the config's paths name no folder inside %s", ownFolder)
	}
	tool := source + catalog.Separator + name
	if _, err := p.Catalog.Local().Lookup(ctx, tool); !errors.Is(err, catalog.ErrUnknownTool) {
		return OwnFile{}, fmt.Errorf("%s already exists; choose another name", tool)
	}
	file := dirs[0].file(source, name+".yaml")
	file.Version = versionOf([]byte(text))
	// Unlike a rename, a link replaces nothing.
	err := p.writeBeside(file.Path, text, func(root *os.Root, partial string) error { return root.Link(partial, file.Path) })
	if errors.Is(err, fs.ErrExist) {
		err = fmt.Errorf("%s already exists; choose another name", file.Shown)
	}
	return file, err
}

// writeBeside syncs text to a hidden file next to path, for place to put in place.
func (p *Project) writeBeside(path, text string, place func(root *os.Root, partial string) error) error {
	root, err := p.openOwnFolder()
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return fmt.Errorf("%s/%s is not a folder inside %[1]s: %[3]s", ownFolder, filepath.Dir(path), err.Error())
	}
	partial := filepath.Join(filepath.Dir(path), "."+rand.Text()+".partial")
	file, err := root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	defer root.Remove(partial) //nolint:errcheck // a rename has taken it
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return place(root, partial)
}
