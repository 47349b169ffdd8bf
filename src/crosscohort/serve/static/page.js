// Names and values come from users' tables, so they reach the page only as text nodes.
const MOST_ROWS_SHOWN = 500;
const byId = (id) => document.getElementById(id);
const fixed = (value, digits = 2) => value?.toFixed(digits) ?? "–";
const short = (value) => Number(value.toPrecision(4)).toString();
const whole = (value) => value.toLocaleString("en");

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function fillTable(table, header, rows) {
  const line = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell ?? "–")));
  table.replaceChildren(
    element("thead", "", line("th", header)),
    element("tbody", "", ...rows.slice(0, MOST_ROWS_SHOWN).map((row) => line("td", row))),
  );
  if (rows.length > MOST_ROWS_SHOWN) {
    table.createCaption().append(`The first ${MOST_ROWS_SHOWN} of ${whole(rows.length)}`);
  }
}

function describePerformance({ headline, split, internal_validation: internal, ...others }) {
  const design = `Tested by ${split}.`;
  const caution = internal ? " This is internal validation: it cannot show transfer to a new cohort." : "";
  if (!headline) {
    // A continuous outcome: each measure is its estimate and the ends of its interval.
    const measures = Object.entries(others).filter(([, values]) => Array.isArray(values));
    const stated = measures.map(([name, [value, low, high]]) => `${name} ${short(value)} (${short(low)} to ${short(high)}). `);
    return stated.join("") + design;
  }
  if (headline.auc == null) return `No held-out AUC could be estimated. ${design}${caution}`;
  const span = (ends) => ends.map((end) => fixed(end)).join(" to ");
  const interval = headline.ci ? ` (95% interval ${span(headline.ci)})` : "";
  const chance = headline.ci?.[0] <= 0.5 ? " It is not clearly better than chance." : "";
  const next = headline.new_cohort ? ` In a new cohort, expect ${span(headline.new_cohort)}.` : "";
  return `AUC ${fixed(headline.auc)}${interval}.${chance}${next} ${design}${caution}`;
}

function showModel(model) {
  const { classes, outcome, performance } = model;
  const target = classes.length === 2 ? `${classes[1]} vs ${classes[0]}` : classes.join(", ");
  document.title = byId("title").textContent = [outcome, target].filter(Boolean).join(": ");
  byId("about").textContent =
    `${model.model}, trained on ${whole(model.training_rows)} rows.` +
    (classes.length === 2
      ? ` A row is called ${classes[1]} from a probability of ${fixed(model.threshold)}.` +
        " Probabilities reflect the training data's prevalence, which may not be yours."
      : "");
  byId("simulated").hidden = !model.simulated;
  byId("limit").textContent = model.most_bytes / 1e6;
  byId("performance").textContent = describePerformance(performance);
  const cohorts = (performance.cohorts ?? []).filter(() => performance.headline?.method === "within_cohort");
  byId("cohorts").hidden = !cohorts.length;
  fillTable(
    byId("cohorts").querySelector("table"),
    ["Cohort", "Rows", "AUC"],
    cohorts.map(({ name, n, auc }) => [name, whole(n), auc == null ? "one class only" : fixed(auc)]),
  );
  const range = (one) => (one.minimum == null ? null : `${short(one.minimum)} to ${short(one.maximum)} ${one.unit ?? ""}`);
  fillTable(
    byId("features").querySelector("table"),
    ["Column", "Values to expect"],
    model.features.map((one) => [one.name, one.kind === "category" ? one.categories.join(", ") : range(one)]),
  );
}

