package seal

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/note"
)

const (
	origin  = "graph log"
	keyName = "graph"
)

// The ways in which a text fails to be a checkpoint.
var (
	ErrMalformed = errors.New("it is not a checkpoint")
	ErrSignature = errors.New("its signature does not match its text")
)

// A Checkpoint is a host's signed word on the first Size lines of a log.
type Checkpoint struct {
	Size uint64    `json:"size"`
	Root Hash      `json:"root"`
	At   time.Time `json:"at"`
	// Key is the public key that signed.
	Key string `json:"key"`
	// Text is the signed note, which holds all of the above.
	Text string `json:"text"`
}

// Open reads a checkpoint and checks it against the key that it names.
// Whether that key deserves trust is for the reader to say.
func Open(text string) (Checkpoint, error) {
	// Editors and mail add these, and the signature was made without them.
	text = strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")) + "\n"
	const fields = 5
	lines := strings.SplitN(text, "\n", fields+1)
	if len(lines) <= fields || lines[0] != origin {
		return Checkpoint{}, ErrMalformed
	}
	size, sizeErr := strconv.ParseUint(lines[1], 10, 64)
	root, rootErr := base64.StdEncoding.DecodeString(lines[2])
	at, timeErr := time.Parse(time.RFC3339, lines[3])
	verifier, keyErr := note.NewVerifier(lines[4])
	if errors.Join(sizeErr, rootErr, timeErr, keyErr) != nil || len(root) != len(Hash{}) {
		return Checkpoint{}, ErrMalformed
	}
	if _, err := note.Open([]byte(text), note.VerifierList(verifier)); err != nil {
		return Checkpoint{}, ErrSignature
	}
	return Checkpoint{Size: size, Root: Hash(root), At: at, Key: lines[4], Text: text}, nil
}

// A Key signs checkpoints.
type Key struct {
	Public string
	signer note.Signer
}

// GenerateKey returns the text of a new key, which is secret.
func GenerateKey() (string, error) {
	private, public, err := note.GenerateKey(rand.Reader, keyName)
	return public + "\n" + private + "\n", err
}

// ParseKey reads what [GenerateKey] returned.
func ParseKey(text string) (*Key, error) {
	public, private, _ := strings.Cut(strings.TrimSpace(text), "\n")
	signer, err := note.NewSigner(private)
	if err != nil {
		return nil, err
	}
	key := &Key{Public: public, signer: signer}
	if _, err := key.Sign(new(Tree), time.Time{}); err != nil {
		return nil, errors.New("its two halves don't match")
	}
	return key, nil
}

// Sign makes the checkpoint of the whole tree.
func (k *Key) Sign(tree *Tree, at time.Time) (Checkpoint, error) {
	root := tree.Root()
	text := fmt.Sprintf("%s\n%d\n%s\n%s\n%s\n", origin, tree.Size(), base64.StdEncoding.EncodeToString(root[:]), at.UTC().Format(time.RFC3339), k.Public)
	signed, err := note.Sign(&note.Note{Text: text}, k.signer)
	if err != nil {
		return Checkpoint{}, err
	}
	return Open(string(signed))
}
