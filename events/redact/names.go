package redact

import (
	"bytes"
	"slices"
	"strings"
)

// A name is judged by how it ends, since that is what its value is: a
// client_secret is a secret, and a secret_name is a name.
var (
	// secretEndings count even when run into another word, as in PGPASSWORD.
	secretEndings = []string{
		"password", "passwords", "passwd", "passphrase", "passcode", "secret", "secrets", "token",
		"credential", "credentials", "authorization", "cookie", "cookies", "apikey", "apikeys", "privatekey",
		"privatekeys", "privkey", "secretkey", "secretkeybase", "accesskey", "signingkey", "encryptionkey",
		"masterkey", "accountkey", "subscriptionkey", "licensekey", "sessionkey", "sharedkey", "clientkey",
		"servicerolekey", "accesstokens", "refreshtokens", "apitokens", "authtokens", "nkeyseed", "seedphrase",
		"codeverifier", "clientassertion", "amzsignature", "googsignature",
	}
	// secretWords count only as whole words: auth, but not oauth.
	secretWords = []string{
		"auth", "jwt", "bearer", "creds", "otp", "totp", "cvv", "cvc", "authkey", "appkey", "adminkey",
		"hmackey", "sshkey", "tlskey", "dbpass", "userpass", "sshpass", "storepass", "keypass", "smtppass",
		"mailpass", "adminpass", "rootpass", "authpass", "mysqlpass", "redispass", "pgpass", "postgrespass",
		"databasepass", "emailpass", "ftppass", "githubpat", "ghpat", "gitlabpat",
	}
	// neutralTails leave a name as secret as it was: password_confirmation, API_KEY_PROD.
	neutralTails = []string{
		"value", "string", "header", "hash", "confirm", "confirmation", "plain", "plaintext", "raw", "hex",
		"base", "b", "pem", "json", "data", "prod", "production", "staging", "dev", "test", "live", "old", "new", "v",
	}
	// plainTokens say what a token is when it grants nothing: a place in a list, or a piece of text.
	plainTokens = []string{
		"page", "next", "prev", "previous", "continuation", "continue", "pagination", "paging", "cursor", "scroll",
		"progress", "sync", "delta", "skip", "resume", "resumption", "forward", "backward", "start", "starting",
		"idempotency", "clientrequest", "cancel", "cancellation", "sequence", "max", "min", "per", "first", "last",
		"input", "output", "total", "eos", "bos", "pad", "unk", "sep", "cls", "mask", "stop", "unexpected", "design",
	}
	// plainEndings look secret, but point to a secret or speak of one.
	plainEndings = []string{
		"googleapplicationcredentials", "pullsecret", "pullsecrets", "existingsecret", "allowcredentials", "oldpwd",
	}
)

// names tells secret names from others.
type names struct {
	custom map[string]bool // by folded name; false exempts
	// endings has a bit for the last three letters of all that could make a name secret.
	endings [128]uint64
}

func newNames(redact, keep []string) names {
	var n names
	for _, list := range [][]string{secretEndings, secretWords, neutralTails, {"pwd"}} {
		for _, word := range list {
			n.addEnding([]byte(word))
		}
	}
	n.custom = make(map[string]bool, len(redact)+len(keep))
	for i, name := range slices.Concat(redact, keep) {
		if folded := fold(nil, []byte(name)); len(folded) > 0 {
			n.custom[string(folded)] = i < len(redact)
			n.addEnding(folded)
		}
	}
	return n
}

func (n *names) addEnding(word []byte) {
	if len(word) >= 3 {
		bit := endingBit(word)
		n.endings[bit/64] |= 1 << (bit % 64)
	}
}

func endingBit(name []byte) uint32 {
	end := name[len(name)-3:]
	return (uint32(end[0]&31)<<10 | uint32(end[1]&31)<<5 | uint32(end[2]&31)) * 0x9E3779B1 >> 19
}

