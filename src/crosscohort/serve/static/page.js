// Names and values come from users' tables, so they reach the page only as text nodes.
const ROWS_PER_PAGE = 50;
const LISTS = ["sentinels", "allow", "rename", "recode", "derive"];
const MEASURES = { auc: ["AUC", 0.5], c_index: ["C-index", 0.5], correlation: ["Correlation", 0] };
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
    element("tbody", "", ...rows.map((row) => line("td", row))),
  );
}

function describePerformance({ headline, split, internal_validation: internal, ...others }) {
  const design = `Tested by ${split}.`;
  const caution = internal ? " This is internal validation: it cannot show transfer to a new cohort." : "";
  if (!headline) {
    // A continuous outcome in format 1: each measure is its estimate and the ends of its interval.
    const measures = Object.entries(others).filter(([, values]) => Array.isArray(values));
    const stated = measures.map(([name, [value, low, high]]) => `${name} ${short(value)} (${short(low)} to ${short(high)}). `);
    return stated.join("") + design;
  }
  const [measure, byChance] = MEASURES[headline.measure ?? "auc"];
  const value = headline.value ?? headline.auc;
  if (value == null) return `${measure}: it could not be estimated. ${design}${caution}`;
  const span = (ends) => ends.map((end) => fixed(end)).join(" to ");
  const interval = headline.ci ? ` (95% interval ${span(headline.ci)})` : "";
  const chance = headline.ci?.[0] <= byChance ? " It is not clearly better than chance." : "";
  const next = headline.new_cohort ? ` In a new cohort, expect ${span(headline.new_cohort)}.` : "";
  return `${measure} ${fixed(value)}${interval}.${chance}${next} ${design}${caution}`;
}

function describeAnswers({ classes, threshold, outcome, time_column: time, horizon }) {
  if (time && horizon) return `Risk is the probability of ${outcome} by ${time} = ${horizon}.`;
  if (time) return `Risk is a log hazard ratio: the higher it is, the sooner ${outcome} is expected.`;
  if (classes.length !== 2) return "";
  return (
    `A row is called ${classes[1]} from a probability of ${Number(threshold.toPrecision(3))}.` +
    " Probabilities reflect the training data's prevalence, which may not be yours."
  );
}

