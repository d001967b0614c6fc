// What an admin can do to topics, channels and nodes.
/** @import {Channel, Children, ClusterNode, Scope, Topic} from "../lib/types.js" */
import { channelsOf, isUp, scopeOf } from "../lib/cluster.js";
import { html } from "../lib/html.js";
import { backlogLoss, channelLoss, topicLoss } from "../lib/loss.js";
import { hrefOf, navigate, pathOf } from "../lib/router.js";
import { settings } from "../lib/settings.js";
import { confirm } from "./confirm.js";
import { Dialog, done, failed, openDialog } from "./dialog.js";
import { guarded } from "./secret.js";
import { Field } from "./widgets.js";

/**
 * A button that only admins see.
 * @param {{kind?: string, onClick: () => void, disabled?: boolean, children: Children}} props
 */
export const Action = ({ kind = "", children, ...rest }) => settings.admin && html`<button type="button" class="button ${kind}" ...${rest}>${children}</button>`;

/** @param {Scope} scope */
export const describe = ({ topic, channel }) => (channel ? `channel ${topic} / ${channel}` : `topic ${topic}`);

/**
 * @param {Scope} scope
 * @param {string} action
 * @param {string} past
 */
async function act(scope, action, past) {
  done(`${past} ${describe(scope)}`, await guarded("POST", pathOf(scope), { body: JSON.stringify({ action }) }));
}

/** @param {Scope} scope */
function pause(scope) {
  const text = scope.channel
    ? "The channel keeps receiving messages, and delivers none until it is unpaused."
    : "Publishing goes on, and messages wait in the topic until it is unpaused. Its channels deliver what they already hold.";
  confirm({ title: `Pause ${describe(scope)}?`, verb: "Pause", text, run: () => act(scope, "pause", "Paused") });
}

/** @param {Scope} scope */
function empty(scope) {
  const text = scope.channel
    ? "Its messages are dropped on every node. Consumers stay connected, and other channels keep their copies."
    : "Messages that have not yet reached a channel are dropped on every node. The channels keep theirs.";
  /** @param {Topic[]} topics */
  const loss = (topics) => (scope.channel ? channelLoss(channelsOf(topics)) : backlogLoss(topics));
  confirm({ title: `Empty ${describe(scope)}?`, verb: "Empty", text, destroys: { scope, loss }, run: () => act(scope, "empty", "Emptied") });
}

/**
 * @param {Scope} scope
 * @param {string} [leaveFor] the page to show afterwards, unless the user has gone elsewhere
 */
export function remove(scope, leaveFor) {
  const text = `It is deleted from every node and lookupd${scope.channel ? "" : ", with all of its channels"}. A client that still uses it will create it again.`;
  /** @param {Topic[]} topics */
  const loss = (topics) => (scope.channel ? channelLoss(channelsOf(topics)) : topicLoss(topics));
  const from = location.pathname;
  const run = async () => {
    done(`Deleted ${describe(scope)}`, await guarded("DELETE", pathOf(scope)));
    if (leaveFor && location.pathname === from) navigate(leaveFor);
  };
  confirm({ title: `Delete ${describe(scope)}?`, verb: "Delete", text, destroys: { scope, loss }, run });
}

/** @param {{topic: string, node: string}} props */
export function Tombstone({ topic, node }) {
  const ask = () =>
    confirm({
      title: `Tombstone ${topic} on ${node}?`,
      verb: "Tombstone and delete",
      text: "The node is hidden from the topic's consumers, and the topic is deleted on it, with its channels and their messages. Other nodes keep theirs.",
      destroys: { scope: { topic, node }, loss: topicLoss },
      run: async () => done(`Tombstoned ${topic} on ${node}`, await guarded("DELETE", pathOf({ node }), { body: JSON.stringify({ topic }) })),
    });
  return html`<${Action} kind="small danger" onClick=${ask}>Tombstone<//>`;
}

/**
 * @param {Scope} scope
 * @param {ClusterNode[]} nodes
 */
