import assert from "node:assert/strict";
import { test } from "node:test";
import { asHex, asJSON, asText, isBinary } from "../ui/lib/body.js";

test("JSON is indented and otherwise untouched", () => {
  assert.equal(asJSON('{"a" : [9007199254740993, 1.0],"b\\"{,":{ },"c":" x:y "}'), '{\n  "a": [\n    9007199254740993,\n    1.0\n  ],\n  "b\\"{,": {},\n  "c": " x:y "\n}');
  assert.equal(asJSON('{"cut":"sho'), undefined);
  assert.ok(asJSON("[".repeat(2000) + "]".repeat(2000)).length < 2000 * 140);
});

test("binary bodies are told from text, even text cut within a character", () => {
  assert.equal(isBinary(asText(new TextEncoder().encode("a\tb\r\né").slice(0, -1))), false);
  assert.equal(isBinary(asText(Uint8Array.of(0xff, 65))), true);
  assert.equal(isBinary(asText(Uint8Array.of(65, 0))), true);
  assert.equal(asHex(Uint8Array.of(65, 0)), `00000000  ${"41 00".padEnd(47)}  A.`);
});
