package workbench

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"strings"
	"sync"
)

//go:embed templates assets
var embedded embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(formats()).ParseFS(embedded, "templates/*.html"))
})

// assetsVersion is in the address of each asset, so that a browser can keep them for good.
var assetsVersion = sync.OnceValue(func() string {
	sum := sha256.New()
	names, _ := fs.Glob(embedded, "assets/*") // the pattern is valid, and the files are there
	for _, name := range names {
		data, _ := fs.ReadFile(embedded, name)
		sum.Write(data)
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil))
})

func assetURL(name string) string {
	return Root + "assets/" + name + "?v=" + assetsVersion()
}

func serveAsset(w http.ResponseWriter, r *http.Request, path string) {
	w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	http.ServeFileFS(w, r, embedded, path)
}

func execute(name string, data any) (template.HTML, error) {
	var html strings.Builder
	err := templates().ExecuteTemplate(&html, name, data)
	return template.HTML(html.String()), err
}
