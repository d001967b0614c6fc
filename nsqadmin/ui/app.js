// The frame around every page, and the choice of page.
import { render } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { Overlays } from "./components/dialog.js";
import { RangeMenu } from "./components/graphs.js";
import { secret } from "./components/secret.js";
import { Badge } from "./components/widgets.js";
import { html } from "./lib/html.js";
import { live } from "./lib/poll.js";
import { address, hrefOf, segmentsOf } from "./lib/router.js";
import { settings } from "./lib/settings.js";
import { theme } from "./lib/store.js";
import { ChannelPage } from "./pages/channel.js";
import { CounterPage } from "./pages/counter.js";
import { HomePage } from "./pages/home.js";
import { LookupPage } from "./pages/lookup.js";
import { NodePage } from "./pages/node.js";
import { NodesPage } from "./pages/nodes.js";
import { TopicPage } from "./pages/topic.js";

const SECTIONS = [
  ["topics", "Streams", "/"],
  ["nodes", "Nodes", "/nodes"],
  ["counter", "Counter", "/counter"],
  ["lookup", "Lookup", "/lookup"],
];

/** @type {Record<string, string>} */
const NEXT_THEME = { auto: "light", light: "dark", dark: "auto" };

/** @param {{segments: string[]}} props */
function Page({ segments: [section, name, channel] }) {
  switch (section) {
    case "nodes":
      return name ? html`<${NodePage} name=${name} />` : html`<${NodesPage} />`;
    case "counter":
      return html`<${CounterPage} />`;
    case "lookup":
      return html`<${LookupPage} />`;
    default:
      if (channel) return html`<${ChannelPage} topic=${name} channel=${channel} />`;
      return name ? html`<${TopicPage} topic=${name} />` : html`<${HomePage} />`;
  }
}

/** @param {{section: string}} props */
function TopBar({ section }) {
  const refreshing = live.use();
  const scheme = theme.use();
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = scheme;
  }, [scheme]);
  return html`
    <header class="top">
      <a class="brand" href=${hrefOf("/")}><img src=${hrefOf("/static/icon.svg")} alt="" width="26" height="26" />NSQ</a>
      <nav aria-label="Sections">
        ${SECTIONS.map(([name, label, path]) => html`<a href=${hrefOf(path)} aria-current=${name === section ? "page" : undefined}>${label}</a>`)}
      </nav>
      <div class="tools">
        ${!settings.admin && html`<${Badge} title="You are not one of the admin users">Read-only<//>`}
        ${secret.use() && html`<button type="button" class="button quiet" onClick=${() => secret.set("")}>Forget secret</button>`}
        <${RangeMenu} />
        <button type="button" class="button quiet live" aria-pressed=${refreshing} title="Refresh by itself" onClick=${() => live.set(!refreshing)}>
          ${refreshing ? "Live" : "Frozen"}
        </button>
        <button type="button" class="button quiet theme ${scheme}" aria-label="Theme: ${scheme}" title="Theme: ${scheme}" onClick=${() => theme.set(NEXT_THEME[scheme])}></button>
      </div>
    </header>
  `;
}

function App() {
  const url = address.use();
  const segments = segmentsOf(url);
  return html`
    <${TopBar} section=${segments[0] ?? "topics"} />
    <main class="stack" tabindex="-1"><${Page} key=${url.pathname} segments=${segments} /></main>
    <footer class="version">nsqadmin v${settings.version}</footer>
    <${Overlays} />
  `;
}

render(html`<${App} />`, document.body);
