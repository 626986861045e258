// What every tab shares: the draft, the server, and ways to put things on the page.

export const draft = {
  name: "run.yaml",
  model: null,
  data: null,
  problem: null,
  settings: {},
  more: "",
};

/** A configuration may also hold the model's text itself. */
export const hasModel = () => Boolean(draft.model || draft.problem) || /^model:/m.test(draft.more);

export const find = (selector) => document.querySelector(selector);

/** Text children stay text. */
export function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

export const option = (value, text = value) => element("option", { value }, text);

/** A choice among pages, hidden while there is only one. */
export function paginate(select, count, label) {
  if (select.length !== count) {
    const page = Math.max(Math.min(select.selectedIndex, count - 1), 0);
    select.replaceChildren(
      ...Array.from({ length: count }, (_, index) => option(index, label(index))),
    );
    select.selectedIndex = page;
  }
  select.hidden = count < 2;
}

export async function ask(path, content) {
  const request =
    content instanceof Blob
      ? { method: "POST", body: content }
      : content && {
          method: "POST",
          body: JSON.stringify(content),
          headers: { "Content-Type": "application/json" },
        };
  const response = await fetch(`api/${path}`, request).catch(() => {
    throw new Error("The workbench has been closed. Start it again with `ratecraft ui`.");
  });
  if (response.ok) return response.json();
  const text = await response.text();
  throw new Error(response.status === 400 ? JSON.parse(text).error : text);
}

/** `work`, one call at a time: calls made meanwhile become one more. A fault shows in the tab. */
export function refresher(tab, work) {
  let pending = null;
  let isStale = false;
  async function drain() {
    while (isStale) {
      isStale = false;
      find(`#${tab} .error`).textContent = await work().then(
        () => "",
        (error) => error.message,
      );
    }
    pending = null;
  }
  return () => {
    isStale = true;
    return (pending ??= drain());
  };
}

export const showNotes = (tab, notes) =>
  find(`#${tab} .notes`).replaceChildren(...notes.map((note) => element("li", {}, note)));

/** A result's HTML is a style sheet, a script and the content. The first two are needed once. */
let hasAssets = false;
export function showResult(place, html) {
  const [style, script, content] = element("template", { innerHTML: html }).content.children;
  if (!hasAssets) {
    const src = URL.createObjectURL(new Blob([script.textContent], { type: "text/javascript" }));
    document.head.append(style, element("script", { src }));
    hasAssets = true;
  }
  place.replaceChildren(content);
}

export function say(text, isBad = false) {
  Object.assign(find("#status"), { hidden: !text, className: isBad ? "bad" : "" });
  find("#status span").textContent = text;
}

/** A handler whose fault shows in the status line. */
export const reporting = (handler) => (event) =>
  handler(event).catch((error) => say(error.message, true));

/** Ties a file of the draft to the fields `#ROLE-path` and `#ROLE-text`. */
export function editor(role, defaultPath, changed) {
  const [path, area] = [find(`#${role}-path`), find(`#${role}-text`)];
  function edit(text) {
    draft[role] = text.trim() ? { ...draft[role], path: path.value, text, is_edited: true } : null;
    return changed();
  }
  area.oninput = () => edit(area.value);
  path.onchange = () => edit(area.value);
  function show() {
    const part = draft.problem ?? draft[role];
    const isLocked = Boolean(draft.problem) || part?.text === null;
    path.value = part?.path ?? defaultPath;
    area.value = isLocked
      ? `${part.path}\nis not edited here. Press Clear to type your own.`
      : (part?.text ?? "");
    path.disabled = area.disabled = isLocked;
  }
  return { area, show, edit };
}
