// Runs after the tables' bundle, which sets window.$. Without scripts the page is whole, only not sortable.
const DataTable = window.$.fn.dataTable;
const LONG_TEXT = 60;
const MOST_ROWS_IN_VIEW = 35;
// Text that a spreadsheet would run as a formula.
const FORMULA = /^(?=[=@\t\r]|[+-](?![\d.]*$))/;

const blanksLast = (sign) => (one, other) => {
  const [a, b] = [parseFloat(one), parseFloat(other)];
  return isNaN(a) || isNaN(b) ? isNaN(a) - isNaN(b) : sign * (a - b);
};
DataTable.type("measure", { order: { asc: blanksLast(1), desc: blanksLast(-1) }, className: "dt-type-numeric" });

function save(name, address) {
  Object.assign(document.createElement("a"), { download: name, href: address }).click();
}

// The rows that pass the filter, in their present order, with numbers at full precision.
function download(table, name) {
  const field = (cell) => {
    const value = cell.dataset.order;
    const text = value && !isNaN(value) ? value : cell.textContent.replace(FORMULA, "'");
    return `"${text.replaceAll('"', '""')}"`;
  };
  const rows = [table.table().header().rows[0], ...table.rows({ search: "applied" }).nodes().toArray()];
  const lines = rows.map((row) => [...row.children].map(field).join(",") + "\r\n");
  // The byte-order mark tells Excel that this is UTF-8.
  save(name, URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" })));
}

for (const section of document.querySelectorAll("section")) {
  section.querySelectorAll("table").forEach((element, number) => {
    const inView = Math.min(element.dataset.most, MOST_ROWS_IN_VIEW);
    const isLong = element.tBodies[0].rows.length > inView;
    const name = `${section.id}-table-${number + 1}.csv`;
    const buttons = [{ text: "Download CSV", action: (_, table) => download(table, name) }];
    for (const cell of element.querySelectorAll("td")) {
      cell.classList.toggle("long", cell.textContent.length > LONG_TEXT);
    }
    new DataTable(element, {
      autoWidth: false,
      order: [],
      paging: isLong,
      pageLength: inView,
      lengthMenu: [inView, 100, { label: "all", value: -1 }],
      language: { search: "Filter:", lengthMenu: "_MENU_ rows", info: "Rows _START_ to _END_ of _TOTAL_" },
      columnDefs: [{ targets: ".number", type: "measure" }, { targets: "_all", type: "html-utf8" }],
      layout: {
        topStart: element.tBodies[0].rows.length > Math.min(inView, 25) ? "search" : null,
        topEnd: isLong ? "pageLength" : null,
        bottomStart: isLong ? ["info", { buttons }] : { buttons },
        bottomEnd: isLong ? "paging" : null,
      },
    });
  });
}

for (const figure of document.querySelectorAll("figure")) {
  const file = figure.querySelector(".file");
  const link = Object.assign(document.createElement("a"), { className: "file", textContent: file.textContent });
  Object.assign(link, { href: figure.querySelector("img").src, download: file.textContent.split("/").pop() });
  file.replaceWith(link);
}

for (const term of document.querySelectorAll(".term")) {
  term.title = term.popoverTargetElement.textContent;
}

const contents = [...document.querySelectorAll("nav a[href^='#']")];
function markPlace() {
  const reached = (link) => document.getElementById(link.hash.slice(1)).getBoundingClientRect().top < innerHeight / 3;
  const current = contents.findLast(reached) ?? contents[0];
  for (const link of contents) link.ariaCurrent = link === current ? "location" : null;
  // On a narrow screen the contents are one row, which scrolls.
  current.parentElement.scrollLeft = current.offsetLeft - innerWidth / 3;
}
addEventListener("scroll", markPlace, { passive: true });
markPlace();

addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
});
