package callindex

import "encoding/binary"

// A cursor reads a blob that this package wrote and that has passed its checksum.
type cursor []byte

func (c *cursor) uvarint() uint64 {
	value, size := binary.Uvarint(*c)
	*c = (*c)[size:]
	return value
}

func (c *cursor) varint() int64 {
	value, size := binary.Varint(*c)
	*c = (*c)[size:]
	return value
}

// bytes reverses appendBytes. Appending to the result leaves the blob alone.
func (c *cursor) bytes() []byte {
	size := c.uvarint()
	value := (*c)[:size:size]
	*c = (*c)[size:]
	return value
}

func appendBytes(blob, value []byte) []byte {
	return append(binary.AppendUvarint(blob, uint64(len(value))), value...)
}
