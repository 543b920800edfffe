// Sorting, filtering and opening folds. Without them, the page still shows everything.
const collator = new Intl.Collator(undefined, { numeric: true });

function sortBy(table, heading) {
  const direction = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of table.tHead.rows[0].cells) other.ariaSort = null;
  heading.ariaSort = direction > 0 ? "ascending" : "descending";
  const body = table.tBodies[0];
  const rows = [...body.rows].sort((rowA, rowB) => {
    const [a, b] = [rowA, rowB].map((row) => row.cells[heading.cellIndex]);
    const [hasA, hasB] = ["key" in a.dataset, "key" in b.dataset];
    if (hasA !== hasB) return hasA ? -1 : 1; // what has no number stays last, either way
    return direction * (hasA ? a.dataset.key - b.dataset.key : collator.compare(a.textContent, b.textContent));
  });
  body.append(...rows);
}

for (const table of document.querySelectorAll("table[data-sortable]")) {
  for (const heading of table.tHead.rows[0].cells) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    heading.addEventListener("click", () => sortBy(table, heading));
  }
}

const overflow = new ResizeObserver((entries) => {
  for (const { target } of entries) markWide(target);
});
function markWide(box) {
  box.classList.toggle("wide", box.scrollWidth > box.clientWidth + 1);
}
for (const box of document.querySelectorAll(".scroll")) {
  markWide(box);
  overflow.observe(box);
}

const folds = [...document.querySelectorAll("details")];
const unfold = document.getElementById("unfold");
let before = null;
function toggleAll() {
  const wasOpen = before;
  before = wasOpen ? null : folds.map((fold) => fold.open);
  folds.forEach((fold, index) => (fold.open = wasOpen ? wasOpen[index] : true));
  unfold.textContent = wasOpen ? "Open all" : "Fold again";
}
unfold.hidden = false;
unfold.addEventListener("click", toggleAll);
addEventListener("beforeprint", () => before || toggleAll());

function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!target) return;
  const own = target.matches("section") ? target.firstElementChild : target;
  for (const fold of folds) if (fold.contains(own) || (target.id === "doubts" && target.contains(fold))) fold.open = true;
}
for (const link of document.links) link.addEventListener("click", () => reveal(link.hash));
reveal(location.hash);

const filter = document.getElementById("filter");
if (filter) {
  filter.hidden = false;
  filter.addEventListener("input", () => {
    const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    for (const contest of document.querySelectorAll(".contest")) {
      const rows = [...contest.querySelectorAll("tbody tr")];
      for (const row of rows) {
        const texts = [...row.querySelectorAll("td:not(.n)")].map((each) => each.textContent);
        const text = [contest.dataset.words, ...texts].join(" ").toLowerCase();
        row.hidden = !words.every((word) => text.includes(word));
      }
      contest.hidden = rows.every((row) => row.hidden);
      contest.open = words.length > 0;
    }
  });
}
