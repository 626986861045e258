// Tabs, files, saving and running.
import * as data from "./data.js";
import * as model from "./model.js";
import { ask, draft, find, option, refresher, reporting, say, showResult } from "./page.js";
import * as parameters from "./parameters.js";
import * as steps from "./steps.js";

const all = (selector) => document.querySelectorAll(selector);

const showRun = refresher("results", async () => {
  const path = find("#runs").value;
  find("#runs").hidden = !path;
  find("#report-place").textContent = path
    ? `Its files are in ${path}.`
    : "No run yet. Press “Save and run”.";
  if (path) showResult(find("#report"), (await ask("results", { path })).html);
});
find("#runs").onchange = showRun;

const tabs = {
  model,
  data,
  parameters,
  steps,
  results: { enter: () => listFiles().then(showRun) },
};
let currentTab = "model";

/** Another program may have changed a file since it was opened. */
async function reread(role) {
  const part = draft[role];
  if (!part || part.is_edited) return;
  const opened = await ask("open", { path: part.path, role }).catch(() => null);
  if (opened) part.text = opened[role].text;
}

async function showTab(name) {
  currentTab = name;
  await steps.typing;
  if (name in draft) await reread(name);
  if (name !== currentTab) return;
  for (const tab of all("[role=tab]")) {
    tab.ariaSelected = tab.dataset.tab === name;
    find(`#${tab.dataset.tab}`).hidden = tab.dataset.tab !== name;
  }
  find("#name").value = draft.name;
  return tabs[name].enter();
}
for (const tab of all("[role=tab]")) tab.onclick = () => showTab(tab.dataset.tab);
find("#name").oninput = ({ target }) => (draft.name = target.value);

async function listFiles() {
  const files = await ask("files");
  for (const select of all("[data-open]"))
    select.replaceChildren(
      select.firstChild,
      ...files[select.dataset.open].map((path) => option(path)),
    );
  find("#runs").replaceChildren(...files.runs.map((path) => option(path)));
  find("#suffixes").textContent =
    `The name's suffix says what the text is: ${files.suffixes.join(" ")}`;
  document.title = `${files.folder}: Ratecraft workbench`;
}

const mayDiscard = (roles) =>
  !roles.some((role) => draft[role]?.is_edited) ||
  confirm("Discard the changes that are not saved?");

/** With no path, it clears the model or the data. */
async function open(role, path) {
  if (!mayDiscard(role === "study" ? ["model", "data"] : [role])) return;
  const opened = path ? await ask("open", { path, role }) : { [role]: null, problem: null };
  if (draft.problem || (role !== "data" && draft.model)) draft.settings.parameters = {};
  if (role !== "data") parameters.values.clear();
  Object.assign(draft, opened);
  say("");
  await showTab(currentTab);
}

for (const select of all("[data-open]"))
  select.onchange = reporting(() =>
    open(select.dataset.open, select.value).finally(() => (select.value = "")),
  );

for (const button of all("[data-clear]"))
  button.onclick = reporting(() => open(button.dataset.clear));

for (const input of all("[data-upload]"))
  input.onchange = reporting(async () => {
    const [file] = input.files;
    await ask(`upload?name=${encodeURIComponent(file.name)}`, file).finally(
      () => (input.value = ""),
    );
    await Promise.all([listFiles(), open(input.dataset.upload, file.name)]);
  });

/** Whether it was saved. */
async function save(replace = []) {
  await steps.typing;
  draft.settings.steps ??= [{ fit: {} }];
  const sent = [draft.model, draft.data]; // typing meanwhile makes new parts, which stay edited
  const { existing } = await ask("save", { draft, replace });
  if (existing.length)
    return confirm(`Replace ${existing.join(" and ")}?`) && save([...replace, ...existing]);
  for (const part of sent) if (part) part.is_edited = false;
  say(`Saved. To run it from the command line: ratecraft run ${draft.name}`);
  await listFiles();
  return true;
}

async function follow() {
  const controls = (isRunning) => {
    find("#run").disabled = isRunning;
    find("#cancel").hidden = find("progress").hidden = !isRunning;
  };
  let state = await ask("progress");
  if (state.status === "running") controls(true);
  try {
    while (state.status === "running") {
      say([state.step, state.text].filter(Boolean).join(": ") || "Starting");
      if (state.fraction === null) find("progress").removeAttribute("value");
      else find("progress").value = state.fraction;
      await new Promise((resume) => setTimeout(resume, 150));
      state = await ask("progress");
    }
  } finally {
    controls(false);
  }
  if (state.status === "failed") throw new Error(`The run failed: ${state.text}`);
  if (state.status === "cancelled")
    return say("Cancelled. The steps that finished are under Results.");
  for (const [name, value] of Object.entries(state.estimates)) parameters.values.set(name, value);
  say(`Finished. The report is ${state.folder}/report.html`);
  await showTab("results");
}

find("#save").onclick = reporting(() => save());
find("#cancel").onclick = reporting(() => ask("cancel", {}));
find("#run").onclick = reporting(async () => {
  if (!(await save())) return;
  say("Checking the study");
  await ask("run", { path: draft.name });
  await follow();
});
addEventListener(
  "beforeunload",
  (event) => (draft.model?.is_edited || draft.data?.is_edited) && event.preventDefault(),
);

await Promise.all([listFiles(), showTab("model")]);
if ((await ask("progress")).status === "running") reporting(follow)();
