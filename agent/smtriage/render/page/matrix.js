"use strict";

const byId = (id) => document.getElementById(id);
const rows = [...document.querySelectorAll("tbody tr:not(.heading)")];
const texts = new Map(rows.map((row) => [row, row.cells[0].textContent.toLowerCase()]));
const HOLE = '[data-tone="bad"], [data-tone="warn"]';
const STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
let tabStop = null;
let opened = null;

// The whole table is one stop for the Tab key; the arrow keys move within it.
function setTabStop(button) {
  if (tabStop) tabStop.tabIndex = -1;
  tabStop = button;
  if (tabStop) tabStop.tabIndex = 0;
}

function show(button) {
  opened?.removeAttribute("aria-current");
  opened = button;
  opened?.setAttribute("aria-current", "true");
  byId("details").replaceChildren(button ? button.nextElementSibling.content.cloneNode(true) : "");
  byId("close").hidden = !button;
}

function close() {
  opened?.focus();
  show(null);
}

function filter() {
  const words = byId("words").value.toLowerCase().split(/\s+/);
  const column = byId("gpu").value;
  const wanted = byId("holes").checked ? HOLE : "button";
  for (const row of rows) {
    const scope = column ? row.cells[column] : row;
    row.hidden = !(words.every((word) => texts.get(row).includes(word)) && scope.querySelector(wanted));
  }
  for (const group of document.querySelectorAll("tbody")) {
    group.hidden = !group.querySelector("tr:not(.heading, [hidden])");
  }
  const shown = rows.filter((row) => !row.hidden);
  byId("shown").value = `${shown.length} of ${rows.length} rows`;
  byId("empty").hidden = shown.length > 0;
  setTabStop(shown.length ? (column ? shown[0].cells[column] : shown[0]).querySelector("button") : null);
}

// Sideways, the next mark in the row. Up or down, the nearest mark in the next row, so that none is out of reach.
function neighbour(button, [down, right]) {
  const marks = (row) => [...row.querySelectorAll("button")];
  const row = button.closest("tr");
  if (right) return marks(row)[marks(row).indexOf(button) + right];
  const shown = rows.filter((other) => !other.hidden);
  const next = shown[shown.indexOf(row) + down];
  const distance = (other) => Math.abs(other.parentElement.cellIndex - button.parentElement.cellIndex);
  return next && marks(next).sort((a, b) => distance(a) - distance(b))[0];
}

document.addEventListener("keydown", (event) => {
  const button = event.target.closest("td button");
  if (event.key === "Escape") {
    close();
  } else if (event.key === "/" && event.target !== byId("words")) {
    event.preventDefault();
    byId("words").focus();
  } else if (button && event.key in STEPS) {
    event.preventDefault();
    const next = neighbour(button, STEPS[event.key]);
    next?.focus();
    if (next && opened) show(next);
  }
});

const table = document.querySelector("table");
table.addEventListener("focusin", (event) => setTabStop(event.target));
table.addEventListener("click", (event) => {
  const button = event.target.closest("td")?.querySelector("button");
  if (button) show(button);
});
byId("close").addEventListener("click", close);
document.forms[0].addEventListener("input", filter);
document.forms[0].addEventListener("submit", (event) => event.preventDefault());
filter();
