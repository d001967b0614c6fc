# Needs only Go and make. See README.md.

GO ?= go
PROGRAMS := $(notdir $(wildcard apps/*))

# The race detector needs a C compiler.
RACE := $(shell command -v "$$($(GO) env CC)" >/dev/null 2>&1 && [ "$$($(GO) env CGO_ENABLED)" = 1 ] && echo -race)

.PHONY: build run test lint soak fuzz clean

build:
	CGO_ENABLED=0 $(GO) build -trimpath -o build/ $(addprefix ./apps/,$(PROGRAMS))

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
