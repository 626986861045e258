// The tab Steps: forms made from the JSON Schemas of the installed components.
import { ask, draft, element, find, option } from "./page.js";

const components = await ask("components");

/** Settles when the server has read all YAML that was typed. */
export let typing = Promise.resolve();

/** A component is written as `name` or `{name: options}`. */
const parts = (choice) =>
  typeof choice === "string" ? [choice, {}] : (Object.entries(choice ?? {})[0] ?? ["", {}]);

const labelled = (name, control, help = "") =>
  element(
    "label",
    {},
    name.replaceAll("_", " "),
    control,
    element("small", {}, help.replaceAll("`", "")),
  );

/** Fields that edit `options` in place. An empty one leaves its option at the default. */
function form(schema, options) {
  const { properties = {}, required = [], $defs } = schema ?? {};
  // An option that the schema lacks gets a field too, so that it can be cleared.
  return Object.keys({ ...properties, ...options }).map((key) => {
    const set = (value) => (value === undefined ? delete options[key] : (options[key] = value));
    if (Object.hasOwn(components, key)) return choiceField(key, options[key], set);
    const property = properties[key] ?? {};
    const name = required.includes(key) ? `${key} *` : key;
    return labelled(name, field(property, $defs, options[key], set), property.description);
  });
}

/** An option that is named for a kind of component offers those that are installed. */
function choiceField(kind, choice, set) {
  const [name, options] = parts(choice);
  const select = element(
    "select",
    {},
    option("", "default"),
    ...Object.keys(components[kind]).map((one) => option(one)),
  );
  const label = labelled(kind, select);
  const inner = element("div", { className: "form" });
  const show = (chosen, given) => {
    select.value = chosen;
    inner.oninput = () => set({ [chosen]: given });
    label.lastChild.textContent = components[kind][chosen]?.description ?? "";
    inner.replaceChildren(...form(components[kind][chosen], given));
  };
  select.onchange = () => {
    set(select.value || undefined);
    show(select.value, {});
  };
  show(name, options ?? {});
  return element("div", { className: "choice" }, label, inner);
}

function field(property, definitions, value, set) {
  const forms = (property.anyOf ?? [property])
    .map((one) => definitions?.[one.$ref?.split("/").pop()] ?? one)
    .filter((one) => one.type !== "null");
  const only = forms.length === 1 ? forms[0] : {};
  const types = new Set(forms.map((one) => one.type));
  const isText = types.has("string") && !types.has("array") && !types.has("object"); // so `[A]` is no list
  const written = (one) =>
    one == null ? "" : typeof one === "string" && isText ? one : JSON.stringify(one);
  const listed = only.enum ?? (only.type === "boolean" ? [true, false] : null);
  if (listed) {
    const usual = property.default == null ? "default" : `default: ${property.default}`;
    const select = element("select", {}, option("", usual), ...listed.map((one) => option(one)));
    return Object.assign(select, {
      selectedIndex: listed.indexOf(value) + 1,
      oninput: () => set(listed[select.selectedIndex - 1]),
    });
  }
  const input = element("input", { value: written(value), placeholder: written(property.default) });
  async function read() {
    // What is no number or YAML stays text, which the component then refuses in its own words.
    const text = input.value.trim();
    const isNumber = Number.isFinite(+text) && !/^\d{16,}$/.test(text);
    const isBareList = only.type === "array" && !/^(\[|- )/.test(text);
    set(!text ? undefined : isNumber && only.type !== "string" ? +text : text);
    if (!text || isText || (isNumber && !isBareList)) return;
    const answer = await ask("value", { text: isBareList ? `[${text}]` : text }).catch(() => null);
    if (answer && input.value.trim() === text) set(answer.value);
  }
  input.oninput = () => void (typing = Promise.all([typing, read()]));
  return input;
}

function card(choice, index, steps) {
  const [name, options] = parts(choice);
  const action = (text, ariaLabel, disabled, change) =>
    element("button", { ariaLabel, disabled, onclick: () => (change(), enter()) }, text);
  steps[index] = { [name]: options };
  return element(
    "div",
    { className: "card" },
    element(
      "div",
      { className: "bar" },
      element("h2", {}, `${index + 1}. ${name}`),
      action("↑", `Move ${name} up`, !index, () =>
        steps.splice(index - 1, 0, ...steps.splice(index, 1)),
      ),
      action("Remove", `Remove ${name}`, false, () => steps.splice(index, 1)),
    ),
    element(
      "p",
      { className: "aside" },
      components.step[name]?.description ?? "No installed plugin has this step.",
    ),
    element("div", { className: "form" }, ...form(components.step[name], options)),
  );
}

export function enter() {
  const steps = (draft.settings.steps ??= ["fit"]);
  const { objective, seed } = draft.settings;
  const set = (key) => (value) => (draft.settings[key] = value);
  find("#step-list").replaceChildren(...steps.map(card));
  find("#settings").replaceChildren(
    choiceField("objective", objective, set("objective")),
    labelled(
      "seed",
      field({ type: "integer", default: 0 }, {}, seed, set("seed")),
      "The same seed gives the same results.",
    ),
  );
  find("#more").value = draft.more;
}

find("#more").oninput = ({ target }) => (draft.more = target.value);
find("#add-step").append(
  ...Object.keys(components.step ?? {})
    .sort()
    .map((name) => option(name)),
);
find("#add-step").onchange = ({ target }) => {
  draft.settings.steps.push(target.value);
  target.value = "";
  enter();
};
