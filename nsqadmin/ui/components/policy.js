// The policy of a topic or a channel on each of its nodes, and its editor.
/** @import {Channel, ClusterNode, NodePolicy, Policy, Reply, Topic} from "../lib/types.js" */
/** @import {Column} from "./table.js" */
import { useEffect, useState } from "preact/hooks";
import { explain } from "../lib/api.js";
import { queuesOf, scopeOf } from "../lib/cluster.js";
import { count, plural } from "../lib/format.js";
import { html } from "../lib/html.js";
import { policyLoss } from "../lib/loss.js";
import { useFreshOverview } from "../lib/poll.js";
import { Action, describe } from "./actions.js";
import { confirm } from "./confirm.js";
import { Dialog, done, openDialog } from "./dialog.js";
import { IfSupported, NodeLink } from "./nodes.js";
import { guarded } from "./secret.js";
import { Table } from "./table.js";
import { Badge, Card, Field, Loading, Notice, Warning, withValue } from "./widgets.js";

const LABELS = /** @type {const} */ ({ max_attempts: "Max attempts", ttl: "Time to live", max_depth: "Max depth", overflow: "At max depth" });
/** @type {Record<string, string>} */
const WORDS = { refuse: "Refuse publishes", drop_oldest: "Drop the oldest", stored: "Stored on the node", config: "Config file", none: "None" };

/**
 * The value that most nodes have.
 * @param {NodePolicy[]} nodes
 * @param {keyof Policy} key
 */
function usual(nodes, key) {
  const values = nodes.map(({ policy }) => policy[key]);
  const votes = values.map((value) => values.filter((other) => other === value).length);
  return values[votes.indexOf(Math.max(...votes))];
}

/** @param {{queue: Topic | Channel, nodes: ClusterNode[]}} props */
export const Policies = ({ queue, nodes }) => html`<${IfSupported} feature="Policies" nodes=${nodes}><${PolicyTable} queue=${queue} /><//>`;

