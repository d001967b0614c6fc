package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// repoRoot is the top of the repository, from this package's directory.
const repoRoot = "../.."

// repoFiles returns the content of each file that the patterns match, by its
// path from the top of the repository. Every pattern must match some.
func repoFiles(t *testing.T, patterns ...string) map[string]string {
	t.Helper()
	repo, files := os.DirFS(repoRoot), map[string]string{}
	for _, pattern := range patterns {
		paths, _ := fs.Glob(repo, pattern)
		if len(paths) == 0 {
			t.Fatalf("no file matches %s", pattern)
		}
		for _, path := range paths {
			data, err := fs.ReadFile(repo, path)
			if err != nil {
				t.Fatal(err)
			}
			files[path] = string(data)
		}
	}
	return files
}

var (
	markdownBlock   = regexp.MustCompile("(?ms)^(<!-- not run -->\n)?```(\\w*)\n(.*?)^```$")
	markdownCode    = regexp.MustCompile("`[^`\n]*`")
	markdownLink    = regexp.MustCompile(`\]\(([^)#]*)(?:#([^)]*))?\)`)
	markdownHeading = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor     = regexp.MustCompile(`[^\w -]`)
)

func TestManualLinksResolve(t *testing.T) {
	t.Parallel()
	pages := repoFiles(t, "README.md", "docs/*.md")
	for page, text := range pages {
		if page != "README.md" && !strings.Contains(pages["README.md"], "("+page+")") {
			t.Errorf("the README does not list %s", page)
		}
		prose := markdownCode.ReplaceAllString(markdownBlock.ReplaceAllString(text, ""), "")
		for _, link := range markdownLink.FindAllStringSubmatch(prose, -1) {
			path, anchor, target := link[1], link[2], page
			if strings.Contains(path, "://") {
				continue
			}
			if path != "" {
				target = filepath.ToSlash(filepath.Join(filepath.Dir(page), path))
			}
			if _, err := os.Stat(filepath.Join(repoRoot, target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, target)
			} else if anchor != "" && !slices.Contains(markdownAnchors(pages[target]), anchor) {
				t.Errorf("%s links to #%s, which is no heading of %s", page, anchor, target)
			}
		}
	}
}

func markdownAnchors(page string) (anchors []string) {
	for _, heading := range markdownHeading.FindAllStringSubmatch(markdownBlock.ReplaceAllString(page, ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return anchors
}
