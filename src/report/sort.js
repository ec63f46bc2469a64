// A click on a heading sorts by its column, and another reverses that. Cells without a number go last.
for (const heading of document.querySelectorAll("table.sortable th")) {
  heading.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.children) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const compare = (first, second) => {
      const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
      const [x, y] = [a, b].map((cell) => parseFloat(cell.dataset.value));
      if (isNaN(x) && isNaN(y)) return sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
      return isNaN(x) - isNaN(y) || sign * (x - y);
    };
    body.append(...[...body.rows].sort(compare));
  });
}
