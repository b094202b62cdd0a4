// The lists of recent drift and anomalies.

import { byId, element, nameOf, reconcile, setText } from "./dom.js";
import { go, linkTo } from "./view.js";
import { beside, number, place, time } from "./words.js";

const instead = (found, usual) => `${beside(found, found - usual)} instead of ${beside(usual, found - usual)}`;
const quiet = (text) => element("span", { className: "quiet" }, text);

// What a regression's `reference` and `recent` are, where the aspect's name does not say.
const MEASURES = { spread: " (p10 to p90)", "upper-tail": " (p99)", "lower-tail": " (p1)" };

// Events of 0.1.0 have no `moved`, `field` or `reason`. A density's field is one of its axes.
function whatMoved({ moved, field, at }) {
  if (!moved) return "";
  const aspect = `${moved[0].toUpperCase()}${moved.slice(1).replace("-", " ")} of ${field}`;
  return Object.hasOwn(at, field) ? `${aspect}: density ` : `${aspect}${MEASURES[moved] ?? ""}: `;
}

function driftWords(event) {
  const { state, reason, at, reference, recent } = event;
  if (reason === "became-reference") return [quiet(state), "The new level has lasted, and is now the reference"];
  if (state !== "started") return [quiet(state), "Recent data agree with the reference again"];
  const badge = element("span", { className: "badge" }, reason === "changed-again" ? "changed again" : state);
  return [badge, `${whatMoved(event)}${instead(recent, reference)} at ${place(at)}`];
}

function anomalyWords({ x, y, expected, lower_limit, upper_limit, score }) {
  const tag = quiet(`score ${number(score, 2)}`);
  if (y === null) return [tag, `Unlikely: ${place(x)}`];
  // A flat baseline has no spread to score by.
  const flat = expected !== null && [lower_limit, upper_limit].includes(expected);
  return [flat ? quiet("off a flat baseline") : tag, `${instead(y, expected)} at ${place(x)}`];
}

// For each kind, a tag and a line.
const WORDS = { drift: driftWords, anomalies: anomalyWords };

export function showAlerts({ view, estimator, alerts }) {
  byId("scoping").hidden = !estimator.drift && !estimator.anomalies;
  byId("everywhere").checked = view.alerts === "all";
  byId("everywhere").onchange = ({ target }) => go({ ...view, alerts: target.checked ? "all" : "" });
  for (const [kind, events] of Object.entries(alerts)) {
    reconcile(byId(kind), events, JSON.stringify, (event) => createItem(kind, event), (item, { stream }) => {
      item.querySelector("a").href = linkTo({ ...view, stream });
    });
    const none = estimator[kind] ? "None lately." : `Off. The setting “${kind}” turns this on.`;
    setText(byId(`no-${kind}`), events.length ? "" : none);
  }
}

function createItem(kind, event) {
  const [tag, line] = WORDS[kind](event);
  const when = element("time", { className: "quiet", dateTime: event.time }, time(event.time));
  const head = element("div", {}, element("a", {}, nameOf(event.stream)), tag, when);
  return element("li", {}, head, element("p", {}, line));
}
