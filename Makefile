# Needs only Go and make. See README.md.

GO ?= go
PREFIX ?= /usr/local
PROGRAMS := $(notdir $(wildcard apps/*))

# The race detector needs a C compiler.
RACE := $(shell command -v "$$($(GO) env CC)" >/dev/null 2>&1 && [ "$$($(GO) env CGO_ENABLED)" = 1 ] && echo -race)

.PHONY: build run install dist test lint soak fuzz clean

build:
	CGO_ENABLED=0 $(GO) build -trimpath -o build/ $(addprefix ./apps/,$(PROGRAMS))

# A cluster on loopback, until Ctrl-C. PORTS=free avoids the usual ports.
run: build
	@exec contrib/run.sh build build/run

install: build
	mkdir -p "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 $(addprefix build/,$(PROGRAMS)) "$(DESTDIR)$(PREFIX)/bin"

# Archives and Debian packages in dist/. TARGETS=linux/amd64 builds only that.
dist:
	GO="$(GO)" contrib/dist.sh

test:
	$(GO) test $(RACE) ./...
	$(GO) test -run Allocations ./nsqd/internal/tcp

# The model test on many seeds. A failure prints the command that repeats it.
SEED ?= 0
SEEDS ?= 100000
soak:
	$(GO) test -timeout 0 ./nsqd/internal/broker -run TestModel -seed=$(SEED) -seeds=$(SEEDS)

FUZZTIME ?= 10s
fuzz:
	@set -e; for package in $$($(GO) list ./...); do \
		for target in $$($(GO) test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			$(GO) test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) $$package; \
		done; \
	done

lint:
	@unformatted=$$(gofmt -l $$($(GO) list -f '{{.Dir}}' ./...)); [ -z "$$unformatted" ] || { echo "gofmt would change: $$unformatted"; exit 1; }
	$(GO) vet ./...
	$(GO) tool staticcheck ./...

clean:
	rm -rf build dist cpu.pprof
