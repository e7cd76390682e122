package broker

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nkeys"

	"graph/events/durable"
)

const (
	roleLine = "# role: "

	caFile        = "ca.pem"
	authorityFile = "ca.key" // the key and the certificate, so that they can't be parted
	nodeFile      = "node.pem"
	keysFile      = "keys.conf"

	authorityLife = 20 * 365 * 24 * time.Hour
	nodeLife      = 825 * 24 * time.Hour // the most that macOS accepts
	clockSkew     = 24 * time.Hour
)

// Credentials are a folder with a key for each role, and a certificate authority for the servers.
type Credentials struct {
	dir       string
	users     map[Role]string // public keys
	authority tls.Certificate
}

// CreateCredentials makes whatever dir lacks, for its owner alone to read. So deleting a role's file replaces its key.
func CreateCredentials(dir string, roles ...Role) (*Credentials, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	c := &Credentials{dir: dir, users: map[Role]string{}}
	for _, role := range roles {
		text, err := readOrCreate(c.Path(role), func() ([]byte, error) { return newUser(role) })
		if err != nil {
			return nil, err
		}
		key := seedIn(string(text))
		if key == nil {
			return nil, fmt.Errorf("%s holds no key; delete it to have a new one made", c.Path(role))
		}
		if c.users[role], err = key.PublicKey(); err != nil {
			return nil, err
		}
	}
	path := filepath.Join(dir, authorityFile)
	text, err := readOrCreate(path, newAuthority)
	if err != nil {
		return nil, err
	}
	if c.authority, err = tls.X509KeyPair(text, text); err != nil {
		return nil, fmt.Errorf("%s: %w; delete it to have a new one made, and hand out %s again", path, err, caFile)
	}
	return c, durable.WriteFile(c.CAPath(), certificatePEM(c.authority.Leaf.Raw))
}

// Path is the file for GRAPH_NATS_CREDS.
func (c *Credentials) Path(role Role) string {
	return filepath.Join(c.dir, string(role)+".creds")
}

// CAPath is the file for GRAPH_NATS_CA.
func (c *Credentials) CAPath() string {
	return filepath.Join(c.dir, caFile)
}

// WriteNodeFiles writes what the nodes of a cluster need: the users' public keys, and a new certificate for their names.
func (c *Credentials) WriteNodeFiles(names []string) error {
	var keys []byte
	for _, role := range slices.Sorted(maps.Keys(c.users)) {
		keys = fmt.Appendf(keys, "%s_KEY: %q\n", strings.ToUpper(string(role)), c.users[role])
	}
	node, err := c.certify(names)
	if err != nil {
		return err
	}
	return errors.Join(durable.WriteFile(filepath.Join(c.dir, keysFile), keys), durable.WriteFile(filepath.Join(c.dir, nodeFile), node))
}

func readOrCreate(path string, create func() ([]byte, error)) ([]byte, error) {
	text, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return text, err
	}
	if text, err = create(); err != nil {
		return nil, err
	}
	return text, durable.WriteFile(path, text)
}

func newUser(role Role) ([]byte, error) {
	key, err := nkeys.CreateUser()
	if err != nil {
		return nil, err
	}
	seed, err := key.Seed()
	return fmt.Appendf(nil, "# A secret key for GRAPH_NATS_CREDS.\n%s%s\n%s\n", roleLine, role, seed), err
}

func newAuthority() ([]byte, error) {
	return issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "graph authority"}, NotAfter: time.Now().Add(authorityLife),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
}

// certify returns a server's certificate and key. Nodes also show theirs to each other, as clients.
func (c *Credentials) certify(names []string) ([]byte, error) {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "graph server"}, NotAfter: time.Now().Add(nodeLife), KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, name := range names {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else if name == "" || strings.ContainsAny(name, ":/@ ") {
			return nil, errors.New("a server's name is a host name or an IP address, with no scheme or port")
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	return issue(template, &c.authority)
}

// issue returns a new key and its certificate, which without an issuer signs itself.
func issue(template *x509.Certificate, issuer *tls.Certificate) ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore = time.Now().Add(-clockSkew)
	certificate, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return nil, fmt.Errorf("make a certificate: %w", err)
	}
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	return append(certificatePEM(certificate), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret})...), err
}

func certificatePEM(certificate []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
}