func (n *names) secret(name []byte) bool {
	if len(name) >= 3 && letters.all(name[len(name)-3:]) {
		if bit := endingBit(name); n.endings[bit/64]&(1<<(bit%64)) == 0 {
			return false
		}
	}
	const longest = 96
	name = name[max(0, len(name)-longest):]
	var buffer [longest]byte
	if len(n.custom) > 0 {
		if secret, ok := n.custom[string(fold(buffer[:0], name))]; ok {
			return secret
		}
	}
	for {
		name = name[:(^(letters | nonASCII)).back(name, len(name))]
		word := lastWord(name)
		if word == 0 || !isOneOf(name[word:], neutralTails...) {
			return len(name) >= 3 && endsSecret(name, fold(buffer[:0], name))
		}
		name = name[:word]
	}
}

func endsSecret(name, folded []byte) bool {
	if ending := suffix(folded, secretEndings); ending != "" {
		if ending == "token" && endsInWord(name[:lettersBack(name, len(ending))], folded[:len(folded)-len(ending)], plainTokens) {
			return false
		}
		return suffix(folded, plainEndings) == ""
	}
	if hasAt(folded, len(folded)-3, "pwd") {
		return len(folded) > 3 && suffix(folded, plainEndings) == ""
	}
	return endsInWord(name, folded, secretWords)
}

func suffix(folded []byte, endings []string) string {
	last := at(folded, len(folded)-1)
	for _, ending := range endings {
		if ending[len(ending)-1] == last && hasAt(folded, len(folded)-len(ending), ending) {
			return ending
		}
	}
	return ""
}

// endsInWord reports whether name ends in one of words, with no letter run into it but those of "next".
func endsInWord(name, folded []byte, words []string) bool {
	last := at(folded, len(folded)-1)
	for _, word := range words {
		if start := len(folded) - len(word); word[len(word)-1] == last && hasAt(folded, start, word) {
			i := lettersBack(name, len(word))
			if !letters.has(at(name, i-1)) || lastWord(name[:min(len(name), i+2)]) == i || hasAt(folded, start-4, "next") {
				return true
			}
		}
	}
	return false
}

// lettersBack returns where the last count letters and digits of name start.
func lettersBack(name []byte, count int) int {
	i := len(name)
	for count > 0 && i > 0 {
		if i--; alnum.has(name[i]) {
			count--
		}
	}
	return i
}

// lastWord returns where the last word of a snake_case or camelCase name starts.
func lastWord(name []byte) int {
	i := lower.back(name, len(name))
	if i == len(name) {
		return upper.back(name, i)
	}
	if upper.has(at(name, i-1)) {
		return i - 1
	}
	return i
}

// fold appends name in lower case, without separators.
func fold(to, name []byte) []byte {
	if nonASCII.any(name) {
		name = []byte(strings.ToLower(string(name)))
	}
	for _, b := range name {
		switch {
		case upper.has(b):
			to = append(to, b|0x20)
		case (alnum | nonASCII).has(b):
			to = append(to, b)
		}
	}
	return to
}

// isScheme reports whether word can start an Authorization header.
func isScheme(word []byte) bool {
	return isOneOf(word, "bearer", "basic", "token", "bot", "apikey", "negotiate", "ntlm", "digest", "oauth")
}

// isNameLabel reports whether label introduces the name of a name and value pair.
func isNameLabel(label []byte) bool {
	return isOneOf(label, "name", "key", "header", "parameterkey")
}

// describesSecret reports whether label, beside a secret, only says what that is for. Its
// value is hidden there, but is an ordinary word elsewhere: {"auth":{"user":"postgres"}}.
func describesSecret(label []byte) bool {
	return isOneOf(label[lastWord(label):], "type", "kind", "scheme", "method", "provider", "user", "username", "name",
		"host", "database", "region", "scope", "description", "format", "title")
}

func isValueLabel(label []byte) bool {
	return isOneOf(label, "value", "values", "parametervalue")
}

func (n *names) secretFlag(argument []byte) bool {
	return bytes.HasPrefix(argument, []byte("--")) && urlSafe.all(argument) &&
		!bytes.HasPrefix(argument, []byte("--no-")) && !bytes.HasPrefix(argument, []byte("--with-")) && n.secret(argument[2:])
}
