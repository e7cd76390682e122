package broker

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/minio/highwayhash"
)

// A block is a run of records. Each is its length (4 bytes), number (8), time (8) and the length of its
// subject (2); the subject; the length of its headers (4), if it has any; its content; and a checksum.
const (
	recordHeadBytes = 22
	recordSumBytes  = 8
	hasHeadersBit   = 1 << 31
	maxRecordBytes  = 2 << 20 // twice the limit for a message
)

// SoundRecords returns the records of a block of the file store that have a good checksum, in order.
// path is the block's, which ends in STREAM/msgs/NUMBER.blk. It returns all of a block that is whole.
//
// After a crash nats-server cuts a block at its first bad record, though it would accept a hole there.
func SoundRecords(path string, block []byte) []byte {
	stream := filepath.Base(filepath.Dir(filepath.Dir(path)))
	key := sha256.Sum256([]byte(stream + "-" + strings.TrimSuffix(filepath.Base(path), ".blk")))
	checksum, _ := highwayhash.New64(key[:]) // fails only on a key of another length
	whole := 0
	for size := soundRecord(block, checksum); size > 0; size = soundRecord(block[whole:], checksum) {
		whole += size
	}
	sound := block[:whole:whole]
	for rest := block[whole:]; len(rest) > 0; {
		size := soundRecord(rest, checksum)
		sound, rest = append(sound, rest[:size]...), rest[max(size, 1):]
	}
	return sound
}

// OnDisk reports, for each message number up to last, whether the files of the store in dir hold a sound record of it.
func OnDisk(dir, stream string, last uint64) ([]bool, error) {
	held, store := make([]bool, last+1), os.DirFS(dir)
	paths, _ := fs.Glob(store, "*/streams/"+stream+"/msgs/*.blk") // fails only on a bad pattern
	for _, path := range paths {
		block, err := fs.ReadFile(store, path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for rest := SoundRecords(path, block); len(rest) > 0; rest = rest[binary.LittleEndian.Uint32(rest)&^hasHeadersBit:] {
			if number := binary.LittleEndian.Uint64(rest[4:]); number <= last {
				held[number] = true
			}
		}
	}
	return held, nil
}

// soundRecord is the size of the record that data starts with, or 0 if it starts with none.
func soundRecord(data []byte, checksum hash.Hash64) int {
	if len(data) < recordHeadBytes {
		return 0
	}
	length := binary.LittleEndian.Uint32(data)
	size := int(length &^ hasHeadersBit)
	subjectEnd := recordHeadBytes + int(binary.LittleEndian.Uint16(data[recordHeadBytes-2:]))
	content := subjectEnd
	if length&hasHeadersBit != 0 {
		content += 4
	}
	if size > min(len(data), maxRecordBytes) || content > size-recordSumBytes {
		return 0
	}
	checksum.Reset()
	checksum.Write(data[4 : recordHeadBytes-2])
	checksum.Write(data[recordHeadBytes:subjectEnd])
	checksum.Write(data[content : size-recordSumBytes])
	if !bytes.Equal(checksum.Sum(nil), data[size-recordSumBytes:size]) {
		return 0
	}
	return size
}
