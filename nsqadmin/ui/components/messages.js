// The message browser of a topic or a channel, across its nodes.
/** @import {Channel, ClusterNode, Message, MessagePage, Reply, Scope, Topic} from "../lib/types.js" */
import { useEffect, useRef, useState } from "preact/hooks";
import { explain } from "../lib/api.js";
import { channelsOf, scopeOf } from "../lib/cluster.js";
import { compact, plural } from "../lib/format.js";
import { html } from "../lib/html.js";
import { channelLoss } from "../lib/loss.js";
import { useParam } from "../lib/router.js";
import { settings } from "../lib/settings.js";
import { Action, describe } from "./actions.js";
import { confirm } from "./confirm.js";
import { done } from "./dialog.js";
import { MessageRow } from "./message.js";
import { IfSupported } from "./nodes.js";
import { guarded } from "./secret.js";
import { Card, Choice, Empty, Loading, Notice, Warning, withFields } from "./widgets.js";

/** @param {{queue: Topic | Channel, nodes: ClusterNode[]}} props */
export function Messages({ queue, nodes }) {
  if (!settings.admin) return html`<${Card}><${Empty} title="Messages are for admins only">Their bodies may hold private data.<//><//>`;
  return html`<${IfSupported} feature="Message listings" nodes=${nodes}><${Browser} queue=${queue} /><//>`;
}

/** @param {{queue: Topic | Channel}} props */
function Browser({ queue }) {
  const scope = scopeOf(queue);
  const channel = "channel_name" in queue ? queue : undefined;
  const [state, setState] = useParam("state", "ready");
  const [search, setSearch] = useState(/** @type {{contains?: string, id?: string}} */ ({}));
  const [round, setRound] = useState(0);
  const again = () => setRound((n) => n + 1);

  /** @param {Record<string, string>} fields */
  const find = ({ by, text }) => {
    setSearch({ [by]: by === "id" ? text.trim() : text });
    again();
  };
  const states = channel && [
    ["ready", "Waiting", channel.depth],
    ["in_flight", "In flight", channel.in_flight_count],
    ["deferred", "Deferred", channel.deferred_count],
    ["dead", "Dead", channel.dead_count ?? 0],
  ].map(([value, label, n]) => [value, html`${label} <small>${compact(Number(n))}</small>`]);

  return html`
    <section class="card">
      <header>
        ${states ? html`<${Choice} label="State" options=${states} value=${state} onChange=${setState} />` : html`<h2>Not yet in any channel</h2>`}
        <form class="tools search" role="search" onSubmit=${withFields(find)}>
          <select name="by" aria-label="Search by"><option value="contains">Body</option><option value="id">ID</option></select>
          <input name="text" type="search" placeholder="Search…" aria-label="Search messages" autocomplete="off" />
          <button type="submit" class="button">Search</button>
        </form>
      </header>
      ${state === "dead" && Boolean(channel?.dead_count) && html`<${DeadActions} scope=${scope} dead=${channel?.dead_count} onChange=${again} />`}
      <${Listing} key="${state} ${round}" scope=${scope} filter=${{ ...search, state: channel && state }} onRefresh=${again} />
    </section>
  `;
}

/** @param {{scope: Scope, dead: number, onChange: () => void}} props */
function DeadActions({ scope, dead, onChange }) {
  /**
   * @param {string} action
   * @param {string} past
   */
  const act = async (action, past) => {
    /** @type {Reply & {count: number}} */
    const reply = await guarded("POST", `/dead/${action}`, { query: scope });
    done(`${past} ${plural(reply.count, "dead message")}`, reply);
    onChange();
  };
  const retry = () =>
    confirm({
      title: `Retry ${plural(dead, "dead message")}?`,
      verb: "Retry all",
      text: `All dead messages of ${describe(scope)} are delivered again, from their first attempt.`,
      run: () => act("retry", "Retried"),
    });
  const remove = () =>
    confirm({
      title: "Delete all dead messages?",
      verb: "Delete all",
      text: `The dead messages of ${describe(scope)} are dropped on every node, whatever the search shows.`,
      destroys: { scope, loss: (topics) => ({ dead: channelLoss(channelsOf(topics)).dead }) },
      run: () => act("empty", "Deleted"),
    });
  return html`
    <div class="bar">
      <span>These used up their attempts. They stay here until they are retried or deleted.</span>
      <div class="tools"><${Action} kind="primary" onClick=${retry}>Retry all dead<//><${Action} kind="danger" onClick=${remove}>Delete all dead<//></div>
    </div>
  `;
}

/**
 * A snapshot, which does not refresh by itself: rows would move while they are read.
 * @param {{scope: Scope, filter: {state?: string, contains?: string, id?: string}, onRefresh: () => void}} props
 */
function Listing({ scope, filter, onRefresh }) {
  const [list, setList] = useState({ messages: /** @type {Message[]} */ ([]), next: "", warning: "", error: "", busy: true });
  const control = useRef(new AbortController()).current;
  /** @param {Partial<typeof list>} change */
  const update = (change) => setList((old) => ({ ...old, ...change }));

  /** @param {string} after */
  const load = async (after) => {
    update({ busy: true, error: "" });
    try {
      // A node looks through a bounded part of a backlog at a time: go on until something turns up.
      /** @type {MessagePage} */
      let reply;
      do {
        reply = await guarded("GET", "/messages", { query: { ...scope, ...filter, after }, signal: control.signal });
        after = reply.next;
        if (reply.message) update({ warning: reply.message });
      } while (after && !reply.messages.length);
      const { messages, next } = reply;
      setList((old) => ({ ...old, messages: [...old.messages, ...messages], next, busy: false }));
    } catch (error) {
      update({ busy: false, error: explain(error) });
    }
  };
  useEffect(() => {
    load("");
    return () => control.abort();
  }, []);

  /** @param {Message} message */
  const row = (message) => {
    const gone = () => setList((old) => ({ ...old, messages: old.messages.filter((m) => m !== message) }));
    return html`<${MessageRow} key="${message.node} ${message.id}" message=${message} scope=${scope} onGone=${gone} />`;
  };
  const none = filter.contains || filter.id
    ? html`<${Empty} title="No message matches">The search is exact and case-sensitive${scope.channel && ", and looks only at the chosen state"}.<//>`
    : html`<${Empty} title="No messages here">${!scope.channel && "A topic holds messages only while it is paused or has no channel."}<//>`;
  return html`
    <${Warning} message=${list.warning} />
    ${list.error && html`<${Notice} level="bad"><span class="lines">${list.error}</span><//>`}
    <div class="messages">${list.messages.map(row)}</div>
    ${list.busy && html`<${Loading} />`}
    ${!list.busy && !list.error && !list.next && !list.messages.length && none}
    ${!list.busy &&
    html`<footer>
      <span>${plural(list.messages.length, "message")} shown. Looking changes nothing.</span>
      <div class="tools">
        ${list.next && html`<button type="button" class="button" onClick=${() => load(list.next)}>Show more</button>`}
        <button type="button" class="button" onClick=${onRefresh}>Refresh</button>
      </div>
    </footer>`}
  `;
}
