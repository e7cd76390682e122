package executor

import (
	"crypto/ecdh"
	"crypto/hpke"
	"fmt"

	"graph/events"
	"graph/shapes/jsonvalue"
)

// A sealedValue is a [realValue] that only one process can read. Holders of one role can hear each other's replies.
type sealedValue []byte

// newRecipient makes a key that never leaves the process.
func newRecipient() hpke.PrivateKey {
	key, _ := hpke.DHKEM(ecdh.X25519()).GenerateKey() // fails only if the system has no randomness, which is fatal
	return key
}

// seal binds the value to its call, so that it can't be passed off as another's.
func (v realValue) seal(call events.ID, recipient []byte) (sealedValue, error) {
	key, err := hpke.DHKEM(ecdh.X25519()).NewPublicKey(recipient)
	if err != nil {
		return nil, fmt.Errorf("the key of its recipient: %w", err)
	}
	return hpke.Seal(key, hpke.HKDFSHA256(), hpke.AES256GCM(), call[:], jsonvalue.MustMarshal(v))
}

func (s sealedValue) open(call events.ID, key hpke.PrivateKey) (value realValue, err error) {
	plain, err := hpke.Open(key, hpke.HKDFSHA256(), hpke.AES256GCM(), call[:], s)
	if err == nil {
		err = jsonvalue.Unmarshal(plain, &value)
	}
	return value, err
}