function publish({ topic }, nodes) {
  /** @param {Record<string, string>} fields */
  const submit = async ({ body, node, delay }) => {
    const query = { topic, node, defer: Math.round(Number(delay) * 1000) };
    done(`Published to ${topic} on ${node}`, await guarded("POST", "/publish", { query, body }));
  };
  openDialog(
    (close) => html`
      <${Dialog} title="Publish to ${topic}" verb="Publish" submit=${submit} close=${close}>
        <${Field} label="Body" hint="Every channel of the topic gets a copy, and real consumers will process it.">
          <textarea name="body" rows="6" spellcheck=${false} required></textarea>
        <//>
        <div class="fields">
          <${Field} label="Node">
            <select name="node" required>${nodes.filter((n) => isUp(n) && !n.draining).map((n) => html`<option>${n.name}</option>`)}</select>
          <//>
          <${Field} label="Delay in seconds"><input name="delay" type="number" min="0" step="any" placeholder="None" /><//>
        </div>
      <//>
    `,
  );
}

/** @param {{queue: Topic | Channel, nodes: ClusterNode[]}} props */
export function QueueActions({ queue, nodes }) {
  const scope = scopeOf(queue);
  const parent = hrefOf(scope.channel ? { topic: scope.topic } : "/");
  const running = queue.nodes?.some((part) => !part.paused);
  return html`
    <${Action} onClick=${() => publish(scope, nodes)}>Publish<//>
    ${running && html`<${Action} onClick=${() => pause(scope)}>Pause<//>`}
    ${queue.paused && html`<${Action} kind="primary" onClick=${() => act(scope, "unpause", "Unpaused").catch(failed)}>Unpause<//>`}
    <${Action} kind="danger" onClick=${() => empty(scope)}>Empty<//>
    <${Action} kind="danger" onClick=${() => remove(scope, parent)}>Delete<//>
  `;
}

/** @param {{node: ClusterNode}} props */
export function Drain({ node }) {
  /** @param {boolean} on */
  const drain = async (on) => {
    done(`${node.name} is ${on ? "draining" : "taking publishes again"}`, await guarded("PUT", "/drain", { query: { node: node.name }, body: String(on) }));
  };
  const text = "The node refuses publishes, delivers what it holds, and then exits. No message is destroyed. You can stop this until the node is empty.";
  if (!node.extended) return settings.admin && html`<span class="faint">Draining is not available on NSQ 1.3</span>`;
  if (node.draining) return html`<${Action} kind="primary" onClick=${() => drain(false).catch(failed)}>Stop draining<//>`;
  return html`<${Action} kind="danger" onClick=${() => confirm({ title: `Drain ${node.name}?`, verb: "Drain", danger: true, text, run: () => drain(true) })}>Drain<//>`;
}

/** @param {{topic?: string, children: Children}} props with a topic, it creates a channel of it */
export function Create({ topic, children }) {
  const name = { pattern: "[.a-zA-Z0-9_\\-]+(#ephemeral)?", maxlength: 64, title: "Letters, digits, . _ and -, and perhaps #ephemeral at the end", autocomplete: "off" };
  /** @param {Record<string, string>} fields */
  const submit = async (fields) => {
    const scope = { topic, ...fields };
    done(`Created ${describe(scope)}`, await guarded("POST", "/topics", { body: JSON.stringify(scope) }));
  };
  const hint = "A channel keeps a copy of each message from now on, until a consumer finishes it.";
  const open = () =>
    openDialog(
      (close) => html`
        <${Dialog} title=${topic ? `New channel of ${topic}` : "New topic or channel"} verb="Create" submit=${submit} close=${close}>
          ${!topic && html`<${Field} label="Topic"><input name="topic" required ...${name} /><//>`}
          <${Field} label=${topic ? "Channel" : "Channel (optional)"} hint=${hint}><input name="channel" required=${Boolean(topic)} ...${name} /><//>
        <//>
      `,
    );
  return html`<${Action} onClick=${open}>${children}<//>`;
}
