// Conveniences for forms and menus. Each of them also works, less smoothly, without this file.

document.addEventListener("change", ({ target }) => {
  if (target.matches(".filters select")) target.form.requestSubmit();
});

// The server acts once on a form that is sent twice. These spare it the repeat, and keep the second half of a
// double click from pressing whatever the next page has in that place.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button, .button")) event.preventDefault();
});
// A page that Back has brought up is a new occasion.
window.addEventListener("pageshow", () => {
  const once = crypto.getRandomValues(new Uint32Array(4)).join("-");
  for (const field of document.querySelectorAll("[name=once]")) field.value = once;
});

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
  document.getElementById(target.closest("[data-opens]")?.dataset.opens)?.showModal();
});

// A live update waits while nobody looks, and must not close what somebody has opened or take their place.
// htmx restores the focus of an element that has an id.
const IN_USE = "select:focus, details[open], :focus-visible:not([id])";
document.addEventListener("htmx:beforeRequest", (event) => {
  const polling = event.detail.elt.matches('[hx-trigger^="every"]');
  if (polling && (document.hidden || event.detail.target.querySelector(IN_USE))) event.preventDefault();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.form?.querySelector(".primary")) {
    event.preventDefault();
    event.target.form.requestSubmit();
  }
  const menu = event.key === "Escape" && document.querySelector(".menu[open]");
  if (menu) {
    menu.open = false;
    menu.querySelector("summary").focus();
  }
});
