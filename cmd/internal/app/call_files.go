package app

import (
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"graph/events"
	"graph/events/redact"
)

// RecordedFiles returns the files of a call's reply, and the paths that were redacted in its result.
func (r *Runtime) RecordedFiles(ctx context.Context, id events.ID) (files []events.File, redacted []string, err error) {
	row, err := r.Queries.Row(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	if row.Ending == nil {
		return nil, nil, fmt.Errorf("call %s has not ended", id)
	}
	records, err := r.Log.Fetch(ctx, *row.Ending)
	if err != nil || records[0].Ending.Form != events.FormMCP {
		return nil, nil, err
	}
	reply, err := events.ParseReply(records[0].Payload)
	if err != nil {
		return nil, nil, fmt.Errorf("read the reply to call %s: %w", id, err)
	}
	return reply.Files, records[0].Redacted, nil
}

// RecordedFile returns one file of a call's reply, and whether secrets were taken out of it.
func (r *Runtime) RecordedFile(ctx context.Context, id events.ID, ref string) (file events.File, redacted bool, err error) {
	files, paths, err := r.RecordedFiles(ctx, id)
	if err != nil {
		return file, false, err
	}
	i := slices.IndexFunc(files, func(f events.File) bool { return f.Ref == ref })
	if i < 0 {
		return file, false, fmt.Errorf("call %s has no file %q; it returned %s", id, ref, english.Plural(len(files), "file", ""))
	}
	return files[i], redact.Touches(paths, events.FilePath(i)), nil
}
