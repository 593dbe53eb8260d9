// Saving one section reloads the page. What was typed into the others is put back, and marked as not saved.

const DRAFTS = `reasoningbank.drafts ${location.pathname}`;
const sections = [...document.querySelectorAll("form:has([name=section])")];
const fieldsOf = (form) => [...form.querySelectorAll(".field :is(input, select, textarea)")];
const property = (field) => (field.type === "checkbox" ? "checked" : "value");
const edited = new Set();

function mark(field) {
  edited.add(field);
  field.form.querySelector(".unsaved").hidden = false;
}

const drafts = JSON.parse(sessionStorage.getItem(DRAFTS) ?? "{}");
sessionStorage.removeItem(DRAFTS);
for (const field of sections.flatMap(fieldsOf)) {
  field.addEventListener("input", () => mark(field));
  if (!(field.name in drafts)) continue;
  field[property(field)] = drafts[field.name];
  mark(field);
}

document.addEventListener("submit", ({ target }) => {
  const others = [...edited].filter((field) => field.form !== target);
  const typed = others.map((field) => [field.name, field[property(field)]]);
  sessionStorage.setItem(DRAFTS, JSON.stringify(Object.fromEntries(typed)));
});
