package nsqadmin

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/julienschmidt/httprouter"

	"nsq/internal/httpapi"
	"nsq/internal/version"
)

//go:embed ui
var embedded embed.FS

// pagePaths all get the same document; its script draws what the path names.
var pagePaths = []string{"/", "/topics", "/topics/:topic", "/topics/:topic/:channel", "/nodes", "/nodes/:node", "/counter", "/lookup"}

// vendored maps the names that the UI imports to files in ui/vendor.
var vendored = map[string]string{"preact": "preact.js", "preact/hooks": "preact-hooks.js", "htm": "htm.js", "uplot": "uplot.js"}

// assetTypes is fixed because a system's own table may be wrong, and a browser
// runs no module of the wrong type.
var assetTypes = map[string]string{".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml"}

type ui struct {
	files    fs.FS
	template *template.Template
	page     page // all but the settings
	policy   string
}

// A page is what index.html is given.
type page struct {
	Static    string
	ImportMap template.HTML
	Modules   []string // fetched ahead, so that imports cost no further round trips
	Settings  settings
}

type settings struct {
	Version  string            `json:"version"`
	BasePath string            `json:"basePath"`
	Admin    bool              `json:"admin"`
	Lookupds []string          `json:"lookupds"`
	Graphite *graphiteSettings `json:"graphite,omitempty"`
}

// newUI serves the files in dir, or if that is "" the embedded ones.
func newUI(dir, basePath, imageOrigin string) (u *ui, err error) {
	u = &ui{page: page{Static: basePath + "/static"}}
	if u.files, _ = fs.Sub(embedded, "ui"); dir != "" {
		u.files = os.DirFS(dir)
	}
	if u.template, err = template.ParseFS(u.files, "index.html"); err != nil {
		return nil, fmt.Errorf("--dev-static-dir: %w", err)
	}
	u.page.Modules, _ = fs.Glob(u.files, "*/*.js") // only a bad pattern fails

	imports := make(map[string]string)
	for name, file := range vendored {
		imports[name] = u.page.Static + "/vendor/" + file
	}
	importMap, _ := json.Marshal(map[string]any{"imports": imports}) // strings always encode, with < escaped
	u.page.ImportMap = template.HTML(`<script type="importmap">` + string(importMap) + `</script>`)
	u.policy = strings.Join([]string{
		"default-src 'none'",
		"script-src 'self' 'sha256-" + digest(importMap) + "'",
		"style-src 'self'",
		strings.TrimSpace("img-src 'self' " + imageOrigin),
		"connect-src 'self'",
		"base-uri 'none'",
		"form-action 'none'",
		"frame-ancestors 'none'",
		"require-trusted-types-for 'script'",
	}, "; ")
	return u, nil
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}

func (s *Server) servePage(w http.ResponseWriter, r *http.Request, _ httprouter.Params) error {
	sources, _ := s.sources(r.Context()) // the page's first request reports a failure
	if len(sources.Lookupds) == 0 {
		sources.Lookupds = s.configuredLookupds()
	}
	p := s.ui.page
	p.Settings = settings{version.Number, s.basePath, s.isAdmin(r), append([]string{}, sources.Lookupds...), s.graphiteSettings()}
	var body bytes.Buffer
	if err := s.ui.template.Execute(&body, p); err != nil {
		return err
	}
	h := w.Header()
	h.Set("Content-Type", "text/html; charset=utf-8")
	h.Set("Content-Security-Policy", s.ui.policy)
	h.Set("Referrer-Policy", "same-origin")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cache-Control", "no-store") // it depends on the user
	body.WriteTo(w)
	return nil
}

func (u *ui) serveAsset(w http.ResponseWriter, r *http.Request, params httprouter.Params) error {
	name := strings.TrimPrefix(params.ByName("asset"), "/")
	content, err := fs.ReadFile(u.files, name)
	if err != nil {
		return httpapi.Plain(w, http.StatusNotFound, "NOT_FOUND")
	}
	tag := `W/"` + digest(content) + `"`
	h := w.Header()
	h.Set("ETag", tag)
	h.Set("Cache-Control", "no-cache")
	if slices.Contains(r.Header.Values("If-None-Match"), tag) {
		w.WriteHeader(http.StatusNotModified)
		return nil
	}
	h.Set("Content-Type", cmp.Or(assetTypes[path.Ext(name)], "text/plain; charset=utf-8"))
	h.Set("X-Content-Type-Options", "nosniff")
	w.Write(content)
	return nil
}