/** @param {{queue: Topic | Channel}} props */
function PolicyTable({ queue }) {
  const scope = scopeOf(queue);
  const [{ nodes, message, error }, setState] = useState(/** @type {{nodes?: NodePolicy[], message?: string, error?: string}} */ ({}));
  const [round, setRound] = useState(0);
  const load = () => setRound((n) => n + 1);
  useEffect(() => {
    const control = new AbortController();
    /** @type {Promise<Reply & {nodes: NodePolicy[]}>} */
    const reply = guarded("GET", "/policy", { query: scope, signal: control.signal });
    reply.catch((cause) => ({ error: explain(cause) })).then((state) => control.signal.aborted || setState(state));
    return () => control.abort();
  }, [queue.epoch, round]);

  if (error) return html`<${Notice} level="bad" action=${html`<button type="button" class="button small" onClick=${load}>Try again</button>`}>${error}<//>`;
  if (!nodes) return html`<${Loading} />`;

  const keys = /** @type {(keyof typeof LABELS)[]} */ (Object.keys(LABELS)).filter((key) => scope.channel || key !== "max_attempts");
  const common = Object.fromEntries(keys.map((key) => [key, usual(nodes, key)]));
  const differ = nodes.some(({ policy }) => keys.some((key) => policy[key] !== common[key]));

  /**
   * @param {keyof typeof LABELS} key
   * @returns {Column<NodePolicy>}
   */
  const setting = (key) => ({
    label: LABELS[key],
    cell: ({ policy }) => {
      const value = policy[key];
      const text = typeof value === "number" ? count(value) : value && (WORDS[value] ?? value);
      if (value !== common[key]) return html`<${Badge} level="warn" title="Differs from the other nodes">≠ ${text ?? "Off"}<//>`;
      return text ?? html`<span class="faint">Off</span>`;
    },
  });
  /** @type {Column<NodePolicy>[]} */
  const columns = [
    { label: "Node", kind: "name", cell: ({ node }) => html`<${NodeLink} name=${node} />` },
    ...keys.map(setting),
    { label: "Source", cell: ({ policy }) => WORDS[policy.source ?? "none"] },
  ];

  const edit = () => openDialog((close) => html`<${Editor} queue=${queue} policy=${common} nodes=${nodes} onSaved=${load} close=${close} />`);
  const remove = () =>
    confirm({
      title: `Remove the stored policy of ${describe(scope)}?`,
      verb: "Remove",
      text: "Each node goes back to the policy in its config file, if one matches.",
      run: async () => {
        done("Removed the stored policy", await guarded("DELETE", "/policy", { query: scope }));
        load();
      },
    });
  const tools = html`
    ${nodes.some(({ policy }) => policy.source === "stored") && html`<${Action} kind="danger" onClick=${remove}>Remove<//>`}
    <${Action} kind="primary" onClick=${edit}>Edit policy<//>
  `;
  return html`
    <${Warning} message=${message} />
    <${Card} title=${html`Policy ${differ && html`<${Badge} level="warn">Nodes differ<//>`}`} tools=${tools}>
      <${Table} label="Policy on each node" columns=${columns} rows=${nodes} rowKey=${(/** @type {NodePolicy} */ row) => row.node} />
    <//>
  `;
}

/** @param {{queue: Topic | Channel, policy: Policy, nodes: NodePolicy[], onSaved: () => void, close: () => void}} props policy is the first draft */
function Editor({ queue, policy, nodes, onSaved, close }) {
  const scope = scopeOf(queue);
  const [draft, setDraft] = useState({
    max_attempts: String(policy.max_attempts ?? ""),
    ttl: policy.ttl ?? "",
    max_depth: String(policy.max_depth ?? ""),
    overflow: policy.overflow ?? "refuse",
  });
  /** @param {keyof typeof draft} name */
  const bind = (name) => ({ name, value: draft[name], onInput: withValue((value) => setDraft({ ...draft, [name]: value })) });

  const maxDepth = Number(draft.max_depth) || undefined;
  const ttl = draft.ttl.trim() || undefined;
  const next = { max_attempts: Number(draft.max_attempts) || undefined, ttl, max_depth: maxDepth, overflow: maxDepth ? draft.overflow : undefined };
  const submit = async () => {
    done("Saved the policy", await guarded("PUT", "/policy", { query: scope, body: JSON.stringify(next) }));
    onSaved();
  };

  const { data } = useFreshOverview(scope);
  const fresh = queuesOf(data?.topics ?? []).find((other) => scopeOf(other).channel === scope.channel);
  const lacksPolicies = new Set(data?.nodes.filter((node) => !node.extended).map((node) => node.name));
  const parts = (fresh ?? queue).nodes?.filter((part) => !lacksPolicies.has(part.node)) ?? [];
  const { excess, expiring } = policyLoss(parts, nodes, next);
  return html`
    <${Dialog} title="Policy of ${describe(scope)}" verb="Apply to ${plural(nodes.length, "node")}" danger=${excess + expiring > 0} submit=${submit} close=${close}>
      ${scope.channel &&
      html`<${Field} label=${LABELS.max_attempts} hint="A message that fails this often becomes dead. Keep it at 5 or less for go-nsq consumers.">
        <input type="number" min="0" placeholder="No limit" ...${bind("max_attempts")} />
      <//>`}
      <${Field} label=${LABELS.ttl} hint="A waiting message older than this is dropped. Write it like 90s, 15m or 24h.">
        <input placeholder="No limit" autocomplete="off" ...${bind("ttl")} />
      <//>
      <div class="fields">
        <${Field} label="${LABELS.max_depth} on each node"><input type="number" min="0" placeholder="No limit" ...${bind("max_depth")} /><//>
        <${Field} label=${LABELS.overflow}>
          <select disabled=${!maxDepth} ...${bind("overflow")}>
            ${["refuse", "drop_oldest"].map((value) => html`<option value=${value}>${WORDS[value]}</option>`)}
          </select>
        <//>
      </div>
      ${excess > 0 && html`<${Notice} level="bad"><strong>This destroys ${plural(excess, "message")}</strong> beyond the max depth.<//>`}
      ${expiring > 0 && html`<${Notice} level="bad"><strong>This destroys up to ${plural(expiring, "message")}</strong>: those waiting for longer than ${ttl}.<//>`}
    <//>
  `;
}