function showModel(model) {
  const { classes, outcome, performance } = model;
  const target = classes.length === 2 ? `${classes[1]} vs ${classes[0]}` : classes.join(", ");
  document.title = byId("title").textContent = [outcome, target].filter(Boolean).join(": ");
  byId("about").textContent = `${model.model}, trained on ${whole(model.training_rows)} rows. ${describeAnswers(model)}`;
  byId("simulated").hidden = !model.simulated;
  byId("limit").textContent = model.most_bytes / 1e6;
  byId("performance").textContent = describePerformance(performance);
  const cohorts = (performance.cohorts ?? []).filter(() => performance.headline?.method === "within_cohort");
  byId("cohorts").hidden = !cohorts.length;
  fillTable(
    byId("cohorts").querySelector("table"),
    ["Cohort", "Rows", MEASURES[performance.headline?.measure ?? "auc"][0]],
    cohorts.map(({ name, n, value, auc }) => [name, whole(n), fixed(value ?? auc)]),
  );
  const range = (one) => (one.minimum == null ? null : `${short(one.minimum)} to ${short(one.maximum)} ${one.unit ?? ""}`);
  fillTable(
    byId("features").querySelector("table"),
    ["Column", "Values to expect"],
    model.features.map((one) => [one.name, one.kind === "category" ? [...(one.mostly_numbers ? ["a number"] : []), ...one.categories].join(", ") : range(one)]),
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

function showResults(model, { predictions, shap, notes, csv }) {
  byId("notes").replaceChildren(...notes.map((note) => element("li", "", note)));
  URL.revokeObjectURL(byId("download").href);
  byId("download").href = URL.createObjectURL(new Blob([csv], { type: "text/csv" }));
  const keys = Object.keys(predictions[0]).filter((key) => !/^(row|dissimilarity|warnings|(reason|shap)_\d+)$/.test(key));
  const titles = new Map(["Class", "Prediction", "Risk", "Applicable"].map((title) => [title.toLowerCase(), title]));
  titles.set("risk_group", "Risk group");
  titles.set("probability", model.classes.length === 2 ? `Probability of ${model.classes[1]}` : "Probability");
  const text = (key, value) => {
    if (typeof value === "boolean") return value ? "yes" : "no";
    return /^(probability|prediction|risk)/.test(key) && typeof value === "number" ? fixed(value, 3) : value;
  };
  const header = ["Row", ...keys.map((key) => titles.get(key) ?? key), "Reasons", "Warnings"];

  function showPage(first) {
    const shown = predictions.slice(first, first + ROWS_PER_PAGE);
    const choose = (at) => {
      [...byId("predictions").tBodies[0].rows].forEach((line, other) => line.classList.toggle("chosen", other === at));
      showChart(model, shown[at], `Row ${shown[at].row}`, shap[first + at]);
    };
    const rows = shown.map((row, at) => {
      const explain = button("Explain", () => {
        choose(at);
        byId("chart").scrollIntoView({ block: "nearest" });
      });
      explain.ariaLabel = `Explain row ${row.row}`;
      const warnings = row.warnings && element("div", "warnings", row.warnings);
      return [row.row, ...keys.map((key) => text(key, row[key])), shap && explain, warnings];
    });
    fillTable(byId("predictions"), header, rows);
    byId("predictions").parentElement.scrollTop = 0;
    byId("shown").textContent = `Rows ${shown[0].row} to ${shown.at(-1).row}, of ${whole(predictions.length)}`;
    for (const [id, start] of [["previous", first - ROWS_PER_PAGE], ["next", first + ROWS_PER_PAGE]]) {
      // A disabled button would drop the keyboard's focus.
      const exists = start >= 0 && start < predictions.length;
      byId(id).ariaDisabled = !exists;
      byId(id).onclick = () => exists && showPage(start);
    }
    if (shap) choose(0);
  }

  showPage(0);
  byId("pages").hidden = predictions.length <= ROWS_PER_PAGE;
  byId("chart").hidden = !shap; // some models have no SHAP values, and the notes say so
  byId("results").hidden = false;
  byId("results-title").focus();
}

function button(label, action) {
  return Object.assign(element("button", "", label), { type: "button", onclick: action });
}

const form = byId("upload");
const control = (name) => form.querySelector(`[name="${name}"]`);

function applyFix(options) {
  for (const [name, values] of Object.entries(options)) {
    const field = control(name);
    if (field.type === "checkbox") field.checked = !field.checked;
    else field.value = (LISTS.includes(name) ? [field.value, ...values].filter(Boolean) : values).join("; ");
  }
  byId("options").open = true;
  form.requestSubmit();
}

function showFaults(faults) {
  const items = faults.map(({ message, fixes = {} }) => {
    const ready = Object.entries(fixes).map(([label, options]) => button(label, () => applyFix(options)));
    // Any other option that the message advises needs a value from the user.
    const covered = Object.values(fixes).flatMap(Object.keys);
    const advised = new Set([...message.matchAll(/`(\w+)`/g)].map((match) => match[1]));
    const others = [...advised].filter((name) => control(name) && !covered.includes(name));
    const goTo = (name) => () => {
      byId("options").open = true;
      control(name).focus();
    };
    const parts = message.split("`").map((part, at) => (at % 2 ? element("code", "", part) : part));
    const offered = element("div", "fixes", ...ready, ...others.map((name) => button(`Set ${name}…`, goTo(name))));
    return element("li", "", ...parts, offered);
  });
  byId("error").firstChild.replaceChildren(...items);
  byId("error").hidden = false;
  byId("error").focus();
}

async function predict(model, file) {
  if (file.size > model.most_bytes) {
    return showFaults([{ message: `The file is over the limit of ${model.most_bytes / 1e6} MB.` }]);
  }
  const options = [...new FormData(form)]
    .flatMap(([key, text]) => (LISTS.includes(key) ? text.split(";") : [text]).map((value) => [key, value.trim()]))
    .filter(([, value]) => value);
  const body = new FormData();
  body.append("file", file);
  const response = await fetch(`predict?${new URLSearchParams([...options, ["format", "both"]])}`, { method: "POST", body });
  const answer = await response.json().catch(() => ({ error: `The server failed with status ${response.status}.` }));
  return response.ok ? showResults(model, answer) : showFaults(answer.faults ?? [{ message: answer.error }]);
}

const described = fetch("model").then((response) => response.json());
described.then(showModel);

form.onsubmit = async (event) => {
  event.preventDefault();
  if (byId("predict").ariaDisabled === "true") return;
  byId("results").hidden = byId("error").hidden = byId("predict").ariaDisabled = true;
  byId("status").textContent = "Working…";
  try {
    await predict(await described, byId("file").files[0]);
  } catch {
    showFaults([{ message: "The file could not be sent. Choose it again, and check that the server is running." }]);
  }
  byId("predict").ariaDisabled = false;
  byId("status").textContent = "";
};
