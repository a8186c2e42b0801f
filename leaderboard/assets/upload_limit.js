// Refuses files that are too large before Gradio does, whose message would state the limit in other units.
const refusal = element.querySelector("[data-max-bytes]");
for (const type of ["change", "drop"]) {
  const check = (event) => {
    const files = [...((event.dataTransfer ?? event.target).files ?? [])];
    if (!files.length) return;
    refusal.hidden = files.reduce((bytes, file) => bytes + file.size, 0) <= Number(refusal.dataset.maxBytes);
    if (refusal.hidden) return;
    event.preventDefault();
    event.stopPropagation();
    if (type === "change") event.target.value = "";
  };
  element.closest("#pb-upload").addEventListener(type, check, { capture: true });
}
