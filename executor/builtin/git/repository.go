package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"graph/executor/command"
	"graph/executor/process"
)

const timeout = time.Minute

// A repository is the one around the caller's directory. Its config is needed
// to find it and its refs, and is given no chance to run a program.
type repository struct {
	programs command.Runner
}

func (r repository) run(ctx context.Context, consume command.Consumer, args ...string) ([]byte, error) {
	return r.programs.Exec(ctx, command.Program{
		Name: "git", Args: append([]string{"-c", "core.fsmonitor=false", "-c", "core.useReplaceRefs=false"}, args...),
		// A partial clone would fetch what it lacks, with whatever program its config names.
		Env:     []string{"GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none"},
		Timeout: timeout, Consume: consume,
	})
}

// A location is where a repository keeps its objects, and the commits that some refs name there.
type location struct {
	objects, shallowFile, format string
	shallow                      bool
	commits                      []string
}

// locate fails unless each ref names one commit.
func (r repository) locate(ctx context.Context, refs ...string) (location, error) {
	args := []string{"rev-parse", "--git-path", "objects", "--git-path", "shallow", "--show-object-format", "--revs-only", "--end-of-options"}
	for _, ref := range refs {
		if err := checkRef(ref); err != nil {
			return location{}, err
		}
		args = append(args, ref+"^{commit}")
	}
	out, err := r.run(ctx, nil, args...)
	if err != nil {
		return location{}, err
	}
	lines := strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
	if len(lines) < 3 {
		return location{}, fmt.Errorf("git rev-parse printed %q; the git tools need git 2.30 or later", out)
	}
	at := location{
		objects: process.Resolve(r.programs.Dir, lines[0]), shallowFile: process.Resolve(r.programs.Dir, lines[1]),
		format: lines[2], commits: lines[3:],
	}
	_, err = os.Stat(at.shallowFile)
	at.shallow = err == nil
	if len(at.commits) >= len(refs) {
		return at, nil
	}
	// rev-parse takes all from the first bad ref on for paths, which --revs-only leaves out.
	bad := refs[len(at.commits)]
	if at.shallow {
		return at, fmt.Errorf("%q names no commit in this shallow clone; %s", bad, deepen)
	}
	return at, fmt.Errorf("%q names no commit in this repository", bad)
}

const deepen = "run `git fetch --unshallow --tags`, or check out with `fetch-depth: 0` in GitHub Actions"

// checkRef refuses what git would read as a range, a negation or the index.
func checkRef(ref string) error {
	if strings.Contains(ref, "..") || strings.HasPrefix(ref, "^") || strings.HasPrefix(ref, ":") {
		return fmt.Errorf("%q is not one branch, tag or commit", ref)
	}
	return nil
}

// A view is an empty bare repository that borrows another's objects. Git reads no
// config, attributes or hooks there, so what it prints depends on the commits alone.
type view struct {
	location
	programs command.Runner
}

// open resolves refs, and returns a view that must be closed.
func (r repository) open(ctx context.Context, refs ...string) (*view, error) {
	at, err := r.locate(ctx, refs...)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "graph-git")
	if err != nil {
		return nil, err
	}
	locale := "C.UTF-8" // so that . in a pattern is a character
	if runtime.GOOS == "darwin" {
		locale = "en_US.UTF-8"
	}
	v := &view{location: at, programs: command.Runner{Dir: r.programs.Dir, Environ: []string{
		"PATH=" + r.programs.Getenv("PATH"), "HOME=" + dir, "LC_ALL=" + locale,
		"GIT_DIR=" + dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1",
		"GIT_OBJECT_DIRECTORY=" + at.objects, "GIT_SHALLOW_FILE=" + at.shallowFile,
		"GIT_ALTERNATE_OBJECT_DIRECTORIES=" + r.programs.Getenv("GIT_ALTERNATE_OBJECT_DIRECTORIES"),
	}}}
	config := "[core]\nbare = true\nrepositoryformatversion = 1\n[extensions]\nobjectformat = " + at.format + "\n"
	if err := errors.Join(
		os.Mkdir(filepath.Join(dir, "refs"), 0o700),
		os.WriteFile(filepath.Join(dir, "HEAD"), []byte("ref: refs/heads/none\n"), 0o600),
		os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o600),
	); err != nil {
		v.close()
		return nil, err
	}
	return v, nil
}

func (v *view) close() { _ = os.RemoveAll(v.programs.Getenv("GIT_DIR")) }

func (v *view) run(ctx context.Context, consume command.Consumer, args ...string) ([]byte, error) {
	out, err := v.programs.Exec(ctx, command.Program{Name: "git", Args: args, Timeout: timeout, Consume: consume})
	if exit, ok := errors.AsType[*command.ExitError](err); ok && exit.Stderr != "" {
		err = v.explain(err)
	}
	return out, err
}

// explain adds the likely cause of a failure in a partial clone.
func (l location) explain(err error) error {
	packs, _ := os.ReadDir(filepath.Join(l.objects, "pack"))
	for _, file := range packs {
		if filepath.Ext(file.Name()) == ".promisor" {
			return fmt.Errorf("%w; this is a partial clone, and the git tools never fetch: clone without --filter", err)
		}
	}
	return err
}

// checkHistory fails if a shallow clone is cut before base and head meet. Git would answer as if history began at the cut.
func (v *view) checkHistory(ctx context.Context, span refRange) error {
	if !v.shallow {
		return nil
	}
	cut, err := v.run(ctx, nil, "rev-list", "--max-parents=0", "--max-count=1", v.commits[0]+"..."+v.commits[1], "--")
	if err == nil && len(cut) > 0 {
		err = fmt.Errorf("this shallow clone lacks part of the history between %q and %q; %s", span.Base, span.Head, deepen)
	}
	return err
}

// checkMergeBase is checkHistory for a diff, which needs no history if base is itself the merge base.
func (v *view) checkMergeBase(ctx context.Context, span refRange) error {
	if !v.shallow {
		return nil
	}
	if _, err := v.run(ctx, nil, "merge-base", "--is-ancestor", v.commits[0], v.commits[1]); err == nil {
		return nil
	}
	return v.checkHistory(ctx, span)
}
