document.documentElement.classList.add("scripted");

for (const table of document.querySelectorAll("table.sortable")) {
  const headers = [...table.tHead.rows[0].cells];
  headers.forEach((header, column) => {
    const button = document.createElement("button");
    button.append(...header.childNodes);
    header.append(button);
    header.addEventListener("click", () => {
      const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      headers.forEach(other => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const text = row => row.cells[column].dataset.value ?? row.cells[column].textContent;
      const order = (a, b) =>
        (a === "-") - (b === "-") || sign * (parseFloat(a) - parseFloat(b) || a.localeCompare(b));
      const body = table.tBodies[0];
      body.append(...[...body.rows].sort((a, b) => order(text(a), text(b))));
    });
  });
}

const overflow = new ResizeObserver(entries => {
  for (const { target } of entries) {
    target.parentNode.classList.toggle("overflowing", target.scrollWidth > target.clientWidth + 1);
  }
});
document.querySelectorAll(".scroll").forEach(scroller => overflow.observe(scroller));

for (const form of document.querySelectorAll("form.compare")) {
  const said = JSON.parse(form.querySelector("script").textContent);
  const update = () => {
    const rows = [form.first.value, form.second.value].map(Number).sort((a, b) => a - b);
    const otherwise = rows[0] === rows[1] ? "Pick two different rows." : "One has no result on this test.";
    const [conclusion, detail] = said[`${rows.join(" ")} ${form.column.value}`] ?? [otherwise, ""];
    form.conclusion.value = conclusion;
    form.detail.value = detail;
  };
  form.addEventListener("change", update);
  form.hidden = false;
  update();
}

// Not every browser opens a closed section for a link into it, or for printing.
const reveal = () => {
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  target?.closest("details")?.setAttribute("open", "");
  target?.scrollIntoView();
};
addEventListener("hashchange", reveal);
reveal();
let closed = [];
addEventListener("beforeprint", () => {
  closed = [...document.querySelectorAll("details:not([open])")];
  closed.forEach(details => details.open = true);
});
addEventListener("afterprint", () => closed.forEach(details => details.open = false));
