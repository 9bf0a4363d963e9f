// Draws every figure that is stored as data, and says whether the forecast is stale.

for (const script of document.querySelectorAll("script[type='application/json']")) {
  const data = JSON.parse(script.textContent);
  ({ charts: showCharts, maps: showMaps, explorer: showExplorer })[data.kind](script.parentElement, data);
}

// A page may be read long after it was made, so its age is found when it is opened.
const stale = document.querySelector(".caution[data-issued]");
if (stale) {
  const { issued, days, limit } = stale.dataset;
  const age = Math.floor((Date.now() - Date.parse(issued)) / DAY_MS);
  const advice = age > +days ? "All its days have passed." : "Newer data would give a better one.";
  stale.textContent = `This forecast is stale: its data ends on ${issued}, ${age.toLocaleString("en")} days ago. ${advice}`;
  stale.hidden = age <= Math.min(limit, days);
}

for (const table of document.querySelectorAll(".sortable table")) makeSortable(table);

for (const button of document.querySelectorAll("[data-card]")) {
  button.addEventListener("click", () => {
    const card = document.querySelectorAll(".card")[button.dataset.card];
    card.open = true;
    card.scrollIntoView();
    card.firstElementChild.focus();
  });
}

// Paper cannot be clicked, so each caution is printed whole.
addEventListener("beforeprint", () => document.querySelectorAll("details.caution").forEach((each) => (each.open = true)));