function showChart(model, row, label, shap) {
  const values = Object.entries(shap).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const toward = model.classes.length === 2 ? model.classes[1] : (row.class ?? model.outcome);
  byId("chart-title").textContent = values.length
    ? `${label}: what moved the score for ${toward} most (SHAP)`
    : `${label}: no predictor moved the score`;
  const side = (name, ...children) => element("div", `side ${name}`, ...children);
  const cells = values.flatMap(([name, value]) => {
    const bar = element("div", "bar");
    bar.style.width = `${(100 * Math.abs(value)) / Math.abs(values[0][1])}%`;
    return [
      element("div", "name", name),
      side("lower", value < 0 ? bar : ""),
      side("raise", value > 0 ? bar : ""),
      element("div", "value", `${value > 0 ? "+" : "−"}${Math.abs(value).toPrecision(2)}`),
    ];
  });
  const key = [side("lower", element("span", "", "← lowers")), side("raise", element("span", "", "raises →"))];
  byId("bars").replaceChildren(element("div", ""), ...key, element("div", ""), ...cells);
}

function showResults(model, { predictions, shap, notes }) {
  byId("notes").replaceChildren(...notes.map((note) => element("li", "", note)));
  const keys = Object.keys(predictions[0]).filter((key) => !/^(row|(reason|shap)_\d+)$/.test(key));
  const titles = new Map([["class", "Class"], ["prediction", "Prediction"], ["warnings", "Warnings"]]);
  titles.set("probability", model.classes.length === 2 ? `Probability of ${model.classes[1]}` : "Probability");
  const choose = (at) => {
    [...byId("predictions").tBodies[0].rows].forEach((line, other) => line.classList.toggle("chosen", other === at));
    showChart(model, predictions[at], `Row ${at + 1}`, shap[at]);
  };
  const rows = predictions.map((row, at) => {
    const explain = element("button", "", "Explain");
    explain.onclick = () => {
      choose(at);
      byId("chart").scrollIntoView({ block: "nearest" });
    };
    const cells = keys.map((key) => (typeof row[key] === "number" ? fixed(row[key], 3) : row[key]));
    return [at + 1, ...cells, shap && explain];
  });
  fillTable(byId("predictions"), ["Row", ...keys.map((key) => titles.get(key) ?? key), "Reasons"], rows);
  byId("chart").hidden = !shap; // some models have no SHAP values, and the notes say so
  if (shap) choose(0);
  byId("results").hidden = false;
}

async function post(file, options) {
  const body = new FormData();
  body.append("file", file);
  const response = await fetch(`predict?${new URLSearchParams(options)}`, { method: "POST", body });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Error(problem.error ?? `The server failed with status ${response.status}.`);
}

async function attempt(work) {
  byId("error").hidden = byId("predict").disabled = true;
  byId("status").textContent = "Working…";
  try {
    await work();
  } catch (error) {
    const unreachable = "The file could not be sent. Choose it again, and check that the server is running.";
    byId("error").textContent = error instanceof TypeError ? unreachable : error.message;
    byId("error").hidden = false;
  }
  byId("predict").disabled = false;
  byId("status").textContent = "";
}

async function download(file, options) {
  const blob = await (await post(file, [...options, ["format", "csv"]])).blob();
  const link = Object.assign(element("a", ""), { href: URL.createObjectURL(blob), download: "predictions.csv" });
  link.click();
  URL.revokeObjectURL(link.href);
}

const described = fetch("model").then((response) => response.json());
attempt(async () => showModel(await described));

byId("upload").onsubmit = (event) => {
  event.preventDefault();
  byId("results").hidden = true;
  const [file] = byId("file").files;
  const items = (key, text) => (key === "sentinels" || key === "allow" ? text.split(";") : [text]);
  const options = [...new FormData(event.target)]
    .flatMap(([key, text]) => items(key, text).map((value) => [key, value.trim()]))
    .filter(([, value]) => value);
  attempt(async () => {
    const model = await described;
    if (file.size > model.most_bytes) throw new Error(`The file is over the limit of ${model.most_bytes / 1e6} MB.`);
    showResults(model, await (await post(file, options)).json());
    byId("download").onclick = () => attempt(() => download(file, options));
  });
};
