"use strict";
// Sorting and filtering. The page is complete without them.

function sortBy(table, header) {
  const first = "highFirst" in header.dataset ? "descending" : "ascending";
  const second = first === "ascending" ? "descending" : "ascending";
  const order = header.ariaSort === first ? second : first;
  for (const other of header.parentNode.cells) other.ariaSort = other === header ? order : null;
  const valueOf = (row) => row.cells[header.cellIndex]?.dataset.value ?? "";
  const compare = "text" in header.dataset ? (a, b) => a.localeCompare(b) : (a, b) => a - b;
  // Each body is sorted apart, so that unranked rows never mix with ranked ones. Unknown values go last.
  for (const body of table.tBodies) {
    const known = [...body.rows].filter((row) => valueOf(row) !== "");
    known.sort((a, b) => (order === "ascending" ? 1 : -1) * compare(valueOf(a), valueOf(b)));
    body.prepend(...known);
  }
}

for (const table of document.querySelectorAll("table.sortable")) {
  for (const header of table.tHead.rows[0].cells) {
    const button = document.createElement("button");
    button.append(...header.childNodes);
    button.addEventListener("click", () => sortBy(table, header));
    header.append(button);
  }
}

const filters = document.querySelector("form.filters");

function matches(text, field) {
  const words = filters.elements[field].value.toLowerCase().split(/\s+/);
  return words.every((word) => text.toLowerCase().includes(word));
}

function filter() {
  for (const section of document.querySelectorAll("section")) {
    const rows = [...section.querySelectorAll("tr[data-words]")];
    const shown = new Set(rows.filter((row) => matches(row.dataset.words, "agents")).map((row) => row.dataset.row));
    for (const element of section.querySelectorAll("[data-row]")) {
      element.classList.toggle("filtered", !shown.has(element.dataset.row));
    }
    const headers = section.querySelector(".by-task").tHead.rows[0].cells;
    for (const row of section.querySelectorAll("tr[data-task]")) {
      row.classList.toggle("filtered", !matches(row.dataset.task, "tasks"));
      for (const cell of row.cells) {
        cell.classList.toggle("filtered", headers[cell.cellIndex].classList.contains("filtered"));
      }
    }
  }
}

filters.hidden = false;
filters.addEventListener("input", filter);
filters.addEventListener("submit", (event) => event.preventDefault());
