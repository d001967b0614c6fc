// The state of nodes, in words.
/** @import {Children, ClusterNode} from "../lib/types.js" */
/** @import {Trouble} from "../lib/trouble.js" */
import { isUp } from "../lib/cluster.js";
import { plural, since, some } from "../lib/format.js";
import { html } from "../lib/html.js";
import { hrefOf } from "../lib/router.js";
import { Action } from "./actions.js";
import { done, failed } from "./dialog.js";
import { guarded } from "./secret.js";
import { Card, Empty, Notice } from "./widgets.js";

const MAX_NOTICES = 5;

/** @type {Record<ClusterNode["state"], Trouble[]>} */
const TROUBLES = {
  ok: [],
  draining: [{ level: "warn", text: "Draining" }],
  unhealthy: [{ level: "bad", text: "Unhealthy" }],
  unreachable: [{ level: "bad", text: "Unreachable" }],
  vanished: [{ level: "bad", text: "Vanished" }],
};

/** @param {ClusterNode} node */
export const nodeTroubles = (node) => TROUBLES[node.state];

/** @param {{name: string, hostname?: string}} props */
export const NodeLink = ({ name, hostname }) => html`<a href=${hrefOf({ node: name })}>${name}</a>${hostname && html` <small>${hostname}</small>`}`;

/** @param {ClusterNode} node */
function missing(node) {
  const topics = node.topics?.map(({ topic }) => topic) ?? [];
  const held = node.held === undefined ? "" : ` It last held ${plural(node.held, "message")}.`;
  return `${held} These figures leave it out.${topics.length ? ` Its topics: ${some(topics, 4)}.` : ""}`;
}

/** @param {ClusterNode} node */
function story(node) {
  switch (node.state) {
    case "vanished":
      return ["has vanished.", `No lookupd has listed it for ${since(node.last_seen ?? 0)}.${missing(node)}`];
    case "unreachable":
      return ["is unreachable.", missing(node)];
    case "unhealthy":
      return ["is unhealthy.", ""];
    default:
      return ["is draining.", "It refuses publishes, and exits once it is empty."];
  }
}

/** @param {{node: ClusterNode}} props */
function NodeNotice({ node }) {
  const [headline, text] = story(node);
  const forget = () => guarded("DELETE", "/vanished", { query: { node: node.name } }).then((reply) => done(`Forgot ${node.name}`, reply), failed);
  return html`
    <${Notice} level=${nodeTroubles(node)[0].level} action=${node.state === "vanished" && html`<${Action} kind="small" onClick=${forget}>Forget<//>`}>
      <strong>Node <a href=${hrefOf({ node: node.name })}>${node.name}</a> ${headline}</strong> ${text}
      ${node.detail && html`<small class="lines">${node.detail}</small>`}
    <//>
  `;
}

/** @param {{nodes: ClusterNode[]}} props */
export function NodeNotices({ nodes }) {
  const troubled = nodes.filter((node) => node.state !== "ok");
  const rest = troubled.slice(MAX_NOTICES).map((node) => node.name);
  return html`
    ${troubled.slice(0, MAX_NOTICES).map((node) => html`<${NodeNotice} key=${node.name} node=${node} />`)}
    ${rest.length > 0 && html`<${Notice} level="bad">Also in trouble: ${some(rest)}. <a href=${hrefOf("/nodes")}>See all nodes</a><//>`}
  `;
}

/**
 * Shows its children if any of the nodes has the feature, and names those that lack it.
 * @param {{feature: string, nodes: ClusterNode[], children: Children}} props
 */
export function IfSupported({ feature, nodes, children }) {
  const up = nodes.filter(isUp);
  const old = up.filter((node) => !node.extended).map((node) => node.name);
  if (old.length && old.length === up.length) {
    return html`<${Card}><${Empty} title="${feature} are not available">NSQ 1.3, which runs on ${some(old)}, does not offer them.<//><//>`;
  }
  return html`${old.length > 0 && html`<${Notice}>${feature} are not available on ${some(old)}: NSQ 1.3 does not offer them.<//>`}${children}`;
}
