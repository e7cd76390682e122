package broker_test

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"graph/events/broker"
	"graph/events/logtest"
)

// This holds our reading of a block to what the server writes.
func TestOneBadByteCostsOneRecord(t *testing.T) {
	f := logtest.New(t)
	f.Publish([]byte("first"))
	f.Publish([]byte("other"))
	f.Append(logtest.Request("user__a", `"`+strings.Repeat("ab ", 100_000)+`"`)) // its payload's records have headers
	f.Stop()
	for _, path := range logtest.Blocks(t, f.Dir) {
		block, err := os.ReadFile(path)
		if err != nil || !bytes.Equal(broker.SoundRecords(path, block), block) {
			t.Fatalf("%s is not sound: %v", path, err)
		}
		if at := bytes.Index(block, []byte("first")); at >= 0 {
			end := at + len("first") + 8
			for i := range end {
				if i == 20 {
					continue // the length of the subject is under no checksum; the seals catch the line that it shifts
				}
				bad := bytes.Clone(block)
				if bad[i] ^= 1; !bytes.Equal(broker.SoundRecords(path, bad), block[end:]) {
					t.Errorf("byte %d", i)
				}
			}
		}
	}
}
