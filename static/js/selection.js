// Counts the ticked rows, and keeps them in the address, so that paging and Back find the same rows ticked.

const count = document.querySelector("[data-count]");
const boxes = () => document.querySelectorAll("tbody [name=selected]");

function withSelection(address, ids) {
  const url = new URL(address);
  url.searchParams.delete("selected");
  for (const id of ids) url.searchParams.append("selected", id);
  return url;
}

// Returns the ids.
function show() {
  const ids = new FormData(count.closest("form")).getAll("selected");
  const elsewhere = ids.length - [...boxes()].filter((box) => box.checked).length;
  count.textContent = `${ids.length} selected${elsewhere ? `, ${elsewhere} on other pages` : ""}`;
  for (const link of document.querySelectorAll("form.card :is(footer, thead) a[href]")) {
    link.href = withSelection(link.href, ids);
  }
  return ids;
}

if (count) {
  count.closest("form").addEventListener("change", ({ target }) => {
    if (target.matches("[data-select-all]")) for (const box of boxes()) box.checked = target.checked;
    history.replaceState(null, "", withSelection(location.href, show()));
  });
  window.addEventListener("pageshow", () => {
    const ids = new URL(location.href).searchParams.getAll("selected");
    for (const box of boxes()) box.checked = ids.includes(box.value);
    show();
  });
}
