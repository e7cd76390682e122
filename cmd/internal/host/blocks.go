package host

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"graph/events/broker"
	"graph/events/durable"
	"graph/shapes/jsonvalue"
)

// An inventory lists the store's blocks as they were when last found sound. The
// snapshots spare a start from reading the log, so only this shows that a block has changed.
type inventory struct {
	// Stopped is set if the host stopped cleanly, so that no block has any cause to change.
	Stopped bool                  `json:"stopped"`
	Blocks  map[string]blockStamp `json:"blocks"`
}

type blockStamp struct {
	Size     int64 `json:"size"`
	Modified int64 `json:"modified"`
}

// blocks stamps each message block, by its path in the data directory.
func (d Dir) blocks() map[string]blockStamp {
	stamps := map[string]blockStamp{}
	_ = fs.WalkDir(os.DirFS(string(d)), storeDir, func(name string, entry fs.DirEntry, _ error) error {
		if filepath.Ext(name) == ".blk" {
			if info, err := entry.Info(); err == nil {
				stamps[name] = blockStamp{Size: info.Size(), Modified: info.ModTime().UnixNano()}
			}
		}
		return nil
	})
	return stamps
}

// inspectStore runs before the server opens the store. It mends the blocks that need it, and
// if the store is not as it was left, deletes the snapshots so that the whole log is read again.
func (d Dir) inspectStore() (inventory, error) {
	var last inventory
	if data, err := os.ReadFile(d.path(inventoryFile)); err == nil {
		_ = jsonvalue.Unmarshal(data, &last) // without it every block is read
	}
	present := d.blocks()
	suspect := last.Stopped && !maps.Equal(last.Blocks, present)
	for name, stamp := range last.Blocks {
		suspect = suspect || present[name].Size < stamp.Size
	}
	for name, stamp := range present {
		if stamp == last.Blocks[name] {
			continue
		}
		mended, err := d.mend(name)
		if err != nil {
			return inventory{}, fmt.Errorf("check %s: %w", d.path(name), err)
		}
		suspect = suspect || mended
	}
	if suspect {
		if err := os.RemoveAll(d.path(snapshotsDir)); err != nil {
			return inventory{}, err
		}
	}
	next := inventory{Blocks: d.blocks()}
	d.save(next)
	return next, nil
}

// mend takes the bad records out of a block, and keeps a copy of it as it was.
// The server would cut the block at the first of them, and destroy the good events behind it.
func (d Dir) mend(name string) (mended bool, err error) {
	block, err := os.ReadFile(d.path(name))
	if err != nil {
		return false, err
	}
	sound := broker.SoundRecords(name, block)
	if len(sound) == len(block) {
		return false, nil
	}
	kept := filepath.Join(d.path(damagedDir), time.Now().UTC().Format("20060102T150405.000-")+strings.ReplaceAll(name, "/", "-"))
	// A full disk leaves half a record at the end and no room for a copy, and the log must still open.
	onlyTail := bytes.HasPrefix(block, sound)
	if err := errors.Join(os.MkdirAll(d.path(damagedDir), 0o700), durable.WriteFile(kept, block)); err == nil {
		slog.Warn("a block of the store is damaged", "copy", kept)
	} else if !onlyTail {
		return false, err
	}
	if len(sound) == 0 {
		return true, nil // there is nothing to save from the server
	}
	// The server's index would vouch for the records that are gone, and so would the snapshots.
	if err := errors.Join(os.RemoveAll(filepath.Join(filepath.Dir(d.path(name)), "index.db")), os.RemoveAll(d.path(snapshotsDir))); err != nil {
		return false, err
	}
	if onlyTail {
		return true, os.Truncate(d.path(name), int64(len(sound)))
	}
	return true, durable.WriteFile(d.path(name), sound)
}

// restock stamps the blocks that have changed since last and are sound. The others are left for the next start to look at.
func (d Dir) restock(last inventory, stopped bool) inventory {
	if _, err := os.Stat(d.path(inventoryFile)); err != nil {
		return last // damage was found, so the next start is to read every block
	}
	next := inventory{Stopped: stopped, Blocks: d.blocks()}
	for name, stamp := range next.Blocks {
		if old := last.Blocks[name]; stamp != old {
			if block, err := os.ReadFile(d.path(name)); err != nil || len(broker.SoundRecords(name, block)) < len(block) {
				next.Blocks[name] = old
			}
		}
	}
	if stopped || !maps.Equal(last.Blocks, next.Blocks) {
		d.save(next)
	}
	return next
}

// save does not sync: an inventory that is lost only makes the next start slower.
func (d Dir) save(blocks inventory) {
	if err := os.WriteFile(d.path(inventoryFile), jsonvalue.MustMarshal(blocks), 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
		slog.Warn("the list of blocks was not saved", "error", err)
	}
}
