package web

import (
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// A site is the names under which the server may be asked, and the pages that may ask it.
// Holding requests to them keeps a page in somebody's browser from reaching it, by DNS rebinding or otherwise.
type site struct {
	address     net.IP
	hosts       []string
	origins     []string
	certificate *x509.Certificate // nil without TLS
}

func hostname(hostAndPort string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: hostAndPort}).Hostname(), "."))
}

func (s *site) allow(hosts, origins []string) error {
	for _, host := range hosts {
		if hostname(host) == "" || strings.ContainsAny(host, "/* ") {
			return fmt.Errorf("--allow-host %q is not a name such as graph.example.com", host)
		}
		s.hosts = append(s.hosts, hostname(host))
	}
	for _, origin := range origins {
		parsed, err := url.Parse(origin)
		if err != nil || parsed.Scheme == "" || parsed.Host == "" || strings.Trim(parsed.Path, "/") != "" {
			return fmt.Errorf("--allow-origin %q is not an origin such as https://app.example.com", origin)
		}
		s.origins = append(s.origins, strings.ToLower(parsed.Scheme+"://"+parsed.Host))
	}
	return nil
}

func (s *site) hasHost(host string) bool {
	name := hostname(host)
	if ip := net.ParseIP(name); ip != nil && (ip.IsLoopback() || ip.Equal(s.address) || s.address.IsUnspecified()) {
		return true // no DNS record can rebind an address
	}
	return name == "localhost" || slices.Contains(s.hosts, name) || s.certificate != nil && s.certificate.VerifyHostname(name) == nil
}

// admits reports whether the request is to be served. If not, it has been answered.
func (s *site) admits(w http.ResponseWriter, r *http.Request) bool {
	if !s.hasHost(r.Host) {
		http.Error(w, "This server does not answer to that Host; see --allow-host.", http.StatusForbidden)
		return false
	}
	origin := strings.ToLower(r.Header.Get("Origin"))
	if _, host, _ := strings.Cut(origin, "://"); origin == "" || strings.EqualFold(host, r.Host) {
		return true
	}
	if !slices.Contains(s.origins, origin) {
		http.Error(w, "Pages of that Origin may not call this server; see --allow-origin.", http.StatusForbidden)
		return false
	}
	header := w.Header()
	header.Set("Access-Control-Allow-Origin", origin)
	header.Set("Access-Control-Expose-Headers", "Mcp-Session-Id, WWW-Authenticate")
	header.Add("Vary", "Origin")
	if r.Method != http.MethodOptions {
		return true
	}
	header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	w.WriteHeader(http.StatusNoContent)
	return false
}
