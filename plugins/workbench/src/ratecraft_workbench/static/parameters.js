// The tab Parameters: what is estimated, within which range, and a slider for each.
import {
  ask,
  draft,
  element,
  find,
  hasModel,
  option,
  paginate,
  refresher,
  say,
  showNotes,
  showResult,
} from "./page.js";

/** Where the sliders were put, by name. They are not part of the configuration. */
export const values = new Map();
let prepared = null;
let isOutdated = true;
/** The rows that an edit in this tab began from. */
let before = [];

const refresh = refresher("parameters", async () => {
  if (isOutdated) await prepare();
  const request = {
    ticket: prepared.ticket,
    values: Object.fromEntries(values),
    page: +find("#curve-page").value,
  };
  const { html, verdict, pages } = await ask("curves", request);
  const filter = find("#curves input")?.value;
  showResult(find("#curves"), html);
  if (filter && find("#curves input"))
    Object.assign(find("#curves input"), { value: filter }).dispatchEvent(
      new Event("input", { bubbles: true }),
    );
  find("#verdict").textContent = verdict;
  paginate(find("#curve-page"), pages, (page) => `Page ${page + 1}`);
});

async function prepare() {
  const tools = [find("#ranges"), find("#use-start")];
  isOutdated = false;
  try {
    if (!hasModel()) throw new Error("Type or open a model first.");
    do prepared = await ask("sliders", { draft, end: Math.max(find("#end").value, 0) || 10 });
    while (restoreTicks());
  } catch (error) {
    isOutdated = true;
    showRows(rowsOfSettings(), true);
    find("#verdict").textContent = "";
    for (const tool of tools) tool.disabled = true;
    throw error;
  }
  if (!isOutdated) before = prepared.rows;
  showRows(prepared.rows);
  find("#span").hidden = prepared.has_data;
  for (const tool of tools) tool.disabled = !prepared.has_data;
  showNotes("parameters", prepared.notes);
}

/** Whether any had changed: listing one parameter can change the default of the others. */
function restoreTicks() {
  const ticks = new Map(prepared.rows.map((row) => [row.name, row.is_estimated]));
  const flipped = before.filter(
    ({ name, is_estimated }) => !settingsOf(name) && ticks.get(name) === !is_estimated,
  );
  for (const { name, value, is_estimated } of flipped) set(name, is_estimated ? {} : { value });
  return flipped.length > 0;
}

function rebuild() {
  isOutdated = true;
  return refresh();
}

export function enter() {
  before = [];
  return rebuild();
}

const settingsOf = (name) => draft.settings.parameters?.[name];

function set(name, settings) {
  const entries = Object.entries({ ...draft.settings.parameters, [name]: settings });
  draft.settings.parameters = Object.fromEntries(entries.filter(([, one]) => one));
}

/** While the study has a fault, its own settings stay at hand so that they can be mended. */
function rowsOfSettings() {
  const row = ([name, one]) =>
    "value" in one ? { name, ...one } : { name, bounds: [null, null], scale: "linear", ...one };
  return Object.entries(draft.settings.parameters ?? {}).map(row);
}

function showRows(rows, isFaulty = false) {
  const focused = document.activeElement.ariaLabel;
  const body = find("#parameter-table tbody");
  body.replaceChildren(
    ...rows.map((row) =>
      element("tr", {}, ...cellsOf(row, isFaulty).map((cell) => element("td", {}, cell))),
    ),
  );
  [...body.querySelectorAll("input, select")].find((field) => field.ariaLabel === focused)?.focus();
}

const short = (number) => {
  if (number == null) return "";
  const rounded = +number.toPrecision(4);
  return rounded && (Math.abs(rounded) < 1e-3 || Math.abs(rounded) >= 1e6)
    ? rounded.toExponential()
    : `${rounded}`;
};

function numberField(ariaLabel, number, accept) {
  const onchange = ({ target }) => {
    const isNumber = target.value.trim() && Number.isFinite(+target.value);
    target.setCustomValidity(isNumber ? "" : "Type a number, such as 0.5 or 1e-3.");
    if (target.reportValidity()) accept(+target.value);
  };
  return element("input", { type: "text", value: short(number), ariaLabel, onchange });
}

function cellsOf({ name, value, is_estimated, bounds, scale }, isFaulty) {
  const change = (settings) => {
    set(name, settings);
    return settings ? rebuild() : enter();
  };
  const current = () => values.get(name) ?? value;
  const onchange = () => change(is_estimated ? { value: current() } : {});
  const tick = isFaulty
    ? element(
        "button",
        { ariaLabel: `Forget the settings of ${name}`, onclick: () => change(null) },
        "Forget",
      )
    : element("input", {
        type: "checkbox",
        checked: is_estimated,
        ariaLabel: `Fit ${name}`,
        onchange,
      });
  if (!bounds)
    return [
      tick,
      name,
      numberField(`Value of ${name}`, value, (typed) => {
        values.set(name, typed);
        change({ value: typed });
      }),
    ];

  const [stretch, restore] = scale === "log" ? [Math.log, Math.exp] : [Number, Number];
  const [min, max] = bounds.map(stretch);
  const move = (to) => {
    values.set(name, to);
    [slider.value, field.value] = [stretch(to), short(to)];
    refresh();
  };
  const field = numberField(`Value of ${name}`, current(), move);
  const slider = element("input", {
    type: "range",
    min,
    max,
    step: "any",
    ariaLabel: `Slider of ${name}`,
    disabled: bounds.includes(null),
  });
  Object.assign(slider, { value: stretch(current()), oninput: () => move(restore(+slider.value)) });
  const limits = ["Lower", "Upper"].map((side, index) =>
    numberField(`${side} bound of ${name}`, bounds[index], (typed) => {
      bounds = bounds.with(index, typed);
      const { start, ...rest } = settingsOf(name) ?? {};
      change({ ...rest, bounds, ...(start >= bounds[0] && start <= bounds[1] && { start }) });
    }),
  );
  const scales = element(
    "select",
    { ariaLabel: `Scale of ${name}` },
    option("log"),
    option("linear"),
  );
  Object.assign(scales, {
    value: scale,
    onchange: () => change({ ...settingsOf(name), bounds, scale: scales.value }),
  });
  return [tick, name, field, slider, ...limits, scales];
}

find("#end").onchange = enter;
find("#curve-page").onchange = refresh;

// A parameter with no bounds gets those that the plugins compute, or that its problem gives.
find("#ranges").onclick = async () => {
  for (const { name } of prepared.rows.filter((row) => row.is_estimated && settingsOf(row.name))) {
    const { bounds, scale, start, ...rest } = settingsOf(name);
    set(name, rest);
  }
  await rebuild();
  say(`The ranges are ${draft.problem ? "the problem's own" : "computed from the measurements"}.`);
};

find("#use-start").onclick = () => {
  for (const { name, value, bounds } of prepared.rows.filter((row) => row.is_estimated)) {
    const [lower, upper] = [bounds[0] ?? -Infinity, bounds[1] ?? Infinity];
    const start = Math.min(Math.max(values.get(name) ?? value, lower), upper);
    set(name, { ...settingsOf(name), start });
  }
  enter();
};
