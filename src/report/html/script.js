"use strict";
const byId = (id) => document.getElementById(id);

byId("theme").onclick = () => {
  const style = document.documentElement.style;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
};

const CONTEXT = 3;
const form = byId("filters");
const mutants = [];
const files = [...document.querySelectorAll(".file")].map((element) => {
  const lines = [];
  for (const row of element.querySelectorAll(".line, .mutant")) {
    if (row.classList.contains("line")) lines.push(row);
    else mutants.push({ row, element, line: lines.length - 1, text: row.textContent.toLowerCase() });
  }
  return { element, lines };
});

function show(element, isShown) {
  if (element.hidden === isShown) element.hidden = !isShown;
}

// `pinned` is shown whatever the filters say: a link leads to it.
function filter(pinned) {
  const groups = new FormData(form).getAll("group");
  const [operator, whole] = [byId("operator").value, byId("whole").checked];
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const near = new Map(files.map(({ element }) => [element, new Set()]));
  let shown = 0;
  for (const { row, element, line, text } of mutants) {
    const fits = groups.includes(row.dataset.group) && (!operator || operator === row.dataset.operator);
    show(row, row === pinned || (fits && words.every((word) => text.includes(word))));
    if (row.hidden) continue;
    shown++;
    for (let at = line - CONTEXT; at <= line + CONTEXT; at++) near.get(element).add(at);
  }
  for (const { element, lines } of files) {
    const kept = near.get(element);
    show(element, whole || kept.size > 0);
    let isFirst = true;
    lines.forEach((line, at) => {
      show(line, whole || kept.has(at));
      line.classList.toggle("resumes", !line.hidden && !isFirst && lines[at - 1].hidden);
      isFirst &&= line.hidden;
    });
    for (const chunk of element.querySelectorAll(".chunk")) show(chunk, [...chunk.children].some((row) => !row.hidden));
  }
  byId("shown").value = `${shown} of ${mutants.length} mutants`;
}

function visit(row) {
  row.open = true;
  row.firstElementChild.focus({ preventScroll: true });
  row.scrollIntoView({ block: "center" });
}

function follow(hash) {
  const row = byId(hash.slice(1));
  if (!row?.classList.contains("mutant")) return false;
  filter(row);
  visit(row);
  return true;
}

function step(by) {
  const rows = mutants.map(({ row }) => row).filter((row) => !row.hidden);
  const at = rows.indexOf(document.activeElement.closest(".mutant"));
  const next = at < 0 ? rows.at(Math.min(by, 0)) : rows[at + by];
  if (next) visit(next);
}

if (form) {
  const operators = new Set(mutants.map(({ row }) => row.dataset.operator));
  for (const name of [...operators].sort()) byId("operator").add(new Option(name.replace("_", " "), name));
  form.oninput = () => filter();
  form.onsubmit = (event) => event.preventDefault();
  document.onclick = (event) => {
    const link = event.target.closest(".links a");
    if (link && follow(link.hash)) {
      event.preventDefault();
      history.pushState(null, "", link.hash);
    }
  };
  document.onkeydown = (event) => {
    const isTyping = event.target.matches("#search, select");
    const action = isTyping
      ? event.target.id === "search" && event.key === "Enter" && (() => step(1))
      : { j: () => step(1), k: () => step(-1), "/": () => byId("search").focus() }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  };
  if (!follow(location.hash)) filter();
}
