#!/bin/sh
# Fills dist/ with an archive for each of TARGETS, a Debian package for each Linux one, and
# their checksums. Needs Go, GNU tar, zip and sha256sum.
set -eu
cd "$(dirname "$0")/.."
umask 022

go=${GO:-go}
targets=${TARGETS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 freebsd/amd64 windows/amd64}
nfpm=github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.47.0
version=$(sed -n 's/^const Release = "\(.*\)"$/\1/p' internal/version/version.go)
: "${version:?internal/version/version.go names no Release}"

# cross ARG... runs go for the current target, without cgo so that the programs are static.
cross() {
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch "$go" "$@"
}

# licenses DIR gathers the licence of everything that is linked or embedded.
licenses() {
	mkdir -p "$1/go" "$1/nsqadmin-ui"
	cp "$("$go" env GOROOT)/LICENSE" "$1/go"
	cp nsqadmin/ui/vendor/*.LICENSE "$1/nsqadmin-ui"
	modules=$(cross list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./apps/...)
	echo "$modules" | sort -u | while read -r module dir; do
		mkdir -p "$1/$module"
		find "$dir" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'notice*' -o -iname 'copying*' \) \
			-exec install -m 644 {} "$1/$module" \;
		[ -n "$(ls "$1/$module")" ] || { echo "$module has no licence file" >&2; exit 1; }
	done
}

rm -rf dist
for target in $targets; do
	os=${target%/*} arch=${target#*/}
	name=nsq-$version.$os-$arch
	echo "$name"

	mkdir -p "dist/$name"
	cross build -trimpath -ldflags='-s -w' -o "dist/$name/bin/" ./apps/...
	cp -R README.md docs contrib "dist/$name"
	licenses "dist/$name/licenses"

	if [ "$os" = windows ]; then
		(cd dist && zip -qr "$name.zip" "$name")
	else
		tar -C dist --owner=0 --group=0 --numeric-owner --sort=name -czf "dist/$name.tar.gz" "$name"
	fi
	if [ "$os" = linux ]; then
		(cd "dist/$name" && VERSION=$version ARCH=$arch "$go" run "$nfpm" package \
			--config contrib/debian/nfpm.yaml --packager deb --target ..)
	fi
	rm -r "dist/$name"
done

cd dist
sha256sum -- nsq* >SHA256SUMS
