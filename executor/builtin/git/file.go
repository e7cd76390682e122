package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"

	"graph/executor/builtin/pack"
	"graph/executor/command"
)

func (r repository) fileTool() pack.Tool {
	return pack.Tool{
		Name: "git_file",
		Description: "Read a file as it is in a commit, whatever is checked out. A file that is cut ends with a line that says so; " +
			"of a binary file only the size is given.",
		Input: pack.Object(
			pack.Required("ref", pack.NonEmpty, "A branch, tag or commit"),
			pack.Required("path", pack.NonEmpty, "From the repository's root"),
			maxBytesField()),
		Output:   pack.Closed(pack.Required("text", pack.String, "")),
		ReadOnly: true,
		Run:      pack.Typed(r.file),
	}
}

type fileInput struct {
	Ref      string `json:"ref"`
	Path     string `json:"path"`
	MaxBytes int    `json:"max_bytes"`
}

// file needs no view: no setting bears on the bytes of a blob.
func (r repository) file(ctx context.Context, in fileInput) (pack.Text, error) {
	if err := checkRef(in.Ref); err != nil {
		return pack.Text{}, err
	}
	content := excerpt{limit: in.MaxBytes}
	_, err := r.run(ctx, content.consume, "cat-file", "--", "blob", in.Ref+":"+path.Clean(in.Path))
	if exit, ok := errors.AsType[*command.ExitError](err); ok {
		at, err := r.locate(ctx, in.Ref)
		if err == nil {
			err = at.explain(fmt.Errorf("%q can't be read as a file at %q (%s)", in.Path, in.Ref, exit.Stderr))
		}
		return pack.Text{}, err
	}
	if err != nil {
		return pack.Text{}, err
	}
	if bytes.IndexByte(content.start[:min(len(content.start), sniffBytes)], 0) >= 0 {
		return pack.Text{Text: fmt.Sprintf("[binary file: %d bytes]", content.total)}, nil
	}
	return content.text("file"), nil
}
