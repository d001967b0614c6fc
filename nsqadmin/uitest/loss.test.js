import assert from "node:assert/strict";
import { test } from "node:test";
import { policyLoss } from "../ui/lib/loss.js";

const parts = [{ node: "a", depth: 1 }, { node: "b", depth: 20 }, { node: "c", depth: 300 }, { node: "unread", depth: 4000 }];
const policies = [{ node: "a", policy: { ttl: "1h0m0s" } }, { node: "b", policy: { ttl: "1h0m0s" } }, { node: "c", policy: {} }];

test("a time to live threatens the backlog of each node that is not known to have it", () => {
  assert.equal(policyLoss(parts, policies, { ttl: "1h0m0s" }).expiring, 4300);
  assert.equal(policyLoss(parts, policies, { ttl: "1m" }).expiring, 4321);
  assert.equal(policyLoss(parts, policies, {}).expiring, 0);
});

test("a max depth destroys what each node has beyond it, unless it refuses", () => {
  assert.equal(policyLoss(parts, policies, { max_depth: 100, overflow: "drop_oldest" }).excess, 4100);
  assert.equal(policyLoss(parts, policies, { max_depth: 100, overflow: "refuse" }).excess, 0);
});
