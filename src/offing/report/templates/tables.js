// Tables that sort by the column whose heading is clicked.

// A cell sorts by the number that it starts with. Dates and words sort as text.
function compareCells(one, other) {
  const [a, b] = [one, other].map((text) => (/^\d{4}-/.test(text) ? NaN : parseFloat(text.replace("−", "-").replaceAll(",", ""))));
  if (Number.isNaN(a) && Number.isNaN(b)) return one.localeCompare(other, "en", { numeric: true });
  return (Number.isNaN(a) ? -Infinity : a) - (Number.isNaN(b) ? -Infinity : b);
}

function makeSortable(table) {
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => {
    const button = element("button", { type: "button" }, ...heading.childNodes);
    heading.append(button);
    button.addEventListener("click", () => {
      const descends = heading.ariaSort ? heading.ariaSort === "ascending" : column > 0;
      for (const each of headings) each.ariaSort = null;
      heading.ariaSort = descends ? "descending" : "ascending";
      const text = (row) => row.cells[column].textContent.trim();
      const rows = [...table.tBodies[0].rows].sort((a, b) => (descends ? -1 : 1) * compareCells(text(a), text(b)));
      table.tBodies[0].append(...rows);
    });
  });
}

const definitions = (rows) => rows.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value)));
