package redact

// keyFacts is what a key says of its value.
type keyFacts struct {
	secret, file bool
	// pairName and pairValue mark the two halves of {"name":"DB_PASSWORD","value":…}.
	pairName, pairValue bool
}

func (n *names) factsOf(name []byte) keyFacts {
	return keyFacts{secret: n.secret(name), file: isFileLabel(name), pairName: isNameLabel(name), pairValue: isValueLabel(name)}
}

// A keyMemo holds keys in which one scan has found nothing to hide, since a list of records repeats them.
type keyMemo [64]memoSlot

type memoSlot struct {
	name   [27]byte
	length uint8
	facts  keyFacts
}

// slot returns nil for a key that can't be kept.
func (m *keyMemo) slot(name []byte) *memoSlot {
	if len(name) == 0 || len(name) > len(m[0].name) {
		return nil
	}
	mixed := uint32(len(name)) | uint32(name[0])<<8 | uint32(name[len(name)/2])<<16 | uint32(name[len(name)-1])<<24
	return &m[mixed*0x9E3779B1>>26]
}

// key scans the key in data[start:end]. Its characters last until the next string is scanned.
func (d *document) key(start, end int) (name []byte, facts keyFacts) {
	raw := d.data[start:end]
	slot := d.memo.slot(raw)
	if slot != nil && string(slot.name[:slot.length]) == string(raw) {
		return raw, slot.facts
	}
	edits := len(d.edits)
	name = d.string(start, end, plain)
	facts = d.names.factsOf(name)
	if slot != nil && len(d.edits) == edits && nameBytes.all(raw) {
		slot.length, slot.facts = uint8(copy(slot.name[:], raw)), facts
	}
	return name, facts
}
