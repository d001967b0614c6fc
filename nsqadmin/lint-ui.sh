#!/bin/sh
# Type-checks, lints and unit-tests the web UI, and checks that ui/vendor holds the files of the
# versions in package.json. After changing a version, run it with --vendor to copy them in.
set -eu
cd "$(dirname "$0")"

npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
touch node_modules/go.mod # one npm package ships Go code; this keeps it out of ./...

sync=cmp
if [ "${1-}" = --vendor ]; then sync=cp; fi

# ui/vendor is flat because a Go module zip leaves out the subdirectories of any "vendor".
while read -r from to; do
	$sync "node_modules/$from" "ui/vendor/$to"
done <<FILES
preact/dist/preact.module.js preact.js
preact/hooks/dist/hooks.module.js preact-hooks.js
preact/LICENSE preact.LICENSE
htm/dist/htm.module.js htm.js
htm/LICENSE htm.LICENSE
uplot/dist/uPlot.esm.js uplot.js
uplot/dist/uPlot.min.css uplot.css
uplot/LICENSE uplot.LICENSE
FILES

npx tsc
npx eslint --max-warnings 0 ui uitest
node --test uitest/*.test.js
