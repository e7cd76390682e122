package broker

import (
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
)

// No server is started: the tests open no port off loopback.
func TestOnlyLoopbackGoesWithoutTLS(t *testing.T) {
	dir := t.TempDir()
	for address, plain := range map[string]bool{"127.0.0.1:4222": true, "[::1]:4222": true, ":4222": false, "0.0.0.0:4222": false, "[::]:4222": false, "192.0.2.1:4222": false} {
		listener, err := NewListener(address, []string{"graph.example.com"}, dir)
		if err != nil {
			t.Fatal(err)
		}
		var options server.Options
		if err := listener.configure(&options); err != nil {
			t.Fatal(err)
		}
		if options.AllowNonTLS != plain || strings.HasPrefix(listener.URL(), "tls://") == plain {
			t.Errorf("%s is %s, and allows plain text: %t", address, listener.URL(), options.AllowNonTLS)
		}
		if err := options.TLSConfig.Certificates[0].Leaf.VerifyHostname("graph.example.com"); err != nil {
			t.Error(err)
		}
	}
}

func TestAURLIsShownWithoutItsPassword(t *testing.T) {
	for url, want := range map[string]string{
		"a:4222, b:4222,":               "nats://a:4222,nats://b:4222",
		"tls://me:secret@a:1,tls://b:1": "tls://a:1,tls://b:1",
		"nats://secret@a":               "nats://a",
		"nats://me:12/secret@a":         "",
		"nats://me:12,secret@a":         "",
		"nats://me:12#secret@a":         "",
		"nats://secret?x@a":             "",
		"http://me:secret@a":            "",
	} {
		if got := (Remote{URL: url}).String(); got != want {
			t.Errorf("%s is shown as %q", url, got)
		}
	}
}
